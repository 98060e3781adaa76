"""The sentences of a diagnosis, in the order in which one reads a residual plot."""

from collections.abc import Iterator, Sequence

import numpy as np

from residlab.stats.diagnosis.advice import has_dispersion
from residlab.stats.diagnosis.checks import Check, number
from residlab.stats.diagnosis.evidence import Subject

NEXT_STEPS = "What to try next"
SEE_REMEDIES = (
    "One defect can set off several tests. rl.remedies(model) fits each of these repairs, and says "
    "which the data support."
)
# A wrong mean or ignored dependence also disturbs the tests of shape, so read those first.
_MEND_ORDER = ("trend", "group", "order", "dispersion", "zeros", "outliers", "uniformity")


def p_text(p_value: float) -> str:
    return (
        f"{p_value:.2f}" if p_value >= 0.1 else f"{p_value:.{max(3, -int(np.log10(p_value)) + 1)}f}"
    )


def verdict(subject: Subject, flagged: Sequence[str], tests: int, p_value: float) -> str:
    allowing = f"overall p = {p_text(p_value)}, allowing for {tests} tests"
    if subject.model and subject.model.separated:
        allowing += "; but mend the separation first, as it blunts every test"
    if subject.model and not subject.model.converged:
        return (
            "The fit did not converge, so these tests cannot say whether the model suits the data."
        )
    if flagged:
        return (
            f"More than discreteness and chance would produce: {', '.join(flagged)} ({allowing})."
        )
    return f"Nothing here goes beyond what discreteness and chance produce ({allowing})."


def read(subject: Subject, checks: dict[str, Check], level: float) -> dict[str, list[str]]:
    ran = sorted((check for check in checks.values() if not check.skipped), key=_mend_order)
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
        "What discreteness explains": list(_explained(subject, checks)),
        "What is left": left,
        NEXT_STEPS: list(_next_steps(subject, flagged, checks)),
        "What this cannot prove": list(_limits(subject, bool(flagged))),
    }


def _mend_order(check: Check) -> int:
    kind = check.name.partition(":")[0]
    return _MEND_ORDER.index(kind) if kind in _MEND_ORDER else len(_MEND_ORDER)


def _explained(subject: Subject, checks: dict[str, Check]) -> Iterator[str]:
    model, y = subject.model, subject.y
    if subject.binary:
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


def _next_steps(subject: Subject, flagged: list[Check], checks: dict[str, Check]) -> Iterator[str]:
    yield from (check.advice for check in flagged)
    if flagged and subject.model:
        yield SEE_REMEDIES
    if not flagged:
        yield "Plot the residuals against any variable that the model leaves out."
        if not any(name.startswith(("group: ", "order: ")) for name in checks):
            yield "If rows share a site, a subject or a time, test that with groups= or order=."


def _limits(subject: Subject, flagged: bool) -> Iterator[str]:
    model, rows = subject.model, len(subject.y)
    if flagged:
        yield "A pattern does not prove its cause: different defects leave the same marks."
        if rows >= 5000:
            yield f"With {rows:,} rows a harmless departure is detected too, so weigh the effects."
    else:
        yield (
            f"Passing does not prove the model. A defect may be too small for {rows:,} rows to "
            "show, or lie in a variable that was not examined."
        )
    if subject.binary:
        yield "With 0/1 data the uniformity test has little power; the trend test matters most."
    if has_dispersion(model):
        yield "This family absorbs extra variance of any cause, so its dispersion says little."
    for name, clusters in subject.clusters.items():
        if len(clusters.categories) == rows:
            yield (
                f"{name} gives every row its own random effect, which absorbs misfit and hides it "
                "from these tests. Diagnose the model without it as well."
            )
