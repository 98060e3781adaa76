"""Personal homework as the student meets it: pools of cases, and an id that picks from each.

The cases travel in one cell of the notebook. Format 1 kept them in a file beside it, and an
assignment that was released that way stays so.
"""

import base64
import hashlib
import json
import re
import sys
import unicodedata
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from residlab.errors import InputError
from residlab.questions.kinds.base import listed
from residlab.questions.kinds.choice import Bank
from residlab.questions.showing import Tone, publish, show

FORMAT_VERSION = 2
ID_PROMPT = 'Set student_id = "..." at the top of the notebook, then run all the cells again.'
# These find their parts of `cases_cell`.
DRAW = re.compile(r"""\bdraw=["']([0-9a-f]{16})\b""")
PACKED = re.compile(r'\bcases="([A-Za-z0-9+/=]+)"')
FIELD = re.compile(r"\{(\w+)\.(\w+)(?::([^{}]*))?\}")  # {pool.name} or {pool.name:format}


class NotebookState:
    """What the student's kernel has loaded. The id goes to the grader with every answer."""

    unpacked: ClassVar[dict[str, bytes]] = {}  # everyone's cases, by assignment
    wordings: ClassVar[dict[str, str]] = {}  # this student's, by question
    student_id: str | None = None
    shows_examples = False
    has_told_validator = False


def normalise_id(student_id: object) -> str:
    """An id without case or spaces, so that every way of typing it gets the same cases.

    Parameters
    ----------
    student_id
        As it was typed. A number counts as its digits.

    Examples
    --------
    >>> from residlab.questions import normalise_id
    >>> normalise_id(" Ada L")
    'adal'
    """
    return "".join(unicodedata.normalize("NFKC", str(student_id)).casefold().split())


def file_name(assignment: str) -> str:
    """Of the cases, in format 1."""
    return f"{assignment}.cases.json"


def personal_label(assignment: str, name: str, student_id: str) -> str:
    """What picks a student's case from a pool, or the order of a question's options."""
    return json.dumps([assignment, name, normalise_id(student_id)])


def case_index(assignment: str, pool: str, student_id: str, size: int) -> int:
    """Which of a pool's cases is this student's."""
    label = personal_label(assignment, pool, student_id)
    return int.from_bytes(hashlib.sha256(label.encode()).digest()) % size


class Case:
    """Named values, read as attributes. A list becomes a NumPy array, and a table a DataFrame.

    In a key file, a case also has its ``truth``. Two readings of one case are equal, so
    ``functools.cache`` can spare a key from fitting the same model twice.

    Parameters
    ----------
    values
        Plain data, by name. A dictionary of columns stands for a table.

    Examples
    --------
    >>> from residlab.questions import Case
    >>> policies = Case({"rate": 0.5, "years": [1, 4]})
    >>> policies.rate * policies.years
    array([0.5, 2. ])
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._values:
            raise AttributeError(f"There is no '{name}' here, only {', '.join(self._values)}.")
        value = self._values[name]
        if isinstance(value, dict):
            import pandas as pd

            value = pd.DataFrame(value)
        elif isinstance(value, list):
            value = np.array(value)
        setattr(self, name, value)
        return value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Case) and other._values is self._values

    def __hash__(self) -> int:
        return id(self._values)

    def __dir__(self) -> list[str]:
        return list(self._values)

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {_summary(value)}" for name, value in self._values.items())


def _summary(value: object) -> str:
    if isinstance(value, Case):
        return ", ".join(dir(value))
    if isinstance(value, dict):
        return f"a table of {len(next(iter(value.values())))} rows ({', '.join(value)})"
    return str(value)


def worded(template: str, cases: Mapping[str, Case], options: Mapping[str, str]) -> str:
    """A question in Markdown, with one student's values and lettered options."""

    def value(field: re.Match[str]) -> str:
        if field[1] not in cases:
            return field[0]  # mathematics, such as \sqrt{0.5}
        values = np.ravel(getattr(cases[field[1]], field[2])).tolist()
        return listed([format(one, field[3] or "") for one in values])

    choices = "\n".join(f"- **{letter}.** {text}" for letter, text in options.items())
    return f"{FIELD.sub(value, template)}\n\n{choices}".strip()


def cases_cell(assignment: str, draw: str, cases: bytes) -> str:
    """The cell that carries the cases. They take one line, so no editor has far to scroll."""
    packed = base64.b64encode(zlib.compress(cases, 9)).decode()
    return (
        "# @title Everyone's cases. Run this cell, and leave it as it is.\n"
        "import residlab as rl\n\n"
        f'rl.questions.cases.unpack({json.dumps(assignment)}, draw="{draw}", cases="{packed}")'
    )


def decompressed(packed: str) -> bytes:
    """The cases that `cases_cell` packed, or nothing if they are damaged."""
    try:
        return zlib.decompress(base64.b64decode(packed))
    except (ValueError, zlib.error):
        return b""


def unpack(assignment: str, *, draw: str, cases: str) -> None:
    """Make the cases ready for `homework`. ``draw`` is there for the grader to read."""
    NotebookState.unpacked[assignment] = decompressed(cases)


def homework(assignment: str, student_id: object = None) -> Case:
    """Load your own cases for an assignment.

    Parameters
    ----------
    assignment
        The assignment's name.
    student_id
        By default, the notebook's variable ``student_id``. With none, you get examples.

    Returns
    -------
    Case
        One case from each of the assignment's pools, as in ``mine.policies``.

    Examples
    --------
    The released notebook has a cell that holds the cases. This one is made by hand:

    >>> import residlab as rl
    >>> pools = b'{"version": 2, "pools": {"trap": [{"mean": 2.5}]}}'
    >>> exec(rl.questions.cases.cases_cell("quiz", "0" * 16, pools))
    >>> rl.homework("quiz", "AB 12").trap.mean
    • Your cases. These belong to "ab12". Check that this is your id.
    2.5
    """
    if student_id is None:
        student_id = sys._getframe(1).f_globals.get("student_id")
    own_id = "" if student_id in (None, ..., "...") else normalise_id(student_id)[:200]
    content = _read(assignment)
    NotebookState.student_id, NotebookState.shows_examples = own_id or None, not own_id
    if own_id:
        show(Tone.NOTE, "Your cases", f'These belong to "{own_id}". Check that this is your id.')
    else:
        show(Tone.WRONG, "These are examples, not your cases", ID_PROMPT)
    mine = {
        name: Case(cases[case_index(assignment, name, own_id, len(cases))])
        for name, cases in content["pools"].items()
    }
    for name, template in content.get("asks", {}).items():
        bank = content["banks"].get(name)
        options = Bank(**bank).deal(personal_label(assignment, name, own_id)) if bank else {}
        NotebookState.wordings[name] = worded(template, mine, options)
    return Case(mine)


def ask(name: str) -> None:
    """Show a question as it is put to you. The release makes the cells that call this.

    Parameters
    ----------
    name
        The question, which is also the name of the variable that holds its answer.

    Examples
    --------
    >>> import residlab as rl
    >>> cases = b'''{"version": 2, "pools": {"trap": [{"week": 7}]}, "banks": {},
    ...              "asks": {"residual": "Find the residual of week {trap.week}."}}'''
    >>> exec(rl.questions.cases.cases_cell("quiz", "0" * 16, cases))
    >>> mine = rl.homework("quiz", "ab12")
    • Your cases. These belong to "ab12". Check that this is your id.
    >>> rl.questions.ask("residual")
    Find the residual of week 7.
    """
    if name not in NotebookState.wordings:
        raise InputError("Your cases are not loaded yet. Run the notebook's cells from the top.")
    publish(dict.fromkeys(["text/markdown", "text/plain"], NotebookState.wordings[name]))


def _read(assignment: str) -> dict[str, Any]:
    path = Path(file_name(assignment))
    if assignment in NotebookState.unpacked:
        place, data = "The cell with everyone's cases", NotebookState.unpacked[assignment]
    elif path.is_file():
        place, data = str(path), path.read_bytes()
    else:
        raise InputError(
            f"The cases of {assignment} are not loaded. Run the cell above that begins "
            '"Everyone\'s cases". If your notebook came with a file instead, put '
            f"{path} in {Path.cwd()}. Authors: see a master with `residgrade preview`."
        )
    try:
        content = json.loads(data)
    except ValueError:
        content = None
    match content:
        case {"version": int(version)} if version > FORMAT_VERSION:
            raise InputError(f"{place} needs a newer residlab. Update it, then restart the kernel.")
        case {"version": int(), "pools": dict(pools)} if all(map(_is_pool, pools.values())):
            return dict(content)
    raise InputError(f"{place} is damaged. Copy it from a fresh download of the assignment.")


def _is_pool(cases: object) -> bool:
    return isinstance(cases, list) and {type(case) for case in cases} == {dict}
