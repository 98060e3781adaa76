"""Personal homework as the student meets it: a file of pools, and an id that picks from each."""

import hashlib
import json
import sys
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from residlab.errors import InputError
from residlab.questions.showing import Tone, show

FORMAT_VERSION = 1
ID_PROMPT = 'Set student_id = "..." at the top of the notebook, then run all the cells again.'


class Session:
    """Whose cases this process last loaded. It goes to the grader with every answer."""

    student_id: str | None = None
    shows_examples = False


def normalise_id(student_id: object) -> str:
    """An id without case or spaces, so that " Ada L" and "adal" get the same cases."""
    return "".join(unicodedata.normalize("NFKC", str(student_id)).casefold().split())


def file_name(assignment: str) -> str:
    return f"{assignment}.cases.json"


def case_index(assignment: str, pool: str, student_id: str, size: int) -> int:
    label = json.dumps([assignment, pool, normalise_id(student_id)])
    return int.from_bytes(hashlib.sha256(label.encode()).digest()) % size


class Case:
    """Named values. A list is read as a NumPy array, and a table as a pandas DataFrame."""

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


def homework(assignment: str, student_id: object = None) -> Case:
    """Your own cases for an assignment, picked by the notebook's variable ``student_id``."""
    if student_id is None:
        student_id = sys._getframe(1).f_globals.get("student_id")
    own_id = "" if student_id in (None, ..., "...") else normalise_id(student_id)[:200]
    pools = _read_pools(Path(file_name(assignment)))
    Session.student_id, Session.shows_examples = own_id or None, not own_id
    if own_id:
        show(Tone.NOTE, "Your cases", f'These belong to "{own_id}". Check that this is your id.')
    else:
        show(Tone.WRONG, "These are examples, not your cases", ID_PROMPT)
    return Case(
        {
            name: Case(cases[case_index(assignment, name, own_id, len(cases))])
            for name, cases in pools.items()
        }
    )


def _read_pools(path: Path) -> dict[str, list[dict[str, Any]]]:
    advice = "It comes with the assignment. Put a fresh copy in the same folder as this notebook."
    try:
        content = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise InputError(f"{path} is not in {Path.cwd()}. {advice}") from None
    except ValueError:
        content = None
    match content:
        case {"version": int(version)} if version > FORMAT_VERSION:
            raise InputError(f"{path} needs a newer residlab. Update it, then restart the kernel.")
        case {"version": int(), "pools": dict(pools)} if all(map(_is_pool, pools.values())):
            return pools
    raise InputError(f"{path} is damaged. {advice}")


def _is_pool(cases: object) -> bool:
    return isinstance(cases, list) and {type(case) for case in cases} == {dict}
