"""Likelihood-ratio tests: whether two models are nested, and how their ratio is distributed."""

from collections.abc import Iterator
from dataclasses import replace
from enum import Enum, auto

import numpy as np
import pandas as pd

from residlab.stats.arrays import Array
from residlab.stats.distributions.families import FamilyChoice
from residlab.stats.distributions.families.base import Family
from residlab.stats.fitter.basis import orthonormal
from residlab.stats.fitter.estimates import Estimates
from residlab.stats.fitter.estimation import Refitter
from residlab.stats.fitter.problem import FitProblem, Linear
from residlab.stats.formulas.design import Design, RandomTerm, readable_terms
from residlab.stats.formulas.encoding import encode
from residlab.stats.threads import across_cores, one_thread

NEGLIGIBLE = 2e-3  # a ratio statistic that quick refits cannot tell from zero


class Nesting(Enum):
    NONE = auto()
    INTERIOR = auto()
    BOUNDARY = auto()  # the smaller model has a variance of zero, or no zero part


def nesting(small: FitProblem, large: FitProblem) -> Nesting:
    """How `small` lies within `large`, which must be fitted to the same rows."""
    terms, others = (p.structure.terms if p.structure else [] for p in (small, large))
    adds_inflation = bool(large.zero) and not small.zero and not large.truncated
    is_limit = _kind(small.family) is _kind(large.family).limit and bool(large.extras)
    same_family = small.family == large.family or _kind(small.family) is large.family
    if not (
        small.size < large.size
        and small.truncated == large.truncated
        and (same_family or is_limit)
        and _is_within(small.count, large.count)
        and (adds_inflation or _is_within(small.zero, large.zero))
        and all(any(_is_part_of(term, other) for other in others) for term in terms)
    ):
        return Nesting.NONE
    adds_effects = sum(len(t.names) for t in others) > sum(len(t.names) for t in terms)
    return Nesting.BOUNDARY if adds_inflation or is_limit or adds_effects else Nesting.INTERIOR


def _kind(family: FamilyChoice) -> type[Family]:
    return type(family) if isinstance(family, Family) else family


def _spans(basis: Array, vectors: Array) -> bool:
    """Whether the orthonormal rows of `basis` span the rows of `vectors`."""
    left = vectors - vectors @ basis.T @ basis / basis.shape[1]
    return bool(np.abs(left).max(initial=0) < 1e-6)


def _is_within(small: Linear | None, large: Linear | None) -> bool:
    if small is None or large is None:
        return small is large
    needed = np.vstack([small.basis.columns, small.offset - large.offset])
    return small.link.name == large.link.name and _spans(large.basis.columns, needed)


def _is_part_of(term: RandomTerm, other: RandomTerm) -> bool:
    ours, theirs = (pd.factorize(each.clusters.codes)[0] for each in (term, other))
    columns, wider = (orthonormal(each.matrix).columns for each in (term, other))
    return np.array_equal(ours, theirs) and _spans(wider, columns)


@one_thread()
def simulated_p_value(
    small: Estimates, large: Estimates, statistic: float, count: int, rng: np.random.Generator
) -> float:
    """The rank of `statistic` among those of responses drawn from `small` and fitted by both."""
    if statistic < NEGLIGIBLE:
        return 1.0
    null, wider = Refitter(small), Refitter(large)
    size = min(small.problem.chunk, large.problem.chunk)

    def ratios(draw: tuple[Array, Array]) -> Array:
        return np.asarray(2 * (wider.refit(draw[0]).loglik() - null.refit(*draw).loglik()))

    draws = (small.draw(min(size, count - done), rng, False) for done in range(0, count, size))
    simulated = np.concatenate(list(across_cores(ratios, draws)))
    simulated = simulated[np.isfinite(simulated)]
    return float((1 + np.sum(simulated >= statistic - NEGLIGIBLE / 2)) / (1 + len(simulated)))


def without_each_term(design: Design, problem: FitProblem) -> Iterator[tuple[str, FitProblem]]:
    """The problem without each fixed term in turn, sparing those that an interaction contains."""
    for field, part, prefix in (("count", design, ""), ("zero", design.zero, "zero: ")):
        if part is None:
            continue
        terms = readable_terms(part)
        columns = encode(terms, design.data)
        for term in terms.fixed:
            if not any(set(term) < set(other) for other in terms.fixed):
                kept = columns.matrix[:, [owner != term for owner in columns.owners]]
                smaller = replace(getattr(problem, field), basis=orthonormal(kept))
                yield prefix + ":".join(map(str, term)), replace(problem, **{field: smaller})
