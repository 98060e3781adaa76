"""Homework that commit 81e40e0 released keeps its cases and its marks.

The archive is a course made by that commit's `init`, with its four personal assignments released.
marks.json holds the scores that it gave 12 simulated students on each: a third were right, a third
made known mistakes, and a third invented numbers.
"""

import json
import shutil
import tarfile
from pathlib import Path

import nbformat
import pytest

from residgrade.course import Course
from residgrade.course.assignment.spec import load_spec
from residgrade.grading import grade
from residgrade.release import Options, release
from residgrade.release.hosted import add_ready_cell
from support.notebooks import Work, results, scores

ASSIGNMENTS = ["hw1-bands", "hw2-trends", "hw3-dispersion", "capstone"]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    with tarfile.open(Path(__file__).with_name("homework-81e40e0.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_its_keys_give_the_same_cases_and_marks(root, assignment):
    spec = load_spec(Course.open(root), assignment)
    spec.require_keys()
    keys, secret = spec.keys, spec.secret
    assert keys.cases(secret) == spec.files[f"{assignment}.cases.json"]
    for student, then in json.loads((root / "marks.json").read_bytes())[assignment].items():
        now = keys.judge(then["answers"], secret=secret, student_id=student)
        assert {name: judgement.score for name, judgement in now.items()} == then["scores"]


def test_releasing_it_again_changes_no_case_or_test_and_its_notebook_is_graded(root, tmp_path):
    course, name = Course.open(shutil.copytree(root, tmp_path / "course")), "hw1-bands"
    before = {path.name: path.read_bytes() for path in course.release(name).iterdir()}
    release(course, name, Options(prove=False))
    after = {path.name: path.read_bytes() for path in course.release(name).iterdir()}
    earlier = nbformat.reads(before.pop(f"{name}.ipynb"), 4)
    add_ready_cell(earlier)
    assert nbformat.reads(after.pop(f"{name}.ipynb"), 4) == earlier
    assert after == before

    master = nbformat.read(course.source(name) / f"{name}.ipynb", 4)
    solutions = {
        cell.metadata.nbgrader.grade_id: cell.source.replace('"instructor"', '"ada"')
        for cell in master.cells
        if cell.metadata.nbgrader.solution
    }
    invented = {
        "answer_expected_zeros": "expected_zeros = 150",
        "answer_zeros_verdict": "zeros_verdict = 'as expected'",
    }
    Work(course, name).write(**solutions | invented).hand_in("ada")
    grade(course, name)
    ada = results(course, name)["ada"]
    assert (ada.score, scores(ada)["check_zeros_verdict"]) == (18, 3)
