"""Turn a formula and data into the arrays that a fit needs."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from residlab.errors import InputError
from residlab.stats.arrays import Array, counts, require, unknown
from residlab.stats.formulas.syntax import Node
from residlab.stats.formulas.terms import Term, Terms, read_formula
from residlab.stats.formulas.variables import Variable, as_numbers, evaluate, factor

MAX_COLUMNS = 1000
MAX_ENTRIES = 200_000_000
INTERCEPT = "(Intercept)"


@dataclass(frozen=True)
class RandomTerm:
    """Effects that vary together, with a free covariance, between the levels of one grouping."""

    grouping: str
    clusters: pd.Categorical
    levels: "pd.Index[Any]"  # of the clusters, as the data have them: numbers stay numbers
    names: list[str]
    matrix: Array


@dataclass(frozen=True)
class Design:
    formula: str
    data: pd.DataFrame
    y: Array
    trials: Array
    offset: Array
    names: list[str]
    matrix: Array
    covariates: tuple[str, ...]
    random: tuple[RandomTerm, ...] = ()
    notes: tuple[str, ...] = ()


def build_design(formula: str, data: Any, binomial: bool) -> Design:
    frame = as_frame(data)
    response, terms = read_formula(formula, list(frame.columns))
    frame, notes = _complete_rows(frame, [*response.names(), *terms.names()])
    y, trials = _response(response, frame, binomial)
    if (empty := trials == 0).any():
        notes.append(f"Dropped {rows_in_words(empty.sum())} with no trials.")
        frame, y, trials = frame.iloc[~empty], y[~empty], trials[~empty]
    if frame.empty:
        raise InputError(" ".join(["The data have no rows to fit.", *notes]))
    offset = np.zeros(len(frame))
    for node in terms.offsets:
        if (values := evaluate(node, frame)).ndim > 1:
            raise InputError(f"{node} must be a single column.")
        offset += values
    names, matrix = _model_matrix(terms, frame)
    random = tuple(_random_term(effects, grouping, frame) for effects, grouping in terms.random)
    covariates = terms.covariates()
    return Design(formula, frame, y, trials, offset, names, matrix, covariates, random, (*notes,))


def rows_in_words(count: int) -> str:
    return f"{count:,} row{'s' * int(count != 1)}"


def as_frame(data: Any) -> pd.DataFrame:
    """A copy of the user's table, so that later changes to it leave a fitted model alone."""
    try:
        return pd.DataFrame(data).rename(columns=str)
    except (TypeError, ValueError) as error:
        raise InputError(f"data must be a DataFrame or a dict of columns: {error}") from None


def _complete_rows(frame: pd.DataFrame, used: list[str]) -> tuple[pd.DataFrame, list[str]]:
    missing = {}
    for name in dict.fromkeys(used):
        if name not in frame.columns:
            raise unknown("column", name, frame.columns)
        gaps = frame[name].isna().to_numpy()
        if gaps.ndim == 1 and gaps.any():
            missing[name] = gaps
    notes = []
    if missing:
        dropped = np.any(list(missing.values()), axis=0)
        notes.append(
            f"Dropped {rows_in_words(dropped.sum())} of {len(frame):,} for missing values in "
            f"{', '.join(missing)}."
        )
        frame = frame.iloc[~dropped]
    if frame.empty:
        raise InputError(" ".join(["The data have no rows to fit.", *notes]))
    return frame, notes


def _response(node: Node, frame: pd.DataFrame, binomial: bool) -> tuple[Array, Array]:
    values, name = evaluate(node, frame), f"The response {node}"
    if binomial and isinstance(values, pd.Categorical) and len(values.categories) == 2:
        values = values.codes
    values = as_numbers(values, name)
    if values.ndim == 2:
        if not binomial or values.shape[1] != 2:
            raise InputError(f"{name} has several columns, which needs family='binomial'.")
        y = counts(values[:, 0], f"The successes in {node}")
        return y, y + counts(values[:, 1], f"The failures in {node}")
    if binomial:
        rule = f"{name} must be 0 or 1 (write grouped data as cbind(successes, failures))"
        require((values == 0) | (values == 1), values, rule)
    return counts(values, name), np.ones(len(values))


def _predictor(node: Node, frame: pd.DataFrame) -> Variable:
    values = evaluate(node, frame)
    if not isinstance(values, pd.Categorical):
        return factor(values) if values.dtype == bool and values.ndim == 1 else values
    labels = values.categories.to_series()
    if node.kind == "name" and len(labels) > 10 and frame[node.value].dtype != "category":
        words = labels[pd.to_numeric(labels, errors="coerce").isna()]
        if 0 < len(words) < len(labels) / 5:
            raise InputError(
                f"{node} is mostly numbers but also holds text such as {words.iloc[0]!r}. Correct "
                f"those entries, or write factor({node}) to treat every value as a category."
            )
    return values


def _model_matrix(terms: Terms, frame: pd.DataFrame) -> tuple[list[str], Array]:
    """Columns under treatment contrasts, with R's names."""
    values = {node: _predictor(node, frame) for node in terms.variables()}
    labels = {node: _labels(node, value) for node, value in values.items()}
    width = sum(math.prod(len(labels[node]) for node in term) for term in terms.fixed)
    if width > MAX_COLUMNS or width * len(frame) > MAX_ENTRIES:
        widest = max(labels, key=lambda node: len(labels[node]))
        raise InputError(
            f"The model has about {width:,} columns ({widest} has {len(labels[widest]):,}); the "
            f"limits are {MAX_COLUMNS:,} columns and {MAX_ENTRIES:,} rows times columns. A factor "
            "with many levels can be a random term, (1 | group)."
        )
    if not values:
        return [INTERCEPT] * terms.intercept, np.ones((len(frame), int(terms.intercept)))
    return _encode(terms, values, labels)


def _labels(node: Node, value: Variable) -> list[str]:
    if isinstance(value, pd.Categorical):
        if len(value.categories) < 2:
            raise InputError(f"{node} is '{value[0]}' in every row, so it cannot be a predictor.")
        return [f"{node}{level}" for level in value.categories]
    width = value.size // len(value)
    return [f"{node}{index + 1}" for index in range(width)] if width > 1 else [str(node)]


def _encode(
    terms: Terms, values: dict[Node, Variable], labels: dict[Node, list[str]]
) -> tuple[list[str], Array]:
    """formulaic sees only stand-in names and numbered levels, never the user's text."""
    import formulaic

    nodes = list(values)
    columns, blocks = {}, {}
    for index, value in enumerate(values.values()):
        if isinstance(value, pd.Categorical):
            columns[f"v{index}"] = pd.Categorical(value.codes)
        elif value.ndim == 1:
            columns[f"v{index}"] = value
        else:
            blocks[f"v{index}"] = dict(enumerate(value.T.astype(float)))
    spelt = [":".join(f"v{nodes.index(node)}" for node in term) for term in terms.fixed]
    table = pd.DataFrame(columns, index=pd.RangeIndex(len(values[nodes[0]])), copy=False)
    text = " + ".join([str(int(terms.intercept)), *spelt])
    matrix = formulaic.model_matrix(text, table, context=blocks, output="numpy", na_action="ignore")

    def restore(match: re.Match[str]) -> str:
        return labels[nodes[int(match[1])]][int(match[2] or 0)]

    names = [
        INTERCEPT if name == "Intercept" else re.sub(r"v(\d+)(?:\[\D*(\d+)\])?", restore, name)
        for name in matrix.model_spec.column_names
    ]
    return names, np.asarray(matrix, dtype=float)


def _random_term(effects: Terms, grouping: Term, frame: pd.DataFrame) -> RandomTerm:
    name = ":".join(map(str, grouping))
    parts = [evaluate(node, frame) for node in grouping]
    if any(part.ndim > 1 for part in parts):
        raise InputError(f"The grouping {name} must be a single column.")
    clusters = factor(parts[0])
    for inner in map(factor, parts[1:]):
        size = len(inner.categories)
        pairs, codes = np.unique(clusters.codes * np.int64(size) + inner.codes, return_inverse=True)
        labels = clusters.categories[pairs // size] + ":" + inner.categories[pairs % size]
        if labels.has_duplicates:
            raise InputError(f"The levels of {name} are ambiguous, because they hold colons.")
        clusters = pd.Categorical.from_codes(codes, labels)
    if len(clusters.categories) < 2:
        raise InputError(f"The grouping {name} has one level; a random effect needs several.")
    levels = clusters.categories
    if [node.kind for node in grouping] == ["name"]:
        first_rows = np.unique(clusters.codes, return_index=True)[1]
        levels = pd.Index(frame[name].iloc[first_rows].tolist())
    return RandomTerm(name, clusters, levels, *_model_matrix(effects, frame))
