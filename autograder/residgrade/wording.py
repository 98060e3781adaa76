"""Numbers, lists and students' own text, as a person should read them."""

from collections.abc import Sequence


def number(value: float | None, decimals: int = 4) -> str:
    """A score without needless zeros. No score is an empty cell."""
    return "" if value is None else f"{value:.{decimals}f}".rstrip("0").rstrip(".")


def some(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def printable(text: str) -> str:
    """File names come from students, and may hold a terminal's control codes."""
    return "".join(character if character.isprintable() else "?" for character in text)
