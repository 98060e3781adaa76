"""The sentences of a diagnosis, in the order in which one reads a residual plot."""

from collections.abc import Iterator, Sequence

import numpy as np

from residlab.stats.diagnosis.advice import has_dispersion
from residlab.stats.diagnosis.batches import TestedModel
from residlab.stats.diagnosis.checks import Check, ResidualTest
from residlab.stats.diagnosis.dependence import Grouping, Ordering
from residlab.stats.diagnosis.distribution import (
    Dispersion,
    Outliers,
    Uniformity,
    UserStatistic,
    Zeros,
)
from residlab.stats.diagnosis.trend import Trend
from residlab.stats.display import number, p_text

NEXT_STEPS = "What to try next"
SEE_REMEDIES = (
    "One defect can set off several tests. rl.remedies(model) fits each of these repairs, and says "
    "which the data support."
)
# A wrong mean or ignored dependence also disturbs the tests of shape, so read those first.
_MEND_ORDER = (Trend, Grouping, Ordering, Dispersion, Zeros, Outliers, Uniformity, UserStatistic)


def verdict(tested: TestedModel, flagged: Sequence[str], tests: int, p_value: float) -> str:
    allowing = f"overall p = {p_text(p_value)}, allowing for {tests} tests"
    if tested.model and tested.model.separated:
        allowing += "; but mend the separation first, as it blunts every test"
    if tested.model and not tested.model.converged:
        return (
            "The fit did not converge, so these tests cannot say whether the model suits the data."
        )
    if flagged:
        return (
            f"More than discreteness and chance would produce: {', '.join(flagged)} ({allowing})."
        )
    return f"Nothing here goes beyond what discreteness and chance produce ({allowing})."


def read(
    tested: TestedModel, tests: list[ResidualTest], checks: dict[str, Check], level: float
) -> dict[str, list[str]]:
    in_order = sorted(tests, key=lambda test: _MEND_ORDER.index(type(test)))
    ran = [checks[test.name] for test in in_order if not checks[test.name].skipped]
    flagged = [check for check in ran if check.adjusted_p_value <= level]
    hints = [check for check in ran if check.p_value <= level < check.adjusted_p_value]
    left = [f"{check.reading} (p = {p_text(check.p_value)})" for check in flagged]
    left = left or ["Nothing that a true model would not also show."]
    left += [
        f"A hint only: {check.name} has p = {p_text(check.p_value)} alone, but "
        f"{p_text(check.adjusted_p_value)} once the other tests are allowed for."
        for check in hints
    ]
    return {
        "What discreteness explains": list(_explained(tested, checks)),
        "What is left": left,
        NEXT_STEPS: list(_next_steps(tested, flagged, tests)),
        "What this cannot prove": list(_limits(tested, bool(flagged))),
    }


def _explained(tested: TestedModel, checks: dict[str, Check]) -> Iterator[str]:
    model, y = tested.model, tested.y
    if tested.is_binary:
        yield (
            "A 0/1 outcome puts every residual on one of two curved stripes, whether the model is "
            "right or wrong. Only their averages carry information."
        )
    else:
        yield (
            f"The counts take {len(np.unique(y)):,} distinct values, and each value draws its own "
            "curved band against the fitted mean. Bands are no sign of misfit."
        )
        if not y.all():
            yield (
                f"The zeros ({np.mean(y == 0):.0%} of the rows) form a curved floor that no "
                "residual can fall below, which makes the plot lopsided at small means."
            )
        if model and model.family.has_trials and np.any(y == model.trials):
            yield "Rows in which every trial succeeded form a matching ceiling."
    if model and model.is_mixed and not checks["dispersion"].skipped:
        yield (
            "Estimating the clusters' effects shrinks the conditional residuals: a true model's "
            f"dispersion is about {number(checks['dispersion'].expected)} here, and the tests "
            "allow for that."
        )


def _next_steps(
    tested: TestedModel, flagged: list[Check], tests: list[ResidualTest]
) -> Iterator[str]:
    yield from (check.advice for check in flagged)
    if flagged and tested.model:
        yield SEE_REMEDIES
    if not flagged:
        yield "Plot the residuals against any variable that the model leaves out."
        if not any(isinstance(test, Grouping | Ordering) for test in tests):
            yield "If rows share a site, a subject or a time, test that with groups= or order=."


def _limits(tested: TestedModel, flagged: bool) -> Iterator[str]:
    model, rows = tested.model, len(tested.y)
    if flagged:
        yield "A pattern does not prove its cause: different defects leave the same marks."
        if rows >= 5000:
            yield f"With {rows:,} rows a harmless departure is detected too, so weigh the effects."
    else:
        yield (
            f"Passing does not prove the model. A defect may be too small for {rows:,} rows to "
            "show, or lie in a variable that was not examined."
        )
    if tested.is_binary:
        yield "With 0/1 data the uniformity test has little power; the trend test matters most."
    if has_dispersion(model):
        yield "This family absorbs extra variance of any cause, so its dispersion says little."
    for name, clusters in tested.clusters.items():
        if len(clusters.categories) == rows:
            yield (
                f"{name} gives every row its own random effect, which absorbs misfit and hides it "
                "from these tests. Diagnose the model without it as well."
            )
