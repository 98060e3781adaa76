"""A whole cycle on a simulated class: release, fetch, submit, collect, grade, mark and return."""

import logging
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from itertools import compress, count
from pathlib import Path
from tempfile import TemporaryDirectory

from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import ExchangeFactory

from residgrade.common.files import write_atomically, write_folder
from residgrade.course import Course, scaffold
from residgrade.demo.essays import POINTS, points_made
from residgrade.demo.simulated import SimulatedClass
from residgrade.feedback import write_feedback
from residgrade.gradebook.decisions import Source
from residgrade.gradebook.ledger import load_results, open_ledger
from residgrade.gradebook.rubrics import Ticks
from residgrade.gradebook.spreadsheet import as_text, grade_table
from residgrade.grading import grade
from residgrade.grading.batch import Tally
from residgrade.marking.answers import read_answer
from residgrade.marking.marks import Markbook, NewMark
from residgrade.marking.questions import written_questions
from residgrade.release import release
from residgrade.runner import can_confine
from residlab.terminal import Progress

ASSIGNMENT = "counts"


def free_folder() -> Path:
    names = (Path("residgrade-demo" + (f"-{number}" if number > 1 else "")) for number in count(1))
    return next(name for name in names if not name.exists())


def run_demo(
    folder: Path, students: int, stage: Callable[[str], AbstractContextManager[Progress]]
) -> tuple[Course, Tally, Path]:
    course = scaffold.init(folder)
    # The submissions are our own, so the demo also runs where nothing can be confined.
    course.grading.confined, course.grading.via = can_confine(), ""
    with stage("1/5 Releasing"):
        release(course, ASSIGNMENT)
    with stage("2/5 Simulated students hand in") as progress:
        _hand_in(course, students, progress)
    with stage("3/5 Grading") as progress:
        tally = grade(course, ASSIGNMENT, progress=progress)
    with stage("4/5 Marking a few written answers"):
        _mark_a_few(course)
    with stage("5/5 Writing feedback") as progress:
        write_feedback(course, ASSIGNMENT, progress=progress)
    grades = course.root / "grades.csv"
    write_atomically(grades, as_text(grade_table(load_results(course, ASSIGNMENT))).encode())
    return course, tally, grades


def _hand_in(course: Course, students: int, progress: Progress) -> None:
    work = SimulatedClass(course, ASSIGNMENT).submissions(students)
    if os.name == "nt":  # nbgrader has no exchange there
        for student, files in work:
            write_folder(course.submitted(student, ASSIGNMENT), files)
        return
    _exchange(course, "ReleaseAssignment")
    for done, (student, files) in enumerate(work, 1):
        with TemporaryDirectory() as home:
            _exchange(course, "FetchAssignment", student, assignment_dir=home)
            write_folder(Path(home, ASSIGNMENT), files)
            _exchange(course, "Submit", student, assignment_dir=home, cache=f"{home}/cache")
        progress(done, students)
    _exchange(course, "Collect", check_owner=False)


def _exchange(course: Course, step: str, student: str = "*", **options: object) -> None:
    config, log = course.config, logging.Logger("demo", logging.ERROR)
    directory = CourseDirectory(
        config=config, root=str(course.root), assignment_id=ASSIGNMENT, student_id=student
    )
    make = getattr(ExchangeFactory(config=config), step)
    make(directory, Authenticator(config=config), config=config, log=log, **options).start()


def _mark_a_few(course: Course) -> None:
    """Stands in for a marker, who leaves most of the answers for you."""
    with open_ledger(course, ASSIGNMENT) as ledger:
        (question,) = written_questions(ledger)
        book = Markbook(ledger, question)
        waiting = [result.student for result in ledger.results() if result.unmarked]
        with book.changing():
            for answer in book.answers(waiting[: 1 + len(waiting) // 4]):
                text = read_answer(ledger, question, answer.student).text
                made = [True] * len(POINTS) if text in question.note else points_made(text)
                ticks = Ticks(tuple(item.id for item in compress(question.rubric, made)))
                book.save([NewMark(answer, ticks, "")], Source("a simulated marker"))
