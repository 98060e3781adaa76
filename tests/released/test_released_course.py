"""A course that the first release wrote opens whole. See write_course.py."""

import json
import zipfile
from pathlib import Path

import pytest

from residgrade.common.reasons import Reason
from residgrade.course import Course
from residgrade.grading import grade
from residgrade.status import standing
from support.notebooks import results

HERE = Path(__file__).parent
SHOWN = json.loads((HERE / "scores.json").read_text())
REASONS = {
    "hw": {
        "cnunez": Reason.LATE_WITHOUT_TIME,
        "truncated": Reason.UNREADABLE,
        "twice": Reason.TWO_VERSIONS,
    },
    "hw1-bands": {"cnunez": Reason.OTHER_ID, "late": Reason.NO_ID},
}


@pytest.fixture
def course(tmp_path):
    with zipfile.ZipFile(HERE / "course.zip") as archive:
        archive.extractall(tmp_path)
    return Course.open(tmp_path)


def check(course, assignment):
    found = results(course, assignment)
    assert {
        student: [one.status, one.score, one.score_so_far, one.late_penalty]
        for student, one in found.items()
    } == SHOWN[assignment]
    assert {name: one.reason for name, one in found.items() if one.reason} == REASONS[assignment]
    return found


@pytest.mark.parametrize("assignment", SHOWN)
def test_every_score_is_unchanged_before_and_after_regrading(course, assignment):
    stored = (course.root / "gradebook.db").read_bytes()
    check(course, assignment)
    assert (course.root / "gradebook.db").read_bytes() == stored
    grade(course, assignment)
    check(course, assignment)
    grade(course, assignment, force=True)
    check(course, assignment)


def test_reasons_marks_and_comments_are_kept(course):
    found = check(course, "hw")
    assert found["twice"].subjects == ("a.ipynb", "b.ipynb")
    assert found["rewrote"].notes == ("essay changed after it was marked",)
    assert found["aquill"].questions[-1].comment == "Say why."
    advice = "\n".join(standing(course, "hw").notes)
    assert "residgrade choose hw twice FILE" in advice
    assert "--accept" not in advice
