"""A stepwise search: add the change that the data support best, drop any it makes needless."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import special

from residlab.errors import InputError
from residlab.stats.comparison import under_one_approximation
from residlab.stats.model import Model
from residlab.stats.repair.candidates import Candidates
from residlab.stats.repair.changes import (
    Cause,
    Change,
    changed_formula,
    changed_options,
    dropped_rows,
)
from residlab.stats.repair.screening import Screen

MOST_STEPS = 6
CLOSE = 10  # a difference in BIC below which two changes are not told apart
_SPENT = 0.8  # of the level; the rest covers chi-squared p-values that run small in few rows
_SCREENED_CELLS = 20_000_000  # rows times candidates

Steps = tuple[Change, ...]


@dataclass(frozen=True)
class Refit:
    """A change, refitted. `gain` is the fall in AIC, and `score` the fall in BIC."""

    change: Change
    before: Model
    model: Model
    gain: float
    score: float
    p_value: float


class Search:
    """The search for one model. Each candidate is fitted once, however often it is compared."""

    def __init__(self, model: Model, unused: Sequence[str], level: float) -> None:
        self.model, self.level = model, level
        self.candidates = Candidates(model, unused)
        listed = list(self.candidates.of_formula())
        self.of_formula = listed[: max(50, _SCREENED_CELLS // len(model.y))]
        self.untried = len(listed) - len(self.of_formula)
        everything = [*self.of_formula, *self.candidates.of_distribution(model)]
        self.tried = Counter(change.cause for change in everything)
        self.unfitted = 0
        self._fitted = cache(self._fit)

    def run(self) -> list[list[Refit]]:
        """For each step, the best change, then its rivals. Each follows the steps before it."""
        steps, contenders = self._forward()
        found: list[list[Refit]] = []
        for index, step in enumerate(steps):
            # With every other step in place, the contenders can be compared fairly.
            others = (*steps[:index], *steps[index + 1 :])
            ranked = self._supported(others, [c for c in contenders[step] if c not in others])
            changes = _with_rivals(ranked) if ranked else [step]
            steps = (*steps[:index], changes[0], *steps[index + 1 :])
            if refits := [t for c in changes if (t := self._try(steps[:index], c))]:
                found.append(refits)
        return found

    def _forward(self) -> tuple[Steps, dict[Change, list[Change]]]:
        """The steps, and for each the changes that did at least half as well when it was taken."""
        steps: Steps = ()
        contenders: dict[Change, list[Change]] = {}
        while len(steps) < MOST_STEPS and len(contenders) < 2 * MOST_STEPS:
            current = self.fit(steps) or self.model
            left_out = len(dropped_rows(steps))
            changes = [*self.of_formula, *self.candidates.of_distribution(current, left_out)]
            fresh = Screen(current).shortlist(c for c in changes if c not in contenders)
            if not (ranked := self._supported(steps, fresh)):
                break
            best = ranked[0]
            contenders[best.change] = [t.change for t in ranked if t.gain >= best.gain / 2 - CLOSE]
            steps = self._pruned((*steps, best.change))
        return steps, contenders

    def _pruned(self, steps: Steps) -> Steps:
        for step in steps[:-1]:
            others = tuple(other for other in steps if other != step)
            refit = _compare(step, self.fit(others), self.fit(steps))
            if refit and not self._is_supported(refit):
                steps = others
        return steps

    def _supported(self, steps: Steps, changes: Sequence[Change]) -> list[Refit]:
        refits = filter(None, (self._try(steps, change) for change in changes))
        return sorted(filter(self._is_supported, refits), key=lambda refit: -refit.score)

    def _is_supported(self, refit: Refit) -> bool:
        """The causes share the level equally, and each cause's share goes to its candidates."""
        if refit.change.cause is Cause.MISSING_ZEROS and _is_underdispersed(refit.model):
            return False  # then the zeros are few because all the counts are close to their means
        shares = max(len(self.tried), 1) * max(self.tried[refit.change.cause], 1)
        return refit.p_value * shares <= _SPENT * self.level

    def _try(self, steps: Steps, change: Change) -> Refit | None:
        return _compare(change, self.fit(steps), self.fit((*steps, change)))

    def fit(self, steps: Steps) -> Model | None:
        if not steps:
            return self.model
        formula = changed_formula(self.model.formula, steps)
        return self._fitted(formula, frozenset(dropped_rows(steps)), **changed_options(steps))

    def _fit(self, formula: str, rows: frozenset[Any], **options: Any) -> Model | None:
        data = self.model.data.drop(index=list(rows))
        with suppress(InputError):
            model = self.model.refit(formula=formula, data=data, **options)
            if model.converged and model.df_residual > 0:
                return model
        self.unfitted += 1
        return None


def _is_underdispersed(model: Model) -> bool:
    margin = 3 * np.sqrt(2 / model.df_residual)
    return not model.is_mixed and bool(model.dispersion < min(0.8, 1 - margin))


def _compare(change: Change, before: Model | None, after: Model | None) -> Refit | None:
    if before is None or after is None:
        return None
    if change.rows:
        return _compare_without_rows(change, before, after)
    if len(after.y) < len(before.y):  # the new column has gaps, so compare on its rows
        try:
            before = before.refit(data=after.data)
        except InputError:
            return None
    smaller, larger = (
        fit.loglik()[0] for fit in under_one_approximation([before.estimates, after.estimates])
    )
    ratio = float(2 * (larger - smaller))
    added = after.parameter_count - before.parameter_count
    # A swap for no more parameters gains at most what one more, joining the two, would.
    p_value = special.chdtrc(max(added, 1), max(ratio, 0))
    score = ratio - (added + change.handicap) * np.log(len(after.y))
    return Refit(change, before, after, ratio - 2 * added, float(score), float(p_value))


def _compare_without_rows(change: Change, before: Model, after: Model) -> Refit:
    """A count y that is left out is charged the chance 1 / (y + 1), as if it were a guess."""
    y = before.y[before.data.index.isin(change.rows)]
    ratio = 2 * (after.loglik - np.log1p(y).sum() - before.loglik)
    score = ratio - 2 * np.log(special.comb(len(before.y), len(y)))  # for choosing the rows
    p_value = np.exp(min(-score / 2, 0))
    score -= change.handicap * np.log(len(after.y))
    return Refit(change, before, after, float(ratio - 2 * len(y)), float(score), float(p_value))


def _with_rivals(ranked: list[Refit]) -> list[Change]:
    """The best change, and those nearly as good that tell a different story."""
    kept = ranked[:1]
    for refit in ranked[1:]:
        is_close = refit.score > ranked[0].score - CLOSE
        if is_close and not any(_is_variant(refit, other) for other in kept):
            kept.append(refit)
    return [refit.change for refit in kept]


def _is_variant(refit: Refit, better: Refit) -> bool:
    """Whether it tells the better one's story again, about the same columns."""
    new, old = refit.change, better.change
    if new.cause == old.cause:
        return new.columns <= old.columns or old.columns <= new.columns
    is_larger = refit.model.parameter_count > better.model.parameter_count
    return bool(old.columns) and old.columns <= new.columns and is_larger
