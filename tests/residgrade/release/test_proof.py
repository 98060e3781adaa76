import re

import pytest
from nbformat import from_dict
from nbformat.v4 import new_markdown_cell

from residgrade.release import release
from residlab.errors import InputError
from support.notebooks import (
    ANSWERS,
    HIDDEN_TEST,
    answer,
    check,
    marked,
    master_cells,
    write_master,
)


def refusal(course, cells):
    before = (course.release("hw") / "hw.ipynb").read_bytes()
    write_master(course.root, cells)
    with pytest.raises(InputError) as error:
        release(course, "hw")
    assert (course.release("hw") / "hw.ipynb").read_bytes() == before
    with course.gradebook() as gradebook:
        assert gradebook.find_assignment("hw").max_score == 12
    return str(error.value)


def test_every_fault_is_named_with_its_cell_and_nothing_is_released(new_course):
    course, cells = new_course(), master_cells()
    cells[5] = answer("total", "total = sum(range(100))")
    cells += [
        check("free", "assert limit == 100", 1),
        new_markdown_cell(f"Hint: {ANSWERS['essay']}"),
        marked("code", "misspelt", "# begin hidden test\nprint(limit)\n# end hidden test"),
    ]
    (course.source("hw") / "notes.txt").write_text(f"try {HIDDEN_TEST}")
    message = refusal(course, cells)
    assert "cell test_total: the solution earns 0 of 5. AssertionError" in message
    assert "cell free: a blank notebook earns 1 of 1" in message
    assert "cell essay: what is hidden there can be read in hw.ipynb, cell 11" in message
    assert "cell test_square: what is hidden there can be read in the file notes.txt" in message
    assert "cell misspelt: nbgrader did not recognise '# begin hidden test'" in message


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        (
            marked("code", "open", "### BEGIN SOLUTION\nx = 1", solution=True),
            "cell open: .*end solution",
        ),
        (
            marked("code", "fixed", "### BEGIN SOLUTION\nx = 1\n### END SOLUTION"),
            "cell fixed: Solution region",
        ),
        (check("check_new", "rl.check('new', points=1)", 1), "cell check_new: .* no key"),
        (
            from_dict(check("test_total", "pass", 1) | {"id": "twin"}),
            "Duplicate grade id: test_total",
        ),
    ],
)
def test_a_malformed_master_is_refused(new_course, cell, cause):
    assert re.search(cause, refusal(new_course(), [*master_cells(), cell]))
