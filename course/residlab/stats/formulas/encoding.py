"""Turn the terms of a linear predictor into columns, with treatment contrasts and R's names."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from residlab.errors import InputError
from residlab.stats.arrays import Array
from residlab.stats.formulas.syntax import Node
from residlab.stats.formulas.terms import Term, Terms
from residlab.stats.formulas.variables import Variable, evaluate, factor, like_factor

MAX_COLUMNS = 1000
MAX_ENTRIES = 200_000_000
INTERCEPT = "(Intercept)"
# Variables to multiply, each with whether it leaves out its first level.
Block = dict[Node, bool]


class Columns(NamedTuple):
    names: list[str]
    matrix: Array
    offset: Array
    owners: list[Term]  # the term of each column


def encode(terms: Terms, data: pd.DataFrame, new: pd.DataFrame | None = None) -> Columns:
    """The columns for `data`, or for `new` rows with the levels and scales of `data`."""
    rows = len(data if new is None else new)
    values = {node: _predictor(node, data, new) for node in terms.variables()}
    labels = {node: _labels(node, value) for node, value in values.items()}
    _check_size(terms, labels, rows)
    factors = {node for node, value in values.items() if isinstance(value, pd.Categorical)}
    names, columns, owners = [], [], []
    for term, block in _blocks(terms, factors):
        # As in R, the first variable of an interaction changes fastest.
        choices = [range(1 if block[node] else 0, len(labels[node])) for node in reversed(block)]
        for choice in product(*choices):
            pairs = list(zip(block, reversed(choice), strict=True))
            names.append(":".join(labels[node][index] for node, index in pairs) or INTERCEPT)
            parts = (_column(values[node], index) for node, index in pairs)
            columns.append(math.prod(parts, start=np.ones(rows)))
            owners.append(term)
    offset = np.zeros(rows)
    for node in terms.offsets:
        if (value := evaluate(node, data, new)).ndim > 1:
            raise InputError(f"{node} must be a single column.")
        offset += value
    return Columns(names, np.array(columns).reshape(len(names), rows).T, offset, owners)


def _blocks(terms: Terms, factors: set[Node]) -> Iterator[tuple[Term, Block]]:
    """For each term, columns that span it without repeating any earlier term's.

    A term spans its numbers times the contrasts of every subset of its factors. The subsets that
    are new are merged wherever a factor's contrasts and its absence make all its levels.
    """
    spanned: set[frozenset[Node]] = set()
    for term in [(), *terms.fixed] if terms.intercept else terms.fixed:
        options = [[(node,), ()] if node in factors else [(node,)] for node in term]
        subsets = sorted((sum(choice, ()) for choice in product(*options)), key=len)
        blocks = [{n: n in factors for n in s} for s in subsets if frozenset(s) not in spanned]
        spanned.update(map(frozenset, subsets))
        yield from ((term, block) for block in _merged(blocks))


def _merged(blocks: list[Block]) -> list[Block]:
    """A block, and the same block times a factor's contrasts, become it times all the levels."""
    kept: list[Block] = []
    for block in sorted(blocks, key=len):
        for smaller in kept:
            if (joining := _only_further_contrasts(block, smaller)) is not None:
                kept.remove(smaller)
                kept = _merged([*kept, block | {joining: False}])
                break
        else:
            kept.append(block)
    return kept


def _only_further_contrasts(block: Block, smaller: Block) -> Node | None:
    """The factor whose contrasts are all that `block` adds to `smaller`, if there is one."""
    further = block.items() - smaller.items()
    if len(block) != len(smaller) + 1 or len(further) != 1:
        return None
    node, is_contrasts = further.pop()
    return node if is_contrasts else None


def _column(value: Variable, index: int) -> Array:
    if isinstance(value, pd.Categorical):
        return np.asarray(value.codes == index)
    return np.asarray(value.reshape(len(value), -1)[:, index])


def _predictor(node: Node, data: pd.DataFrame, new: pd.DataFrame | None) -> Variable:
    values = evaluate(node, data, new)
    if not isinstance(values, pd.Categorical):
        if values.dtype != bool or values.ndim > 1:
            return values
        return like_factor(factor(evaluate(node, data)), values, node)
    labels = values.categories.to_series()
    if node.kind == "name" and len(labels) > 10 and data[node.value].dtype != "category":
        words = labels[pd.to_numeric(labels, errors="coerce").isna()]
        if 0 < len(words) < len(labels) / 5:
            raise InputError(
                f"{node} is mostly numbers but also holds text such as {words.iloc[0]!r}. Correct "
                f"those entries, or write factor({node}) to treat every value as a category."
            )
    return values


def _labels(node: Node, value: Variable) -> list[str]:
    if isinstance(value, pd.Categorical):
        if len(value.categories) < 2:
            raise InputError(f"{node} is '{value[0]}' in every row, so it cannot be a predictor.")
        return [f"{node}{level}" for level in value.categories]
    width = value.size // len(value)
    return [f"{node}{index + 1}" for index in range(width)] if width > 1 else [str(node)]


def _check_size(terms: Terms, labels: dict[Node, list[str]], rows: int) -> None:
    width = sum(math.prod(len(labels[node]) for node in term) for term in terms.fixed)
    if width > MAX_COLUMNS or width * rows > MAX_ENTRIES:
        widest = max(labels, key=lambda node: len(labels[node]))
        raise InputError(
            f"The model has about {width:,} columns ({widest} has {len(labels[widest]):,}); the "
            f"limits are {MAX_COLUMNS:,} columns and {MAX_ENTRIES:,} rows times columns. A factor "
            "with many levels can be a random term, (1 | group)."
        )
