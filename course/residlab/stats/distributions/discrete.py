"""Numerical tools that hold for any distribution of counts."""

from collections.abc import Callable

import numpy as np
from scipy import special

from residlab.stats.arrays import Array, Values


def half_deviance(y: Values, mean: Values, gap: Values) -> Array:
    """y log(y / mean) - gap, where gap = y - mean.

    The two terms cancel when y is near the mean, so a series in gap / (y + mean) takes over.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        direct = special.xlogy(y, np.divide(y, mean)) - gap
        ratio = np.divide(gap, y + mean)
    square = ratio * ratio
    series = 1 / 3 + square * (1 / 5 + square * (1 / 7 + square / 9))
    return np.asarray(np.where(square < 1e-3, ratio * (gap + 2 * y * square * series), direct))


def log_tail(log_pmf: Callable[[Array], Array], first: Array, step: int) -> Array:
    """Log probability of the counts first, first + step, ..., when it is too small for a float.

    So far out the probabilities fall almost geometrically; the second term is their curvature.
    """
    start, second, third = (log_pmf(first + step * ahead) for ahead in range(3))
    with np.errstate(all="ignore"):
        ratio = np.exp(second - start)
        bend = np.expm1(third - 2 * second + start)
        total = 1 / (1 - ratio) + bend * ratio**2 / (1 - ratio) ** 3
        return np.where(total > 1, start + np.log(total), start)


def first_count(reaches: Callable[[Array, Array], Array], guess: Array) -> Array:
    """For each entry of the flat `guess`, the least count at which `reaches(counts, rows)` holds.

    Strides away from the guess double until they bracket the answer, which is then bisected.
    """
    low, high = np.full(guess.size, -1.0), np.full(guess.size, np.inf)
    rows, probe, stride = np.arange(guess.size), guess, 1.0
    while rows.size and stride < 2.0**120:
        reached = reaches(probe, rows)
        high[rows[reached]] = probe[reached]
        low[rows[~reached]] = probe[~reached]
        rows = rows[high[rows] - low[rows] > 1]
        below, above = low[rows], high[rows]
        middle = (below + above) / 2
        inside = np.where(below < 0, np.maximum(above - stride, middle), middle)
        probe = np.where(np.isinf(above), below + stride, np.floor(inside))
        stride *= 2
    return high


def running_sums(y: Array, zero: Array, rate: Array, c: Values) -> tuple[Array, Array]:
    """P(Y < y) and P(Y = y) for flat arrays of counts below 256, several times faster than a cdf.

    `zero` is P(Y = 0), and P(Y = k) / P(Y = k - 1) is rate * (1 + c (k - 1)) / k. Rows are
    sorted by count, so that each step works on one slice.
    """
    small = y.astype(np.uint8)
    order = small.argsort(kind="stable")
    term, rate, total = zero[order], rate[order], np.zeros(y.size)
    growth = rate * (c[order] if isinstance(c, np.ndarray) else c)
    for k, start in enumerate(np.bincount(small).cumsum()[:-1], 1):
        total[start:] += term[start:]
        term[start:] *= rate[start:]
        term[start:] *= 1 / k
        rate[start:] += growth[start:]
    below, at = np.empty(y.size), np.empty(y.size)
    below[order], at[order] = total, term
    return below, at


def golden_maximum(function: Callable[[Array], Array], low: Array, high: Array) -> Array:
    """The greatest value of each of many single-peaked functions, by golden-section search."""
    share = (3 - np.sqrt(5)) / 2
    near, far = low, high  # the ends of the bracket that lie nearer to `inner` and farther
    inner = near + share * (far - near)
    best = function(inner)
    for _ in range(45):
        probe = inner + share * (far - inner)
        value = function(probe)
        better = value > best
        near, far = np.where(better, inner, probe), np.where(better, far, near)
        inner, best = np.where(better, probe, inner), np.where(better, value, best)
    return best
