"""A handout's notebooks, on Colab's versions. Only `python bootstrap.py colab` runs this file.

The environment stands in for Colab's kernel, and not for its page.
"""

import subprocess

import nbformat
import pytest
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

from residgrade.course import scaffold
from residgrade.course.assignment.master import Completion
from residgrade.course.secret import read_secret
from residgrade.gradebook.results import Status
from residgrade.grading import grade
from residgrade.release import Options, release
from residgrade.release.generate import read_master
from residgrade.release.handout import write_handout
from residlab.explore.display import WIDGET
from residlab.locations import LESSONS, MASTERS, ROOT
from residlab.questions import load_keys
from support.notebooks import hand_in, results

PYTHON = ROOT / ".venv-colab/bin/python"
ASSIGNMENTS = sorted(path.name for path in MASTERS.iterdir())


class Colab(KernelSpecManager):
    def get_kernel_spec(self, _):
        return KernelSpec(argv=[str(PYTHON), "-m", "ipykernel_launcher", "-f", "{connection_file}"])


def execute(notebook, folder):
    """Runs a notebook that was uploaded alone, and gives its outputs."""
    manager = AsyncKernelManager(kernel_spec_manager=Colab())
    NotebookClient(notebook, manager, timeout=900).execute(cwd=folder, cleanup_kc=True)
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def pip(*arguments):
    return set(subprocess.check_output([PYTHON, "-m", "pip", *arguments], text=True).splitlines())


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = scaffold.init(tmp_path_factory.mktemp("course"), ROOT)
    for name in ASSIGNMENTS:
        release(course, name, Options(prove=False))
    folder = course.root / "handout"
    write_handout(folder, {name: course.release(name) for name in ASSIGNMENTS}, folder.as_uri())
    return course


def test_the_first_cell_installs_the_light_wheel_and_changes_no_version(course, tmp_path):
    pip("uninstall", "--yes", "residlab-course", "latex2mathml", "python-calamine")
    before = pip("list", "--format=freeze")
    lesson = nbformat.read(course.root / "handout/01-bands.ipynb", 4)
    lesson.cells = [cell for cell in lesson.cells if cell.cell_type == "code"][:3]
    printed = "".join(output.get("text", "") for output in execute(lesson, tmp_path))
    after = pip("list", "--format=freeze")
    assert "Ready." in printed
    assert before <= after
    added = {line.partition("==")[0].replace("_", "-") for line in after - before}
    assert added == {"residlab-course", "latex2mathml", "python-calamine"}


@pytest.mark.parametrize("name", sorted(path.name for path in LESSONS.glob("*.ipynb")))
def test_a_lesson_runs_with_live_explorers(course, name, tmp_path):
    lesson = nbformat.read(course.root / "handout" / name, 4)
    outputs = execute(lesson, tmp_path)
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    live = [
        cell for cell in lesson.cells if cell.source.startswith(("rl.explore.", "rl.practice("))
    ]
    assert live
    assert all(any(WIDGET in output.get("data", {}) for output in cell.outputs) for cell in live)


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_homework_done_there_earns_every_point_with_no_repair(course, name, tmp_path):
    master = read_master(course.source(name) / f"{name}.ipynb")
    keys = load_keys(course.root, name, course.release(name))
    secret = read_secret(course) if keys.personal else None
    solved = Completion(course, {name: master}, keys, secret, "ada").masters[name]
    answers = {
        cell["id"]: cell["source"].replace('"instructor"', '"ada"')
        for cell in solved["cells"]
        if cell["metadata"].get("nbgrader", {}).get("solution")
    }
    work = nbformat.read(course.root / "handout" / name / f"{name}.ipynb", 4)
    for cell in work.cells:
        cell.source = answers.get(cell.id, cell.source)
    execute(work, tmp_path)
    work.nbformat_minor = 0  # as Colab saves it
    for cell in work.cells:
        cell.metadata["id"] = cell.pop("id")
    hand_in(course, "ada", {f"{name}.ipynb": nbformat.writes(work).encode()}, name)
    grade(course, name)
    result = results(course, name)["ada"]
    assert result.status is Status.GRADED
    assert all(each.score == each.points for each in result.questions if not each.manual)
