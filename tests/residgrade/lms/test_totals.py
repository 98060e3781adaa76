import csv
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from residgrade.gradebook.results import Override, QuestionResult, Status, StudentResult
from residgrade.lms.outbound.totals import export_course
from support.lms import ADA, BO, CLASS, WHEN, Canvas, Moodle, Pupil
from support.notebooks import master_cells, write_master


def graded(score):
    return {"status": Status.GRADED, "questions": (QuestionResult("n", "q", 10, score),)}


CASES = {
    # The second assignment's result; then its cell, the total, the points and the reasons.
    "marked": (graded(6), ["6", "14", "20", ""]),
    "unmarked": (graded(None), ["", "", "20", "next: not marked yet"]),
    "held": ({"status": Status.HELD}, ["", "", "20", "next: held"]),
    "ungraded": ({"status": Status.UNGRADED}, ["", "", "20", "next: not graded yet"]),
    "set": ({"status": Status.OVERRIDDEN, "override": Override(0, "")}, ["0", "8", "20", ""]),
    "excused": ({"status": Status.EXCUSED, "override": Override(None, "")}, ["excused", "8", "10", ""]),
    "missing": ({"status": Status.MISSING}, ["", "8", "20", "next: missing"]),
    "extended": ({"status": Status.MISSING, "due": datetime(2999, 1, 1, tzinfo=UTC)}, ["", "8", "10", ""]),
}  # fmt: skip


@pytest.fixture
def table(desk, monkeypatch):
    def results(course, assignment):
        same = {"hw": graded(8), "total": {"status": Status.MISSING}}.get(assignment)
        return [StudentResult(who, points=10, **same or case) for who, (case, _) in CASES.items()]

    for name in ("next", "total"):
        write_master(desk.course.root, master_cells(), name)
    monkeypatch.setattr("residgrade.lms.outbound.scores.final_results", results)

    def read():
        rows = csv.DictReader(export_course(desk.course)[0].decode().splitlines())
        columns = ("next", "total", "points", "reasons")
        return {row["student"]: [row[column] for column in columns] for row in rows}

    return read


def test_only_a_score_or_work_that_was_due_and_never_came_enters_a_total(table):
    assert table() == {who: cells for who, (_, cells) in CASES.items()}


def test_missing_work_has_no_total_while_some_work_is_nobodys(desk, table):
    stranger = {Canvas().path(Pupil(7, "Em", "Ode", "eode"), "next.ipynb"): b""}
    desk.take(
        stranger | {Canvas().path(CLASS[0], "next.ipynb"): b""}, Canvas().sheet(CLASS), "next"
    )
    assert table()["missing"] == [
        "",
        "",
        "20",
        "next: missing, unless it is the work of odeem_1107",
    ]
    assert table()["marked"] == CASES["marked"][1]


def totals(desk):
    return {row.student: (row.total, row.points) for row in export_course(desk.course)[1].students}


def test_an_excuse_in_the_lms_leaves_the_assignment_out_until_it_is_lifted(scored):
    canvas = Canvas()
    scored.take({canvas.path(ADA): b"3"}, canvas.sheet([ADA, BO]))
    scored.export(canvas, canvas.sheet([replace(ADA, grade="EX"), replace(BO, grade="EX")]))
    assert totals(scored) == {"aquill": (0, 0), "b_marsh": (0, 0)}
    scored.export(canvas, canvas.sheet([ADA, BO]))
    assert totals(scored) == {"aquill": (3, 12), "b_marsh": (0, 12)}


def test_work_that_was_handed_in_again_since_its_import_has_no_total(scored):
    moodle = Moodle()
    scored.take({moodle.path(ADA): b"3"}, moodle.sheet([ADA]))
    scored.export(moodle, moodle.sheet([ADA], times={"aquill": WHEN + timedelta(days=1)}))
    assert totals(scored) == {"aquill": (None, 12)}
