import csv
import getpass
import io

import pytest

from residgrade.common.reasons import Reason
from residgrade.gradebook.results import Status
from support.lms import BO, CY, Canvas, write_sheet, write_zip
from support.notebooks import (
    Work,
    check,
    configure,
    give_mark,
    hand_in,
    master_cells,
    results,
    write_master,
)


def exported(command):
    rows = csv.DictReader(io.StringIO(command("export", "hw")))
    return {row["student"]: (row["score"], row["status"]) for row in rows}


def test_a_score_set_by_hand_is_final_everywhere_until_it_is_taken_back(course, command):
    command("set", "hw", "PAPER", "7,5", "--reason", "marked from the PDF")
    command("set", "hw", "42", "excused", "--reason", "jury duty")
    command("set", "hw", "bo", "11", "--reason", "no penalty on this")
    command("grade", "hw", "--force", "--student", "bo", "--student", "paper")
    found = exported(command)
    assert (found["paper"], found["ada"]) == (("7.5", "set by hand"), ("", "excused"))
    assert found["bo"] == ("11", "set by hand")
    command("feedback", "hw")
    page = (course.feedback("paper", "hw") / "hw.html").read_text()
    assert "7.5 / 12" in page and "from the PDF" not in page
    assert '"paper": 7.5' in command("insights", "hw", "--json")

    command("set", "hw", "paper", "auto")
    assert results(course)["paper"].reason is Reason.UNREADABLE
    first, second = command("log", "hw", "paper").splitlines()
    assert f"{getpass.getuser()}  score: held -> 7.5 (marked from the PDF)" in first
    assert "7.5 -> auto" in second


def test_a_resubmission_asks_for_the_decision_again(course, command):
    command("set", "hw", "paper", "5", "--reason", "PDF")
    command("set", "hw", "away", "0", "--reason", "nothing came")
    hand_in(course, "paper", {"timestamp.txt": b"2026-09-30"})  # a receipt is not new work
    assert results(course)["paper"].score == 5
    hand_in(course, "paper", {"hw.pdf": b"%PDF-1.7 again"})
    Work(course).solved(essay="").hand_in("away")
    command("grade", "hw", "--student", "away")
    for student in ("paper", "away"):
        result = results(course)[student]
        assert (result.score, result.reason) == (None, Reason.RESUBMITTED_AFTER_OVERRIDE)
    command("set", "hw", "paper", "6", "--reason", "the second PDF")
    command("set", "hw", "away", "auto")
    assert [results(course)[student].score for student in ("paper", "away")] == [6, 10]


def test_a_score_for_all_who_are_missing_spares_the_excused(course, command):
    command("set", "hw", "ill", "excused", "--reason", "a note")
    command("set", "hw", "--missing", "0", "--reason", "nothing came")
    found = results(course)
    assert (found["away"].score, found["ill"].status, found["paper"].score) == (
        0,
        Status.EXCUSED,
        None,
    )
    command("set", "hw", "--missing", "auto")
    found = results(course)
    assert (found["away"].status, found["ill"].status) == (Status.MISSING, Status.EXCUSED)
    command("extend", "hw", "away", "2099-01-01")
    assert "still running: away" in command("set", "hw", "--missing", "0", "--reason", "x")
    assert results(course)["away"].score is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("set hw ada 5", "Give a reason"),
        ("set hw ada 85 --reason x", "has 12 points"),
        ("set hw ada -1 --reason x", "out of range"),
        ("set hw ada nan --reason x", "not a score"),
        ("set hw adaa 5 --reason x", "Did you mean ada"),
        ("extend hw ada 2026-09-01", "before the class's"),
        ("extend hw ada 01/11/2026", "more than one date"),
        ("late hw 1 --student bo", "not flagged as late"),
        ("choose hw twice c.ipynb", "a.ipynb, b.ipynb"),
        ("choose hw ada hw.ipynb", "not held over two versions"),
    ],
)
def test_a_slip_is_refused_and_changes_nothing(course, command, arguments, cause):
    before = (course.root / "gradebook.db").read_bytes()
    assert cause in command(*arguments.split(), status=1)
    assert (course.root / "gradebook.db").read_bytes() == before


def test_the_later_of_an_extension_and_the_configuration_counts(course, command):
    give_mark(course, "bo", 2)
    assert results(course)["bo"].score == 9
    assert "Now: 12 of 12" in command("extend", "hw", "bo", "1", "day")
    settings = (course.root / "nbgrader_config.py").read_text()
    course = configure(course.root, settings, "c.Deadlines.extensions = {'hw': {'bo': '1 hour'}}")
    assert results(course)["bo"].score == 9
    command("extend", "hw", "bo", "2026-10-05")
    assert results(course)["bo"].score == 12
    command("extend", "hw", "bo", "auto")
    assert results(course)["bo"].score == 9


def test_work_flagged_late_is_settled_for_the_class(course, command):
    give_mark(course, "flagged", 2)
    assert "residgrade late hw DAYS" in command("status")
    command("late", "hw", "2")
    assert results(course)["flagged"].score == 6
    command("late", "hw", "0", "--student", "flagged")
    assert results(course)["flagged"].score == 12
    command("late", "hw", "auto")
    assert results(course)["flagged"].reason is Reason.LATE_WITHOUT_TIME


def test_a_version_is_chosen_and_chosen_again(course, command):
    for file, score in [("b.ipynb", 5), ("a.ipynb", 10)]:
        assert "Next: residgrade grade hw" in command("choose", "hw", "twice", file)
        command("grade", "hw", "--student", "twice")
        assert results(course)["twice"].score_so_far == score
    command("choose", "hw", "twice", "auto")
    printed = command("grade", "hw", "--student", "twice")
    assert results(course)["twice"].reason is Reason.TWO_VERSIONS
    assert printed.splitlines()[-1] == command("status").splitlines()[-1].strip()


def test_new_points_ask_for_the_score_again(course, command):
    for student, score in [("paper", 12), ("away", 0), ("ill", "excused")]:
        command("set", "hw", student, score, "--reason", "x")
    cells = master_cells()
    cells[6] = check("test_total", cells[6].source, 17)
    write_master(course.root, cells)
    command("release", "hw", "--no-proof")
    found = results(course)
    assert (found["paper"].score, found["paper"].reason) == (None, Reason.REWEIGHTED_AFTER_OVERRIDE)
    assert (found["away"].score, found["ill"].status) == (0, Status.EXCUSED)


def test_nobody_is_missing_for_certain_while_work_has_no_owner(course, command):
    write_zip(
        course.root / "more.zip",
        {Canvas().path(one): Work(course).solved().bytes() for one in (BO, CY)},
    )
    write_sheet(course.root / "sheet.csv", Canvas().sheet([CY]))
    command("import", "hw", "more.zip", "--roster", "sheet.csv")
    assert "tied to no student" in command("set", "hw", "--missing", 0, "--reason", "x", status=1)
