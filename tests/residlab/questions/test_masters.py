"""The six assignments, as notebooks."""

import json
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from nbgrader.nbgraderformat import read

from benchmarks import fairness
from residlab.locations import LESSONS, OPEN_ASSIGNMENTS
from residlab.questions import ANSWER_MIME, Choice, Keys, cases, load_keys, simulated_answers

ROOT = Path(__file__).parents[3]
PERSONAL = fairness.ASSIGNMENTS
every_assignment = pytest.mark.parametrize("assignment", [*OPEN_ASSIGNMENTS, *PERSONAL])
SECRET = b"tests"


def master(assignment):
    return read(str(ROOT / "source" / assignment / f"{assignment}.ipynb"), 4)


def blank(assignment):
    notebook = master(assignment)
    for cell in notebook.cells:
        cell.source = re.sub("### BEGIN.*END SOLUTION", "# YOUR CODE HERE", cell.source, flags=re.S)
    return notebook


@cache
def keys_of(assignment) -> Keys:
    return fairness.one_case_a_pool(load_keys(ROOT, assignment))


@pytest.fixture
def run(tmp_path, monkeypatch, session):
    """Runs a notebook in IPython. Gives each test cell's result, and all that was displayed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.setattr(plt, "show", lambda: None)
    plt.switch_backend("agg")
    shell = InteractiveShell.instance()

    def run(assignment, notebook):
        if assignment in PERSONAL:
            cases.Session.unpacked[assignment] = keys_of(assignment).cases(SECRET)
        results = {}
        with capture_output() as captured:
            for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
                outcome = shell.run_cell(cell.source)
                outcome.raise_error()
                if cell.metadata.nbgrader.grade:
                    results[cell.id] = outcome.result / cell.metadata.nbgrader.points
        assert not captured.stderr
        return results, [output.data for output in captured.outputs]

    yield run
    plt.close("all")
    InteractiveShell.clear_instance()


@every_assignment
@pytest.mark.parametrize(("version", "score"), [(master, 1), (blank, 0)])
def test_the_master_earns_everything_and_a_blank_nothing(
    assignment, version, score, run, monkeypatch
):
    monkeypatch.setenv("RESIDLAB_GRADING", "1")
    _, displayed = run(assignment, version(assignment))
    payloads = [
        json.loads(json.dumps(data[ANSWER_MIME])) for data in displayed if ANSWER_MIME in data
    ]
    answers = {payload["question"]: payload["answer"] for payload in payloads}
    keys = keys_of(assignment)
    marks = keys.judge(answers, secret=SECRET, student_id="instructor")
    assert tuple(answers) == keys.names
    assert {name: mark.score for name, mark in marks.items()} == dict.fromkeys(keys.names, score)


@pytest.mark.parametrize("assignment", OPEN_ASSIGNMENTS)
@pytest.mark.parametrize(("version", "score"), [(master, 1), (blank, 0)])
def test_an_open_assignment_marks_itself(assignment, version, score, run):
    results, _ = run(assignment, version(assignment))
    assert set(results.values()) == {score}


@every_assignment
def test_the_cells_keep_the_conventions(assignment):
    notebook, keys = master(assignment), keys_of(assignment).keys_for(SECRET, "instructor")
    assert notebook.metadata.kernelspec.name == "python3"
    assert [path.suffix for path in (ROOT / "source" / assignment).glob("[!.]*")] == [".ipynb"]
    total = sum(cell.metadata.nbgrader.get("points", 0) for cell in notebook.cells)
    assert f"carries {total} points" in " ".join(notebook.cells[0].source.split())
    for cell in notebook.cells:
        marks = cell.metadata.nbgrader
        assert not cell.get("outputs")
        assert marks.locked != marks.solution
        assert ("BEGIN SOLUTION" in cell.source) == marks.solution
        if marks.grade and not marks.solution:
            calls = []
            call = cell.source.removeprefix("import residlab as rl").replace("rl.check", "check")
            exec(call, {"check": lambda *name, calls=calls, **rest: calls.append((*name, rest))})
            ((name, details),) = calls
            assert (marks.grade_id, marks.points) == (f"check_{name}", details.pop("points"))
            if assignment in PERSONAL:
                form = keys[name].form
                assert details.pop("form") == form.kind
                assert as_lists(type(form)(**details)) == as_lists(form)


def as_lists(form):
    return {name: list(it) if isinstance(it, tuple) else it for name, it in vars(form).items()}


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
    assert list(fairness.unfairness(assignment, range(8))) == []


def test_every_link_leads_to_a_heading_of_a_lesson():
    headings = {
        f"{path.stem}#{heading}"
        for path in LESSONS.glob("*.ipynb")
        for cell in nbformat.read(path, 4).cells
        for heading in re.findall(r"^##+ (.+)$", cell.source, re.MULTILINE)
    }
    files = [*(ROOT / "keys").glob("*.py"), *(ROOT / "course/residlab/questions").rglob("*.py")]
    text = "".join(path.read_text(encoding="utf-8") for path in files)
    links = set(re.findall(r'"(0\d-[\w-]+#[^"]+)"', text)) - {"01-bands#Heading text"}
    assert len(links) > 30
    assert links - headings == set()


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
        for cell in master(assignment).cells
        if cell.metadata.nbgrader.grade
    }
    assert named == graded
