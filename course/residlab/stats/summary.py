"""Lay out a model's summary, as text and for a notebook."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import Any, NamedTuple

import pandas as pd

from residlab.stats.fitter.effects import RandomEffect

# The border alone marks a note, so that it reads in light and dark themes.
NOTE_STYLE = "border-left:4px solid #e69f00;padding-left:.6em"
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
        tables = "".join(
            f"<p>{escape(heading)}</p>" * bool(heading) + table.to_html(**_FORMATS, border=0)
            for heading, table in self.tables.items()
        )
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><strong>{escape(self.title)}</strong>'
            f"<br><code>{escape(self.formula)}</code></p>{notes_as_html(self.notes)}{tables}"
            f"<p>{'<br>'.join(map(escape, self.facts))}</p></div>"
        )


def effects_in_words(effects: Mapping[str, RandomEffect]) -> Iterator[str]:
    for name, effect in effects.items():
        terms = list(effect.sd.index)
        parts = [f"SD of {term} {sd:.4g}" for term, sd in effect.sd.round(10).items()]
        parts += [
            f"correlation of {first} and {second} {effect.correlation.loc[first, second]:.2f}"
            for index, first in enumerate(terms)
            for second in terms[index + 1 :]
            if effect.correlation.loc[first, second]
        ]
        yield f"{name} ({len(effect.modes):,} levels): {', '.join(parts)}"


def notes_as_html(notes: tuple[str, ...]) -> str:
    return "".join(f'<p style="{NOTE_STYLE}">{escape(note)}</p>' for note in notes)
