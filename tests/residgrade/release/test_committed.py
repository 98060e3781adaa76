"""release/ is committed, so it must be what the masters give today."""

import shutil

import nbformat
import pytest

from residgrade.course import scaffold
from residgrade.release import Options, release
from residgrade.release.hosted import add_ready_cell
from residlab.locations import MASTERS, RELEASES, ROOT
from support.notebooks import configure, run

ASSIGNMENTS = sorted(path.name for path in MASTERS.iterdir() if path.is_dir())


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return scaffold.init(tmp_path_factory.mktemp("course"), ROOT)


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_the_committed_release_is_proved_and_fresh(course, assignment):
    # Starting from it, a pool whose own function is unchanged keeps its cases.
    fresh = shutil.copytree(RELEASES / assignment, course.release(assignment))
    release(course, assignment, Options(sample=True))
    stale = contents(fresh) != contents(RELEASES / assignment)
    assert not stale, f"Run: residgrade release {assignment} --sample"


def test_it_is_what_nbgrader_itself_generates_but_for_the_cell_that_installs(tmp_path):
    shutil.copytree(MASTERS / "counts", tmp_path / "source/counts")
    configure(tmp_path, "c.ClearSolutions.code_stub = {'python': '# YOUR CODE HERE'}")
    run(tmp_path, "nbgrader", "generate_assignment", "counts", "--no-db")
    generated = nbformat.read(tmp_path / "release/counts/counts.ipynb", 4)
    add_ready_cell(generated)
    assert generated == nbformat.read(RELEASES / "counts/counts.ipynb", 4)
