"""The remedies that were found, and how they show in a notebook and a terminal."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import Any

import pandas as pd

from residlab.stats.arrays import Seed
from residlab.stats.diagnosis.diagnose import diagnose
from residlab.stats.diagnosis.result import Diagnosis
from residlab.stats.display import notebook_block, notes_as_html, wrap
from residlab.stats.model import Model
from residlab.stats.repair.changes import Cause

EXPLORATORY = (
    "This search is exploratory. P-values and intervals from a model that it chose are too small "
    "and too narrow, so confirm it on new data. Leave out any column that is a result of the "
    "response."
)
NOTHING = (
    "The data support none of the repairs that were tried. That does not prove the model: a defect "
    "may be too small to show, or of a kind that no repair here mends."
)


@dataclass(frozen=True, eq=False, repr=False)
class Remedy:
    """One repair to a model.

    Attributes
    ----------
    cause : str
        What was wrong: "curvature", "interaction", "exposure", "omitted variable", "link",
        "clusters", "random slope", "overdispersion", "excess zeros", "missing zeros" or "outlier".
    finding : str
        The same in a sentence, with the columns or rows.
    call : str
        The line that fits the repaired model, with your table as ``data``.
    model : Model
        What that line gives. It includes the best repair of each earlier step.
    gain : float
        How far this repair lowers the AIC.
    step : int
        From 1. Remedies of the same step are alternatives that the data cannot tell apart.
    rivals : tuple of str
        The causes that those alternatives name.
    columns, rows : tuple
        The columns that the repair is about, and the labels of any rows that `call` leaves out.
    """

    cause: Cause
    finding: str
    call: str
    model: Model
    gain: float
    step: int
    rivals: tuple[Cause, ...]
    columns: tuple[str, ...]
    rows: tuple[Hashable, ...]
    seed: Seed = 0

    @cached_property
    def diagnosis(self) -> Diagnosis:
        """The tests of the repaired model, which run when first asked for."""
        return diagnose(self.model, seed=self.seed)

    @property
    def clears(self) -> bool:
        """Whether the repaired model sets off no alarm."""
        return not self.diagnosis.flagged

    def __repr__(self) -> str:
        return f"<Remedy for {self.cause}: {self.call}>"


class Remedies(list[Remedy]):
    """A list of `Remedy`, best first, which is empty if the data support no repair.

    Attributes
    ----------
    model : Model
        The model after the best repair of every step, or the original if there is none.
    disguised : tuple of str
        Columns that were not tried, because they are the response in another form.
    untried, unfitted : int
        How many candidates a very large table left no time for, and how many failed to fit.
    """

    def __init__(
        self,
        found: Iterable[Remedy],
        original: Model,
        disguised: Iterable[str],
        untried: int,
        unfitted: int,
    ) -> None:
        super().__init__(found)
        self.model = next((r.model for r in self if r.step == self[-1].step), original)
        self.disguised, self.untried, self.unfitted = tuple(disguised), untried, unfitted

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader must know of the search."""
        notes = [EXPLORATORY] if self else []
        if self.disguised:
            notes.append(f"Not tried, being the response in disguise: {', '.join(self.disguised)}.")
        if self.untried:
            notes.append(f"To stay quick, {self.untried:,} further candidates were not tried.")
        if self.unfitted and not self:
            notes.append(f"Candidates that could not be fitted to these data: {self.unfitted:,}.")
        return tuple(notes)

    def table(self) -> pd.DataFrame:
        """One row for each remedy: its step, cause, gain, whether the alarms clear, and call."""
        columns = ["step", "cause", "gain", "clears", "call"]
        rows = [[getattr(remedy, name) for name in columns] for remedy in self]
        return pd.DataFrame(rows, columns=columns).astype({"cause": str})

    def heading(self, remedy: Remedy) -> str:
        """The remedy's cause, and how it stands to the one before."""
        if next(other for other in self if other.step == remedy.step) is not remedy:
            return f"Or {remedy.cause} (the data cannot tell which)"
        return f"Then {remedy.cause}" if remedy.step > 1 else remedy.cause.capitalize()

    def __repr__(self) -> str:
        parts = [
            f"{self.heading(remedy)}\n{wrap(account(remedy, remedy.diagnosis), '  ')}\n"
            f"  {remedy.call}"
            for remedy in self
        ]
        return "\n\n".join([*(parts or [wrap(NOTHING)]), *map(wrap, self.notes)])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        parts = "".join(
            f"<p><strong>{self.heading(remedy)}.</strong> "
            f"{escape(account(remedy, remedy.diagnosis))}<br>"
            f"<code>{escape(remedy.call)}</code></p>"
            for remedy in self
        )
        return notebook_block((parts or f"<p>{NOTHING}</p>") + notes_as_html(self.notes))


def account(remedy: Remedy, diagnosis: Diagnosis) -> str:
    """What was wrong, and what the repair achieved by the tests of `diagnosis`."""
    alarms = ", ".join(diagnosis.flagged)
    left = f"these alarms remain: {alarms}" if alarms else "no alarm remains"
    return f"{remedy.finding} The AIC falls by {remedy.gain:,.1f}, and {left}."
