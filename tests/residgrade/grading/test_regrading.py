"""Nothing is lost by grading again, by changing the assignment, or by an interruption."""

import errno
import shutil
import sqlite3
import subprocess
import sys
import time

import pytest

from residgrade.course import Course
from residgrade.gradebook.results import Status
from residgrade.grading import grade
from residgrade.release import Options, release
from residlab.errors import InputError
from support.notebooks import (
    Work,
    answer,
    check,
    give_mark,
    master_cells,
    results,
    scores,
    write_master,
)

QUICK = Options(prove=False)


@pytest.fixture
def course(new_course):
    course = new_course()
    Work(course).solved().hand_in("ada")
    Work(course).solved(total="total = 1").hand_in("bo")
    grade(course, "hw")
    give_mark(course, "ada", 1.5, "Say why.")
    return course


def test_unchanged_work_is_skipped_and_marks_survive_force(course):
    assert grade(course, "hw").unchanged == 2
    assert grade(course, "hw", force=True).executed == 2
    ada = results(course)["ada"]
    assert (ada.score, ada.questions[-1].comment) == (11.5, "Say why.")


def test_a_rewritten_essay_is_marked_again_and_another_change_is_not(course):
    Work(course).solved(total="total = 2").hand_in("ada")
    assert results(course)["ada"].status == Status.UNGRADED
    grade(course, "hw")
    assert results(course)["ada"].score == 6.5

    Work(course).solved(essay="A better answer.").hand_in("ada")
    grade(course, "hw")
    grade(course, "hw", force=True)
    ada = results(course)["ada"]
    assert (ada.score, ada.unmarked, ada.notes) == (
        None,
        ("essay",),
        ("essay changed after it was marked",),
    )
    with course.gradebook() as gradebook:
        assert gradebook.find_grade("essay", "hw", "hw", "ada").manual_score == 1.5
    give_mark(course, "ada", 2)
    assert results(course)["ada"].score == 12


def test_a_damaged_resubmission_is_held_and_keeps_its_marks(course):
    (course.submitted("ada", "hw") / "hw.ipynb").write_text("{")
    grade(course, "hw")
    assert (results(course)["ada"].status, results(course)["ada"].score) == (Status.HELD, None)
    Work(course).solved().hand_in("ada")
    grade(course, "hw")
    assert results(course)["ada"].score == 11.5


def test_adding_and_dropping_questions_keeps_manual_marks(course):
    cells = master_cells()
    cells[5:7] = [
        answer("cube", "cube = lambda x: x**3"),
        check("test_cube", "assert cube(2) == 8", 3),
    ]
    write_master(course.root, cells)
    with pytest.raises(InputError, match=r"test_cube .* changed after its release"):
        grade(course, "hw")
    release(course, "hw", QUICK)
    assert results(course)["ada"].status == Status.UNGRADED
    grade(course, "hw")
    assert scores(results(course)["ada"]) == {"test_square": 5, "test_cube": 0, "essay": 1.5}
    with course.gradebook() as gradebook:
        submission = gradebook.find_submission("hw", "ada")
        assert (submission.score, submission.max_score) == (6.5, 10)

    write_master(course.root, cells[:-1])
    with pytest.raises(InputError, match=r"essay of hw\.ipynb is gone, and holds 1 manual"):
        release(course, "hw", QUICK)
    assert results(course)["ada"].score == 6.5
    release(course, "hw", Options(prove=False, drop_marks=True))
    grade(course, "hw")
    assert results(course)["ada"].score == 5


def test_a_corrected_test_is_not_blamed_on_students(course):
    cells = master_cells()
    cells[6] = check("test_total", "assert total in (1, 5050)", 4)
    write_master(course.root, cells)
    release(course, "hw", QUICK)
    grade(course, "hw")
    bo = results(course)["bo"]
    assert (bo.status, scores(bo)["test_total"]) == (Status.GRADED, 4)


def test_a_full_disk_stops_the_run_and_spoils_nothing(course, monkeypatch):
    Work(course).solved().hand_in("bo")
    before = (course.autograded("bo", "hw") / "hw.ipynb").read_bytes()

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr("residgrade.common.files.os.fsync", full)
        grade(course, "hw")
    assert (course.autograded("bo", "hw") / "hw.ipynb").read_bytes() == before
    assert results(course)["bo"].status == Status.UNGRADED
    grade(course, "hw")
    assert scores(results(course)["bo"])["test_total"] == 5


def stored(root):
    with sqlite3.connect(root / "gradebook.db", timeout=30) as database:
        assert database.execute("pragma integrity_check").fetchone() == ("ok",)
        return sorted(
            database.execute(
                "select student_id, name, auto_score, needs_manual_grade from grade"
                " join base_cell on base_cell.id = cell_id"
                " join submitted_notebook n on n.id = grade.notebook_id"
                " join submitted_assignment a on a.id = n.assignment_id"
            )
        )


def test_killed_runs_and_simultaneous_runs_end_as_an_unbroken_one(new_course, tmp_path):
    course = new_course()
    for number in range(30):
        total = f"import time; time.sleep(0.05); total = {5050 + number % 3}"
        Work(course).solved(total=total).hand_in(f"s{number:02}")
    unbroken = shutil.copytree(course.root, tmp_path / "unbroken")
    grade(Course.open(unbroken), "hw")

    def start():
        command = [sys.executable, "-m", "residgrade", "grade", "hw"]
        return subprocess.Popen(command, cwd=course.root, stdout=subprocess.DEVNULL)

    for progress in (1, 10):
        grader = start()
        while len(list(course.root.glob("autograded/*"))) < progress and grader.poll() is None:
            time.sleep(0.002)
        grader.kill()
        grader.wait()
    assert len(stored(course.root)) < 90
    assert [grader.wait(120) for grader in [start(), start()]] == [0, 0]
    assert stored(course.root) == stored(unbroken)
    assert results(course) == results(Course.open(unbroken))
    assert len(stored(unbroken)) == 90


def test_a_mark_stored_by_a_script_counts(course):
    with course.gradebook() as gradebook:
        gradebook.find_grade("essay", "hw", "hw", "bo").manual_score = 1
        gradebook.db.commit()
    assert results(course)["bo"].score == 6
    grade(course, "hw", force=True)
    assert results(course)["bo"].score == 6


def test_dropping_the_question_beside_an_essay_does_not_reopen_it(course):
    cells = master_cells()
    write_master(course.root, [*cells[:5], cells[8]])
    release(course, "hw", QUICK)
    grade(course, "hw")
    assert results(course)["ada"].score == 6.5
