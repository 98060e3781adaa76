"""Tests of the response's distribution: dispersion, zeros, uniformity, outliers, a user's own."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from residlab.errors import InputError
from residlab.stats.arrays import Array, numbers
from residlab.stats.diagnosis import advice
from residlab.stats.diagnosis.batches import Batch, TestedModel
from residlab.stats.diagnosis.calibration import Alignment
from residlab.stats.diagnosis.checks import Check, SimpleTest, SizeTest
from residlab.stats.display import number


class Dispersion(SizeTest):
    name = "dispersion"
    spread_varies = True  # rare counts at tiny means dominate it, so its spread follows the fit

    def __init__(self, tested: TestedModel) -> None:
        self.df = tested.df
        self.model = tested.model
        if tested.is_binary:
            self.skipped = (
                "A 0/1 outcome's variance follows from its mean, so overdispersion cannot be seen "
                "in ungrouped Bernoulli data."
            )

    def measure(self, batch: Batch) -> Array:
        return np.asarray(np.vecdot(batch.pearson, batch.pearson)[:, None] / self.df)

    def describe(self, check: Check, measured: Array) -> Check:
        ratio = check.statistic / max(check.expected, 1e-12)
        reading = (
            f"The residuals have {number(ratio)} times the variance of a true model's (Pearson "
            f"statistic over degrees of freedom {number(check.statistic)}; {check.usual})."
        )
        return check.with_words(
            ratio, "variance ratio", reading, advice.on_dispersion(self.model, check.above)
        )


class Zeros(SimpleTest):
    name = "zeros"

    def __init__(self, tested: TestedModel) -> None:
        self.model = model = tested.model
        if model and model.truncated:
            self.skipped = "A truncated model has no zeros."
        elif model and model.hurdle:
            self.skipped = "A hurdle's own part has already matched the number of zeros."
        elif tested.is_binary:
            self.skipped = (
                "In 0/1 data the number of zeros is the number of failures, which the fit has "
                "already matched."
            )

    def measure(self, batch: Batch) -> Array:
        chance = batch.zero_probability
        seen, expected = np.count_nonzero(batch.y == 0, axis=1), chance.sum(axis=1)
        spread = np.sqrt(np.abs(expected - np.vecdot(chance, chance)) + 0.25)
        # Within half a zero of expectation no whole number could be closer.
        excess = np.where(np.abs(seen - expected) > 0.5, (seen - expected) / spread, 0)
        return np.column_stack([excess, seen, expected, spread])

    def aligned(self, statistic: Array, align: Alignment) -> Array:
        return align(statistic) if statistic[0] else statistic

    def describe(self, check: Check, measured: Array) -> Check:
        _, seen, expected, spread = measured[0]
        low, usual, high = (
            max(expected + spread * value, 0) for value in (check.low, check.expected, check.high)
        )
        span = " to ".join(dict.fromkeys([f"{low:,.0f}", f"{high:,.0f}"]))
        reading = (
            f"{seen:,.0f} of the counts {'is' if seen == 1 else 'are'} zero; a true model with "
            f"these means usually gives {span}."
        )
        excess = round(seen - usual, 1) + 0.0  # which turns -0.0 into 0.0
        next_step = advice.on_zeros(self.model, check.above, seen)
        return check.with_words(excess, "zeros, observed - expected", reading, next_step)


class Uniformity(SizeTest):
    name = "uniformity"
    two_sided = False

    def measure(self, batch: Batch) -> Array:
        rows = batch.uniform.shape[1]
        gaps = np.sort(batch.uniform, axis=1) - (np.arange(rows) + 0.5) / rows
        return np.asarray(np.abs(gaps).max(axis=1, keepdims=True) + 0.5 / rows)

    def describe(self, check: Check, measured: Array) -> Check:
        reading = (
            f"The quantile residuals stray from uniform by up to {number(check.statistic)} in "
            f"cumulative probability; {check.usual}."
        )
        next_step = (
            "The distribution has the wrong shape. A QQ plot and a rootogram show which counts "
            "are too common."
        )
        return check.with_words(check.statistic, "largest gap from uniform", reading, next_step)


class Outliers(SizeTest):
    name = "outliers"
    two_sided = False

    def __init__(self, tested: TestedModel) -> None:
        self.model, self.labels = tested.model, tested.data.index
        self.kind = "quantile" if tested.model else "Pearson"

    def measure(self, batch: Batch) -> Array:
        at = np.arange(len(batch.y)), batch.extreme_row
        found = [batch.y[at], batch.mean[at], batch.pearson[at]]
        return np.column_stack([batch.extremity, batch.extreme_row, *found])

    def describe(self, check: Check, measured: Array) -> Check:
        _, position, count, mean, pearson = measured[0]
        row = self.labels[int(position)]
        reading = (
            f"The most surprising count is {count:,.0f} in row {row}, where the mean is "
            f"{number(mean)}. Its Pearson residual is {number(pearson)}. Its {self.kind} residual, "
            f"which the test uses, has a size of {number(check.statistic)}; {check.usual}."
        )
        next_step = advice.on_outlier(self.model, row)
        return check.with_words(
            check.statistic, f"largest {self.kind} residual", reading, next_step
        )


class UserStatistic(SimpleTest):
    """A user's function of the counts, or of the counts and their fitted means."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise InputError(f"The statistic '{name}' must be a function of the counts.")
        self.name, self.function = name, function
        self.takes_mean = inspect.isfunction(function) and (
            function.__code__.co_argcount - len(function.__defaults__ or ()) == 2
        )

    def measure(self, batch: Batch) -> Array:
        arguments = (batch.y, batch.mean) if self.takes_mean else (batch.y,)
        # Copies, because a function that sorts in place would otherwise change the data.
        results = [self.function(*map(np.array, row)) for row in zip(*arguments, strict=True)]
        values = numbers(results, f"The statistic '{self.name}'")
        if values.ndim != 1:
            raise InputError(f"The statistic '{self.name}' must return one number.")
        return values[:, None]

    def aligned(self, statistic: Array, align: Alignment) -> Array:
        """Left as it is, because nothing is known of its scale or its ties."""
        return statistic

    def describe(self, check: Check, measured: Array) -> Check:
        reading = f"{self.name} is {number(check.statistic)}; {check.usual}."
        next_step = f"The model does not reproduce {self.name}. Ask which assumption governs it."
        return check.with_words(
            check.statistic - check.expected, "observed - expected", reading, next_step
        )
