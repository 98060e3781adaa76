"""P-values from the rank of the data's statistic among its simulations'.

In every array the data come first.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from residlab.stats.arrays import Array


@dataclass(frozen=True)
class Ranking:
    """Each response's p-value, and how far out it lies, to break ties between tests."""

    p_values: Array
    distance: Array

    @property
    def key(self) -> Array:
        """The p-values, lowered by less than one rank, so that the farther out sorts first."""
        return np.asarray(self.p_values - self.distance / (1 + self.distance) / len(self.distance))


class Alignment:
    """Moves each simulation's statistic to where it would be had its fit matched the data's.

    Some statistics mostly echo the estimates: in sparse clusters, the dispersion echoes the random
    effects' variance. Refits scatter around the data's estimates, so the data would always rank
    near the middle and the test would never reject. A regression across the refits, on a few
    summaries of each fit, takes that scatter out.
    """

    def __init__(self, fit_summaries: Array) -> None:
        # Clipping keeps one wild refit from steering the regression.
        low, high = np.quantile(fit_summaries, [0.05, 0.95], axis=0)
        clipped = np.clip(fit_summaries, 2 * low - high, 2 * high - low)
        scaled = (clipped - clipped.mean(axis=0)) / (clipped.std(axis=0) + 1e-6)
        terms = np.hstack([scaled, (scaled**2 - 1) / 2])
        terms -= terms[1:].mean(axis=0)
        _, sizes, directions = np.linalg.svd(terms[1:], full_matrices=False)
        # Only directions that vary, and at most one for every 15 refits
        used = min(int(np.sum(sizes > 1e-3 * np.sqrt(len(terms)))), len(terms) // 15)
        self.basis = terms @ directions[:used].T / sizes[:used]
        # The refits say nothing about a direction in which the data lie beyond them all.
        data, refits = self.basis[0], self.basis[1:]
        self.basis = self.basis[:, (refits.min(axis=0) <= data) & (data <= refits.max(axis=0))]
        # Residuals are smaller than errors, and a prediction's error is larger.
        leverage = np.vecdot(self.basis, self.basis) + 1 / len(terms)
        self.stretch = np.sqrt((1 + leverage[0]) / np.maximum(1 - leverage[1:, None], 0.25))

    def __call__(self, values: Array, spread: bool = False) -> Array:
        """`values` has a column for each statistic. The data's row is returned unchanged.

        With `spread`, the scatter about the regression is aligned as well as its level.
        """
        if not self.basis.size:
            return values
        fitted = self._regress(values[1:])
        errors = (values[1:] - fitted[1:]) * self.stretch
        if spread:
            # A fit to the errors' roots goes half way, as befits so noisy an estimate of spread.
            roots = np.sqrt(np.abs(errors))
            scale = np.maximum(self._regress(roots), roots.mean(axis=0) / 2 + 1e-12)
            errors *= scale[0] / scale[1:]
        return np.vstack([values[0], fitted[0] + errors])

    def _regress(self, refits: Array) -> Array:
        return np.asarray(refits.mean(axis=0) + self.basis @ (self.basis[1:].T @ refits))


def _share_at_most(values: Array) -> Array:
    return np.searchsorted(np.sort(values), values, side="right") / len(values)


def rank(values: Array, two_sided: bool) -> Ranking:
    """Large values are suspect, and small ones too if `two_sided`."""
    p_values = _share_at_most(-values)
    if two_sided:
        p_values = np.minimum(2 * np.minimum(p_values, _share_at_most(values)), 1)
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95])
    reach = np.where(values > middle, high - middle, middle - low)
    gap = np.abs(values - middle) if two_sided else np.maximum(values - middle, 0)
    return Ranking(p_values, gap / (reach + 1e-6 * gap + 1e-300))


def combine(rankings: Sequence[Ranking]) -> tuple[Ranking, Array]:
    """The test of the smallest p-value, and each member's p-value adjusted for the others.

    This is Westfall and Young's single-step method, which allows for how the tests overlap.
    """
    keys = np.array([ranking.key for ranking in rankings])
    least = keys.min(axis=0)
    distances = np.array([ranking.distance for ranking in rankings])
    distance = distances[keys.argmin(axis=0), np.arange(len(least))]
    adjusted = np.maximum((least <= keys[:, :1]).mean(axis=1), [r.p_values[0] for r in rankings])
    p_values = np.maximum(_share_at_most(least), np.min([r.p_values for r in rankings], axis=0))
    return Ranking(p_values, distance), adjusted


def squared_distance(components: Array) -> Array:
    """Each response's Mahalanobis distance from the rest, for components of variance up to 1.

    The ridge keeps out the directions that the fit has already forced to zero.
    """
    centred = components - components.mean(axis=0)
    count, size = centred.shape
    if size > max(count / 10, 5):
        return np.asarray((centred**2 / (centred.var(axis=0) + 0.02)).sum(axis=1))
    covariance = centred.T @ centred / count + 0.02 * np.eye(size)
    return np.asarray(np.vecdot(centred, np.linalg.solve(covariance, centred.T).T))
