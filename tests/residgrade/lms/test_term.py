"""The whole path for each LMS, through the commands, on a messy simulated class."""

import csv
import json
import zipfile
from datetime import timedelta

import pytest
from click.testing import CliRunner

from residgrade.cli import main
from support.lms import (
    ADA,
    BO,
    CY,
    EVERY_LMS,
    WHEN,
    Canvas,
    Moodle,
    Pupil,
    read_sheet,
    write_sheet,
    write_zip,
    zipped,
)
from support.notebooks import Work, give_mark, results

DI, ED, FAY = (
    Pupil(4, "Di", "Fenn", "dfenn"),
    Pupil(5, "Ed", "Oak", "eoak"),
    Pupil(6, "Fay", "Ito", "fito", "EX"),
)
CLASS = (ADA, BO, CY, DI, ED, FAY)
LATE = WHEN + timedelta(days=1)
FEEDBACK = {
    "canvas": "quillada_1101_3937420001_hw.html",
    "moodle": "Ada Quill_501_assignsubmission_file_/hw.html",
    "brightspace": "3101-7001 - Ada Quill - Oct 1, 2026 1022 AM/hw.html",
}


@pytest.fixture
def course(new_course, monkeypatch):
    course = new_course(
        "c.Deadlines.timezone = 'America/New_York'",
        "c.Deadlines.due = {'hw': '2026-10-01 12:00'}",
        "c.Deadlines.penalty_per_day = 0.25",
    )
    monkeypatch.chdir(course.root)
    return course


def run(*arguments, status=0):
    outcome = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome.output


def next_command():
    return json.loads(run("status", "--json"))["assignments"][0]["next"]


@pytest.mark.parametrize("lms", EVERY_LMS, ids=lambda lms: lms.name)
def test_a_messy_class(course, tmp_path, lms):
    solved = Work(course).solved().bytes()
    files = {
        lms.path(ADA): solved,
        lms.path(BO, "hw (1)-2.ipynb"): Work(course).solved(total="total = 0").strip().bytes(),
        lms.path(CY, "tarea.zip", LATE, late=True): zipped(
            {"tarea/mío.ipynb": solved, "tarea/timestamp.txt": b"2020-01-01"}
        ),
        lms.path(DI, "hw.pdf"): b"%PDF-1.7",
        lms.path(FAY): solved,
        "__MACOSX/._x": b"",
    }
    download = write_zip(tmp_path / "submissions.zip", files)
    sheet = write_sheet(
        tmp_path / "sheet.csv", lms.sheet(CLASS, times={"cnunez": LATE, "eoak": None})
    )
    assert next_command().startswith("residgrade import hw")

    said = run("import", "hw", download, "--roster", sheet)
    assert "5 new" in said
    assert "Nothing handed in by 1 student: eoak" in said
    assert "dfenn: no notebook among hw.pdf" in said
    assert next_command() == "residgrade grade hw"

    run("grade", "hw", "--jobs", 1)
    assert next_command() == "residgrade desk"
    assert "Wrote 0 grades" in run("export", "hw", "--to", lms.name)
    for student, result in results(course).items():
        if result.unmarked:
            give_mark(course, student, 2)
    assert next_command() == "residgrade feedback hw"
    run("feedback", "hw")
    said = run(*next_command().split()[1:])
    assert "fito: excused" in said
    assert "dfenn: held" in said

    # Canvas gives no time, so the late policy cannot be applied and the work is held.
    late = {} if lms.name == "canvas" else {"cnunez": "9.00"}
    upload = course.root / f"hw-{lms.name}.csv"
    assert lms.grades(read_sheet(upload)) == {"aquill": "12.00", "b_marsh": "7.00", **late}
    if lms.name in FEEDBACK:
        with zipfile.ZipFile(course.root / f"hw-{lms.name}-feedback.zip") as archive:
            assert len(archive.namelist()) == 4  # held work has a page too
            assert "Ada Quill" in archive.read(FEEDBACK[lms.name]).decode()
    assert "held work remains" in run("status", "hw")

    give_mark(course, "aquill", 1)
    said = run("export", "hw", "--to", lms.name)
    assert ("out of date, for 1" in said) == (lms.name in FEEDBACK)
    if lms.name == "canvas":  # the page is the same whichever LMS the work came from
        run("insights", "hw")
        assert "eoak" in (course.root / "insights" / "hw.html").read_text(encoding="utf-8")


def test_marks_given_before_the_roster_came_go_with_their_student(course, tmp_path):
    canvas = Canvas()
    run(
        "import",
        "hw",
        write_zip(tmp_path / "a.zip", {canvas.path(ADA): Work(course).solved().bytes()}),
    )
    run("grade", "hw", "--jobs", 1)
    give_mark(course, "quillada_1101", 1.5)
    run("feedback", "hw")
    assert "--roster SHEET" in next_command()
    sheet = write_sheet(tmp_path / "sheet.csv", canvas.sheet([ADA, BO]))
    report = json.loads(run("export", "hw", "--to", "canvas", "--roster", sheet, "--json"))
    assert report["written"] == {"aquill": 11.5}
    rows = csv.DictReader(run("export", "hw").splitlines())
    assert [(row["student"], row["status"], row["essay"]) for row in rows] == [
        ("aquill", "graded", "1.5"),
        ("b_marsh", "missing", ""),
    ]
    assert json.loads(run("grade", "hw", "--json"))["run"]["executed"] == 0
    run("feedback", "hw")
    run("export", "hw", "--to", "canvas")
    assert next_command() == ""
    give_mark(course, "aquill", 2)
    run("feedback", "hw")
    assert "scores changed since the export" in run("status")


def test_a_worksheet_first_given_at_export_still_brings_the_late_penalty(course, tmp_path):
    moodle, work = Moodle(), Work(course).solved(essay="").bytes()
    run("import", "hw", write_zip(tmp_path / "a.zip", {moodle.path(ADA): work}))
    run("grade", "hw", "--jobs", 1)
    sheet = write_sheet(tmp_path / "sheet.csv", moodle.sheet([ADA], times={"aquill": LATE}))
    assert "residgrade grade hw" in run("export", "hw", "--to", "moodle", "--roster", sheet)
    run("grade", "hw", "--jobs", 1)
    run("export", "hw", "--to", "moodle")
    assert moodle.grades(read_sheet(course.root / "hw-moodle.csv")) == {"aquill": "7.50"}


def test_a_mistake_on_the_command_line_gets_a_plain_message(course, tmp_path):
    download = write_zip(tmp_path / "a.zip", {"a\x1b[2J/hw.ipynb": b"", "\x1b[2J.txt": b""})
    assert "no assignment 'hv'" in run("import", "hv", download, status=1)
    assert "3101=aquill" in run("import", "hw", download, "--match", "3101", status=2)
    assert "not the id of one" in run("import", "hw", download, "--match", "1=a", status=1)
    assert "?[2J.txt" in run("import", "hw", download)


def scores(*arguments):
    return {row["student"]: row for row in csv.DictReader(run("export", *arguments).splitlines())}


def test_moodles_overrides_extensions_and_drafts(course, tmp_path):
    moodle, work = Moodle(), Work(course).solved(essay="").bytes()
    pupils, friday = [ADA, BO, CY, DI], "Friday, 2 October 2026, 12:00 PM"
    due = {pupil.login: "Thursday, 1 October 2026, 12:00 PM" for pupil in pupils}
    statuses = {
        "b_marsh": f"Submitted for grading - Extension granted until: {friday} -  - ",
        "cnunez": "Draft (not submitted) - 22 hours 22 mins late",
    }

    def sheet():
        times = dict.fromkeys(due, LATE)
        rows = moodle.sheet(
            pupils, times=times, statuses=statuses, Due_date=due | {"aquill": friday}
        )
        return write_sheet(tmp_path / "sheet.csv", rows)

    download = write_zip(tmp_path / "a.zip", {moodle.path(pupil): work for pupil in pupils})
    assert "Drafts, which will be held: cnunez" in run(
        "import", "hw", download, "--roster", sheet()
    )
    run("grade", "hw", "--jobs", 1)
    said = run("export", "hw", "--to", "moodle")
    upload = course.root / "hw-moodle.csv"
    assert moodle.grades(read_sheet(upload)) == {
        "aquill": "10.00",
        "b_marsh": "10.00",
        "dfenn": "7.50",
    }
    assert "cnunez: held: the LMS has it as a draft" in said
    assert "Allow updating" not in said

    # The course's table gives the draft no total, and never a zero.
    totals = scores()
    assert [totals["dfenn"][key] for key in ("hw", "total", "percent")] == ["7.5", "7.5", "62.5"]
    assert [totals["cnunez"][key] for key in ("hw", "total", "reasons")] == ["", "", "hw: held"]

    give_mark(course, "aquill", 2)
    assert "This corrects aquill. Moodle skips" in run("export", "hw", "--to", "moodle")
    del statuses["cnunez"]  # submitted on her behalf
    run("export", "hw", "--to", "moodle", "--roster", sheet())
    run("grade", "hw", "--jobs", 1)
    assert scores()["cnunez"]["total"] == "7.5"


def test_a_group_is_graded_and_marked_once_and_each_member_gets_feedback(course, tmp_path):
    moodle, teams = Moodle(), {"aquill": "Red", "b_marsh": "Red"}
    files = {"Red_502_assignsubmission_file/hw.ipynb": Work(course).solved().bytes()}
    sheet = write_sheet(tmp_path / "sheet.csv", moodle.sheet([ADA, BO, CY], Group=teams))
    run("import", "hw", write_zip(tmp_path / "a.zip", files), "--roster", sheet)
    assert "Red: aquill, b_marsh (aquill's work counts, from the LMS)" in run("group", "hw")
    assert "is the LMS's" in run("group", "hw", "aquill", "--undo", status=1)
    run("group", "hw", "aquill", "b_marsh", "cnunez", "--reason", "joined late")
    assert json.loads(run("grade", "hw", "--jobs", 1, "--json"))["run"]["executed"] == 1
    give_mark(course, "aquill", 1)
    assert [row["total"] for row in scores().values()] == ["11", "11", "11"]
    run("group", "hw", "cnunez", "--undo")
    run("grade", "hw", "--jobs", 1)
    run("feedback", "hw")
    assert json.loads(run("export", "hw", "--to", "moodle", "--json"))["written"] == {
        "aquill": 11,
        "b_marsh": 11,
    }
    with zipfile.ZipFile(course.root / "hw-moodle-feedback.zip") as archive:
        assert archive.namelist() == [
            "Ada Quill_501_assignsubmission_file_/hw.html",
            "Bo Marsh_502_assignsubmission_file_/hw.html",
        ]


def test_an_export_to_canvas_says_that_it_carries_penalties(course, tmp_path):
    canvas, work = Canvas(), Work(course).solved(essay="").bytes()
    sheet = write_sheet(tmp_path / "sheet.csv", canvas.sheet([ADA]))
    run("import", "hw", write_zip(tmp_path / "a.zip", {canvas.path(ADA): work}), "--roster", sheet)
    (course.submitted("aquill", "hw") / "timestamp.txt").write_text(str(LATE))
    run("grade", "hw", "--jobs", 1)
    assert "taken off for aquill. If the course has a late" in run("export", "hw", "--to", "canvas")


def test_a_letter_that_the_output_cannot_hold_is_spelt_out(course, tmp_path):
    download = write_zip(tmp_path / "a.zip", {"michał/hw.pdf": b"%PDF"})
    for command in (["import", "hw", str(download)], ["status"]):
        outcome = CliRunner(charset="cp1252").invoke(main, command, catch_exceptions=False)
        assert r"micha\u0142" in outcome.output
