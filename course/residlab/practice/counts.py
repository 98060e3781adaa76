"""Problems on single Poisson counts."""

import numpy as np
from numpy.random import Generator

from residlab.practice.problem import Problem, spoken, summed, tenths
from residlab.questions import calculations


def _counts(rng: Generator) -> tuple[float, list[int], str]:
    """A mean, with one count below it and one above."""
    mean = tenths(rng, 1.2, 9)
    counts = [int(rng.integers(1, np.ceil(mean))), int(mean + rng.integers(1, 6))]
    return mean, counts, rf"Two Poisson counts, {spoken(counts)}, have fitted mean $\mu = {mean}$."


def _labels(counts: list[int]) -> list[str]:
    return [f"y = {y}" for y in counts]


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


def deviance(rng: Generator) -> Problem:
    mean, counts, story = _counts(rng)
    key = calculations.poisson("deviance", counts, mean)
    steps = []
    for y, r in zip(counts, key.values, strict=True):
        steps += [
            rf"For $y = {y}$: $2[{y}\,\log({y}/{mean}) - ({y} - {mean})] = "
            rf"2[{summed([y * np.log(y / mean), mean - y], '.5f')}] = {r**2:.5f}$.",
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


def spacing(rng: Generator) -> Problem:
    mean = tenths(rng, 0.2, 12)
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


def expected_zeros(rng: Generator) -> Problem:
    means = [tenths(rng, 0.1, 0.8), tenths(rng, 1.2, 3)]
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
            rf"In all, ${summed(each * chances)} = {key.values[0]:.3f}$.",
        ],
    )


def exposure(rng: Generator) -> Problem:
    rate, years = tenths(rng, 0.2, 2.5), tenths(rng, 1.5, 6)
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
