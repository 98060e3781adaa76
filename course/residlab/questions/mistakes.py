"""Known slips in calculation. ``calculations`` works out the number that each one gives."""

from residlab.questions.judgement import Mistake

_KINDS = "01-bands#Three kinds of residual"
_AT_ZERO = "02-zeros-exposure#The deviance residual at zero"
_EXPOSURE = "02-zeros-exposure#Exposure and offsets"
_BINARY = "03-stripes#Residuals for a binary outcome"
_GROUPED = "03-stripes#Grouped binomial counts"
_AVERAGES = "04-trends#Group averages"
_INTERVAL = "05-quantile-residuals#From a count to an interval"
_DISPERSION = "06-dispersion-zeros#The dispersion statistic"
_EXTRA_VARIANCE = "06-dispersion-zeros#Where extra variance comes from"
_MARGINAL = "07-clusters#The marginal mean"
_DEVIANCE = "The deviance residual is ±√(2[y log(y/μ) − (y − μ)]), with the sign of y − μ."
RESIDUAL_SIGN = "A residual is observed minus fitted, so it is negative for a count below its mean."

WRONG_SIGN = Mistake("sign flipped or dropped", "The size is right but the sign is not.")
SIGN_FLIPPED = Mistake("sign flipped", "The sizes are right but the signs are reversed.")
SIGN_DROPPED = Mistake("sign dropped", "The sizes are right but the minus signs are gone.")
WRONG_ORDER = Mistake(
    "wrong order", "These are the right numbers in another order. Follow the question's order."
)
ROUNDED_EARLY = Mistake(
    "rounded too early",
    "That is close, so you probably rounded too soon. Carry all the digits through, and keep at "
    "least three decimals at the end.",
)
RAW_FOR_PEARSON = Mistake(
    "raw for Pearson",
    "That is the raw residual, y − μ. The Pearson residual divides it by the standard deviation.",
    _KINDS,
)
RAW_FOR_DEVIANCE = Mistake(
    "raw for deviance", f"That is the raw residual, y − μ. {_DEVIANCE}", _KINDS
)
PEARSON_FOR_RAW = Mistake(
    "Pearson for raw", "That is the Pearson residual. The raw one is y − μ, unscaled.", _KINDS
)
PEARSON_FOR_DEVIANCE = Mistake(
    "Pearson for deviance", f"That is the Pearson residual. {_DEVIANCE}", _KINDS
)
DEVIANCE_FOR_RAW = Mistake(
    "deviance for raw", "That is the deviance residual. The raw one is y − μ, unscaled.", _KINDS
)
DEVIANCE_FOR_PEARSON = Mistake(
    "deviance for Pearson",
    "That is the deviance residual. The Pearson residual divides y − μ by the square root of the "
    "mean.",
    _KINDS,
)
DIVIDED_BY_VARIANCE = Mistake(
    "divided by the variance",
    "That divides by the variance. Divide by its square root, the standard deviation.",
    _KINDS,
)
DIVIDED_BY_ROOT_Y = Mistake(
    "divided by √y",
    "That divides by the root of the observed count. The scale comes from the model: use √μ.",
    _KINDS,
)
WITHOUT_TWO = Mistake(
    "deviance without the 2", f"The factor 2 under the root is missing. {_DEVIANCE}", _KINDS
)
WITHOUT_ROOT = Mistake(
    "deviance without the root", f"The square root is missing. {_DEVIANCE}", _KINDS
)
WITHOUT_LINEAR_TERM = Mistake(
    "deviance without the −(y − μ)", f"The term −(y − μ) is missing. {_DEVIANCE}", _KINDS
)
LOG_BASE_TEN = Mistake(
    "log base 10",
    "That uses logarithms to base 10. The formula needs the natural logarithm: np.log, or ln on a "
    "calculator.",
    _KINDS,
)
UNDEFINED_AT_ZERO = Mistake(
    "undefined at y = 0",
    "The residual of a zero count is not undefined. As y falls to 0, so does y log(y/μ): put 0 "
    "for that term and keep the rest.",
    _AT_ZERO,
)
ZERO_AT_ZERO = Mistake(
    "0 at y = 0",
    "Only the term y log(y/μ) vanishes at y = 0. The term −(y − μ) stays, so the residual of a "
    "zero count is negative.",
    _AT_ZERO,
)
RATE_AS_MEAN = Mistake(
    "rate used as the mean",
    "That treats the rate as the fitted count. The fitted count is the rate times the exposure.",
    _EXPOSURE,
)
RATES_COMPARED = Mistake(
    "residual of the rate",
    "That compares the observed rate with the fitted rate. It is the count that is Poisson: "
    "compare it with the rate times the exposure.",
    _EXPOSURE,
)
ZEROS_AT_AVERAGE_MEAN = Mistake(
    "one average mean for all",
    "That gives every observation the average mean. Work out exp(−μ) for each one, then add up.",
    "02-zeros-exposure#How many zeros to expect",
)
OTHER_OUTCOME = Mistake(
    "counted the other outcome",
    "That is the expected number of all the other observations. Use one minus that probability.",
)
SHARE_FOR_COUNT = Mistake(
    "a share for a count",
    "That is the expected share. Multiply it by the number of observations.",
)
POISSON_VARIANCE = Mistake(
    "Poisson variance for a binary outcome",
    "That takes the variance to be the mean, as for a Poisson count. The variance of successes "
    "has the further factor 1 − p.",
    _BINARY,
)
TRIALS_LEFT_OUT = Mistake(
    "trials left out",
    "That uses p(1 − p), the variance of one trial. The successes in m trials have variance "
    "m p(1 − p).",
    _GROUPED,
)
PROPORTION_FOR_COUNT = Mistake(
    "proportion over one trial's spread",
    "That divides a difference of proportions by √(p(1 − p)), which forgets how many trials there "
    "were. Work with counts: (y − m p)/√(m p(1 − p)).",
    _GROUPED,
)
SUM_FOR_MEAN = Mistake(
    "sum for mean", "That is each group's sum. Divide by the number in the group.", _AVERAGES
)
STANDARD_ERROR_WITHOUT_ROOT = Mistake(
    "standard error 1/n",
    "That takes the standard error of an average to be 1/n, which is its variance. Use 1/√n.",
    _AVERAGES,
)
STANDARD_ERROR_OF_ONE = Mistake(
    "standard error of one residual",
    "That is the average itself. An average of n Pearson residuals has standard error 1/√n: "
    "divide by that.",
    _AVERAGES,
)
SAME_QUANTILE_LIMITS = Mistake(
    "F(y) for both limits",
    "That uses F(y) twice. The lower limit is F(y − 1), the chance of a count strictly below y.",
    _INTERVAL,
)
LIMITS_ONE_TOO_HIGH = Mistake(
    "limits one count too high",
    "That is the interval of the next count up. The count y owns F(y − 1) to F(y).",
    _INTERVAL,
)
PROBABILITY_FOR_CUMULATIVE = Mistake(
    "P(Y = y) for F(y)",
    "Those are the chances of single counts. F(y) adds them up, from 0 to y.",
    _INTERVAL,
)
UNIFORM_FOR_NORMAL = Mistake(
    "left on the uniform scale",
    "That is the point inside the interval. Pass it through the normal quantile function.",
    "05-quantile-residuals#Randomised quantile residuals",
)
OVER_N = Mistake(
    "dispersion over n",
    "That divides by n. Each fitted coefficient uses up one degree of freedom: divide by n − p.",
    _DISPERSION,
)
NOT_DIVIDED = Mistake(
    "sum not divided", "That is the sum of squares itself. Divide it by n − p.", _DISPERSION
)
RAW_SQUARES = Mistake(
    "raw residuals squared",
    "That squares the raw residuals. Square the Pearson residuals, (y − μ)²/μ.",
    _DISPERSION,
)
DEVIANCE_SQUARES = Mistake(
    "deviance residuals squared",
    "That squares the deviance residuals. Square the Pearson residuals, (y − μ)²/μ.",
    _DISPERSION,
)
THETA_INVERTED = Mistake(
    "θ inverted",
    "That multiplies by θ. The negative binomial variance is μ + μ²/θ, so a small θ means much "
    "extra variance.",
    _EXTRA_VARIANCE,
)
EXTRA_VARIANCE_ONLY = Mistake(
    "Poisson part left out",
    "μ²/θ is only the extra variance. The Poisson variance μ comes on top.",
    _EXTRA_VARIANCE,
)
ZEROS_LEAVE_THE_MEAN = Mistake(
    "extra zeros left out of the mean",
    "The extra zeros pull the mean down, from λ to (1 − π)λ.",
    "06-dispersion-zeros#Excess zeros",
)
VARIANCE_EQUALS_MEAN = Mistake(
    "variance taken as the mean",
    "With extra zeros the count is no longer Poisson. Its variance is its mean times 1 + πλ.",
    "06-dispersion-zeros#Excess zeros",
)
WITHOUT_HALF_VARIANCE = Mistake(
    "σ²/2 left out",
    "That is exp(η), the mean of a cluster whose effect is 0. Averaging over clusters gives "
    "exp(η + σ²/2).",
    _MARGINAL,
)
WHOLE_VARIANCE = Mistake(
    "σ² not halved", "That adds all of σ². The marginal mean is exp(η + σ²/2).", _MARGINAL
)
SD_FOR_VARIANCE = Mistake(
    "σ for σ²",
    "That adds half the standard deviation. Square it first: exp(η + σ²/2).",
    _MARGINAL,
)
