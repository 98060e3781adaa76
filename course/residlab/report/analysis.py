"""Read the data that a formula needs, fit the model, and test it."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from residlab import stats, tables
from residlab.report.leads import Lead, advice_from, find
from residlab.stats.formulas.syntax import Node, parse
from residlab.stats.formulas.terms import read_formula

_MAKES_CATEGORIES = ("factor", "as.factor", "C")


@dataclass(frozen=True)
class Analysis:
    """``covariates`` and ``groups`` are the columns tested beyond those of the model."""

    source: str
    model: stats.Model
    diagnosis: stats.Diagnosis
    leads: list[Lead]
    untried: int
    covariates: tuple[str, ...]
    groups: tuple[str, ...]
    seed: int


def read_data(
    path: Path, formula: str, also: Sequence[str] = (), groups: Sequence[str] = (), **options: Any
) -> pd.DataFrame:
    """The file's table, in which the formula's columns, ``also`` and ``groups`` must be clear."""
    response, terms = read_formula(formula, ())
    tree = parse(formula)
    named = [name for name in (*response.names(), *terms.names(), *also, *groups) if name != "."]
    if "." in tree.names():  # every column is in the model
        header = tables.read_grid(path, sheet=options.get("sheet")).header
        known = {name.casefold() for name in named}
        named += [n for cell in header if (n := cell.strip()) and n.casefold() not in known]
    groupings = {name for _, term in terms.random for node in term for name in node.names()}
    return tables.read_table(
        path,
        needed=list(dict.fromkeys(named)),
        groups={*groupings, *groups} - {*response.names(), *terms.covariates(), *also},
        labels=set(_wrapped_in_factor(tree)) - set(_read_as_it_is(tree)),
        **options,
    )


def _is_factor_of_a_column(node: Node) -> bool:
    is_call = node.kind == "call" and node.value in _MAKES_CATEGORIES
    return is_call and [part.kind for part in node.parts] == ["name"]


def _wrapped_in_factor(node: Node) -> Iterator[str]:
    if _is_factor_of_a_column(node):
        yield from node.names()
    for part in node.parts:
        yield from _wrapped_in_factor(part)


def _read_as_it_is(node: Node) -> Iterator[str]:
    if node.kind == "name":
        yield node.value
    elif not _is_factor_of_a_column(node):
        for part in node.parts:
            yield from _read_as_it_is(part)


def analyse(
    data: pd.DataFrame,
    formula: str,
    family: str,
    link: str | None = None,
    *,
    source: str = "data",
    covariates: Sequence[str] = (),
    groups: Sequence[str] = (),
    order: str | None = None,
    refits: int = 249,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Analysis:
    """Fit, diagnose, and look for terms that the model lacks."""
    with warnings.catch_warnings(action="ignore", category=stats.FitWarning):  # kept as notes
        model = stats.fit(formula, data, family, link)
        diagnosis = stats.diagnose(
            model,
            seed=seed,
            refits=refits,
            covariates=list(covariates) or None,
            groups=list(groups) or None,
            order=order,
            progress=progress,
        )
        used = {*parse(formula).names(), *model.covariates}
        leads, untried = find(
            model, [name for name in model.data.columns if name not in used], seed
        )
    reading = {
        heading: [_in_command_words(sentence) for sentence in sentences]
        for heading, sentences in diagnosis.reading.items()
    }
    if advice := advice_from(leads):
        reading["What to try next"].insert(0, advice)
    diagnosis = replace(diagnosis, reading=reading)
    return Analysis(
        source, model, diagnosis, leads, untried, tuple(covariates), tuple(groups), seed
    )


def _in_command_words(advice: str) -> str:
    """Advice names Python's arguments, and this reader types options."""
    advice = re.sub(r"\b(family|link)='(\w+)'", r"--\1 \2", advice)
    return re.sub(r"\b(group|order|covariate)s?=", r"--\1", advice)
