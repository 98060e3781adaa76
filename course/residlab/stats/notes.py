"""What a user must know about a fit, in words: aliasing, separation, boundaries, convergence."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from residlab.stats.arrays import Array
from residlab.stats.display import listed, rows_in_words
from residlab.stats.fitter.basis import Basis
from residlab.stats.fitter.estimates import Estimates
from residlab.stats.fitter.problem import FitProblem
from residlab.stats.formulas.design import Design, Predictor

SINGULAR = 1e-4
NO_EXTRA_VARIANCE = 9e-8  # 1 / theta, or phi
CERTAIN = 1e-8  # a rate or probability below this stands for zero


def fit_notes(design: Design, fit: Estimates) -> tuple[tuple[str, ...], bool]:
    """The notes, and whether the count part has coefficients that cannot be estimated."""
    separation = list(_separation(design, fit))
    notes = [*design.notes, *_aliasing(design, fit.problem), *separation]
    notes += [*_zero_part(design, fit), *_extra_parameters(fit), *_random_effects(fit)]
    if not fit.converged[0]:
        notes.append(
            "The fit did not converge, so its estimates and standard errors cannot be trusted. "
            "Look for extreme values, or try a simpler model."
        )
    return (*notes,), bool(separation)


def _aliasing(design: Design, problem: FitProblem) -> Iterator[str]:
    for part, linear, of in (
        (design, problem.count, ""),
        (design.zero, problem.zero, " of the zero part"),
    ):
        if part and linear and (dropped := np.delete(part.names, linear.basis.kept).tolist()):
            yield (
                f"Aliased columns{of} were left out, because the other columns already determine "
                f"them: {listed(dropped)}."
            )
    for first, second in combinations(design.random, 2):
        one, other = (pd.factorize(term.clusters.codes)[0] for term in (first, second))
        if np.array_equal(one, other) and set(first.names) & set(second.names):
            yield (
                f"{first.grouping} and {second.grouping} group the rows in the same way, so only "
                "the sum of their variances can be estimated. Keep one of them."
            )
    if len(problem.count.basis.kept) >= len(design.y):
        yield "The model has a coefficient for every row, so its residuals are all zero."


def _resting_on(rows: Array, part: Predictor, basis: Basis) -> list[str]:
    """The coefficients that cannot be determined without these rows."""
    if not rows.any():
        return []
    others = basis.columns[:, ~rows]
    values, vectors = np.linalg.eigh(others @ others.T / len(rows))
    free = vectors[:, values < 1e-12]
    share = np.linalg.norm(basis.back @ free, axis=1) / np.linalg.norm(basis.back, axis=1)
    return [part.names[index] for index in basis.kept[share > 1e-5]]


def _separation(design: Design, fit: Estimates) -> Iterator[str]:
    """Coefficients are infinite when only perfectly predicted rows bear on them."""
    problem, y = fit.problem, design.y
    unseen = (y == 0) & problem.truncated
    if problem.zero:
        unseen |= fit.zero_part_probability()[0] > 1 - 100 * CERTAIN
    if names := _resting_on(unseen, design, problem.count.basis):
        yield (
            f"Only zeros bear on {listed(names)}, and the zero part accounts for them, so the "
            "count part cannot estimate that. Merge the levels involved, or drop the term."
        )
        return
    # A mixed model's search ends sooner on its way to infinity.
    tiny = CERTAIN * (100 if problem.structure else 1)
    rate: Array = problem.count.link.inverse(fit.linear_predictor(None)[0])
    least_count = 1 if problem.truncated else 0
    perfect = (y <= least_count) & (rate < tiny)
    if problem.family.has_trials:
        perfect |= (y == design.trials) & (rate > 1 - tiny)
    if names := _resting_on(perfect | unseen, design, problem.count.basis):
        yield (
            f"Separation: the model predicts {rows_in_words(perfect.sum())} perfectly, so "
            f"{listed(names)} cannot be estimated. The values shown stand for infinity, and their "
            "standard errors mean nothing. Merge the levels involved, or drop the term."
        )


def _zero_part(design: Design, fit: Estimates) -> Iterator[str]:
    if not (design.zero and fit.problem.zero):
        return
    pi = fit.zero_part_probability()[0]
    certain = np.minimum(pi, 1 - pi) < 100 * CERTAIN
    if pi.max() < 100 * CERTAIN:
        yield (
            "The zero part vanishes: the count part already expects enough zeros, so this is the "
            "fit without zero inflation. The zero coefficients stand for minus infinity."
        )
    elif names := _resting_on(certain, design.zero, fit.problem.zero.basis):
        yield (
            f"Separation in the zero part: its probability is 0 or 1 in "
            f"{rows_in_words(certain.sum())}, so {listed(names)} cannot be estimated there. The "
            "values shown stand for infinity. Simplify the zero part's formula."
        )


def _extra_parameters(fit: Estimates) -> Iterator[str]:
    problem = fit.problem
    for extra, rho in zip(problem.extras, problem.split(fit.parameters[0]).rho, strict=True):
        if (limit := problem.family.limit) and rho**2 < NO_EXTRA_VARIANCE:
            plain = limit.in_words()
            alike = " with the same handling of zeros" if problem.zero or problem.truncated else ""
            yield (
                f"{extra.name} is effectively {'zero' if extra.power > 0 else 'infinite'}: the "
                f"counts vary no more than {plain} counts, so this fit is the {plain} model{alike}."
            )
        elif extra.power < 0 and rho**2 > 1e5:
            yield (
                f"{extra.name} is effectively zero: the counts vary as much as this family can "
                "allow, and the intercept is poorly determined. Look for a term that is missing."
            )


def _random_effects(fit: Estimates) -> Iterator[str]:
    problem = fit.problem
    if not (structure := problem.structure):
        return
    if problem.positive_weights:
        yield (
            "Some clusters' counts can be explained in two ways, such as by extra zeros or by a "
            "very low mean. The Laplace approximation is rough there, so treat the random effects "
            "and the log-likelihood as approximate."
        )
    for term, slots in zip(structure.terms, structure.term_slots, strict=True):
        spreads = np.linalg.svd(problem.root(fit.parameters)[0, slots, slots], compute_uv=False)
        if spreads.min() < SINGULAR:
            cause = "a variance of zero"
            if len(term.names) > 1:
                cause += " or a correlation of ±1"
            yield (
                f"Singular fit: the random {listed(term.names)} of {term.grouping} came out with "
                f"{cause}. The data do not support that term; a simpler one fits as well."
            )
        if not problem.family.has_trials:
            continue
        if len(term.clusters.categories) == problem.trials.sum():
            yield (
                f"{term.grouping} has one binary outcome for each level, so the data cannot "
                "determine its variance."
            )
        elif spreads.max() > 8:
            yield (
                f"The random effects of {term.grouping} are so large that its levels are nearly "
                "all successes or all failures. The Laplace approximation is unreliable there."
            )
