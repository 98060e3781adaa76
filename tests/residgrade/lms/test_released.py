"""The import history that release 81e40e0 wrote, in which each doubt is a sentence.

The zip holds `.residgrade/` and `submitted/` after that release had imported simulated students'
downloads. Its import of `killed` was ended, with no cleaning up, after the first of two students.
"""

import shutil
from pathlib import Path

import pytest

from residgrade.lms.history import Doubt
from residgrade.lms.outstanding import next_export, unmatched
from support.lms import BO, CLASS, Canvas, Pupil
from support.notebooks import master_cells, write_master

canvas = Canvas()
ED, FAY = Pupil(5, "Ed", "Oak", "eoak"), Pupil(6, "Fay", "Ito", "fito")


@pytest.fixture
def released(scored):
    shutil.unpack_archive(Path(__file__).parent / "imported-by-81e40e0.zip", scored.course.root)
    for name in ("next", "later", "killed"):
        write_master(scored.course.root, master_cells(), name)
    return scored


def test_each_stored_sentence_becomes_its_doubt(released):
    found = {
        one.student: (one.doubt, one.candidates)
        for name in ("hw", "next", "later")
        for one in unmatched(released.course, name)
    }
    assert found == {
        "quillada_1101": (Doubt.SECOND_SUBMISSION, ["aquill"]),
        "fenndi_1104": (Doubt.NOT_LISTED, []),
        "team_1": (Doubt.NOT_LISTED, []),
        "anonymous_a1b2c": (Doubt.ANONYMOUS, []),
        "ada_quill_3101": (Doubt.STUDENTS_SHARE_NAME, ["aquill", "aquill2"]),
        "cy_nunez-vale_3121": (Doubt.SUBMITTERS_SHARE_NAME, []),
        "cy_nunez-vale_3122": (Doubt.SUBMITTERS_SHARE_NAME, []),
        "team_red": (Doubt.ID_FITS_BUT_NOT_NAME, []),
        "bo_marsh": (Doubt.NAME_FITS_BUT_NOT_ID, ["b_marsh"]),
    }
    assert next_export(released.course, "hw", []).file == "rel/u.csv"


def test_the_stored_sheet_still_exports_and_no_work_moves(released):
    before = released.submitted()
    assert released.export(canvas).written == {"cnunez": 3}
    assert released.submitted() == before


def test_a_killed_import_and_a_misread_group_are_mended_by_importing_again(released):
    files = {canvas.path(ED, "killed.ipynb"): b"6", canvas.path(FAY, "killed.ipynb"): b"4"}
    released.take(files, canvas.sheet([*CLASS, ED, FAY]), "killed")
    assert released.work("killed") == {"eoak": b"6", "fito": b"4"}
    released.take({"team_1_1102_9001_hw.ipynb": b"7"})
    assert released.work()[BO.login] == b"7"
    assert "team_1" not in released.work()
