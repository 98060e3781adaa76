"""Known slips in calculation. ``calculations`` works out the number that each one gives.

Examples
--------
>>> from residlab.questions import Number, mistakes
>>> Number(-1, mistakes={mistakes.RAW_FOR_PEARSON: -2}).mark(-2).lesson
'01-bands#Three kinds of residual'
"""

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
_TWO_PARTS = "09-mending-a-model#Zero inflation or a hurdle"
_TRUNCATION = "09-mending-a-model#Counts that cannot be zero"
_COMPARING = "09-mending-a-model#Comparing models"
_RATIOS = "09-mending-a-model#Intervals, ratios and predictions"
_AIC = "AIC is −2 × log-likelihood + 2k."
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
ONLY_STRUCTURAL_ZEROS = Mistake(
    "every zero taken as structural",
    "π counts only the structural zeros. The count part makes zeros too: add (1 − π) exp(−λ).",
    _TWO_PARTS,
)
CHANCE_ZEROS_UNWEIGHTED = Mistake(
    "chance zeros not weighted",
    "Only the share 1 − π of the rows reaches the count part, so multiply exp(−λ) by that.",
    _TWO_PARTS,
)
SHARE_OF_ALL_ROWS = Mistake(
    "share of the rows for share of the zeros",
    "π is the structural zeros' share of all the rows. For their share of the zeros, divide it "
    "by P(Y = 0).",
    _TWO_PARTS,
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
LINEAR_PREDICTOR_FOR_MEAN = Mistake(
    "left on the log scale", "That is the linear predictor. Take its exponential."
)
VARIANCE_FOR_SD = Mistake("variance for standard deviation", "That is the variance. Take its root.")
