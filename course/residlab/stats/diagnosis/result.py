"""A diagnosis, and how it shows in a notebook, a terminal and JSON."""

from dataclasses import dataclass, fields
from html import escape
from typing import Any

import pandas as pd

from residlab.stats.diagnosis.checks import Check
from residlab.stats.display import for_json, notebook_block, notes_as_html, number, p_text, wrap

FORMAT_VERSION = 1
_LEFT = 'style="text-align:left;padding:.25em .7em"'


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """What `diagnose` found.

    Attributes
    ----------
    p_value : float
        The overall one, which allows for the number of tests.
    flagged : tuple of str
        The tests that reject after that allowance.
    verdict : str
        The same in a sentence.
    tests : dict of Check
        Each test's statistic, usual range, effect size and reading, by name.
    trends : pandas.DataFrame
        The trend test for the fitted mean and for each covariate singly.
    reading : dict
        Lists of sentences, by heading.
    refits : int
        How many simulations the p-values rest on.
    """

    title: str
    tests: dict[str, Check]
    trends: pd.DataFrame
    p_value: float
    flagged: tuple[str, ...]
    verdict: str
    reading: dict[str, list[str]]
    notes: tuple[str, ...]
    refits: int
    level: float

    @property
    def p_values(self) -> "pd.Series[float]":
        """Each test's own p-value, or NaN where it does not apply."""
        return pd.Series({name: test.p_value for name, test in self.tests.items()}, name="p_value")

    def table(self) -> pd.DataFrame:
        """One row for each test: its p-values, effect, statistic and usual range."""
        columns = ["p_value", "adjusted_p_value", "effect", "effect_label"]
        columns += ["statistic", "expected", "low", "high", "skipped"]
        rows = [[getattr(test, column) for column in columns] for test in self.tests.values()]
        return pd.DataFrame(rows, list(self.tests), columns)

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON, with null in place of NaN."""
        keys = [field.name for field in fields(Check) if field.name not in ("name", "simulated")]
        tests = for_json(
            {name: {key: getattr(test, key) for key in keys} for name, test in self.tests.items()}
        )
        return {
            "version": FORMAT_VERSION,
            "model": self.title,
            "verdict": self.verdict,
            "p_value": self.p_value,
            "level": self.level,
            "flagged": list(self.flagged),
            "refits": self.refits,
            "p_values": {name: test["p_value"] for name, test in tests.items()},
            "tests": tests,
            "trends": for_json(self.trends),
            "reading": self.reading,
            "notes": list(self.notes),
        }

    def _rows(self) -> list[list[str]]:
        """Name, p, adjusted p and effect. A star marks a flagged test."""
        rows = []
        for name, test in self.tests.items():
            if test.skipped:
                rows.append([name, "", "", f"Not tested. {test.skipped}"])
                continue
            effect = f"{number(test.effect)} ({test.effect_label})"
            label = f"{name} *" if name in self.flagged else name
            rows.append([label, p_text(test.p_value), p_text(test.adjusted_p_value), effect])
        return [["Test", "p", "Adjusted p", "Effect"], *rows]

    def _caption(self) -> str:
        star = f" * Adjusted p at most {self.level:g}." if self.flagged else ""
        return f"P-values are ranks among {self.refits:,} simulations from the model.{star}"

    def __repr__(self) -> str:
        rows = self._rows()
        width = max(len(row[0]) for row in rows)
        lines = [
            self.title,
            wrap(self.verdict),
            *(wrap(note, "Note: ") for note in self.notes),
            "",
        ]
        lines += [wrap(row[3], f"{row[0]:{width}}  {row[1]:>6}  {row[2]:>10}  ") for row in rows]
        lines.append(self._caption())
        for heading, sentences in self.reading.items():
            lines += ["", heading, *(wrap(sentence, "- ") for sentence in sentences)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        header, *rows = self._rows()
        body = "".join(_html_row("td", row) for row in rows)
        sections = "".join(
            f"<p><strong>{heading}</strong></p><ul>"
            + "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences)
            + "</ul>"
            for heading, sentences in self.reading.items()
        )
        return notebook_block(
            f"<p><code>{escape(self.title)}</code></p><p><strong>{escape(self.verdict)}</strong></p>"
            f'{notes_as_html(self.notes)}<table style="margin-left:0;table-layout:auto"><thead>'
            f"{_html_row('th', header)}</thead><tbody>{body}</tbody></table>"
            f"<p><small>{self._caption()}</small></p>{sections}"
        )


def _html_row(tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f"<{tag} {_LEFT}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"
