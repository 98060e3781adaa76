"""An instructor's slips, each of which would otherwise cost marks, work or a secret."""

import shutil
import zipfile

import nbformat
import pytest
from click.testing import CliRunner
from nbconvert import HTMLExporter

from residgrade.cli import main
from residgrade.gradebook.results import Status
from residgrade.grading import grade
from residgrade.release import release
from support.lms import CLASS, Canvas, write_zip
from support.notebooks import (
    ANSWERS,
    Work,
    answer,
    check,
    give_mark,
    hand_in,
    master_cells,
    results,
    run,
    scores,
    write_master,
)

KEY = "from residlab.questions import Number, Question\n{} = Question('Total', Number({}))"


@pytest.fixture
def course(new_course, monkeypatch):
    course = new_course()
    monkeypatch.chdir(course.root)
    return course


def command(*arguments, status=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def refused(*arguments):
    return command(*arguments, status=1)


def write_key(course, text, name="hw"):
    (course.root / "keys").mkdir(exist_ok=True)
    (course.root / "keys" / f"{name}.py").write_text(text)


def test_a_key_that_the_master_fails_stops_a_regrade(course):
    cells = master_cells()
    cells[6] = check("test_total", 'import residlab as rl\nrl.check("total", form="number", points=5)', 5)  # fmt: skip
    write_master(course.root, cells)
    write_key(course, KEY.format("total", 5050))
    release(course, "hw")
    Work(course).solved().hand_in("ada")
    Work(course).solved(total="total = 4950").hand_in("bo")
    grade(course, "hw")

    write_key(course, KEY.format("total", 4950))
    assert "earns 0 of 5 on test_total" in refused("grade", "hw")
    assert results(course)["ada"].status == Status.UNGRADED

    cells[5] = answer("total", "total = sum(range(100))")
    write_master(course.root, cells)
    assert "1 scores went up, and 1 went down" in command("grade", "hw")
    assert [scores(one)["test_total"] for one in results(course).values()] == [0, 5]


def test_a_data_file_edited_after_the_release_stops_grading(course):
    cells = master_cells()
    cells[5] = answer("total", "total = int(open('n.txt').read())")
    write_master(course.root, cells)
    (data := course.source("hw") / "n.txt").write_text("5050")
    release(course, "hw")
    Work(course).solved().hand_in("ada")
    data.write_text("7")
    assert "n.txt changed after the release" in refused("grade", "hw")


@pytest.mark.parametrize(("choice", "mark"), [("--scale-marks", 3), ("--keep-marks", 1.5)])
def test_manual_marks_need_a_choice_when_their_points_change(course, choice, mark):
    for student in ("ada", "bo"):
        Work(course).solved().hand_in(student)
    grade(course, "hw")
    for student in ("ada", "bo"):
        give_mark(course, student, 1.5)
    Work(course).solved(essay="Rewritten.").hand_in("bo")
    grade(course, "hw")

    write_master(course.root, [*master_cells()[:-1], answer("essay", ANSWERS["essay"], "markdown", 4)])  # fmt: skip
    assert "from 2 to 4 points" in refused("release", "hw")
    assert "for 14 points" in command("release", "hw", choice)
    grade(course, "hw")
    assert [scores(one)["essay"] for one in results(course).values()] == [mark, None]


def test_copies_of_the_master_are_not_released(course):
    folder = course.source("hw")
    page = HTMLExporter(template_name="basic").from_filename(folder / "hw.ipynb")[0]
    (folder / "page.html").write_text(page, encoding="utf-8")
    with zipfile.ZipFile(folder / "backup.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(folder / "hw.ipynb", "old.ipynb")
    (folder / "hw.pdf").write_bytes(b"%PDF-1.7")
    message = refused("release", "hw")
    assert all(name in message for name in ("page.html", "backup.zip/old.ipynb", "hw.pdf"))

    shutil.copy(folder / "hw.ipynb", folder / "hw-Copy1.ipynb")
    assert "hw-Copy1.ipynb looks like a copy of hw.ipynb" in refused("release", "hw")


@pytest.mark.parametrize("writer", ["export", "insights", "gradescope"])
def test_no_output_replaces_the_gradebook(course, writer):
    assert "Choose another name" in refused(writer, "hw", "-o", "gradebook.db")
    assert (course.root / "gradebook.db").read_bytes().startswith(b"SQLite")


def test_another_assignments_download_replaces_no_work(course, tmp_path):
    write_master(course.root, master_cells(), "next")
    files = {Canvas().path(pupil, "next (1).ipynb"): b"{}" for pupil in CLASS}
    download = str(write_zip(tmp_path / "download.zip", files))
    assert "seems to hold next, not hw" in refused("import", "hw", download)
    assert course.submitters("hw") == []
    assert "3 new" in command("import", "hw", download, "--replace")


def test_a_notebook_that_stock_nbgrader_skipped_is_no_zero(course):
    Work(course).solved().hand_in("ada")
    hand_in(course, "bo", {"hw.ipynb": Work(course).solved().bytes()})
    run(course.root, "nbgrader", "autograde", "hw")
    (course.autograded("bo", "hw") / "hw.ipynb").unlink()
    assert [one.status for one in results(course).values()] == [Status.GRADED, Status.UNGRADED]
    assert "1 get no new page" in command("feedback", "hw")


def test_a_misspelt_correction_of_a_packaged_key_is_named(tmp_path, monkeypatch):
    command("init", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "keys/count.py").write_text(KEY.format("zero_pearsn", 1))
    assert "Did you mean counts.py" in refused("release", "counts")
    (tmp_path / "keys/count.py").rename(tmp_path / "keys/counts.py")
    assert "Did you mean zero_pearson" in refused("release", "counts")


def test_a_misspelt_section_of_the_settings_is_named(new_course):
    with pytest.raises(ValueError, match=r"Did you mean c\.Deadlines"):
        new_course("c.Deadline.due = {'hw': '2026-10-01'}")


def test_a_typed_timestamp_is_in_the_courses_zone(new_course):
    course = new_course(
        "c.Deadlines.timezone = 'America/New_York'", "c.Deadlines.due = {'hw': '2027-02-01 23:59'}"
    )
    Work(course).solved().hand_in("ada", timestamp="2027-02-02 00:30")
    grade(course, "hw")
    assert results(course)["ada"].seconds_late == 31 * 60


def test_a_renamed_assignment_is_still_listed(course):
    Work(course).solved().hand_in("ada")
    grade(course, "hw")
    course.source("hw").rename(course.source("hw1"))
    assert "hw: has no master" in command("status")


def test_one_notebook_may_run_another(course):
    second = [answer("reuse", "%run hw.ipynb"), check("reused", "assert square(4) == 16", 1)]
    write_master(course.root, second, name="two")
    release(course, "hw")
    Work(course).solved().hand_in("ada", "hw (1).ipynb")
    Work(course, name="two").write(reuse="%run hw.ipynb").hand_in("ada")
    grade(course, "hw")
    assert scores(results(course)["ada"])["reused"] == 1
    kept = course.autograded("ada", "hw").glob("*.ipynb")
    assert {path.stem: bool(nbformat.read(path, 4).cells) for path in kept} == {"hw": True, "two": True}  # fmt: skip
