"""The response distributions, by name. To add one, define a `Family` and list it here."""

from typing import Any

from residlab.errors import InputError
from residlab.stats.arrays import numbers, require, unknown
from residlab.stats.distributions.families.base import Family
from residlab.stats.distributions.families.binomial import BetaBinomial, Binomial
from residlab.stats.distributions.families.negative_binomial import (
    NegativeBinomial,
    NegativeBinomial1,
)
from residlab.stats.distributions.families.poisson import Poisson

FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (Poisson, Binomial, NegativeBinomial, NegativeBinomial1, BetaBinomial)
}
_OTHER_SPELLINGS = {
    "bernoulli": Binomial.name,
    "betabinomial": BetaBinomial.name,
    **dict.fromkeys(["negbin", "nbinom2", "nb2", "negative_binomial_2"], NegativeBinomial.name),
    **dict.fromkeys(["nbinom1", "nb1"], NegativeBinomial1.name),
}
# A class has its extra parameters estimated, and an instance holds them fixed.
FamilyChoice = Family | type[Family]


def spelling(given: object) -> str:
    """A name in lower case, with underscores between its words."""
    return str(given).strip().lower().replace(" ", "_").replace("-", "_").replace(".", "_")


def family_name(given: object) -> str:
    """The key in FAMILIES for a name in any letter case or usual spelling."""
    name = _OTHER_SPELLINGS.get(spelling(given), spelling(given))
    if name in ("quasipoisson", "quasibinomial"):
        plain = name.removeprefix("quasi")
        nearest = NegativeBinomial1 if plain == Poisson.name else BetaBinomial
        raise InputError(
            f"{name} has no distribution to simulate from. Fit family='{plain}' and use "
            f"model.table(scaled=True), or fit family='{nearest.name}'."
        )
    if name not in FAMILIES:
        raise unknown("family", given, FAMILIES)
    return name


def choose_family(given: str | FamilyChoice) -> FamilyChoice:
    if isinstance(given, Family):
        for name, value in given.parameters.items():
            _positive(value, name)
        return given
    if isinstance(given, type) and issubclass(given, Family):
        return given
    return FAMILIES[family_name(given)]


def get_family(
    family: str | FamilyChoice, theta: float | None = None, **parameters: float
) -> Family:
    """A family by its name.

    Parameters
    ----------
    family : str or Family
    theta : float, optional
        For the negative binomial and the beta-binomial.
    **parameters : float
        Any other family's extra parameters, such as `phi`.

    Returns
    -------
    Family

    Examples
    --------
    >>> rl.stats.get_family("nbinom2", theta=2)
    NegativeBinomial(theta=2.0)
    """
    if isinstance(chosen := choose_family(family), Family):
        return chosen
    given = parameters if theta is None else parameters | {"theta": theta}
    for extra in chosen.extras:
        if extra.name not in given:
            raise InputError(
                f"The {chosen.in_words()} family needs {extra.name} ({extra.meaning}). "
                f"Give family=rl.stats.get_family({chosen.name!r}, {extra.name}=...)."
            )
    for name in given.keys() - {extra.name for extra in chosen.extras}:
        owner = "the negative binomial family" if name == "theta" else "another family"
        raise InputError(f"{name} belongs to {owner}, not to {chosen.name}.")
    return chosen(**{name: _positive(value, name) for name, value in given.items()})


def with_extra_variance(family: Family) -> list[str]:
    """The families for the same kind of response that estimate a dispersion, the usual first."""
    return [
        name
        for name, other in FAMILIES.items()
        if other.extras and other.has_trials == family.has_trials
    ]


def _positive(given: Any, name: str) -> Any:
    value = numbers(given, name)
    require(value > 0, value, f"{name} must be positive")
    return value if value.ndim else float(value)
