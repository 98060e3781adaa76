import os
import time
from dataclasses import replace
from datetime import timedelta

import openpyxl
import pytest

from residgrade.gradebook.results import QuestionResult, Status, StudentResult
from residgrade.gradebook.spreadsheet import grade_table
from residgrade.lms.reports import NeedsColumn, NeedsScale, NeedsSheet, describe_export
from residlab.errors import InputError
from support.lms import (
    ADA,
    BO,
    CLASS,
    CY,
    EVERY_LMS,
    WHEN,
    Blackboard,
    Canvas,
    Moodle,
    Pupil,
    read_sheet,
    write_sheet,
)
from support.notebooks import master_cells, write_master

every_lms = pytest.mark.parametrize("lms", EVERY_LMS, ids=lambda lms: lms.name)
canvas, moodle, blackboard = Canvas(), Moodle(), Blackboard()
DI, ED = Pupil(4, "Di", "Fenn", "dfenn"), Pupil(5, "Ed", "Oak", "eoak")


@every_lms
def test_only_this_assignments_final_scores_are_uploaded(scored, lms):
    rows = lms.sheet([ADA, replace(BO, grade="4.00"), CY, DI, ED])
    work = {ADA: b"8.5", BO: b"held", CY: b"unmarked", ED: b"0"}
    scored.take({lms.path(pupil): text for pupil, text in work.items()}, rows)
    report = scored.export(lms)
    assert lms.grades(scored.uploaded()) == {"aquill": "8.50", "eoak": "0.00"}
    before = [row[: len(scored.uploaded()[0])] for row in (rows[0], rows[-5], rows[-1])]
    comments = ["Marks by question: q 8.5/12.", "Marks by question: q 0/12."] * (
        lms.name == "moodle"
    )
    assert sorted(changes(before, scored.uploaded())) == sorted(["8.50", "0.00", *comments])
    assert report.blank == {
        "b_marsh": "held: it is a PDF (the sheet's 4 stays)",
        "cnunez": "waits for marks on q",
        "dfenn": "missing",
    }


def changes(before, after):
    cells = (cell for rows in zip(before, after, strict=True) for cell in zip(*rows, strict=True))
    return [new for old, new in cells if old != new]


@every_lms
def test_scores_set_by_hand_and_excuses_reach_the_lms_in_its_own_way(scored, lms):
    scored.take({lms.path(ADA): b"held", lms.path(BO): b"9"}, lms.sheet([*CLASS, DI], points=24))
    scored.overrides = {"aquill": 7, "b_marsh": None, "cnunez": 0}
    report = scored.export(lms, scale=True)
    excused = {"canvas": {"b_marsh": "EX"}, "moodle": {"b_marsh": ""}}.get(lms.name, {})
    assert lms.grades(scored.uploaded()) == {"aquill": "14.00", "cnunez": "0.00", **excused}
    assert "staff" not in scored.output.read_text()
    assert (report.excused + report.to_excuse, report.blank) == (["b_marsh"], {"dfenn": "missing"})
    assert ("cannot excuse" in " ".join(describe_export(report))) == (lms.name != "canvas")


def test_an_excuse_or_a_score_that_is_taken_back_is_not_left_standing_unsaid(scored):
    scored.take({canvas.path(BO): b"9"}, canvas.sheet(CLASS))
    scored.overrides = {"aquill": 7, "b_marsh": None}
    scored.export(canvas)
    scored.overrides = {}
    report = scored.export(canvas, canvas.sheet([ADA, replace(BO, grade="EX")]))
    assert canvas.grades(scored.uploaded()) == {"b_marsh": "9.00"}
    assert report.blank["aquill"] == "missing (an earlier export's 7 stays)"


def test_excused_students_stay_excused_and_a_changed_grade_is_listed(scored):
    rows = canvas.sheet(
        [replace(ADA, grade="EX"), replace(BO, grade="N/A"), replace(CY, grade="3"), DI]
    )
    scored.take({canvas.path(pupil): b"9" for pupil in CLASS} | {canvas.path(DI): b"13"}, rows)
    report = scored.export(canvas)
    assert list(canvas.grades(scored.uploaded()).values()) == ["9.00", "13.00"]
    assert report.blank["aquill"] == "excused"
    assert report.remarks["cnunez"] == "9 replaces the sheet's 3"
    assert "over the maximum" in report.remarks["dfenn"]


def test_moodle_keeps_a_locked_grade_and_the_instructors_comment(scored):
    rows = moodle.sheet(CLASS)
    rows[1][9], rows[2][6] = "- see me", "No"
    scored.take({moodle.path(ADA): b"9", moodle.path(BO): b"9"}, rows)
    assert "locked" in scored.export(moodle).blank["b_marsh"]
    assert changes(rows[:2], scored.uploaded()) == ["9.00"]


def test_a_german_worksheet(scored):
    header = (
        "ID,Vollständiger Name,E-Mail-Adresse,Bewertung,Bestwertung,"
        "Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung)"
    )
    row = [
        "Teilnehmer/in501",
        "Ada Quill",
        "aquill@example.org",
        "",
        "12,00",
        "Freitag, 6. März 2026, 23:07",
        "-",
    ]
    scored.take({moodle.path(ADA): b"8.5"}, [header.split(","), row])
    scored.export(moodle)
    assert changes([header.split(","), row], scored.uploaded()) == ["8,50"]


def test_a_score_for_work_that_moodle_has_since_replaced_is_not_sent(scored):
    scored.take({moodle.path(ADA): b"9", moodle.path(BO): b"8"}, moodle.sheet(CLASS))
    report = scored.export(moodle, moodle.sheet(CLASS, times={"aquill": WHEN + timedelta(hours=1)}))
    assert report.written == {"b_marsh": 8}
    assert "submitted again" in report.blank["aquill"]


@every_lms
def test_another_maximum_needs_a_decision(scored, lms):
    scored.take({lms.path(ADA): b"9"}, lms.sheet(CLASS, points=100))
    with pytest.raises(NeedsScale, match=r"out of 12 points, but .* is out of 100"):
        scored.export(lms)
    assert not scored.output.exists()
    assert scored.export(lms, scale=True).written == {"aquill": 75}
    assert scored.export(lms, scale=False).written == {"aquill": 9}


@pytest.mark.parametrize(
    ("assignment", "titles", "chosen"),
    [
        ("hw1-bands", ["Quiz 1", "Homework 10", "Homework #01"], "Homework #01"),
        ("hw1-bands", ["Homework 1", "HW1: Bands"], "HW1: Bands"),
        ("counts", ["Homework 1"], "Homework 1"),
        ("counts", ["Homework 1", "Homework 2"], None),
        ("counts", ["Counts", "counts"], None),
        ("counts", ["Homework"], None),  # the course's other assignment
        ("hw1-bands", ["Homework 2"], None),
        ("hw1-bands", ["Homework 1 reflection", "Problem set 1"], None),
    ],
)
def test_the_column_is_plain_or_asked_for(scored, assignment, titles, chosen):
    write_master(scored.course.root, master_cells(), assignment)
    rows = canvas.sheet(CLASS, titles=[f"{title} ({n})" for n, title in enumerate(titles, 70)])
    scored.take({canvas.path(ADA): b"9"}, rows, assignment)
    if chosen is None:
        with pytest.raises(NeedsColumn, match=r"(?s)--column.*\(70\)"):
            scored.export(canvas, assignment=assignment)
        scored.export(canvas, assignment=assignment, column="70")
    assert scored.export(canvas, assignment=assignment).column == (chosen or titles[0])
    place = titles.index(chosen or titles[0])
    assert [row[5] for row in scored.uploaded()] == [f"{titles[place]} ({70 + place})", "9.00"]


def test_the_only_column_is_not_taken_if_it_could_be_another_assignments(scored):
    for assignment in ("counts", "hw1-bands"):
        write_master(scored.course.root, master_cells(), assignment)
    scored.take({canvas.path(ADA): b"9"}, canvas.sheet(CLASS, titles=["Homework 1 (70)"]), "counts")
    with pytest.raises(NeedsColumn):
        scored.export(canvas, assignment="counts")


def test_a_column_that_does_not_take_points_is_refused(scored):
    rows = blackboard.sheet(CLASS)
    rows[0][4] = rows[0][4].replace("Score", "Percentage")
    scored.take({blackboard.path(ADA): b"9"}, rows)
    with pytest.raises(InputError, match="does not take points"):
        scored.export(blackboard)


def test_an_old_sheet_given_today_cannot_undo_the_grades_entered_since(scored):
    write_master(scored.course.root, master_cells(), "next")
    sheet = scored.sheet(canvas.sheet(CLASS, titles=["Next (71)", "Homework (70)"]))
    os.utime(sheet, (time.time() - 30.5 * 86400,) * 2)
    scored.take({canvas.path(ADA): b"7"}, sheet, "next")
    assert "30 days old" in scored.export(canvas, assignment="next").notes[0]
    assert scored.uploaded() == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Next (71)"],
        ["Quill, Ada", "1101", "0042001", "aquill", "A", "7.00"],
    ]


def as_workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([int(cell) if cell.isdecimal() else cell for cell in row])
    book.save(path)
    return path


RESAVED = {
    "tabs, UTF-16": lambda path, rows: write_sheet(path, rows, "utf-16", delimiter="\t"),
    "Windows, title": lambda path, rows: write_sheet(
        path, [["Grades"], [], *rows, [""] * 5], "cp1252"
    ),
    "capitals": lambda path, rows: write_sheet(
        path, [[rows[0][0].upper(), *rows[0][1:]], *rows[1:]]
    ),
    "no zeros": lambda path, rows: write_sheet(
        path, [[cell.lstrip("0") for cell in row] for row in rows]
    ),
    "workbook": as_workbook,
}


@every_lms
def test_a_sheet_saved_by_a_spreadsheet_gives_the_same_upload(scored, tmp_path, lms):
    rows = lms.sheet(CLASS)
    scored.take({lms.path(ADA): b"8.5", lms.path(CY): b"2"}, rows)
    scored.export(lms)
    clean = scored.uploaded()
    for name, save in RESAVED.items():
        scored.export(lms, save(tmp_path / "saved", rows))
        assert scored.uploaded() == clean, name


def test_decimal_commas_stay_only_where_the_lms_takes_semicolons(scored, tmp_path):
    for lms, separator, score in [(canvas, ";", "8,50"), (moodle, ",", "8.50")]:
        rows = lms.sheet([ADA, replace(BO, grade="3,50")])
        rows = [[cell.replace(".00", ",00") for cell in row] for row in rows]
        scored.take({lms.path(ADA): b"8.5"}, write_sheet(tmp_path / "de.csv", rows, delimiter=";"))
        scored.export(lms)
        assert lms.grades(read_sheet(scored.output, delimiter=separator)) == {"aquill": score}


def test_blackboards_xls_is_tabs_in_utf_16(scored):
    scored.take({blackboard.path(CY): b"8.5"}, blackboard.sheet(CLASS))
    scored.export(blackboard, name="upload.xls")
    assert read_sheet(scored.output, "utf-16", delimiter="\t")[1] == [
        "Núñez-Vale",
        "Cy",
        "cnunez",
        "0042003",
        "8.50",
    ]


def test_work_without_a_row_is_listed(scored):
    scored.take({canvas.path(ADA): b"9", canvas.path(DI): b"8"}, canvas.sheet(CLASS))
    assert "no row in sheet.csv" in scored.export(canvas).blank["fenndi_1104"]
    assert scored.export(canvas, canvas.sheet([ADA, DI])).written == {"aquill": 9, "dfenn": 8}


def test_export_says_what_it_lacks(scored, tmp_path):
    scored.take({canvas.path(ADA): b"9"})
    with pytest.raises(NeedsSheet, match="add --roster"):
        scored.export(canvas)
    with pytest.raises(InputError, match="not Canvas's grade sheet"):
        scored.export(canvas, moodle.sheet(CLASS))
    with pytest.raises(InputError, match="is the downloaded sheet"):
        scored.export(canvas, canvas.sheet(CLASS), name="sheet.csv")


def test_no_name_becomes_a_formula(scored):
    scored.take({canvas.path(ADA): b"9"}, canvas.sheet([replace(ADA, last="=1+1")]))
    scored.export(canvas)
    assert scored.uploaded()[1][0] == "'=1+1, Ada"


def test_the_plain_table():
    questions = (
        QuestionResult("a", "q1", 4, 4),
        QuestionResult("b", "q1", 4, 0),
        QuestionResult("b", "essay", 2, 1.5),
    )
    waiting = (*questions[:2], replace(questions[2], score=None))
    results = [
        StudentResult(
            "007",
            Status.GRADED,
            10,
            "@A1",
            "-2+3",
            questions=questions,
            seconds_late=5400,
            penalties={"a": 1},
        ),
        StudentResult("bo", Status.REPAIRED, 10, notes=("renamed",), questions=waiting),
        StudentResult("cy", Status.HELD, 10, notes=("=cmd().ipynb is empty",)),
    ]
    assert [",".join(row) for row in grade_table(results)] == [
        "student,last_name,first_name,status,score,points,a/q1,b/q1,essay,submitted,hours_late,late_penalty,reasons",
        "007,'-2+3,'@A1,graded,4.5,10,4,0,1.5,,1.5,1,",
        "bo,,,not marked yet,,10,4,0,,,,0,renamed; waits for marks on essay",
        "cy,,,held,,10,,,,,,,'=cmd().ipynb is empty",
    ]


def test_canvass_columns_are_put_back_in_order_and_their_maximum_is_still_checked(scored):
    rows = canvas.sheet(CLASS, points=24)
    scored.take({canvas.path(ADA): b"6"}, [row[::-1] for row in rows])
    assert scored.export(canvas, scale=True).written == {"aquill": 12}
    assert scored.uploaded()[0][:5] == rows[0][:5]
    rows[2][5] = "#VALUE!"
    with pytest.raises(InputError, match="'#VALUE!', is not a number"):
        scored.export(canvas, rows)
