"""Read the data that a formula needs, fit the model, and test it."""

import re
import shlex
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from residlab import stats, tables
from residlab.errors import InputError
from residlab.stats.diagnosis.reading import NEXT_STEPS, SEE_REMEDIES
from residlab.stats.formulas.syntax import Node, parse
from residlab.stats.formulas.terms import read_formula
from residlab.stats.repair.changes import arguments_of
from residlab.stats.repair.result import outcome

_MAKES_CATEGORIES = ("factor", "as.factor", "C")


@dataclass(frozen=True)
class Proposal:
    """A remedy, with the command that reports on it and the same tests as the original had."""

    remedy: stats.Remedy
    heading: str
    command: str
    diagnosis: stats.Diagnosis

    @property
    def account(self) -> str:
        return f"{self.remedy.finding} {outcome(self.remedy.gain, self.diagnosis.flagged)}"


@dataclass(frozen=True)
class Analysis:
    """``covariates`` and ``groups`` are the columns tested beyond those of the model."""

    source: str
    model: stats.Model
    diagnosis: stats.Diagnosis
    remedies: stats.Remedies
    proposals: list[Proposal]
    covariates: tuple[str, ...]
    groups: tuple[str, ...]
    seed: int

    @property
    def success(self) -> str:
        """For a response of two labels, the sentence that says which way round it is."""
        if self.model.success is None:
            return ""
        return f"Success is '{self.model.success}': a positive coefficient makes it more likely."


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
    file_arguments: Sequence[str] = ("DATA",),
    drop: Sequence[int] = (),
    exclude: Sequence[str] = (),
    covariates: Sequence[str] = (),
    groups: Sequence[str] = (),
    order: str | None = None,
    refits: int = 249,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
    **zero_part: Any,
) -> Analysis:
    """Fit, diagnose, and search for remedies. ``file_arguments`` start the commands proposed."""
    if absent := [line for line in drop if line not in data.index]:
        raise InputError(f"Line {absent[0]} of {source} holds no row to drop.")
    with warnings.catch_warnings(action="ignore", category=stats.FitWarning):  # kept as notes
        model = stats.fit(formula, data.drop(index=list(drop)), family, link, **zero_part)
    if drop:
        model.notes += (f"Left out by --drop: line {', '.join(map(str, drop))}.",)
    diagnose = partial(
        stats.diagnose,
        covariates=list(covariates),
        groups=list(groups),
        order=order,
        seed=seed,
        refits=refits,
        progress=progress,
    )
    diagnosis = diagnose(model)
    remedies = stats.remedies(model, exclude=list(exclude), seed=seed)
    proposals = [
        Proposal(
            remedy,
            remedies.heading(remedy),
            _command(file_arguments, remedy.model, [*drop, *remedy.rows]),
            diagnose(remedy.model),
        )
        for remedy in remedies
    ]
    steps = list(map(_in_command_words, _next_steps(diagnosis, proposals)))
    diagnosis = replace(diagnosis, reading=diagnosis.reading | {NEXT_STEPS: steps})
    return Analysis(
        source, model, diagnosis, remedies, proposals, tuple(covariates), tuple(groups), seed
    )


def _next_steps(diagnosis: stats.Diagnosis, proposals: list[Proposal]) -> Iterator[str]:
    """The remedies settle what the tests' own advice can only list."""
    if proposals:
        headings = ". ".join(proposal.heading for proposal in proposals)
        yield f"{headings}. The remedies give the commands."
        diagnosis = next(
            r.diagnosis for r in proposals if r.remedy.step == proposals[-1].remedy.step
        )
    if diagnosis.flagged:
        yield f"No repair that was tried mends what {'then remains' if proposals else 'is left'}."
    if diagnosis.flagged or not proposals:
        yield from (advice for advice in diagnosis.reading[NEXT_STEPS] if advice != SEE_REMEDIES)


def _command(file_arguments: Sequence[str], model: stats.Model, lines: Sequence[Any]) -> str:
    words = ["residlab", "report", *file_arguments, model.formula]
    for name, value in ({"family": "poisson"} | arguments_of(model)).items():
        words += [f"--{name.replace('_', '-')}", *[value] * (value is not True)]
    words += [f"--drop={line}" for line in lines]
    return " ".join(map(_shell_word, words))


def _shell_word(word: str) -> str:
    """Double quotes work in every shell, Windows' too, unless it would expand something."""
    quoted = shlex.quote(word)
    return f'"{word}"' if quoted != word and not re.search(r'[$`"!%\\]', word) else quoted


def _in_command_words(advice: str) -> str:
    """Advice names Python's arguments, and this reader types options."""
    advice = advice.replace("zero_inflation=", "zero-inflation=").replace(
        "truncated=True", "--truncated"
    )
    advice = re.sub(r"\b(family|link)='(\w+)'", r"--\1 \2", advice)
    advice = re.sub(r"\b(zero-inflation|hurdle)='([^']*)'", r'--\1 "\2"', advice)
    return re.sub(r"\b(group|order|covariate)s?=", r"--\1", advice)
