"""Keys for the calculations of lesson 9, each with its known mistakes."""

import numpy as np

from residlab.questions.judgement import Mistake
from residlab.questions.kinds.number import Number, Numbers

_TWO_STORIES = "09-mending-a-model#Zero inflation or a hurdle"
_TRUNCATION = "09-mending-a-model#Counts that cannot be zero"
_COMPARING = "09-mending-a-model#Comparing models"
_RATIOS = "09-mending-a-model#Intervals, ratios and predictions"
_AIC = "AIC is −2 × log-likelihood + 2k."

ONLY_STRUCTURAL_ZEROS = Mistake(
    "every zero taken as structural",
    "π counts only the structural zeros. The count part makes zeros too: add (1 − π) exp(−λ).",
    _TWO_STORIES,
)
CHANCE_ZEROS_UNWEIGHTED = Mistake(
    "chance zeros not weighted",
    "Only the share 1 − π of the rows reaches the count part, so multiply exp(−λ) by that.",
    _TWO_STORIES,
)
SHARE_OF_ALL_ROWS = Mistake(
    "share of the rows for share of the zeros",
    "π is the structural zeros' share of all the rows. For their share of the zeros, divide it "
    "by P(Y = 0).",
    _TWO_STORIES,
)
NOT_TRUNCATED = Mistake(
    "λ taken as the truncated mean",
    "That treats λ as the mean of the counts above zero. Losing the zeros raises it, to "
    "λ/(1 − exp(−λ)).",
    _TRUNCATION,
)
TRUNCATION_MULTIPLIED = Mistake(
    "multiplied by P(Y > 0)",
    "That multiplies by 1 − exp(−λ), which lowers the mean. Losing the zeros must raise it: "
    "divide.",
    _TRUNCATION,
)
SHIFTED_FOR_TRUNCATED = Mistake(
    "shifted for truncated",
    "That adds 1 to every count. Truncation only drops the zeros, so divide λ by 1 − exp(−λ).",
    _TRUNCATION,
)
HURDLE_LEFT_OUT = Mistake(
    "hurdle left out of the mean",
    "That is the mean of the counts that clear the hurdle. Multiply it by their share, 1 − π₀.",
    _TRUNCATION,
)
HURDLE_REVERSED = Mistake(
    "π₀ for 1 − π₀",
    "π₀ is the probability of a zero. The share that clears the hurdle is 1 − π₀.",
    _TRUNCATION,
)
LOGLIK_NOT_DOUBLED = Mistake(
    "log-likelihood not doubled", f"The log-likelihood must be doubled. {_AIC}", _COMPARING
)
PENALTY_NOT_DOUBLED = Mistake(
    "penalty not doubled", f"Each parameter costs 2, not 1. {_AIC}", _COMPARING
)
PENALTY_SUBTRACTED = Mistake(
    "penalty subtracted",
    f"That rewards parameters. Lower is better, so their cost is added. {_AIC}",
    _COMPARING,
)
THETA_NOT_COUNTED = Mistake(
    "θ not counted", "θ was estimated too, so it counts as a parameter in k.", _COMPARING
)
LEFT_ON_LOG_SCALE = Mistake(
    "left on the log scale", "Those are on the log scale. Apply exp to each of them.", _RATIOS
)
MARGIN_AFTER_EXP = Mistake(
    "margin added to the ratio",
    "The standard error belongs to the log scale. Add and subtract the margin there, and only "
    "then apply exp.",
    _RATIOS,
)
ONE_STANDARD_ERROR = Mistake(
    "one standard error each way",
    "That reaches one standard error each way. A 95% interval reaches 1.96 of them.",
    _RATIOS,
)


def inflated_zeros(pi: float, rate: float) -> Numbers:
    """P(Y = 0) of a zero-inflated Poisson count, then the share of zeros that are structural."""
    zero, unweighted = pi + (1 - pi) * np.exp(-rate), pi + np.exp(-rate)
    slips = {
        ONLY_STRUCTURAL_ZEROS: [pi, 1],
        CHANCE_ZEROS_UNWEIGHTED: [unweighted, pi / unweighted],
        SHARE_OF_ALL_ROWS: [zero, pi],
    }
    hint = "P(Y = 0) is π + (1 − π) exp(−λ), and π of that is structural."
    # A probability rounded to three decimals moves the share by this much.
    tolerance = 0.0005 * (2 + pi / zero**2)
    return Numbers([zero, pi / zero], mistakes=slips, hint=hint, tolerance=tolerance)


def truncated_mean(rate: float) -> Numbers:
    """The mean of a Poisson count with mean ``rate``, given that it is not zero."""
    positive = -np.expm1(-rate)
    slips = {
        NOT_TRUNCATED: rate,
        TRUNCATION_MULTIPLIED: rate * positive,
        SHIFTED_FOR_TRUNCATED: rate + 1,
    }
    return Number(rate / positive, mistakes=slips, hint="Divide λ by P(Y > 0) = 1 − exp(−λ).")


def hurdle_mean(zero: float, rate: float) -> Numbers:
    """The mean of a count that is 0 with probability ``zero``, and else truncated Poisson."""
    above = truncated_mean(rate).values[0]
    slips = {
        NOT_TRUNCATED: (1 - zero) * rate,
        HURDLE_LEFT_OUT: above,
        HURDLE_REVERSED: zero * above,
    }
    hint = "A hurdle's mean is (1 − π₀) λ/(1 − exp(−λ))."
    return Number((1 - zero) * above, mistakes=slips, hint=hint)


def aic(loglik: float, coefficients: int, has_theta: bool) -> Numbers:
    """The AIC of a model with so many coefficients in all its parts, and perhaps a θ."""
    k = coefficients + has_theta
    slips = {
        LOGLIK_NOT_DOUBLED: -loglik + 2 * k,
        PENALTY_NOT_DOUBLED: -2 * loglik + k,
        PENALTY_SUBTRACTED: -2 * loglik - 2 * k,
    }
    if has_theta:
        slips[THETA_NOT_COUNTED] = -2 * loglik + 2 * coefficients
    return Number(-2 * loglik + 2 * k, mistakes=slips, hint=f"{_AIC} k counts every estimate.")


def rate_ratio(estimate: float, standard_error: float) -> Numbers:
    """The ratio that a coefficient on the log scale stands for, then its 95% Wald interval."""
    reach = standard_error * np.array([0, -1, 1])
    slips = {
        LEFT_ON_LOG_SCALE: estimate + 1.96 * reach,
        MARGIN_AFTER_EXP: np.exp(estimate) + 1.96 * reach,
        ONE_STANDARD_ERROR: np.exp(estimate + reach),
    }
    right = np.exp(estimate + 1.96 * reach)
    hint = "Find the estimate ± 1.96 standard errors, and then apply exp to all three."
    # A limit rounded to three decimals on the log scale moves its ratio by this much.
    return Numbers(right, mistakes=slips, hint=hint, tolerance=0.0005 * (2 + right.max()))
