"""Numbers as spreadsheets write them, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} '’\u00a0\u202f]\d{{3}})+)"
    return re.compile(rf"[-+−]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_SPACERS = dict.fromkeys(" '’\u00a0\u202f")
_PLAIN = {
    ".": str.maketrans(_SPACERS | {"−": "-", ",": None}),
    ",": str.maketrans(_SPACERS | {"−": "-", ".": None, ",": "."}),
}


def to_number(text: str, decimal: str = ".") -> float | None:
    """The number in a cell, given its decimal mark, or None if it holds something else."""
    if _NUMBER[decimal].fullmatch(text):
        return float(text.translate(_PLAIN[decimal]))
    return None


def is_number(text: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark shown by the first cell that can be read only one way: 0,5 can, 1,234 cannot."""
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell.strip())]
            if len(marks) == 1:
                return marks[0]
    return None
