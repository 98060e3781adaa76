import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from residlab import InputError, cli, locations, terminal
from residlab.start import gather_assignments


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
        "counts/counts.ipynb",
        "mixed/mixed.ipynb",
    ]


def test_starting_again_keeps_work_and_restores_what_is_missing(course, monkeypatch):
    start()
    (course / "01-bands.ipynb").write_text("my work")
    (course / "02-zeros.ipynb").unlink()
    monkeypatch.chdir(course)
    assert "Files copied: 1. Yours, kept: 3." in start().output
    assert (course / "01-bands.ipynb").read_text() == "my work"
    assert (course / "02-zeros.ipynb").read_text() == "original"


@pytest.mark.parametrize("where", ["residlab-lessons", "jupyter"])
def test_with_an_exchange_the_assignments_are_left_to_fetch(course, where, monkeypatch):
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(course.parent / "jupyter"))
    (course.parent / where).mkdir()
    (course.parent / where / "nbgrader_config.py").write_text("c.Exchange.root = '/srv/exchange'")
    assert start().exit_code == 0
    assert sorted(path.name for path in course.rglob("*.ipynb")) == [
        "01-bands.ipynb",
        "02-zeros.ipynb",
    ]


def test_a_slip_in_the_exchanges_setting_is_named(course):
    course.mkdir()
    (course / "nbgrader_config.py").write_text("c.Exchange.root = /srv/exchange")
    assert "cannot be read: invalid syntax (nbgrader_config.py, line 1)" in start().output


def test_work_in_the_old_place_moves_to_where_submit_looks_unless_that_is_taken(course):
    texts = {"assignments/counts": "my work", "assignments/mixed": "early work", "mixed": "fetched"}
    for folder, text in texts.items():
        (course / folder).mkdir(parents=True)
        (course / folder / "work.ipynb").write_text(text)
    moved, doubled = gather_assignments(course)
    assert "Moved" in moved and "two copies of mixed" in doubled
    found = {
        path.parent.relative_to(course).as_posix(): path.read_text()
        for path in course.rglob("work.ipynb")
    }
    assert found == {"counts": "my work", "assignments/mixed": "early work", "mixed": "fetched"}


def test_without_jupyterlab_the_lessons_are_still_copied(course, monkeypatch):
    monkeypatch.setitem(sys.modules, "jupyterlab", None)
    result = CliRunner().invoke(cli.main, ["start"])
    assert "pip install jupyterlab" in result.output and (course / "01-bands.ipynb").exists()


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
