"""The Poisson residuals, and each known way of getting them wrong."""

from collections.abc import Callable
from typing import Any

import numpy as np

from residlab import stats
from residlab.questions import mistakes
from residlab.questions.judgement import Mistake

Formula = Callable[[Any, Any], Any]


def raw(y: Any, mean: Any) -> Any:
    return stats.residuals(y, mean, kind="raw")


def pearson(y: Any, mean: Any) -> Any:
    return stats.residuals(y, mean, kind="pearson")


def deviance(y: Any, mean: Any) -> Any:
    return stats.residuals(y, mean, kind="deviance")


def over_variance(y: Any, mean: Any) -> Any:
    return (y - mean) / mean


def over_root_y(y: Any, mean: Any) -> Any:
    return (y - mean) / np.sqrt(y)


def without_two(y: Any, mean: Any) -> Any:
    return deviance(y, mean) / np.sqrt(2)


def without_root(y: Any, mean: Any) -> Any:
    return np.sign(y - mean) * deviance(y, mean) ** 2


def without_sign(y: Any, mean: Any) -> Any:
    return np.abs(deviance(y, mean))


def without_linear_term(y: Any, mean: Any) -> Any:
    return np.sign(y - mean) * np.sqrt(2 * y * np.log(np.maximum(y, 1) / mean))


def without_linear_term_forced(y: Any, mean: Any) -> Any:
    """The same slip, by someone who ignores the minus sign that it leaves under the root."""
    return np.sign(y - mean) * np.sqrt(2 * y * np.abs(np.log(np.maximum(y, 1) / mean)))


def with_log_ten(y: Any, mean: Any) -> Any:
    return np.sign(y - mean) * np.sqrt(2 * (y * np.log10(np.maximum(y, 1) / mean) - (y - mean)))


def undefined_at_zero(y: Any, mean: Any) -> Any:
    return np.where(y == 0, np.nan, deviance(y, mean))


def zero_at_zero(y: Any, mean: Any) -> Any:
    return np.where(y == 0, 0.0, deviance(y, mean))


RIGHT: dict[str, Formula] = {"raw": raw, "pearson": pearson, "deviance": deviance}
SLIPS: dict[str, dict[Mistake, Formula]] = {
    "raw": {mistakes.PEARSON_FOR_RAW: pearson, mistakes.DEVIANCE_FOR_RAW: deviance},
    "pearson": {
        mistakes.RAW_FOR_PEARSON: raw,
        mistakes.DEVIANCE_FOR_PEARSON: deviance,
        mistakes.DIVIDED_BY_VARIANCE: over_variance,
        mistakes.DIVIDED_BY_ROOT_Y: over_root_y,
    },
    "deviance": {
        mistakes.RAW_FOR_DEVIANCE: raw,
        mistakes.PEARSON_FOR_DEVIANCE: pearson,
        mistakes.WITHOUT_TWO: without_two,
        mistakes.WITHOUT_ROOT: without_root,
        mistakes.WITHOUT_LINEAR_TERM: without_linear_term,
        mistakes.LOG_BASE_TEN: with_log_ten,
        mistakes.UNDEFINED_AT_ZERO: undefined_at_zero,
        mistakes.ZERO_AT_ZERO: zero_at_zero,
    },
}
HINTS = {
    "raw": "The raw residual is y − μ.",
    "pearson": "The Pearson residual is (y − μ)/√μ.",
    "deviance": "The deviance residual is ±√(2[y log(y/μ) − (y − μ)]), with the sign of y − μ. "
    "At y = 0, the term y log(y/μ) is 0.",
}
