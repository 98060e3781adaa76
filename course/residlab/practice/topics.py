"""Every topic of practice, in the order of the lessons. Each draws problems with fresh numbers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from residlab import stats
from residlab.questions import calculations, formulas
from residlab.questions.kinds.base import listed
from residlab.questions.kinds.number import Numbers


@dataclass(frozen=True)
class Problem:
    """The texts are ours, with mathematics between dollar signs."""

    statement: str
    boxes: Sequence[str]  # a label for each number asked for
    key: Numbers
    hints: Sequence[str]
    steps: Sequence[str]  # the worked solution


Topic = Callable[[Generator], Problem]
TOPICS: dict[str, Topic] = {}  # by the name that students type


def _topic(draw: Topic) -> Topic:
    TOPICS[draw.__name__.replace("_", "-")] = draw
    return draw


def fresh_problem(topic: str, rng: Generator) -> Problem:
    """A problem in which every known mistake gives a number of its own."""
    while True:
        problem = TOPICS[topic](rng)
        if problem.key.is_distinct():
            return problem


def _tenths(rng: Generator, low: float, high: float) -> float:
    """A number with one decimal. Never a whole one, which could equal a count."""
    value = round(rng.uniform(low, high), 1)
    return round(value + 0.1, 1) if value.is_integer() else value


def _spoken(numbers: Iterable[float]) -> str:
    return listed([f"{number:g}" for number in numbers])


def _summed(numbers: Iterable[float], style: str = ".4f") -> str:
    return " + ".join(format(number, style) for number in numbers).replace("+ -", "- ")


def _counts(rng: Generator) -> tuple[float, list[int], str]:
    """A mean, with one count below it and one above."""
    mean = _tenths(rng, 1.2, 9)
    counts = [int(rng.integers(1, np.ceil(mean))), int(mean + rng.integers(1, 6))]
    return mean, counts, rf"Two Poisson counts, {_spoken(counts)}, have fitted mean $\mu = {mean}$."


def _labels(counts: list[int]) -> list[str]:
    return [f"y = {y}" for y in counts]


@_topic
def raw(rng: Generator) -> Problem:
    mean, counts, story = _counts(rng)
    key = calculations.poisson("raw", counts, mean)
    return Problem(
        f"{story} Find their raw residuals.",
        _labels(counts),
        key,
        ["A raw residual is observed minus fitted.", r"It is $y - \mu$, with no scaling."],
        [rf"${y} - {mean} = {r:.1f}$" for y, r in zip(counts, key.values, strict=True)],
    )


@_topic
def pearson(rng: Generator) -> Problem:
    mean, counts, story = _counts(rng)
    key = calculations.poisson("pearson", counts, mean)
    root = f"{np.sqrt(mean):.4f}"
    return Problem(
        f"{story} Find their Pearson residuals.",
        _labels(counts),
        key,
        [
            "A Pearson residual is the raw residual, measured in standard deviations.",
            r"A Poisson count has variance $\mu$, so use $(y - \mu)/\sqrt{\mu}$.",
            rf"Here $\sqrt{{\mu}} = {root}$.",
        ],
        [
            rf"The standard deviation is $\sqrt{{{mean}}} = {root}$.",
            *(
                rf"$({y} - {mean})/{root} = {r:.3f}$"
                for y, r in zip(counts, key.values, strict=True)
            ),
        ],
    )


@_topic
def deviance(rng: Generator) -> Problem:
    mean, counts, story = _counts(rng)
    key = calculations.poisson("deviance", counts, mean)
    steps = []
    for y, r in zip(counts, key.values, strict=True):
        steps += [
            rf"For $y = {y}$: $2[{y}\,\log({y}/{mean}) - ({y} - {mean})] = "
            rf"2[{_summed([y * np.log(y / mean), mean - y], '.5f')}] = {r**2:.5f}$.",
            rf"The count is {'above' if r > 0 else 'below'} its mean, so the residual is "
            rf"${'+' if r > 0 else '-'}\sqrt{{{r**2:.5f}}} = {r:.3f}$.",
        ]
    return Problem(
        f"{story} Find their deviance residuals.",
        _labels(counts),
        key,
        [
            r"Start with $d = 2[y\log(y/\mu) - (y - \mu)]$, using the natural logarithm.",
            rf"For $y = {counts[0]}$ you should get $d = {key.values[0] ** 2:.5f}$.",
            r"Take $\sqrt{d}$, and give it the sign of $y - \mu$.",
        ],
        steps,
    )


@_topic
def spacing(rng: Generator) -> Problem:
    mean = _tenths(rng, 0.2, 12)
    key = calculations.band_spacing(mean)
    return Problem(
        rf"At the fitted mean $\mu = {mean}$, how far apart are neighbouring bands of Pearson "
        "residuals?",
        ["Spacing"],
        key,
        [
            "Neighbouring bands belong to counts that differ by 1.",
            r"Subtract $(y - \mu)/\sqrt{\mu}$ from $(y + 1 - \mu)/\sqrt{\mu}$.",
        ],
        [
            r"One more event adds 1 to $y - \mu$, and leaves the divisor $\sqrt{\mu}$ alone.",
            rf"So the spacing is $1/\sqrt{{{mean}}} = {key.values[0]:.3f}$.",
        ],
    )


@_topic
def zeros(rng: Generator) -> Problem:
    mean = round(rng.uniform(0.1, 3), 2)
    key = calculations.floors(mean)
    raw, pearson, deviance = key.values
    return Problem(
        rf"A count of zero has fitted mean $\mu = {mean}$. Find its three residuals.",
        ["Raw", "Pearson", "Deviance"],
        key,
        [
            "The count is below its mean, so all three are negative.",
            r"As $y$ falls to 0, so does $y\log(y/\mu)$. The term $-(y - \mu)$ stays.",
            r"The three floors are $-\mu$, $-\sqrt{\mu}$ and $-\sqrt{2\mu}$.",
        ],
        [
            rf"Raw: $0 - {mean} = {raw:g}$.",
            rf"Pearson: $-{mean}/\sqrt{{{mean}}} = {pearson:.3f}$.",
            rf"Deviance: $-\sqrt{{2[0 - (0 - {mean})]}} = {deviance:.3f}$.",
        ],
    )


@_topic
def expected_zeros(rng: Generator) -> Problem:
    means = [_tenths(rng, 0.1, 0.8), _tenths(rng, 1.2, 3)]
    each = int(rng.integers(2, 9)) * 10
    key = calculations.expected_zeros(means, each)
    chances = np.exp(-np.array(means))
    return Problem(
        f"A Poisson model gives {each} sites the fitted mean {means[0]}, and {each} more the "
        f"fitted mean {means[1]}. How many zeros does it expect in all?",
        ["Expected zeros"],
        key,
        [
            r"A Poisson count is zero with probability $e^{-\mu}$.",
            "Work out each group of sites on its own, then add.",
        ],
        [
            *(
                rf"At $\mu = {mean}$: ${each} \times e^{{-{mean}}} = {each * chance:.4f}$."
                for mean, chance in zip(means, chances, strict=True)
            ),
            rf"In all, ${_summed(each * chances)} = {key.values[0]:.3f}$.",
        ],
    )


@_topic
def exposure(rng: Generator) -> Problem:
    rate, years = _tenths(rng, 0.2, 2.5), _tenths(rng, 1.5, 6)
    mean = rate * years
    count = max(1, int(rng.poisson(mean)))
    key = calculations.with_exposure(count, rate, years)
    return Problem(
        f"A model gives a junction a rate of {rate} accidents a year. In {years} years it has "
        f"{count}. Find the Pearson residual.",
        ["Pearson residual"],
        key,
        [
            "A residual compares a count with a fitted count, and a rate is not a count.",
            rf"The fitted count is rate times exposure: $\mu = {mean:g}$.",
            r"Now use $(y - \mu)/\sqrt{\mu}$.",
        ],
        [
            rf"The fitted count is $\mu = {rate} \times {years} = {mean:g}$.",
            rf"$({count} - {mean:g})/\sqrt{{{mean:g}}} = {key.values[0]:.3f}$",
        ],
    )


def _probability(rng: Generator) -> float:
    return round(rng.uniform(0.03, 0.9), 2)


@_topic
def bernoulli(rng: Generator) -> Problem:
    p = _probability(rng)
    key = calculations.binomial([0, 1], p)
    sd = f"{np.sqrt(p * (1 - p)):.5f}"
    return Problem(
        f"A binary outcome has fitted probability $p = {p}$. Find the Pearson residual on each "
        "stripe.",
        ["y = 0", "y = 1"],
        key,
        [
            "A binary outcome has mean $p$ and variance $p(1 - p)$.",
            rf"Divide $y - p$ by the standard deviation, $\sqrt{{p(1 - p)}} = {sd}$.",
        ],
        [
            rf"The standard deviation is $\sqrt{{{p} \times {1 - p:g}}} = {sd}$.",
            *(rf"$({y} - {p})/{sd} = {r:.3f}$" for y, r in enumerate(key.values)),
        ],
    )


@_topic
def upper_stripe(rng: Generator) -> Problem:
    p, size = _probability(rng), int(rng.integers(4, 40)) * 10
    key = calculations.expected_successes(p, size)
    return Problem(
        f"{size} binary outcomes each have fitted probability $p = {p}$. How many points does the "
        "model expect on the upper stripe?",
        ["Expected points"],
        key,
        [
            "The upper stripe holds the outcomes with $y = 1$.",
            "Each point lands there with probability $p$.",
        ],
        [
            "The upper stripe holds the successes.",
            rf"The model expects ${size} \times {p} = {key.values[0]:g}$ of them.",
        ],
    )


@_topic
def binomial(rng: Generator) -> Problem:
    p, trials = _probability(rng), int(rng.integers(2, 16)) * 10
    y = int(rng.binomial(trials, p))
    key = calculations.binomial(y, p, trials)
    mean, variance = trials * p, trials * p * (1 - p)
    return Problem(
        f"In $m = {trials}$ independent trials with fitted probability $p = {p}$, the number of "
        f"successes is {y}. Find its Pearson residual.",
        ["Pearson residual"],
        key,
        [
            f"Compare counts with counts. The model expects $mp = {mean:g}$ successes.",
            "The number of successes has variance $mp(1 - p)$.",
            r"Use $(y - mp)/\sqrt{mp(1 - p)}$.",
        ],
        [
            rf"The mean is ${trials} \times {p} = {mean:g}$.",
            rf"The variance is ${mean:g} \times {1 - p:g} = {variance:g}$.",
            rf"$({y} - {mean:g})/\sqrt{{{variance:g}}} = {key.values[0]:.3f}$",
        ],
    )


@_topic
def averages(rng: Generator) -> Problem:
    means = [_tenths(rng, 1.2, 3), _tenths(rng, 3.5, 7)]
    size = int(rng.integers(3, 6))
    groups = [sorted(rng.poisson(mean, size).tolist()) for mean in means]
    key = calculations.group_averages(groups, means)
    return Problem(
        f"Group 1 has fitted mean {means[0]} and the counts {_spoken(groups[0])}. Group 2 has "
        f"fitted mean {means[1]} and the counts {_spoken(groups[1])}. Find the average Pearson "
        "residual of each group.",
        ["Group 1", "Group 2"],
        key,
        [
            r"Each residual is $(y - \mu)/\sqrt{\mu}$.",
            r"A group shares one $\mu$, so you can average the counts first.",
            f"The counts of group 1 average {np.mean(groups[0]):.5g}.",
        ],
        [
            rf"Group {number} averages ${sum(group)}/{size} = {np.mean(group):.5g}$, and "
            rf"$({np.mean(group):.5g} - {mean})/\sqrt{{{mean}}} = {r:.3f}$."
            for number, group, mean, r in zip((1, 2), groups, means, key.values, strict=True)
        ],
    )


@_topic
def standard_errors(rng: Generator) -> Problem:
    size = int(rng.integers(5, 120))
    average = round(rng.normal(0, 2) / np.sqrt(size), 2)
    key = calculations.standard_scores(average, size)
    score = key.values[0]
    return Problem(
        f"{size} independent Pearson residuals average {average}. How many standard errors is "
        "that from zero? Keep the sign.",
        ["Standard errors"],
        key,
        [
            "Under the model, each Pearson residual has variance 1.",
            r"So an average of $n$ of them has standard error $1/\sqrt{n}$.",
        ],
        [
            rf"The standard error is $1/\sqrt{{{size}}} = {size**-0.5:.5f}$.",
            rf"${average}/{size**-0.5:.5f} = {score:.3f}$",
            "Chance seldom gives more than 2, so this group deserves a closer look."
            if abs(score) > 2
            else "Up to 2 is ordinary under a correct model.",
        ],
    )


@_topic
def quantile_limits(rng: Generator) -> Problem:
    mean, y = _tenths(rng, 0.6, 4), int(rng.integers(1, 4))
    key = calculations.quantile_limits(y, mean)
    chances = stats.Poisson().pmf(np.arange(y + 1), mean)
    return Problem(
        rf"A Poisson count of {y} has fitted mean $\mu = {mean}$. Between which two probabilities "
        "is its randomised quantile residual drawn?",
        ["Lower", "Upper"],
        key,
        [
            rf"The limits are $F({y - 1})$ and $F({y})$, where $F(y) = P(Y \le y)$.",
            r"$P(Y = k) = e^{-\mu}\mu^k/k!$. Add these up from $k = 0$.",
            rf"$P(Y = 0) = {chances[0]:.4f}$.",
        ],
        [
            ", ".join(f"$P(Y = {k}) = {chance:.4f}$" for k, chance in enumerate(chances)) + ".",
            rf"Lower: $F({y - 1}) = {_summed(chances[:-1])} \approx {key.values[0]:.3f}$.",
            rf"Upper: $F({y}) = {_summed(chances)} \approx {key.values[1]:.3f}$.",
        ],
    )


@_topic
def quantile_residual(rng: Generator) -> Problem:
    lower = round(rng.uniform(0.05, 0.7), 2)
    upper, fraction = round(lower + rng.uniform(0.1, 0.25), 2), _tenths(rng, 0.1, 0.8)
    key = calculations.quantile_residual(lower, upper, fraction)
    u = lower + fraction * (upper - lower)
    return Problem(
        f"A count has $F(y - 1) = {lower}$ and $F(y) = {upper}$. The random draw $u$ falls "
        f"{fraction:.0%} of the way along that interval. Find the quantile residual.",
        ["Quantile residual"],
        key,
        [
            f"To find $u$, add {fraction} times the width of the interval to its lower limit.",
            r"Then apply the normal quantile function $\Phi^{-1}$. In Python, and in the box, "
            "it is norm.ppf.",
        ],
        [
            rf"The draw is $u = {lower} + {fraction} \times ({upper} - {lower}) = {u:g}$.",
            rf"$\Phi^{{-1}}({u:g}) = {key.values[0]:.3f}$",
        ],
    )


@_topic
def dispersion(rng: Generator) -> Problem:
    means = np.sort(rng.choice(np.arange(2, 10), 5, replace=False))
    counts = rng.poisson(means * rng.gamma(4, 1 / 4, 5))
    key = calculations.dispersion(counts, means, coefficients=2)
    squares = formulas.pearson(counts, means) ** 2
    terms = (rf"\frac{{({y} - {mean})^2}}{{{mean}}}" for y, mean in zip(counts, means, strict=True))
    return Problem(
        f"A Poisson model with an intercept and a slope has the fitted means {_spoken(means)}. The "
        f"counts, in the same order, are {_spoken(counts)}. Find the dispersion statistic.",
        ["Dispersion"],
        key,
        [
            r"Add up the squared Pearson residuals, $(y - \mu)^2/\mu$.",
            f"That sum is {squares.sum():.4f}.",
            "Divide by $n - p$: five counts, less two fitted coefficients.",
        ],
        [
            f"The squared Pearson residuals add up to ${' + '.join(terms)}$.",
            f"That is ${_summed(squares)} = {squares.sum():.4f}$.",
            f"With $n - p = 3$, the dispersion is ${squares.sum():.4f}/3 = {key.values[0]:.3f}$.",
        ],
    )


@_topic
def moments(rng: Generator) -> Problem:
    mean, theta, extra = _tenths(rng, 2, 9), _tenths(rng, 0.4, 6), _tenths(rng, 0.1, 0.6)
    key = calculations.moments(mean, theta, extra)
    wide, lowered, variance = key.values
    return Problem(
        rf"A negative binomial count has mean $\mu = {mean}$ and $\theta = {theta}$. A "
        rf"zero-inflated count is zero with probability $\pi = {extra}$, and otherwise Poisson "
        rf"with mean $\lambda = {mean}$. Find the variance of the first, and the mean and "
        "variance of the second.",
        ["First variance", "Second mean", "Second variance"],
        key,
        [
            r"The negative binomial adds $\mu^2/\theta$ to the Poisson variance.",
            r"Only the share $1 - \pi$ of the zero-inflated counts comes from the Poisson.",
            r"The zero-inflated variance is its own mean times $1 + \pi\lambda$.",
        ],
        [
            rf"The first variance is ${mean} + {mean}^2/{theta} = {wide:.3f}$.",
            rf"The second mean is $(1 - {extra}) \times {mean} = {lowered:g}$.",
            rf"Its variance is ${lowered:g} \times (1 + {extra} \times {mean}) = {variance:.3f}$.",
        ],
    )


@_topic
def marginal_mean(rng: Generator) -> Problem:
    eta, sd = _tenths(rng, -0.5, 2), _tenths(rng, 0.3, 1.5)
    key = calculations.marginal_mean(eta, sd)
    return Problem(
        rf"A Poisson mixed model with a log link has the fixed part $\eta = {eta}$, and a normal "
        rf"random intercept with standard deviation $\sigma = {sd}$. Find the marginal mean.",
        ["Marginal mean"],
        key,
        [
            r"The marginal mean averages $e^{\eta + b}$ over all the cluster effects $b$.",
            r"For a normal $b$, the average of $e^b$ is $e^{\sigma^2/2}$, which is more than 1.",
        ],
        [
            rf"$\sigma^2/2 = {sd}^2/2 = {sd**2 / 2:g}$",
            rf"The marginal mean is $e^{{{eta} + {sd**2 / 2:g}}} = {key.values[0]:.3f}$.",
            rf"A cluster with $b = 0$ has the smaller mean $e^{{{eta}}} = {np.exp(eta):.3f}$.",
        ],
    )


def _share(rng: Generator) -> float:
    return round(rng.uniform(0.1, 0.6), 2)


@_topic
def inflated_zeros(rng: Generator) -> Problem:
    pi, rate = _share(rng), _tenths(rng, 0.5, 2.5)
    key = calculations.inflated_zeros(pi, rate)
    zero, structural = key.values
    return Problem(
        rf"A count is a structural zero with probability $\pi = {pi}$, and otherwise Poisson with "
        rf"mean $\lambda = {rate}$. Find the probability of a zero, and the share of the zeros "
        "that are structural.",
        ["P(Y = 0)", "Structural share"],
        key,
        [
            "A zero is either structural, or a Poisson count that happens to be zero.",
            r"The second kind has probability $(1 - \pi)e^{-\lambda}$.",
            r"The structural share is $\pi$ over the total.",
        ],
        [
            rf"$P(Y = 0) = {pi} + {1 - pi:g} \times e^{{-{rate}}} = {zero:.4f}$",
            rf"The structural share is ${pi}/{zero:.4f} = {structural:.3f}$.",
        ],
    )


def _above_zero(rate: float) -> list[str]:
    """The steps to a truncated Poisson's mean."""
    positive = 1 - np.exp(-rate)
    return [
        rf"A Poisson count is above zero with probability $1 - e^{{-{rate}}} = {positive:.5f}$.",
        rf"The counts above zero have mean ${rate}/{positive:.5f} = {rate / positive:.4f}$.",
    ]


@_topic
def truncated_mean(rng: Generator) -> Problem:
    rate = round(rng.uniform(0.3, 3), 2)
    return Problem(
        rf"Visits to a clinic are Poisson with mean $\lambda = {rate}$, but its records hold only "
        "the people who came. Find the mean number of visits in the records.",
        ["Truncated mean"],
        calculations.truncated_mean(rate),
        [
            "Dropping the zeros leaves the total of the visits as it was, among fewer people.",
            r"The share of people who remain is $1 - e^{-\lambda}$. Divide by it.",
        ],
        _above_zero(rate),
    )


@_topic
def hurdle_mean(rng: Generator) -> Problem:
    zero, rate = _share(rng), _tenths(rng, 0.5, 3)
    key = calculations.hurdle_mean(zero, rate)
    return Problem(
        rf"A hurdle model gives a row the probability $\pi_0 = {zero}$ of a zero. Its count part "
        rf"is a truncated Poisson with $\lambda = {rate}$. Find the row's mean.",
        ["Mean"],
        key,
        [
            r"The share $1 - \pi_0$ clears the hurdle. The rest add nothing to the mean.",
            r"Those who clear it cannot be zero, so their mean is $\lambda/(1 - e^{-\lambda})$.",
        ],
        [
            *_above_zero(rate),
            rf"The share ${1 - zero:g}$ of that is the mean: $E[Y] = {key.values[0]:.3f}$.",
        ],
    )


@_topic
def aic(rng: Generator) -> Problem:
    loglik, has_theta = -_tenths(rng, 150, 480), bool(rng.integers(2))
    in_count, in_zero = int(rng.integers(2, 7)), int(rng.integers(2, 4))
    key = calculations.aic(loglik, in_count + in_zero, has_theta)
    k = in_count + in_zero + has_theta
    return Problem(
        f"A zero-inflated {'negative binomial' if has_theta else 'Poisson'} model has {in_count} "
        f"coefficients in its count part and {in_zero} in its zero part, intercepts included. Its "
        f"log-likelihood is ${loglik}$. Find its AIC.",
        ["AIC"],
        key,
        [
            r"AIC is $-2\ell + 2k$, where $\ell$ is the log-likelihood.",
            r"$k$ counts everything estimated: both parts, and $\theta$ if the family has one.",
        ],
        [
            rf"The family has {'a' if has_theta else 'no'} $\theta$, so $k = {k}$.",
            rf"$-2 \times ({loglik}) + 2 \times {k} = {key.values[0]:.1f}$",
        ],
    )


@_topic
def rate_ratio(rng: Generator) -> Problem:
    estimate, error = round(rng.uniform(-0.8, 0.9), 2), round(rng.uniform(0.08, 0.3), 2)
    key = calculations.rate_ratio(estimate, error)
    ratio, low, high = key.values
    margin = 1.96 * error
    return Problem(
        f"In a count model with a log link, a treatment has coefficient ${estimate}$ with standard "
        f"error ${error}$. Find the rate ratio and its 95% Wald interval.",
        ["Ratio", "Low", "High"],
        key,
        [
            "Adding to the log of the mean multiplies the mean, by the exponential.",
            "Make the interval on the log scale, 1.96 standard errors each way.",
            "Then take the exponential of both ends.",
        ],
        [
            rf"The ratio is $e^{{{estimate}}} = {ratio:.3f}$.",
            rf"The margin is $1.96 \times {error} = {margin:.4f}$.",
            rf"The interval runs from $e^{{{estimate - margin:.4f}}} = {low:.3f}$ to "
            rf"$e^{{{estimate + margin:.4f}}} = {high:.3f}$.",
            "It holds 1, so the data allow no effect at all."
            if low < 1 < high
            else "It leaves out 1, so the effect is clear at the 5% level.",
        ],
    )
