"""Columns that are the response in disguise, and so would explain it without being a cause."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from residlab.stats.arrays import Array
from residlab.stats.formulas.variables import column, readable_columns
from residlab.stats.model import Model

_SAMPLE = 2000  # rows, which are plenty to recognise arithmetic
_TOO_GOOD = 0.4
_RATE = re.compile(r"rate|ratio\b|dens|prop|freq|cpue|/|%|(?<![a-z])per(?![a-z])", re.IGNORECASE)


@np.errstate(all="ignore")
def disguises(model: Model, unused: Sequence[str]) -> list[str]:
    """Those of the `unused` columns that were computed from the response."""
    rows = np.unique(np.linspace(0, len(model.y) - 1, _SAMPLE).astype(int))
    data, y = model.data.iloc[rows], model.y[rows]
    columns = readable_columns(data)
    numbers = {n: v for n, v in columns.items() if v.dtype == float and not np.array_equal(v, y)}
    sizes = [model.trials[rows], np.exp(model.offset[rows] - model.offset.max())]

    def is_derived(name: str, others: list[Array]) -> bool:
        values = _as_numbers(columns[name], y)
        known = np.isfinite(values)
        return _marks_the_zeros(values, y) or (
            known.sum() >= 10
            and any(_relations(values[known], y[known], [other[known] for other in others]))
        )

    found: list[str] = []
    for name in by_suspicion(model.data, unused):
        others = [values for n, values in numbers.items() if n != name and n not in found]
        if is_derived(name, sizes + others):
            found.append(name)
    return [name for name in unused if name in found]


@np.errstate(all="ignore")
def by_suspicion(data: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """The likeliest to have been computed first: a rate by name, then fractions, then later ones.

    Of a count, an exposure and a rate, any one follows from the other two.
    """

    def innocence(name: str) -> tuple[bool, bool, int]:
        values = column(data, name)
        is_fraction = values.dtype == float and bool(np.any(values % 1 > 0))
        return not _RATE.search(name), not is_fraction, -list(data.columns).index(name)

    return sorted(names, key=innocence)


def explains_too_much(before: Model, after: Model) -> bool:
    """Whether a column took away counting noise itself, which no cause of the counts can do."""

    def noise(model: Model) -> float:
        fitted = model.fitted("conditional")
        return float(np.sum((fitted.y - fitted.mean) ** 2) / fitted.variance.sum())

    is_measurable = after.df_residual >= max(30, len(after.y) / 2)
    return is_measurable and noise(after) < _TOO_GOOD * min(noise(before), 1)


def _as_numbers(values: Array | pd.Categorical, y: Array) -> Array:
    """Labels take the order of their average response, if they repeat enough to mean anything."""
    if not isinstance(values, pd.Categorical):
        return values.astype(float)
    if 10 * len(values.categories) > len(y):
        return np.zeros(len(y))
    return np.asarray(pd.Series(y).groupby(pd.Series(values), observed=True).transform("mean"))


def _marks_the_zeros(values: Array, y: Array) -> bool:
    """As a cost or a weight does, which is 0 or missing just where nothing was counted."""
    blank = ~np.isfinite(values) | (values == 0)
    return bool(5 <= blank.sum() <= len(y) - 5 and np.array_equal(blank, y == 0))


def _relations(values: Array, y: Array, others: list[Array]) -> Iterator[bool]:
    """Whether `values` follow y, or are t - y, or follow y / t, for each other column t."""
    noise = np.sqrt(np.maximum(y, 1))
    yield _follows(values, y, noise)
    for t in others:
        known = np.isfinite(t)
        if known.sum() < 10:
            continue
        c, counts, t = values[known], y[known], t[known]
        yield np.array_equal(c, t - counts)
        if t.min() > 0 and not _follows(c, t, np.full(len(t), np.inf)):
            for added in (0, 0.5, 1):  # which is how a logarithm gets round the zeros
                yield _follows(c, (counts + added) / t, noise[known] / t)
            # A rate whose exposure was rounded afterwards is only nearly in order.
            rate = (c * t).sum() / counts.sum()
            yield np.mean((c * t / rate - counts) ** 2 / noise[known] ** 2) < 0.05


def _follows(values: Array, source: Array, noise: Array) -> bool:
    """Whether `values` only rise, or only fall, with `source`, even within its `noise`.

    That covers logarithms, percentages, rounding and classes. A strong cause can split the counts
    cleanly too, but it leaves a gap between them.
    """
    for signed in (values, -values):
        order = np.lexsort((signed, source))
        steps = np.diff(signed[order])
        if steps.min() >= 0 and steps.any():
            cuts, reach = np.flatnonzero(steps), max(2, len(order) // 40)
            below, above = np.maximum(cuts - reach, 0), np.minimum(cuts + reach, len(order) - 1)
            return bool(np.any(source[order[above]] - source[order[below]] <= noise[order[cuts]]))
    return False
