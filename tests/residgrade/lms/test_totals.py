import csv
from datetime import UTC, datetime

import pytest

from residgrade.gradebook.results import Override, QuestionResult, Status, StudentResult
from residgrade.lms.outbound.totals import export_course
from support.lms import CLASS, Canvas, Pupil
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
    monkeypatch.setattr("residgrade.lms.outbound.totals.final_results", results)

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
