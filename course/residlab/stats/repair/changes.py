"""A change to a model, and the formula, options and call that result from making several."""

import json
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from residlab.stats.distributions.families import FAMILIES
from residlab.stats.formulas.syntax import parse, summands, written
from residlab.stats.model import Model


class Cause(StrEnum):
    """What a remedy says was wrong. Each compares equal to its own words."""

    CURVATURE = "curvature"
    INTERACTION = "interaction"
    EXPOSURE = "exposure"
    OMITTED = "omitted variable"
    LINK = "link"
    CLUSTERS = "clusters"
    RANDOM_SLOPE = "random slope"
    OVERDISPERSION = "overdispersion"
    EXCESS_ZEROS = "excess zeros"
    MISSING_ZEROS = "missing zeros"
    OUTLIER = "outlier"

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True)
class Change:
    """Terms to add and drop, arguments of `fit` to set, and rows to leave out.

    `columns` are those that it is about. `handicap` counts as that many more parameters in
    ranking: without it, a new link or a logarithm would get a curve for nothing.
    """

    cause: Cause
    finding: str
    add: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    options: tuple[tuple[str, Any], ...] = ()
    rows: tuple[Hashable, ...] = ()
    columns: frozenset[str] = frozenset()
    handicap: float = 0


def changed_formula(formula: str, changes: Sequence[Change]) -> str:
    added = [term for change in changes for term in change.add]
    if not added:
        return formula
    dropped = {"1", *(term for change in changes for term in change.drop)}
    terms = [term for term in dict.fromkeys(summands(formula) + added) if term not in dropped]
    terms.sort(key=lambda term: parse(term).is_random_term)  # which go last
    return f"{written(parse(formula).parts[0])} ~ {' + '.join(terms)}"


def changed_options(changes: Iterable[Change]) -> dict[str, Any]:
    return {name: value for change in changes for name, value in change.options}


def dropped_rows(changes: Iterable[Change]) -> list[Hashable]:
    return [row for change in changes for row in change.rows]


def arguments_of(model: Model) -> dict[str, Any]:
    """The arguments of `fit` that differ from their defaults."""
    chosen = {name: value for name, value in model.settings.items() if value and name != "formula"}
    return {name: value for name, value in chosen.items() if (name, value) != ("family", "poisson")}


def call_to_fit(formula: str, table: str, rows: list[Hashable], options: dict[str, Any]) -> str:
    """The line of Python that fits the model, where `table` names the user's data."""
    if rows:
        labels = [row if isinstance(row, int | float | tuple) else str(row) for row in rows]
        table += f".drop(index={labels!r})"
    arguments = [_python(formula), table, *(f"{k}={_python(v)}" for k, v in options.items())]
    return f"rl.fit({', '.join(arguments)})"


def _python(value: Any) -> str:
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, type):  # a family of the user's own
        return value.__name__
    if type(value) in FAMILIES.values():  # with its extra parameters held fixed
        held = "".join(f", {name}={number!r}" for name, number in value.parameters.items())
        return f'rl.stats.get_family("{value.name}"{held})'
    return repr(value)
