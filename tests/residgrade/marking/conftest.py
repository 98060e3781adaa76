import shutil

import pytest
from click.testing import CliRunner

from residgrade.cli import main
from residgrade.course import Course
from residgrade.course.roster import Person, Roster
from residgrade.grading import grade
from residgrade.release import Options, release
from support.notebooks import ANSWERS, Work, answer, hand_in, master_cells, write_master

RUBRIC = """

- (+1.5) Says that counts are
  whole numbers. [01-bands#Band spacing]
- (+0.5) Names the bands.
- (−0.5) Blames the model."""
DEADLINES = [
    "c.Deadlines.timezone = 'America/New_York'",
    "c.Deadlines.due = {'hw': '2026-10-01 12:00'}",
    "c.Deadlines.penalty_per_day = 0.25",
]


@pytest.fixture(scope="session")
def original(new_course):
    course = new_course(*DEADLINES)
    essay = answer("essay", ANSWERS["essay"] + RUBRIC, "markdown", 2)
    write_master(course.root, [*master_cells()[:-1], essay])
    release(course, "hw", Options(prove=False))
    Work(course).solved(essay='=1+1 is łatwe,\nsaid "Ada"; twice').hand_in("ada")
    Work(course).solved(essay="Bands come from whole counts.").hand_in(
        "bo", timestamp="2026-10-02 09:00"
    )
    Work(course).solved(essay="?").hand_in("cy")
    (Work(course).solved().hand_in("flagged") / "late.txt").touch()
    hand_in(course, "paper", {"hw.pdf": b"%PDF-1.7"})
    Work(course).solved().hand_in("twice", "a.ipynb")
    Work(course).solved(total="total = 1").hand_in("twice", "b.ipynb")
    grade(course, "hw")
    Roster({"ada": Person("Ada", "Quill", {"login": "ada", "sis": "0042"})}).save(course)
    with course.gradebook() as gradebook:
        for student in ("away", "ill"):
            gradebook.add_student(student)
    return course.root


@pytest.fixture
def course(original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "course"))
    return Course.open()


@pytest.fixture
def command(course):
    def run(*arguments, status=0):
        outcome = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert outcome.exit_code == status, outcome.output
        return outcome.output

    return run
