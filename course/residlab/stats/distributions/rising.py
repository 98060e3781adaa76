"""The rising factorial a (a + 1) ... (a + y - 1), which every gamma or beta mixture contains.

As a mixture nears its Poisson or binomial limit, a grows without bound and differences of gamma
functions lose every digit. These forms keep them.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from residlab.stats.arrays import Array, Values

_SUMMED = 6  # terms added one by one; the Euler-Maclaurin formula gives the rest within 1e-10


def log_rising(y: Values, a: Values) -> Array:
    """log Gamma(y + a) - log Gamma(a) - y log a, by Stirling's formula and its remainder."""

    def remainder(x: Values) -> Array:
        exact = special.gammaln(x) - (x - 0.5) * np.log(x) + x - np.log(2 * np.pi) / 2
        inverse = 1 / np.maximum(x, 100)
        return np.where(np.greater(x, 100), inverse * (1 / 12 - inverse * inverse / 360), exact)

    stirling = (y + a - 0.5) * np.log1p(y / a) - y
    return np.asarray(stirling + remainder(y + a) - remainder(a))


def rising_slope(y: Values, a: Values) -> Array:
    """The first of `rising_slopes` alone."""

    def remainder(x: Values) -> Array:
        exact = special.digamma(x) - np.log(x) + 0.5 / x
        square = 1 / np.maximum(x, 100) ** 2
        return np.asarray(np.where(x > 100, square * (square / 120 - 1 / 12), exact))

    stirling = np.log1p(y / a) + y / (2 * a * (y + a))
    return np.asarray(a * (stirling + remainder(y + a) - remainder(a)))


def rising_slopes(y: Array, a: Array) -> tuple[Array, Array, Array]:
    """Three derivatives in log a of R(y, a) = log Gamma(y + a) - log Gamma(a).

    They are made of the sums, over k below y, of the first three powers of a / (a + k).
    """
    first = (y > 0) + 0 * a
    second, third = first.copy(), first.copy()
    for k in range(1, int(min(y.max(), _SUMMED))):
        term = a / (a + k) * (y > k)
        square = term * term
        first += term
        second += square
        third += square * term
    if (more := np.broadcast_to(y > _SUMMED, first.shape)).any():
        rest, a = np.broadcast_to(y, more.shape)[more] - _SUMMED, a[more]
        u, v = 1 / (a + _SUMMED), 1 / (a + _SUMMED + rest)
        ends = _end_corrections(u) - _end_corrections(v)
        first[more] += a * (np.log1p(rest * u) + ends[0])
        second[more] += a * a * (rest * u * v + ends[1])
        third[more] += a * a * a * (rest * u * v * (u + v) / 2 + ends[2])
    return first, first - second, first - 3 * second + 2 * third


def _end_corrections(u: Array) -> Array:
    """The Euler-Maclaurin terms, at x = 1 / u, for sums of 1 / x, 1 / x^2 and 1 / x^3."""
    s = u * u
    first = u / 2 + s * (1 / 12 + s * (-1 / 120 + s * (1 / 252 + s * (-1 / 240 + s / 132))))
    second = s / 2 + u * s * (1 / 6 + s * (-1 / 30 + s * (1 / 42 + s * (-1 / 30 + s * 5 / 66))))
    third = s * (u / 2 + s * (1 / 4 + s * (-1 / 12 + s * (1 / 12 + s * (-3 / 20 + s * 5 / 12)))))
    return np.array([first, second, third])


def by_count(function: Callable[[Array, Values], Array], y: Array, a: Values) -> Array:
    """`function(y, a)` for one a to each response, computed once for each count."""
    size = int(y.max()) + 1
    if size >= y.shape[-1]:
        return function(y, a)
    table = np.atleast_2d(function(np.arange(size), a))
    return np.asarray(table.take(y.astype(np.intp) + size * np.arange(len(table))[:, None]))


def tally(y: Array) -> tuple[Array, Array]:
    """Counts, and how often each response has them, which is all that a sum over rows needs."""
    size = int(y.max()) + 1
    if size >= y.shape[1]:
        return y, np.ones_like(y)
    cells = y.astype(np.intp) + size * np.arange(len(y))[:, None]
    return np.arange(size), np.bincount(cells.ravel(), minlength=size * len(y)).reshape(-1, size)
