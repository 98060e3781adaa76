"""The assignments, as notebooks."""

import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from nbgrader.nbgraderformat import read

from benchmarks import fairness, strategies
from residgrade.course.secret import SAMPLE
from residlab.locations import LESSONS, OPEN_ASSIGNMENTS, RELEASES
from residlab.questions import Choice, Keys, load_keys, simulated_answers
from support.solvers import SOLVERS, Homework

ROOT = Path(__file__).parents[3]
PERSONAL = list(SOLVERS)
CLASS = [f"simulated-{number}" for number in range(100)]
every_assignment = pytest.mark.parametrize("assignment", [*OPEN_ASSIGNMENTS, *PERSONAL])


def master(assignment):
    return read(str(ROOT / "source" / assignment / f"{assignment}.ipynb"), 4)


def blank(assignment):
    notebook = master(assignment)
    for cell in notebook.cells:
        cell.source = re.sub("### BEGIN.*END SOLUTION", "# YOUR CODE HERE", cell.source, flags=re.S)
    return notebook


@cache
def keys_of(assignment) -> Keys:
    return load_keys(ROOT, assignment, RELEASES / assignment)


@cache
def sample(assignment):
    return Homework(ROOT, assignment, SAMPLE, RELEASES / assignment)


@pytest.fixture
def run(tmp_path, monkeypatch, session):
    """Runs a notebook in IPython. Gives each test cell's result."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.setattr(plt, "show", lambda: None)
    plt.switch_backend("agg")
    shell = InteractiveShell.instance()

    def run(notebook):
        results = {}
        with capture_output() as captured:
            for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
                outcome = shell.run_cell(cell.source)
                outcome.raise_error()
                if cell.metadata.nbgrader.grade:
                    results[cell.id] = outcome.result / cell.metadata.nbgrader.points
        assert not captured.stderr
        return results

    yield run
    plt.close("all")
    InteractiveShell.clear_instance()


@pytest.mark.parametrize("assignment", OPEN_ASSIGNMENTS)
@pytest.mark.parametrize(("version", "score"), [(master, 1), (blank, 0)])
def test_an_open_assignment_marks_itself(assignment, version, score, run):
    results = run(version(assignment))
    assert set(results.values()) == {score}


@every_assignment
def test_the_release_carries_the_points_that_it_says(assignment):
    cells = nbformat.read(RELEASES / assignment / f"{assignment}.ipynb", 4).cells
    total = sum(cell.metadata.get("nbgrader", {}).get("points", 0) for cell in cells)
    assert f"carries {total} points" in " ".join(master(assignment).cells[0].source.split())
    assert [path.suffix for path in (RELEASES / assignment).iterdir()] == [".ipynb"]
    assert not any(cell.get("outputs") for cell in master(assignment).cells)
    assert max(cell.source.count("\n") for cell in cells) < 40


@every_assignment
def test_every_written_answer_has_a_rubric_that_adds_up_and_links_to_lessons(assignment):
    for cell in master(assignment).cells:
        if cell.cell_type == "markdown" and cell.metadata.nbgrader.grade:
            items = re.findall(r"^- \(\+([\d.]+)\) .* \[(.+)\]$", cell.source, re.MULTILINE)
            assert sum(float(points) for points, _ in items) == cell.metadata.nbgrader.points
            assert {lesson for _, lesson in items} <= headings()


def test_the_notebooks_pass_ruff_with_their_solutions_taken_out(tmp_path):
    pytest.importorskip("ruff")
    for assignment in (*OPEN_ASSIGNMENTS, *PERSONAL):
        nbformat.write(blank(assignment), tmp_path / f"{assignment}.ipynb")
    options = ["--config", ROOT / "pyproject.toml", "--no-cache", "--ignore", "F401", tmp_path]
    subprocess.run([sys.executable, "-m", "ruff", "check", *options], check=True)


@pytest.mark.parametrize("assignment", OPEN_ASSIGNMENTS)
def test_every_simulated_answer_is_recognised_as_its_mistake(assignment):
    plt.switch_backend("agg")
    keys = keys_of(assignment).keys_for(None, "")
    for name, answers in simulated_answers(assignment).items():
        if isinstance(key := keys[name], Choice) and not key.form.several:
            assert len(answers) == len(key.options) - 1
        for mistake, code in answers.items():
            exec(code, variables := {})
            judgement = key.mark(variables[name])
            assert mistake in judgement.mistake
            assert judgement.score < 1
    plt.close("all")


@pytest.mark.parametrize("assignment", PERSONAL)
def test_personal_cases_are_fair(assignment):
    unfair = [fault for s in CLASS[:4] for fault in fairness.unfairness(sample(assignment), s, 0)]
    assert unfair == []


@pytest.mark.parametrize("assignment", PERSONAL)
def test_marks_need_the_work_and_a_slip_costs_once(assignment):
    homework = sample(assignment)
    assert strategies.published_master(homework, CLASS[:5]) == 0
    assert strategies.lost_beyond_the_slip(homework, CLASS[:4]) == 0
    # The keys' answers stand in for a classmate's, which spares solving every case.
    guessing = strategies.blind_guessing(homework, CLASS, rounds=1)
    borrowed = {
        student: {name: key.right for name, key in homework.keys_for(lender).items()}
        for student, lender in zip(CLASS, reversed(CLASS), strict=True)
    }
    assert strategies.average(homework, borrowed) < guessing + 0.1


@pytest.mark.parametrize("assignment", ["hw1-bands", "hw2-trends", "hw3-dispersion"])
def test_the_verdicts_that_a_search_gives_away_are_worth_little(assignment):
    homework = sample(assignment)
    keys = homework.keys_for(CLASS[0])
    copied = strategies.verdicts_of_the_search(assignment, homework.mine(CLASS[0]))
    assert copied == {name: keys[name].right for name in copied}
    gain = sum(homework.points[name] * (1 - 1 / len(keys[name].options)) for name in copied)
    assert gain < 0.05 * sum(homework.points.values())
    assert not any(copied.keys() & asked.needs for asked in homework.keys.questions.values())


@pytest.mark.parametrize(
    ("assignment", "invented", "most"),
    [
        ("hw1-bands", {"expected_zeros": 150, "zeros_verdict": "as expected"}, 0.65),
        ("hw2-trends", {"expected_points": 100, "risk_verdict": "too high"}, 0.5),
        ("hw3-dispersion", {"count_limits": [0.5, 0.5], "count_residual": 0}, 0.05),
    ],
)
def test_an_invented_number_earns_no_more_than_a_guess(assignment, invented, most):
    later = list(invented)[-1]
    assert np.mean([sample(assignment).judge(s, invented)[later].score for s in CLASS]) < most


@cache
def headings():
    return {
        f"{path.stem}#{heading}"
        for path in LESSONS.glob("*.ipynb")
        for cell in nbformat.read(path, 4).cells
        for heading in re.findall(r"^##+ (.+)$", cell.source, re.MULTILINE)
    }


def test_every_link_leads_to_a_heading_of_a_lesson():
    files = [*(ROOT / "keys").glob("*.py"), *(ROOT / "course/residlab/questions").rglob("*.py")]
    text = "".join(path.read_text(encoding="utf-8") for path in files)
    links = set(re.findall(r'"(0\d-[\w-]+#[^"]+)"', text))
    assert len(links) > 30
    assert links - headings() == set()


def test_the_table_of_objectives_names_every_question_and_no_other():
    table = (ROOT / "docs" / "objectives.md").read_text(encoding="utf-8")
    named = {
        (assignment, name)
        for assignment, names in re.findall(r"(\w[\w-]+): ((?:`\w+`(?:, )?)+)", table)
        for name in re.findall(r"\w+", names)
    }
    graded = {
        (assignment, cell.metadata.nbgrader.grade_id.removeprefix("check_"))
        for assignment in (*OPEN_ASSIGNMENTS, *PERSONAL)
        for cell in nbformat.read(RELEASES / assignment / f"{assignment}.ipynb", 4).cells
        if cell.metadata.get("nbgrader", {}).get("grade")
    }
    assert named == graded


def test_a_draw_of_loans_without_a_zero_is_rejected_and_stops_no_release(monkeypatch):
    draw = keys_of("hw4-mending").pools["library"].draw
    loans = sample("hw4-mending").mine(CLASS[0]).library.data
    monkeypatch.setitem(draw.__globals__, "_draw_loans", lambda *_: loans[loans.books > 0])
    assert draw(np.random.default_rng(0), "poisson") is None
