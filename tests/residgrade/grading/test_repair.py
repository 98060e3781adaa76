"""Properties of parsing and rebuilding, over random damage."""

import json

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from residgrade.course.assignment.spec import load_spec
from residgrade.grading.graded_copy import graded_notebook
from residgrade.grading.submission.parse import Unreadable, parse_cells
from residgrade.grading.submission.repair import rebuild
from residgrade.release.hosted import add_ready_cell
from support.notebooks import ANSWERS, Work

JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3)
    ),
    max_leaves=6,
)
PLACE = st.integers(0, 100)
DAMAGE = st.lists(
    st.tuples(st.sampled_from(["copy", "delete", "move", "strip", "add"]), PLACE, PLACE)
)


@pytest.fixture(scope="module")
def released(new_course):
    course = new_course()
    return Work(course).solved().bytes(), load_spec(course, "hw").notebooks[0]


def test_the_cell_that_gets_colab_ready_is_no_ones_work_unless_it_was_added_to(released):
    notebook = nbformat.reads(released[0].decode(), 4)
    notebook.cells[2].source += "\nimport residlab"
    plain = [cell.source for cell in notebook.cells]
    add_ready_cell(notebook, "residlab_course-1-py3-none-any.whl")
    assert len(notebook.cells) == len(plain) + 1

    def rebuilt():
        found = rebuild(released[1], parse_cells(json.dumps(notebook).encode()))
        return len(found.cells) - len(plain), found.repairs

    assert rebuilt() == (0, [])
    notebook.cells[1].source += "\nimport pandas"
    assert rebuilt() == (1, [])


@given(DAMAGE)
@settings(max_examples=300)
def test_any_damage_leaves_each_test_once_and_loses_no_work(released, damage):
    data, original = released
    cells = json.loads(data)["cells"]
    for number, (action, first, second) in enumerate(damage):
        at, to = first % len(cells), second % len(cells)
        if action == "copy":
            cells.insert(to, dict(cells[at]))
        elif action == "delete" and len(cells) > 1:
            del cells[at]
        elif action == "move":
            cells.insert(to, cells.pop(at))
        elif action == "strip":
            cells[at] = {"cell_type": cells[at]["cell_type"], "source": cells[at]["source"]}
        else:
            cells.insert(to, {"cell_type": "code", "source": f"mine_{number} = 1"})

    def own(sources):
        return [text for text in sources if text in ANSWERS.values() or text.startswith("mine_")]

    rebuilt = rebuild(original, parse_cells(json.dumps({"cells": cells}).encode())).cells
    assert own(cell.source for cell in rebuilt) == own(cell["source"] for cell in cells)
    named = [cell for cell in rebuilt if cell.origin and cell.origin.name]
    assert sorted(cell.origin.name for cell in named) == sorted(original.named)
    assert all(cell.source == cell.origin.full_source for cell in named if cell.origin.is_locked)


@given(
    PLACE,
    st.sampled_from(
        [
            "cell_type",
            "source",
            "id",
            "metadata",
            "attachments",
            "nbgrader",
            "grade_id",
            "points",
            "checksum",
        ]
    ),
    JSON,
)
@settings(max_examples=400)
def test_any_value_anywhere_is_refused_or_gives_a_valid_notebook(released, place, field, value):
    data, original = released
    notebook = json.loads(data)
    cell = notebook["cells"][place % len(notebook["cells"])]
    cell["source"] += " "
    marks = cell["metadata"].setdefault("nbgrader", {})
    {"nbgrader": cell["metadata"], "grade_id": marks, "points": marks, "checksum": marks}.get(
        field, cell
    )[field] = value
    try:
        cells = parse_cells(json.dumps(notebook).encode())
    except Unreadable as refusal:
        assert "damaged cell" in str(refusal)
    else:
        nbformat.validate(json.loads(graded_notebook(rebuild(original, cells), {}, {})))
