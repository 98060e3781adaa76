"""Read the data that a formula needs, fit the model, and test it."""

import re
import shlex
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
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
from residlab.stats.repair.result import account
from residlab.terminal import Progress


@dataclass(frozen=True)
class Proposal:
    """A remedy, with the command that reports on it and the same tests as the original had."""

    remedy: stats.Remedy
    heading: str
    command: str
    diagnosis: stats.Diagnosis

    @property
    def account(self) -> str:
        return account(self.remedy, self.diagnosis)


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
    path: Path, formula: str, also: Sequence[str], groups: Sequence[str], **options: Any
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
        labels=_only_factors(tree),
        **options,
    )


def _only_factors(formula: Node) -> set[str]:
    """The columns that the formula uses nowhere but inside factor()."""
    uses = Counter(formula.names())
    as_factor = Counter(n.parts[0].value for n in formula.walk() if n.is_factor_of_a_column)
    return {name for name, times in as_factor.items() if times == uses[name]}


def analyse(
    data: pd.DataFrame,
    formula: str,
    family: str,
    link: str | None,
    *,
    source: str,
    file_arguments: Sequence[str],
    drop: Sequence[int],
    exclude: Sequence[str],
    covariates: Sequence[str],
    groups: Sequence[str],
    order: str | None,
    refits: int,
    seed: int,
    progress: Progress,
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
        covariates=covariates,
        groups=groups,
        order=order,
        seed=seed,
        refits=refits,
        progress=progress,
    )
    diagnosis = diagnose(model)
    remedies = stats.remedies(model, exclude=exclude, seed=seed)
    # A proposed command keeps the user's own choices of rows, columns and tests.
    repeated = {"drop": drop, "exclude": exclude, "covariate": covariates, "group": groups}
    kept = [f"--{name}={value}" for name, values in repeated.items() for value in values]
    kept += [f"--order={order}"] if order else []
    proposals = [
        Proposal(
            remedy,
            remedies.heading(remedy),
            _command(
                file_arguments, remedy.model, [*kept, *(f"--drop={row}" for row in remedy.rows)]
            ),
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
        last_step = [each for each in proposals if each.remedy.step == proposals[-1].remedy.step]
        diagnosis = last_step[0].diagnosis
    if diagnosis.flagged:
        yield f"No repair that was tried mends what {'then remains' if proposals else 'is left'}."
    if diagnosis.flagged or not proposals:
        yield from (advice for advice in diagnosis.reading[NEXT_STEPS] if advice != SEE_REMEDIES)


def _command(file_arguments: Sequence[str], model: stats.Model, options: Sequence[str]) -> str:
    words = ["residlab", "report", *file_arguments, model.formula]
    for name, value in ({"family": "poisson"} | arguments_of(model)).items():
        flag = f"--{name.replace('_', '-')}"
        words += [flag] if value is True else [flag, value]
    return " ".join(map(_shell_word, [*words, *options]))


def _shell_word(word: str) -> str:
    """Double quotes work in every shell, Windows' too, unless it would expand something."""
    quoted = shlex.quote(word)
    return f'"{word}"' if quoted != word and not re.search(r'[$`"!%\\]', word) else quoted


def _in_command_words(advice: str) -> str:
    """Advice names Python's arguments, and this reader types options."""
    advice = advice.replace("truncated=True", "--truncated")
    advice = re.sub(r"\bfamily='(\w+)'", r"--family \1", advice)
    advice = re.sub(r"\bhurdle='([^']*)'", r'--hurdle "\1"', advice)
    advice = re.sub(r"\bzero_inflation='([^']*)'", r'--zero-inflation "\1"', advice)
    return re.sub(r"\b(group|order)s?=", r"--\1", advice)
