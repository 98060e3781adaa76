"""Turn a formula and data into the arrays that a fit needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from residlab.errors import InputError
from residlab.stats.arrays import Array, counts, require, unknown
from residlab.stats.display import rows_in_words
from residlab.stats.formulas.encoding import encode
from residlab.stats.formulas.syntax import Node
from residlab.stats.formulas.terms import Term, Terms, read_formula, read_zero_formula
from residlab.stats.formulas.variables import as_numbers, evaluate, factor

ZeroFormula = str | bool | None


@dataclass(frozen=True)
class RandomTerm:
    """Effects that vary together, with a free covariance, between the levels of one grouping."""

    grouping: str
    clusters: pd.Categorical
    levels: "pd.Index[Any]"  # of the clusters, as the data have them: numbers stay numbers
    names: list[str]
    matrix: Array
    effects: Terms
    variables: Term  # of the grouping


@dataclass(frozen=True, kw_only=True)
class Predictor:
    """The fixed part of a linear predictor. Another fitter's may lack `terms`."""

    formula: str
    terms: Terms | None
    names: list[str]
    matrix: Array
    offset: Array


@dataclass(frozen=True, kw_only=True)
class ZeroPart(Predictor):
    link: str = "logit"


@dataclass(frozen=True, kw_only=True)
class Design(Predictor):
    """The count part's predictor, with all else. A hurdle is a zero part with truncation."""

    data: pd.DataFrame
    y: Array
    trials: Array
    covariates: tuple[str, ...]
    response: Node
    success: str | None = None  # the label that a text response counts
    random: tuple[RandomTerm, ...] = ()
    zero: ZeroPart | None = None
    truncated: bool = False
    notes: tuple[str, ...] = ()


def build_design(
    formula: str,
    data: Any,
    has_trials: bool,
    zero_inflation: ZeroFormula = None,
    hurdle: ZeroFormula = None,
    truncated: bool = False,
) -> Design:
    frame = as_frame(data)
    response, terms = read_formula(formula, list(frame.columns))
    zero_formula = _zero_formula(zero_inflation, hurdle, truncated)
    zero_terms = read_zero_formula(zero_formula, terms) if zero_formula else Terms()
    if response in zero_terms.variables():
        raise InputError(f"{response} is the response, so it cannot predict its own zeros.")
    frame, notes = _complete_rows(frame, [*response.names(), *terms.names(), *zero_terms.names()])
    y, trials, success = read_response(response, frame, has_trials)
    if (empty := trials == 0).any():
        notes.append(f"Dropped {rows_in_words(empty.sum())} with no trials.")
        frame, y, trials = frame.iloc[~empty], y[~empty], trials[~empty]
    _require_rows(frame, notes)

    def predictor(text: str, own: Terms) -> dict[str, Any]:
        names, matrix, offset, _ = encode(own, frame)
        return {"formula": text, "terms": own, "names": names, "matrix": matrix, "offset": offset}

    return Design(
        **predictor(formula, terms),
        data=frame,
        y=y,
        trials=trials,
        covariates=tuple(dict.fromkeys(terms.covariates() + zero_terms.covariates())),
        response=response,
        success=success,
        random=tuple(_random_term(effects, grouping, frame) for effects, grouping in terms.random),
        zero=ZeroPart(**predictor(zero_formula, zero_terms)) if zero_formula else None,
        truncated=bool(truncated or hurdle),
        notes=(*notes,),
    )


def _zero_formula(zero_inflation: ZeroFormula, hurdle: ZeroFormula, truncated: bool) -> str | None:
    for name, value in {"zero_inflation": zero_inflation, "hurdle": hurdle}.items():
        if not isinstance(value, str | bool | None):
            raise InputError(f'{name} takes a formula such as "~ 1" or "~ x", not {value!r}.')
    if not isinstance(truncated, bool | np.bool_):
        raise InputError(f"truncated is True (zeros cannot occur) or False, not {truncated!r}.")
    if sum(map(bool, (zero_inflation, hurdle, truncated))) > 1:
        raise InputError(
            "Choose one of zero_inflation (extra zeros), hurdle (all zeros have their own model) "
            "and truncated (zeros cannot occur)."
        )
    text = zero_inflation or hurdle
    if not isinstance(text, str):
        return "~ 1" if text else None
    return text if "~" in text else f"~ {text}"


def readable_terms(part: Predictor) -> Terms:
    if part.terms is None:
        raise InputError(
            f"This needs a formula that rl.fit reads as statsmodels does, unlike {part.formula!r}. "
            "Fit the model with rl.fit."
        )
    return part.terms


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
    _require_rows(frame, notes)
    return frame, notes


def _require_rows(frame: pd.DataFrame, notes: list[str]) -> None:
    if frame.empty:
        raise InputError(" ".join(["The data have no rows to fit.", *notes]))


def read_response(
    node: Node, frame: pd.DataFrame, has_trials: bool
) -> tuple[Array, Array, str | None]:
    """The counts, their trials, and the label of success if the response is text."""
    values, name = evaluate(node, frame), f"The response {node}"
    success = None
    if has_trials and isinstance(values, pd.Categorical) and len(values.categories) == 2:
        success, values = values.categories[1], values.codes
    values = as_numbers(values, name)
    if values.ndim == 2:
        if not has_trials or values.shape[1] != 2:
            raise InputError(f"{name} has several columns, which needs family='binomial'.")
        y = counts(values[:, 0], f"The successes in {node}")
        return y, y + counts(values[:, 1], f"The failures in {node}"), None
    if has_trials:
        rule = f"{name} must be 0 or 1 (write grouped data as cbind(successes, failures))"
        require((values == 0) | (values == 1), values, rule)
    return counts(values, name), np.ones(len(values)), success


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
    names, matrix, _, _ = encode(effects, frame)
    return RandomTerm(name, clusters, levels, names, matrix, effects, grouping)
