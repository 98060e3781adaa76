"""From an empty course to a released personal assignment, with each fact stated once."""

import re
import shutil

import pytest
from bs4 import BeautifulSoup
from click.testing import CliRunner
from nbformat.v4 import new_code_cell

from residgrade.cli import main
from residgrade.course import Course, scaffold
from residgrade.course.assignment.spec import load_spec
from residgrade.grading import grade
from residgrade.release import Options, release
from residgrade.release.preview import preview
from residgrade.release.starter import new_assignment
from residlab.errors import InputError
from residlab.locations import ROOT
from support.notebooks import Work, answer, results, scores, write_master

QUICK = Options(prove=False)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    course = scaffold.init(tmp_path_factory.mktemp("author") / "Stats [2027]", empty=True)
    assert course.assignments() == []
    new_assignment(course, "quiz")
    release(course, "quiz")
    return course.root


@pytest.fixture
def course(original, tmp_path):
    return Course.open(shutil.copytree(original, tmp_path / "course"))


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def test_an_empty_course_has_its_own_id(course):
    assert course.directory.course_id == "Stats-2027"


def test_a_student_earns_what_the_preview_says_with_the_notebook_alone(course):
    made = preview(course, "quiz", "Ada")
    page = BeautifulSoup(made.page, "html.parser")
    mean, residual, verdict = (found.text for found in page.select("b.answer"))
    counts = [int(count) for count in re.search(r"array\(\[(.*?)\]", page.text, re.S)[1].split(",")]
    week = int(re.search(r"residual of week (\d+)", page.text)[1])
    assert float(mean) == pytest.approx(sum(counts) / 12)
    assert float(residual) == pytest.approx(
        (counts[week - 1] - float(mean)) / float(mean) ** 0.5, abs=1e-5
    )
    assert (made.errors, "cannot rule out" in page.text, len(made.page) < 20_000) == (
        [],
        True,
        True,
    )

    Work(course, "quiz").write(
        student_id="student_id = 'ada'",
        answer_fitted_mean=f"fitted_mean = {mean}",
        answer_residual=f"residual = {residual}",
        answer_verdict=f"verdict = {verdict[1]!r}",
    ).hand_in("ada")
    grade(course, "quiz")
    assert list(scores(results(course, "quiz")["ada"]).values()) == [1, 2, 2, 0]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (
            'residual", points=2',
            'residual", points=3',
            "check_residual .* changed after its release",
        ),
        ("Nothing beyond chance.", "Nothing.", "sentences of a choice"),
        ("rng.uniform(4, 9)", "rng.uniform(4, 8)", "no longer draws the cases"),
    ],
)
def test_a_key_that_has_left_its_release_grades_nothing(course, old, new, words):
    edit(course.root / "keys/quiz.py", old, new)
    with pytest.raises(InputError, match=words):
        load_spec(course, "quiz").require_keys()


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        (
            "source/quiz/quiz.ipynb",
            "verdict = ...",
            "verdit = ...",
            "Add a code cell with the line: verdict =",
        ),
        (
            "source/quiz/quiz.ipynb",
            "verdict = ...",
            "verdict = ...\\nresidual = ...",
            "residual = ... twice",
        ),
        ("source/quiz/quiz.ipynb", "student_id = ...", "", "must start with a cell"),
        (
            "source/quiz/quiz.ipynb",
            "mine.moths.counts",
            "rl.check('verdict', points=1)",
            "Delete one of them",
        ),
        ("keys/quiz.py", "{moths.week}", "{moths.truth}", "no 'truth' here"),
        (
            "keys/quiz.py",
            "options=options",
            "options=[*options, moths.week]",
            "the same in every case",
        ),
    ],
)
def test_an_authors_slip_is_named(course, file, old, new, words):
    shutil.rmtree(course.release("quiz"))
    edit(course.root / file, old, new)
    with pytest.raises(InputError, match=words):
        release(course, "quiz", QUICK)


def test_an_error_in_a_given_cell_stops_the_release_though_the_answers_are_right(course):
    edit(course.root / "source/quiz/quiz.ipynb", "mine.moths.counts", "mine.moth.counts")
    with pytest.raises(InputError, match="no 'moth' here"):
        release(course, "quiz")


def test_new_overwrites_nothing_and_a_preview_goes_nowhere_public(course, monkeypatch):
    for name, words in [
        ("quiz", "exists already"),
        ("../up", "cannot name"),
        ("a+b", "cannot name"),
    ]:
        with pytest.raises(InputError, match=words):
            new_assignment(course, name)
    monkeypatch.chdir(course.root)
    refused = CliRunner().invoke(main, ["preview", "quiz", "-o", "source/quiz/answers.html"])
    assert (refused.exit_code, "holds the answers" in refused.output) == (1, True)


def test_an_edit_to_private_data_calls_for_a_regrade(course):
    before = load_spec(course, "quiz").fingerprint
    (course.root / "keys/quiz").mkdir()
    (course.root / "keys/quiz/truth.csv").write_text("x\n1\n")
    assert load_spec(course, "quiz").fingerprint != before


EVERY_KIND = """
import numpy as np
from residlab.questions import *

many = Question("Many", Numbers([1e-7, 2 / 3], relative=1e-6))
formula = Question("Formula", Expression("beta / sqrt(gamma)", symbols={"beta": (1, 2), "gamma": (1, 2)}))
function = Question("Function", Function(lambda y, m: y / m, inputs=[([0, 1], 3.0), (2, 1.5)]))
plot = Question("Plot", Plot(([1, 4], [0, 1 / 3]), lines={"the floor": lambda x: -np.sqrt(x)}, ylabel="Pearson"))
panel = Question("Panel", Choice(2, options=[1, 2, "none"]))
reading = Question("Reading", Choice(["x"], options={"x": "It is so.", "y": "It is not."}), ask="Well?")
own = Question("Own solution", Number(4), points=2.5)
"""


def test_every_kind_of_key_makes_its_cells_and_passes_its_proof(course):
    (course.root / "keys/kinds.py").write_text(EVERY_KIND)
    blanks = [
        "many = ...\nformula = ...",
        "function = ...",
        "plot = ...",
        "panel = ...",
        "reading = ...",
    ]
    write_master(course.root, [*map(new_code_cell, blanks), answer("mine", "own = 2 + 2")], "kinds")
    assert release(course, "kinds") == []
    assert load_spec(course, "kinds").points == 8.5

    edit(course.root / "keys/kinds.py", "It is so.", "Indeed.")
    with pytest.raises(InputError, match=r"question_reading .* changed after its release"):
        load_spec(course, "kinds").require_keys()


def test_the_guides_assignment_works_and_takes_under_sixty_lines(course):
    guide = (ROOT / "docs/authoring.md").read_text(encoding="utf-8")
    keys = re.search(r"```python\n# keys/ticks.py\n(.*?)```", guide, re.DOTALL)[1]
    cells = re.search(r"```python\n# source/ticks/.*?\n(.*?)```", guide, re.DOTALL)[1].split("\n\n")
    assert len(keys.splitlines()) + sum(len(cell.splitlines()) for cell in cells) < 60
    (course.root / "keys/ticks").mkdir()
    shutil.copy(
        ROOT / "course/residlab/data/grouseticks.csv", course.root / "keys/ticks/chicks.csv"
    )
    (course.root / "keys/ticks.py").write_text(keys, encoding="utf-8")
    write_master(course.root, list(map(new_code_cell, cells)), "ticks")
    release(course, "ticks")
    assert len(load_spec(course, "ticks").notebooks[0].points) == 5
    assert [path.name for path in course.release("ticks").iterdir()] == ["ticks.ipynb"]
