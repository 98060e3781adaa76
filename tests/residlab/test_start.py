import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from residlab import InputError, cli, locations, terminal


@pytest.fixture
def course(tmp_path, monkeypatch):
    files = [
        "lessons/01-bands.ipynb",
        "lessons/02-zeros.ipynb",
        "lessons/.ipynb_checkpoints/01-bands.ipynb",
        "release/counts/counts.ipynb",
        "release/mixed/mixed.ipynb",
        "release/capstone/capstone.ipynb",
    ]
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("original")
    monkeypatch.setattr(locations, "LESSONS", tmp_path / "lessons")
    monkeypatch.setattr(locations, "RELEASES", tmp_path / "release")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "residlab-lessons"


def start(*arguments):
    return CliRunner().invoke(cli.main, ["start", "--no-open", *arguments])


def test_start_copies_the_lessons_and_only_the_open_assignments(course):
    assert start().exit_code == 0
    assert sorted(path.relative_to(course).as_posix() for path in course.rglob("*.ipynb")) == [
        "01-bands.ipynb",
        "02-zeros.ipynb",
        "assignments/counts/counts.ipynb",
        "assignments/mixed/mixed.ipynb",
    ]


def test_starting_again_keeps_work_and_restores_what_is_missing(course, monkeypatch):
    start()
    (course / "01-bands.ipynb").write_text("my work")
    (course / "02-zeros.ipynb").unlink()
    monkeypatch.chdir(course)
    assert "Files copied: 1. Yours, kept: 3." in start().output
    assert (course / "01-bands.ipynb").read_text() == "my work"
    assert (course / "02-zeros.ipynb").read_text() == "original"


def test_a_file_in_place_of_the_folder_is_named(course):
    course.write_text("notes")
    result = start()
    assert result.exit_code == 1
    assert "is a file" in result.output


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (InputError("No such column."), 1, "Error: No such column."),
        (PermissionError(13, "Permission denied", "a.csv"), 1, "Error: a.csv: Permission denied"),
        (KeyboardInterrupt(), 130, "Interrupted."),
    ],
)
def test_a_mistake_or_ctrl_c_ends_in_one_line(error, status, message):
    @click.command()
    def fail():
        raise error

    result = CliRunner().invoke(terminal.Group(commands=[fail]), ["fail"])
    assert (result.exit_code, result.output.strip()) == (status, message)


def test_the_command_line_loads_no_heavy_library():
    code = "import sys, residlab.cli; exit(bool({'numpy', 'rich', 'jinja2'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
