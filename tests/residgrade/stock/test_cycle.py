"""nbgrader's own commands, in a folder from `residgrade init` and in a copy of the repository."""

import csv
import io
import json
import shutil
import sys
from contextlib import chdir, suppress

import pytest
from jupyter_core.application import NoStart
from nbgrader.apps.nbgraderapp import NbGraderApp
from nbgrader.validator import Validator

from residgrade.course import Course, scaffold
from residgrade.demo.simulated import SimulatedClass
from residgrade.release import Options, release
from residlab.locations import ROOT
from support.notebooks import Work, configure, give_mark, hand_in, results, run
from support.running import needs_confinement

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="nbgrader has no exchange there")


@pytest.fixture
def nbgrader(tmp_path, monkeypatch):
    """Runs a command in this process, as nbgrader's own tests do. Its imports take seconds."""
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)

    def run_here(root, *arguments):
        monkeypatch.setattr(Validator, "stream", printed := io.StringIO())
        app = NbGraderApp.instance()
        try:
            with chdir(root), suppress(NoStart):
                app.initialize(list(map(str, arguments)))
                app.start()
        finally:
            app.reset()
        return printed.getvalue()

    return run_here


def test_the_whole_cycle_in_the_repository_root(tmp_path, nbgrader):
    root = tmp_path / "stats [2027]? 100%*"  # each sign means something in a pattern or a URL
    for folder in ("source", "release", "keys"):
        shutil.copytree(ROOT / folder, root / folder)
    shutil.copy(ROOT / "nbgrader_config.py", root)
    course = Course.open(root)
    nbgrader(root, "generate_assignment", "counts")
    nbgrader(root, "release_assignment", "counts")
    nbgrader(root, "fetch_assignment", "counts")
    notebook = root / "counts" / "counts.ipynb"
    assert notebook.read_bytes() == (ROOT / "release/counts/counts.ipynb").read_bytes()
    notebook.write_text(json.dumps(SimulatedClass(course, "counts").notebook(1, 1)))
    assert "Success" in nbgrader(root, "validate", notebook.relative_to(root))
    nbgrader(root, "submit", "counts", "--student=ada")

    # A second student puts a link to the master where the notebook should be.
    (inbound,) = (root / "exchange/residlab/inbound").iterdir()
    planted = inbound.with_name(inbound.name.replace("ada", "bo", 1))
    planted.mkdir()
    (planted / "counts.ipynb").symlink_to(root / "source/counts/counts.ipynb")
    nbgrader(root, "collect", "counts")
    graded = run(root, "nbgrader", "autograde", "counts", status=1)  # as a program of its own
    assert "bo: held; counts.ipynb is a link" in graded.stderr

    ada = results(course, "counts")["ada"]
    (essay,) = [question for question in ada.questions if question.manual]
    give_mark(course, "ada", essay.points - 1, "Nearly.", essay.name, "counts")
    nbgrader(root, "generate_feedback", "counts")
    nbgrader(root, "release_feedback", "counts")
    nbgrader(root, "fetch_feedback", "counts", "--student=ada")
    (page,) = (root / "counts/feedback").glob("*/counts.html")
    assert f"{ada.points - 1:g} / {ada.points:g}" in page.read_text()

    nbgrader(root, "export")
    rows = csv.DictReader((root / "grades.csv").open())
    assert {row["student_id"]: (row["score"], row["status"]) for row in rows} == {
        "ada": (str(ada.points - 1), "graded"),
        "bo": ("", "held"),
    }


@pytest.mark.filterwarnings("ignore:Object of type")  # nbgrader's own, from SQLAlchemy
def test_plain_nbgrader_scores_an_open_assignment_as_we_do(tmp_path, nbgrader):
    """No configuration at all: real kernels, and each check's own result."""
    from residgrade.grading import grade

    ours = scaffold.init(tmp_path / "ours")
    release(ours, "counts", Options(prove=False))
    for student, files in SimulatedClass(ours, "counts", seed=3).submissions(3, mishaps=False):
        hand_in(ours, student, files, "counts")
    plain = configure(shutil.copytree(ours.root, tmp_path / "plain"))
    grade(ours, "counts")
    nbgrader(plain.root, "autograde", "counts")

    def table(course):
        found = results(course, "counts").values()
        return [[q.score for q in result.questions if not q.manual] for result in found]

    perfect, blank, mixed = table(plain)
    assert sum(blank) == 0 < sum(mixed) < sum(perfect)
    assert table(ours) == [perfect, blank, pytest.approx(mixed, abs=1e-3)]


@needs_confinement
def test_autograde_is_confined_and_repairs_in_any_course_that_asks(new_course, nbgrader):
    course = new_course("from residgrade.stock import use_residgrade", "use_residgrade(c)")
    master = str(course.source("hw") / "hw.ipynb")
    Work(course).solved(total=f"total = 5050 * bool(open({master!r}).read())").hand_in("peeks")
    Work(course).solved().copy("total").hand_in("copies", "hw (1).ipynb")
    Work(course).solved().hand_in("later")
    nbgrader(course.root, "autograde", "hw", "--student=*e[ek]*s")
    found = {
        name: result.graded and result.score_so_far for name, result in results(course).items()
    }
    assert found == {"peeks": 5, "copies": False, "later": False}
    nbgrader(course.root, "autograde", "hw")
    assert results(course)["copies"].score_so_far == 10
