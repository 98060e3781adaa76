"""Numbers, lists and students' own text, as a person should read them."""

import math
import re
from collections.abc import Sequence
from datetime import datetime


def number(value: float | None, decimals: int = 4) -> str:
    """A score without needless zeros. No score is an empty cell."""
    return "" if value is None else f"{value:.{decimals}f}".rstrip("0").rstrip(".")


def read_number(text: str) -> float | None:
    """A typed score, with a decimal point or a decimal comma. None if it is anything else."""
    match = re.fullmatch(r"[+-]?(?:\d{1,9}(?:[.,]\d*)?|[.,]\d+)", text.strip().replace("−", "-"))
    return float(match[0].replace(",", ".")) if match else None


def moment(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d %H:%M %Z}" if time else ""


def duration(seconds: float) -> str:
    """Rounded up to a minute."""
    hours, minutes = divmod(math.ceil(seconds / 60), 60)
    return f"{hours} h {minutes} min"


def some(names: Sequence[str], most: int = 12) -> str:
    """The first few, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def printable(text: str) -> str:
    """File names come from students, and may hold a terminal's control codes."""
    return "".join(character if character.isprintable() else "?" for character in text)
