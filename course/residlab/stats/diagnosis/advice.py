"""What could lie behind an alarm, given the family that was fitted.

One test cannot tell those causes apart, so the advice lists them and prescribes none. Choosing
among them is the job of `remedies`, which this therefore never contradicts.
"""

from residlab.stats.distributions.families import with_extra_variance
from residlab.stats.model import Model

_ZERO_PART = "zero_inflation='~ 1' or hurdle='~ 1'"


def has_dispersion(model: Model | None) -> bool:
    """Whether the family has a parameter of its own for extra variance."""
    return model is not None and bool(model.family.extras)


def _causes_of_spread(model: Model | None, *, zeros: bool) -> str:
    causes = ["a missing term, offset or grouping", "a wrong count"]
    if model is None:
        further = ["excess zeros", "plain overdispersion"] if zeros else ["plain overdispersion"]
        return _either(causes + further)
    if zeros and not (model.zero_inflation or model.hurdle or model.truncated):
        causes.append(f"excess zeros ({_ZERO_PART})")
    if others := [name for name in with_extra_variance(model.family) if name != model.family.name]:
        cause = "plain overdispersion"
        if has_dispersion(model):
            cause = "a variance that grows differently with the mean"
        causes.append(f"{cause} (family='{others[0]}')")
    return _either(causes)


def _either(causes: list[str]) -> str:
    return f"{'; '.join(causes[:-1])}; or {causes[-1]}"


def on_dispersion(model: Model | None, too_much: bool) -> str:
    causes = _causes_of_spread(model, zeros=True)
    if too_much:
        return (
            "The counts vary more than the model allows, so its standard errors are too small. "
            f"The cause may be {causes}."
        )
    if has_dispersion(model):
        return (
            "The counts vary less than the fitted family says, so its dispersion parameter has "
            f"been stretched to cover something else. That may be {causes}."
        )
    return (
        "The counts vary less than the model allows. The cause may be zeros that went unrecorded, "
        "a ceiling on the counts, or more terms than the data support."
    )


def on_zeros(model: Model | None, too_many: bool, seen: float) -> str:
    causes = _causes_of_spread(model, zeros=False)
    if model and model.zero_inflation:
        return (
            "The zero part does not get the number of zeros right. It may lack a covariate, or "
            f"the cause may lie in the count part: {causes}."
        )
    if too_many:
        return (
            "There are more zeros than the model expects. Some rows may never have had the chance "
            f"of an event (a zero-inflated or hurdle model: {_ZERO_PART}). Or the cause may be "
            f"{causes}."
        )
    if not seen:
        return "There is no zero at all. Ask whether one could be recorded (truncated=True)."
    return (
        "There are fewer zeros than the model expects. Some may have gone unrecorded "
        f"(hurdle='~ 1'). Or the fit may have been bent by {causes}."
    )


def on_outlier(model: Model | None, row: object) -> str:
    tails = "tails longer than the family's" if has_dispersion(model) else "overdispersion"
    return (
        f"Check row {row} for a recording error. A missing term or {tails} can also make "
        "outliers, so do not delete it just for being extreme."
    )
