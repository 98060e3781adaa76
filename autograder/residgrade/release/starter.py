"""Writing a small personal assignment that works, for an author to edit."""

import re
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from residgrade.common.files import write_atomically
from residgrade.course import Course
from residgrade.course.assignment.master import cell_roles
from residlab.errors import InputError

_INTRODUCTION = """\
# {name}

Your data and your questions are your own. Set your id, then run every cell in turn, the folded ones
too. Give numbers to three decimals. A check says only whether your answer has the right form."""
_SETUP = 'import residlab as rl\n\nmine = rl.homework("{name}")'
_MODEL_ANSWER = """\
### BEGIN SOLUTION
Twelve counts can show only a large change, so a small one may have been missed.

- (+1) Says that so few counts cannot rule out a small change.
### END SOLUTION"""


def new_assignment(course: Course, name: str) -> list[Path]:
    """Gives the master and the key file."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise InputError(f"{name!r} cannot name an assignment. Use letters, digits, - and _.")
    master, keys = course.source(name) / f"{name}.ipynb", course.root / "keys" / f"{name}.py"
    for path in (master.parent, keys):
        if path.exists():
            raise InputError(
                f"{path} exists already. Choose another name, so that nothing is lost."
            )
    by_hand = cell_roles("explain_limits", solution=True) | {"grade": True, "points": 1}
    cells = [
        new_markdown_cell(_INTRODUCTION.format(name=name)),
        new_code_cell("student_id = ..."),
        _given("setup", _SETUP.format(name=name)),
        new_markdown_cell("A light trap was emptied every week. These are its counts of moths."),
        _given("show_counts", "mine.moths.counts"),
        *(new_code_cell(f"{answer} = ...") for answer in ("fitted_mean", "residual", "verdict")),
        new_markdown_cell("In a sentence: what can these counts not show?"),
        new_markdown_cell(_MODEL_ANSWER, metadata={"nbgrader": by_hand}),
    ]
    kernel = {"name": "python3", "display_name": "Python 3 (ipykernel)", "language": "python"}
    notebook = new_notebook(cells=cells, metadata={"kernelspec": kernel})
    write_atomically(keys, Path(__file__).with_name("starter.py.txt").read_bytes())
    write_atomically(master, f"{nbformat.writes(notebook)}\n".encode())
    return [master, keys]


def _given(name: str, source: str) -> nbformat.NotebookNode:
    cell: nbformat.NotebookNode = new_code_cell(
        source, metadata={"nbgrader": cell_roles(name, solution=False)}
    )
    return cell
