"""Ready-made keys for the course's calculations, each with its known mistakes.

Assignments, homework and practice all build their keys here, from their own numbers. Each function
returns a `Numbers`, or a `Number` where one is asked for.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from residlab import stats
from residlab.questions import formulas, mistakes
from residlab.questions.judgement import Mistake
from residlab.questions.kinds.number import Number, Numbers
from residlab.stats.arrays import unknown

# Several slips divide by zero or take the root of a negative number, as students do.
_quietly = np.errstate(all="ignore")


def _key(right: Any, slips: Mapping[Mistake, Any], hint: str) -> Numbers:
    kind = Number if np.size(right) == 1 else Numbers
    return kind(right, mistakes=slips, hint=hint)


def _residual_key(right: Any, slips: Mapping[Mistake, Any], hint: str) -> Numbers:
    return replace(_key(right, slips, hint), sign_hint=mistakes.RESIDUAL_SIGN)


def _arrays(*values: ArrayLike) -> Sequence[Any]:
    return np.broadcast_arrays(*(np.array(value, dtype=float, ndmin=1) for value in values))


@_quietly
def poisson(kind: str, y: ArrayLike, mean: ArrayLike) -> Numbers:
    """The raw, Pearson or deviance residuals of Poisson counts.

    Parameters
    ----------
    kind
        ``"raw"``, ``"pearson"`` or ``"deviance"``.
    y, mean
        The counts and their fitted means.

    Examples
    --------
    >>> from residlab.questions import calculations
    >>> key = calculations.poisson("pearson", y=[0, 6], mean=4)
    >>> key.values.round(3).tolist()
    [-2.0, 1.0]
    """
    if kind not in formulas.RIGHT:
        raise unknown("kind", kind, formulas.RIGHT)
    y, mean = _arrays(y, mean)
    slips = {mistake: slip(y, mean) for mistake, slip in formulas.SLIPS[kind].items()}
    if np.isnan(slips.get(mistakes.WITHOUT_LINEAR_TERM, 0)).any():
        forced = mistakes.WITHOUT_LINEAR_TERM.adding("What is under the root is never negative.")
        slips[forced] = formulas.without_linear_term_forced(y, mean)
    if not np.any(y):
        # With zeros alone this slip gives 0, which says more about the limit than about the term.
        slips.pop(mistakes.WITHOUT_LINEAR_TERM, None)
        slips.pop(mistakes.LOG_BASE_TEN, None)
    if np.all(y):
        slips.pop(mistakes.UNDEFINED_AT_ZERO, None)
        slips.pop(mistakes.ZERO_AT_ZERO, None)
    return _residual_key(formulas.RIGHT[kind](y, mean), slips, formulas.HINTS[kind])


def floors(mean: float) -> Numbers:
    """The raw, Pearson and deviance residuals of a zero count, in that order.

    Parameters
    ----------
    mean
        The fitted mean.

    Examples
    --------
    >>> from residlab.questions import calculations
    >>> key = calculations.floors(2)
    >>> key.values.round(3).tolist()
    [-2.0, -1.414, -2.0]
    """
    raw, pearson, deviance = (right([0], [mean])[0] for right in formulas.RIGHT.values())
    slips = {
        mistakes.DIVIDED_BY_VARIANCE: [raw, -1, deviance],
        mistakes.WITHOUT_TWO: [raw, pearson, pearson],
        mistakes.WITHOUT_ROOT: [raw, pearson, -(deviance**2)],
        mistakes.UNDEFINED_AT_ZERO: [raw, pearson, np.nan],
        mistakes.ZERO_AT_ZERO: [raw, pearson, 0],
    }
    hint = "Put y = 0 in each formula. In the deviance residual, y log(y/μ) is then 0."
    return _residual_key([raw, pearson, deviance], slips, hint)


def band_spacing(mean: float) -> Numbers:
    """The gap between neighbouring Pearson bands.

    Parameters
    ----------
    mean
        The fitted mean.

    Examples
    --------
    >>> from residlab.questions import calculations
    >>> key = calculations.band_spacing(4)
    >>> key.values.round(3).tolist()
    [0.5]
    """
    slips = {mistakes.RAW_FOR_PEARSON: 1, mistakes.DIVIDED_BY_VARIANCE: 1 / mean}
    hint = "Subtract the Pearson residual of any count from that of the next count up."
    return _key(np.diff(formulas.pearson([0, 1], [mean, mean])), slips, hint)


@_quietly
def with_exposure(y: ArrayLike, rate: ArrayLike, exposure: ArrayLike) -> Numbers:
    """Pearson residuals, from a fitted rate and each observation's exposure.

    Parameters
    ----------
    y, rate, exposure
        The counts, the fitted rate, and what the rate is multiplied by.

    Examples
    --------
    >>> from residlab.questions import calculations
    >>> key = calculations.with_exposure(y=6, rate=0.5, exposure=8)
    >>> key.values.round(3).tolist()
    [1.0]
    """
    counts, rates, times = _arrays(y, rate, exposure)
    plain = poisson("pearson", counts, rates * times)
    slips = {
        mistakes.RATE_AS_MEAN: formulas.pearson(counts, rates),
        mistakes.RATES_COMPARED: (counts / times - rates) / np.sqrt(rates),
        **plain.mistakes,
    }
    return _residual_key(plain.right, slips, f"The fitted count μ is rate × exposure. {plain.hint}")


def expected_zeros(mean: ArrayLike, each: int = 1) -> Numbers:
    """How many zeros a Poisson model expects, with ``each`` observations at each mean.

    Parameters
    ----------
    mean
        The fitted means.
    each
        How many observations have each of them.

    Examples
    --------
    >>> from residlab.questions import calculations
    >>> key = calculations.expected_zeros(1, each=100)
    >>> key.values.round(3).tolist()
    [36.788]
    """
    means = np.repeat(np.asarray(mean, dtype=float), each)
    zeros = np.exp(-means).sum()
    slips = {
        mistakes.OTHER_OUTCOME: len(means) - zeros,
        mistakes.SHARE_FOR_COUNT: zeros / len(means),
        mistakes.ZEROS_AT_AVERAGE_MEAN: len(means) * np.exp(-means.mean()),
    }
    key = _key(zeros, slips, "A count is zero with probability exp(−μ). Add these up.")
    # Probabilities kept to four decimals leave this much rounding in the total.
    return key.within(key.tolerance + 5e-5 * len(means))


@_quietly
def binomial(y: ArrayLike, probability: ArrayLike, trials: ArrayLike = 1) -> Numbers:
    """Pearson residuals of Bernoulli outcomes, or of successes out of ``trials``.

    Parameters
    ----------
    y, probability, trials
        The successes, their fitted probability, and the number of trials.

    Examples
    --------
    >>> from residlab.questions import calculations
    >>> key = calculations.binomial(y=60, probability=0.5, trials=100)
    >>> key.values.round(3).tolist()
    [2.0]
    """
    successes, p, m = _arrays(y, probability, trials)
    raw, variance = successes - m * p, m * p * (1 - p)
    slips = {
        mistakes.RAW_FOR_PEARSON: raw,
        mistakes.DIVIDED_BY_VARIANCE: raw / variance,
        mistakes.POISSON_VARIANCE: raw / np.sqrt(m * p),
    }
    hint = "The Pearson residual is (y − p)/√(p(1 − p))."
    if (m > 1).any():
        slips[mistakes.TRIALS_LEFT_OUT] = raw / np.sqrt(variance / m)
        slips[mistakes.PROPORTION_FOR_COUNT] = raw / m / np.sqrt(variance / m)
        hint = "With m trials, the Pearson residual is (y − m p)/√(m p(1 − p))."
    right = stats.residuals(successes, m * p, family="binomial", kind="pearson", trials=m)
    return _residual_key(right, slips, hint)


def expected_successes(probability: float, observations: int) -> Numbers:
    """How many points belong on the upper stripe.

    Parameters
    ----------
    probability, observations
        The fitted probability, and how many observations have it.

    Examples
    --------
    >>> from residlab.questions import calculations
    >>> key = calculations.expected_successes(0.2, 50)
    >>> key.values.round(3).tolist()
    [10.0]
    """
    slips = {
        mistakes.OTHER_OUTCOME: observations * (1 - probability),
        mistakes.SHARE_FOR_COUNT: probability,
    }
    hint = "A point is on the upper stripe when y = 1, which happens with probability p."
    return _key(observations * probability, slips, hint)


@_quietly
def group_averages(groups: Sequence[Any], means: Sequence[Any]) -> Numbers:
    """The average Pearson residual in each group, whose counts share a mean or have one each.

    Parameters
    ----------
    groups, means
        For each group, its counts and their fitted mean or means.

    Examples
    --------
    >>> from residlab.questions import calculations
    >>> key = calculations.group_averages([[2, 4], [12, 12]], means=[4, 9])
    >>> key.values.round(3).tolist()
    [-0.5, 1.0]
    """
    sizes = np.array([len(group) for group in groups])
    y = np.concatenate(groups)
    mean = np.concatenate([np.broadcast_to(*pair) for pair in zip(means, sizes, strict=True)])

    def averages(formula: formulas.Formula) -> Any:
        return np.add.reduceat(formula(y, mean), sizes.cumsum() - sizes) / sizes

    right = averages(formulas.pearson)
    slips = {mistake: averages(slip) for mistake, slip in formulas.SLIPS["pearson"].items()}
    slips[mistakes.SUM_FOR_MEAN] = right * sizes
    hint = f"{formulas.HINTS['pearson']} Average these within each group."
    return _residual_key(right, slips, hint)


def standard_scores(averages: ArrayLike, size: ArrayLike) -> Numbers:
    """How many standard errors each average of ``size`` Pearson residuals lies from zero.

    Parameters
    ----------
    averages, size
        The average residuals, and how many residuals each rests on.

    Examples
    --------
    >>> from residlab.questions import calculations
    >>> key = calculations.standard_scores([0.5, -0.2], size=25)
    >>> key.values.round(3).tolist()
    [2.5, -1.0]
    """
    average, n = _arrays(averages, size)
    slips = {
        mistakes.STANDARD_ERROR_OF_ONE: average,
        mistakes.STANDARD_ERROR_WITHOUT_ROOT: average * n,
    }
    hint = "Divide each average by its standard error, 1/√n."
    # The average and its standard error may each have been rounded to three decimals.
    scores = average * np.sqrt(n)
    tolerance = 0.0005 * (1 + float(np.max(np.sqrt(n) * (1 + np.abs(scores)))))
    return _key(scores, slips, hint).within(tolerance)


def quantile_limits(y: int, mean: float) -> Numbers:
    """F(y − 1) and F(y) of a Poisson count.

    Parameters
    ----------
    y, mean
        The count and its fitted mean.

    Examples
    --------
    >>> from residlab.questions import calculations
    >>> key = calculations.quantile_limits(1, mean=1)
    >>> key.values.round(3).tolist()
    [0.368, 0.736]
    """
    counts = np.array([y - 1, y])
    limits = stats.Poisson().cdf(counts, mean)
    slips = {
        mistakes.SAME_QUANTILE_LIMITS: limits[[1, 1]],
        mistakes.LIMITS_ONE_TOO_HIGH: stats.Poisson().cdf(counts + 1, mean),
        mistakes.PROBABILITY_FOR_CUMULATIVE: stats.Poisson().pmf(counts, mean),
    }
    return _key(limits, slips, "F(y) adds the Poisson probabilities exp(−μ) μᵏ/k! from k = 0 to y.")


def quantile_residual(lower: float, upper: float, fraction: float) -> Numbers:
    """The quantile residual that lies this ``fraction`` of the way along its interval.

    Parameters
    ----------
    lower, upper
        F(y − 1) and F(y).
    fraction
        From 0, at the lower end, to 1.

    Examples
    --------
    >>> from residlab.questions import calculations
    >>> key = calculations.quantile_residual(0.29, 0.51, fraction=0.5)
    >>> key.values.round(3).tolist()
    [-0.253]
    """
    u = lower + fraction * (upper - lower)
    normal = NormalDist()
    slips = {
        mistakes.UNIFORM_FOR_NORMAL: u,
        mistakes.SAME_QUANTILE_LIMITS: normal.inv_cdf(upper),
    }
    right = normal.inv_cdf(u)
    hint = "Find u = lower + fraction × (upper − lower), then its normal quantile."
    # Limits rounded to three decimals move the quantile by this much.
    tolerance = 0.0005 * (1 + 2 / normal.pdf(right))
    return _key(right, slips, hint).within(tolerance)


def dispersion(y: ArrayLike, mean: ArrayLike, coefficients: int) -> Numbers:
    """The squared Pearson residuals of a Poisson model, summed and divided by n − p.

    Parameters
    ----------
    y, mean
        The counts and their fitted means.
    coefficients
        p, the number of fitted coefficients.

    Examples
    --------
    >>> from residlab.questions import calculations
    >>> key = calculations.dispersion([0, 4, 8], mean=4, coefficients=1)
    >>> key.values.round(3).tolist()
    [4.0]
    """
    counts, means = _arrays(y, mean)
    raw, pearson, deviance = (np.sum(kind(counts, means) ** 2) for kind in formulas.RIGHT.values())
    left = len(counts) - coefficients
    slips = {
        mistakes.OVER_N: pearson / len(counts),
        mistakes.NOT_DIVIDED: pearson,
        mistakes.RAW_SQUARES: raw / left,
        mistakes.DEVIANCE_SQUARES: deviance / left,
    }
    return _key(pearson / left, slips, "Add up (y − μ)²/μ, then divide by n − p.")


def moments(mean: float, theta: float, extra_zeros: float) -> Numbers:
    """The negative binomial variance, then the mean and variance of a zero-inflated Poisson.

    Parameters
    ----------
    mean, theta, extra_zeros
        The Poisson mean, the shape θ, and the probability π of an extra zero.

    Examples
    --------
    >>> from residlab.questions import calculations
    >>> key = calculations.moments(4, theta=2, extra_zeros=0.5)
    >>> key.values.round(3).tolist()
    [12.0, 2.0, 6.0]
    """
    wide = stats.NegativeBinomial(theta=theta).variance(np.array(mean))
    lowered, factor = (1 - extra_zeros) * mean, 1 + extra_zeros * mean
    slips = {
        mistakes.THETA_INVERTED: [mean + mean**2 * theta, lowered, lowered * factor],
        mistakes.EXTRA_VARIANCE_ONLY: [wide - mean, lowered, lowered * factor],
        mistakes.ZEROS_LEAVE_THE_MEAN: [wide, mean, mean * factor],
        mistakes.VARIANCE_EQUALS_MEAN: [wide, lowered, lowered],
    }
    hint = "The three are μ + μ²/θ, (1 − π)λ and (1 − π)λ(1 + πλ)."
    return _key([wide, lowered, lowered * factor], slips, hint)


def marginal_mean(eta: float, sd: float) -> Numbers:
    """The mean over all clusters, under a log link and a normal random intercept.

    Parameters
    ----------
    eta, sd
        The linear predictor without the cluster's effect, and those effects' standard deviation.

    Examples
    --------
    >>> from residlab.questions import calculations
    >>> key = calculations.marginal_mean(0, sd=1)
    >>> key.values.round(3).tolist()
    [1.649]
    """
    slips = {
        mistakes.WITHOUT_HALF_VARIANCE: np.exp(eta),
        mistakes.WHOLE_VARIANCE: np.exp(eta + sd**2),
        mistakes.SD_FOR_VARIANCE: np.exp(eta + sd / 2),
    }
    return _key(np.exp(eta + sd**2 / 2), slips, "The marginal mean is exp(η + σ²/2).")


def inflated_zeros(pi: float, rate: float) -> Numbers:
    """P(Y = 0) of a zero-inflated Poisson count, then the share of zeros that are structural.

    Parameters
    ----------
    pi
        π, the probability of a structural zero.
    rate
        λ, the mean of the count part.

    Examples
    --------
    >>> from residlab.questions import calculations
    >>> key = calculations.inflated_zeros(pi=0.2, rate=1)
    >>> key.values.round(3).tolist()
    [0.494, 0.405]
    """
    zero, unweighted = pi + (1 - pi) * np.exp(-rate), pi + np.exp(-rate)
    slips = {
        mistakes.ONLY_STRUCTURAL_ZEROS: [pi, 1],
        mistakes.CHANCE_ZEROS_UNWEIGHTED: [unweighted, pi / unweighted],
        mistakes.SHARE_OF_ALL_ROWS: [zero, pi],
    }
    hint = "P(Y = 0) is π + (1 − π) exp(−λ), and π of that is structural."
    # A probability rounded to three decimals moves the share by this much.
    tolerance = 0.0005 * (2 + pi / zero**2)
    return Numbers([zero, pi / zero], mistakes=slips, hint=hint, tolerance=tolerance)


def truncated_mean(rate: float) -> Numbers:
    """The mean of a Poisson count with mean ``rate``, given that it is not zero.

    Parameters
    ----------
    rate
        λ, the mean before the zeros are dropped.

    Examples
    --------
    >>> from residlab.questions import calculations
    >>> key = calculations.truncated_mean(1.5)
    >>> key.values.round(3).tolist()
    [1.931]
    """
    positive = -np.expm1(-rate)
    slips = {
        mistakes.NOT_TRUNCATED: rate,
        mistakes.TRUNCATION_MULTIPLIED: rate * positive,
        mistakes.SHIFTED_FOR_TRUNCATED: rate + 1,
    }
    return Number(rate / positive, mistakes=slips, hint="Divide λ by P(Y > 0) = 1 − exp(−λ).")


def hurdle_mean(zero: float, rate: float) -> Numbers:
    """The mean of a count that is 0 with probability ``zero``, and else truncated Poisson.

    Parameters
    ----------
    zero
        π₀, the probability of a zero.
    rate
        λ, the count part's mean before its zeros are dropped.

    Examples
    --------
    >>> from residlab.questions import calculations
    >>> key = calculations.hurdle_mean(zero=0.4, rate=1.5)
    >>> key.values.round(3).tolist()
    [1.158]
    """
    above = truncated_mean(rate).values[0]
    slips = {
        mistakes.NOT_TRUNCATED: (1 - zero) * rate,
        mistakes.HURDLE_LEFT_OUT: above,
        mistakes.HURDLE_REVERSED: zero * above,
    }
    hint = "A hurdle's mean is (1 − π₀) λ/(1 − exp(−λ))."
    return Number((1 - zero) * above, mistakes=slips, hint=hint)


def aic(loglik: float, coefficients: int, has_theta: bool) -> Numbers:
    """The AIC of a model with so many coefficients in all its parts, and perhaps a θ.

    Parameters
    ----------
    loglik
        The log-likelihood.
    coefficients
        How many there are, intercepts included.
    has_theta
        Whether θ was estimated too.

    Examples
    --------
    >>> from residlab.questions import calculations
    >>> key = calculations.aic(-241, coefficients=3, has_theta=True)
    >>> key.values.round(3).tolist()
    [490.0]
    """
    k = coefficients + has_theta
    slips = {
        mistakes.LOGLIK_NOT_DOUBLED: -loglik + 2 * k,
        mistakes.PENALTY_NOT_DOUBLED: -2 * loglik + k,
        mistakes.PENALTY_SUBTRACTED: -2 * loglik - 2 * k,
    }
    if has_theta:
        slips[mistakes.THETA_NOT_COUNTED] = -2 * loglik + 2 * coefficients
    hint = "AIC is −2 × log-likelihood + 2k. k counts every estimate."
    return Number(-2 * loglik + 2 * k, mistakes=slips, hint=hint)


def rate_ratio(estimate: float, standard_error: float) -> Numbers:
    """The ratio that a coefficient on the log scale stands for, then its 95% Wald interval.

    Parameters
    ----------
    estimate, standard_error
        The coefficient and its standard error, on the log scale.

    Examples
    --------
    >>> from residlab.questions import calculations
    >>> key = calculations.rate_ratio(-0.5, standard_error=0.2)
    >>> key.values.round(3).tolist()
    [0.607, 0.41, 0.898]
    """
    reach = standard_error * np.array([0, -1, 1])
    slips = {
        mistakes.LEFT_ON_LOG_SCALE: estimate + 1.96 * reach,
        mistakes.MARGIN_AFTER_EXP: np.exp(estimate) + 1.96 * reach,
        mistakes.ONE_STANDARD_ERROR: np.exp(estimate + reach),
    }
    right = np.exp(estimate + 1.96 * reach)
    hint = "Find the estimate ± 1.96 standard errors, and then apply exp to all three."
    # A limit rounded to three decimals on the log scale moves its ratio by this much.
    return Numbers(right, mistakes=slips, hint=hint, tolerance=0.0005 * (2 + right.max()))
