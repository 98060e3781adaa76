"""What the plots compute, as pure functions of arrays. Rows run along the last axis."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from residlab.stats.arrays import Array

TAIL = 0.025
ENOUGH_FOR_QUANTILES = 99
_SMOOTHER_BINS = 400


class Range(NamedTuple):
    low: Array
    high: Array

    def excludes(self, values: Array) -> Array:
        slack = 1e-6  # a group that the model fits exactly has a range of rounding errors
        return np.asarray((values < self.low - slack) | (values > self.high + slack))


def ordered_groups(x: Array, count: int) -> Array:
    """Group numbers from 0 up: at most ``count`` runs of similar size that never split a tie."""
    _, position, sizes = np.unique(x, return_inverse=True, return_counts=True)
    if len(sizes) <= count:
        return position
    middle_rank = np.cumsum(sizes) - sizes / 2
    group = (middle_rank * count / len(x)).astype(int)
    return np.unique(group, return_inverse=True)[1][position]


def group_means(values: Array, group: Array) -> Array:
    """The average of ``values`` in each group. No group number may be skipped."""
    sizes = np.bincount(group)
    weights = sparse.csc_array((1 / sizes[group], group, np.arange(len(group) + 1)))
    return np.asarray(weights @ values.T).T


def smoother(x: Array, values: Array, grid: Array, span: float) -> Array:
    """A local straight line through the nearest ``span`` share of the rows, at each grid point.

    Rows are first pooled into a few hundred narrow bins, so the cost is linear in their number.
    """
    by_rank = ordered_groups(x, _SMOOTHER_BINS)
    by_width = ((x - x.min()) / np.ptp(x) * _SMOOTHER_BINS).astype(int)
    group = np.unique(by_rank + by_width, return_inverse=True)[1]
    sizes = np.bincount(group)
    offset = (group_means(x, group) - grid[:, None]) / np.ptp(x)
    weight = sizes * np.clip(1 - (abs(offset) / _reach(abs(offset), sizes, span)) ** 3, 0, 1) ** 3
    weight /= weight.sum(axis=1, keepdims=True)
    centre = (weight * offset).sum(axis=1, keepdims=True)
    spread = (weight * (offset - centre) ** 2).sum(axis=1, keepdims=True)
    line = weight * (1 - centre * (offset - centre) / (spread + 1e-12))
    return np.asarray(group_means(values, group) @ line.T)


def _reach(distance: Array, sizes: Array, span: float) -> Array:
    """How far each window extends: over the span, and over at least three distinct values."""
    order = np.argsort(distance, axis=1)
    nearer = (np.cumsum(sizes[order], axis=1) < span * sizes.sum()).sum(axis=1, keepdims=True)
    last = np.minimum(np.maximum(nearer, 3), len(sizes) - 1)
    return np.asarray(1.001 * np.take_along_axis(np.sort(distance, axis=1), last, axis=1))


def units_nearby(x: Array, units: Array, grid: Array, reach: float) -> Array:
    """How many distinct units (rows or clusters) lie within ``reach`` of each grid point."""
    order = np.argsort(x)
    starts, ends = np.searchsorted(x[order], [grid - reach, grid + reach])
    units = units[order]
    # Only small numbers matter, so a long window is thinned.
    windows = (units[a : b : 1 + (b - a) // 2000] for a, b in zip(starts, ends, strict=True))
    return np.array([len(np.unique(window)) for window in windows])


def pointwise_range(simulated: Array) -> Range:
    """For each column, where one more simulation falls 95% of the time."""
    if len(simulated) < ENOUGH_FOR_QUANTILES:
        return _student_range(simulated, TAIL)
    return Range(*np.quantile(simulated, [TAIL, 1 - TAIL], axis=0, method="weibull"))


def simultaneous_range(simulated: Array) -> Range:
    """A band that holds the whole of one more simulation, every column at once, 95% of the time."""
    count, columns = simulated.shape
    if count < ENOUGH_FOR_QUANTILES:
        return _student_range(simulated, TAIL / columns)
    centre, spread = simulated.mean(axis=0), simulated.std(axis=0, ddof=1)
    distance = abs(simulated - centre) / np.maximum(spread, 1e-12)
    # Judge each simulation by the others alone, as the observed curve will be. This is the usual
    # step from an internally to an externally studentised residual.
    share = np.minimum(count * distance.max(axis=1) ** 2 / (count - 1) ** 2, 1 - 1e-9)
    worst = np.sqrt(share / (1 - share) * count * (count - 2) / (count - 1))
    reach = np.quantile(worst, 1 - 2 * TAIL, method="weibull") * spread
    return Range(centre - reach, centre + reach)


def _student_range(simulated: Array, tail: float) -> Range:
    """Few simulations are drawn only for many rows, whose summaries are close to normal."""
    count = len(simulated)
    reach = -special.stdtrit(count - 1, tail) * np.sqrt(1 + 1 / count)
    centre, spread = simulated.mean(axis=0), simulated.std(axis=0, ddof=1)
    return Range(centre - reach * spread, centre + reach * spread)


def two_sided_p(observed: float, simulated: Array) -> float:
    """Twice the smaller tail, with the observed value counted among the simulations."""
    tail = min(np.sum(simulated >= observed), np.sum(simulated <= observed))
    return min(1.0, 2 * (int(tail) + 1) / (len(simulated) + 1))


def match_ranks(values: Array, keys: Array, observed_keys: Array) -> Array:
    """Move the value with the k-th smallest key to the row with the k-th smallest observed key."""
    moved = np.empty_like(values)
    moved[..., np.argsort(observed_keys)] = np.take_along_axis(values, np.argsort(keys), axis=-1)
    return moved
