"""How results show as text and in a notebook: a model's summary, and what all results share."""

import math
import textwrap
from collections.abc import Sequence
from html import escape
from typing import Any, NamedTuple

import pandas as pd

# The border alone marks a note, so that it reads in light and dark themes.
_NOTE_STYLE = "border-left:4px solid #e69f00;padding-left:.6em"
_FORMATS: dict[str, Any] = {
    "float_format": "{:.4g}".format,
    "formatters": {"p_value": lambda p: "< 1e-16" if p < 1e-16 else f"{p:.4g}"},
}


class Summary(NamedTuple):
    title: str
    formula: str
    tables: dict[str, pd.DataFrame]  # by their headings, of which the first may be empty
    facts: list[str]
    notes: tuple[str, ...]

    def as_text(self) -> str:
        lines = [self.title, self.formula, ""]
        for heading, table in self.tables.items():
            lines += [*filter(None, [heading]), table.to_string(**_FORMATS), ""]
        return "\n".join([*lines, *self.facts, *(f"Note: {note}" for note in self.notes)])

    def as_html(self) -> str:
        parts = [
            f"<p><strong>{escape(self.title)}</strong><br><code>{escape(self.formula)}</code></p>",
            notes_as_html(self.notes),
        ]
        for heading, table in self.tables.items():
            if heading:
                parts.append(f"<p>{escape(heading)}</p>")
            parts.append(table.to_html(**_FORMATS, border=0))
        parts.append(f"<p>{'<br>'.join(map(escape, self.facts))}</p>")
        return notebook_block("".join(parts))


def notebook_block(html: str) -> str:
    """In which a dollar sign in a column's name starts no mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore" style="max-width:52em">{html}</div>'


def notes_as_html(notes: tuple[str, ...]) -> str:
    return "".join(f'<p style="{_NOTE_STYLE}">{escape(note)}</p>' for note in notes)


def wrap(text: str, lead: str = "") -> str:
    """A paragraph that hangs from `lead`."""
    width = max(96, len(lead) + 40)
    return textwrap.fill(text, width, initial_indent=lead, subsequent_indent=" " * len(lead))


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"


def p_text(p_value: float) -> str:
    decimals = 2 if p_value >= 0.1 else max(3, 1 - int(math.log10(p_value)))
    return f"{p_value:.{decimals}f}"


def rows_in_words(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def listed(names: Sequence[str], most: int = 10) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def for_json(value: Any) -> Any:
    """Tables as nested dictionaries, row by row, and None for any number that is not finite."""
    if isinstance(value, pd.DataFrame):
        value = dict(value.iterrows())
    if isinstance(value, dict | pd.Series):
        return {name: for_json(part) for name, part in value.items()}
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value
