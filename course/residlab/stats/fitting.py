"""`fit`: from a formula and data to a model that says in words what went wrong, if anything."""

import warnings
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from residlab.errors import InputError
from residlab.stats.arrays import Array, unknown
from residlab.stats.distributions.families import FAMILIES, Binomial, Family, family_name
from residlab.stats.distributions.links import LINKS, Link
from residlab.stats.fitter.basis import orthonormal
from residlab.stats.fitter.estimation import Estimates, estimate_glm, estimate_mixed
from residlab.stats.fitter.laplace import Problem
from residlab.stats.fitter.likelihoods import LIKELIHOODS
from residlab.stats.fitter.structure import Structure
from residlab.stats.formulas.design import Design, build_design, rows_in_words
from residlab.stats.model import Model
from residlab.stats.threads import one_thread

SINGULAR = 1e-4


class FitWarning(UserWarning):
    """Something about a fit that its user must know. The same words are in `Model.notes`."""


def fit(
    formula: str, data: Any, family: str | Family = "poisson", link: str | None = None
) -> Model:
    """Fit a GLM or, by the Laplace approximation, a mixed model.

    `formula` is written as for R's glm and lme4, such as "y ~ x + offset(log(t)) + (1 | site)" or
    "cbind(k, n - k) ~ dose". `family` is "poisson", "binomial" or "negative_binomial", whose theta
    is estimated; `stats.NegativeBinomial(theta)` holds it fixed instead. The binomial's `link` is
    "logit" (the default), "probit" or "cloglog".
    """
    name = family.name if isinstance(family, Family) else family_name(family)
    links = FAMILIES[name].links
    link = links[0] if link is None else str(link).lower()
    if link not in links:
        raise unknown(f"{name} link", link, links)
    design = build_design(formula, data, name == Binomial.name)
    model = fit_design(design, name, LINKS[link], getattr(family, "theta", None))
    for note in model.notes:
        warnings.warn(note, FitWarning, stacklevel=2)
    return model


@one_thread()
def fit_design(design: Design, family: str, link: Link, theta: float | None = None) -> Model:
    """`theta` holds a negative binomial's theta fixed, instead of estimating it."""
    y = design.y
    if not y.any() or (family == Binomial.name and np.array_equal(y, design.trials)):
        outcome = "a success in every trial" if y.any() else "0 in every row"
        raise InputError(f"The response is {outcome}, so there is nothing to estimate.")
    if not design.names and not design.random and not design.offset.any():
        raise InputError("The formula leaves nothing to fit. For an intercept alone write y ~ 1.")
    if link.name == "log" and np.ptp(design.offset) > 50:
        raise InputError(
            f"The offset runs from {design.offset.min():.4g} to {design.offset.max():.4g}, but it "
            "is added to the log of the mean. For an exposure t write offset(log(t))."
        )
    structure = Structure(design.random) if design.random else None
    likelihood = LIKELIHOODS[family, link.name]
    basis = orthonormal(design.matrix)
    problem = Problem(basis, design.offset, design.trials, likelihood, structure, theta)
    estimates, information = estimate_glm(problem, y, link), None
    notes = [*design.notes, *_aliasing(design, problem)]
    notes += (separation := list(_separation(design, problem, estimates, link)))
    if structure:
        estimates, information = estimate_mixed(problem, y, estimates)
    notes += _boundaries(problem, estimates, link)
    if not estimates.converged[0]:
        notes.append(
            "The fit did not converge, so its estimates and standard errors cannot be trusted. "
            "Look for extreme values, or try a simpler model."
        )
    return Model(design, problem, family, link, estimates, information, (*notes,), bool(separation))


def _aliasing(design: Design, problem: Problem) -> Iterator[str]:
    if dropped := np.delete(design.names, problem.basis.kept).tolist():
        yield (
            f"Aliased columns were left out, because the other columns already determine them: "
            f"{_listed(dropped)}."
        )
    for first, second in combinations(design.random, 2):
        one, other = (pd.factorize(term.clusters.codes)[0] for term in (first, second))
        if np.array_equal(one, other) and set(first.names) & set(second.names):
            yield (
                f"{first.grouping} and {second.grouping} group the rows in the same way, so only "
                "the sum of their variances can be estimated. Keep one of them."
            )
    if len(problem.basis.kept) >= len(design.y):
        yield "The model has a coefficient for every row, so its residuals are all zero."


def _separation(design: Design, problem: Problem, glm: Estimates, link: Link) -> Iterator[str]:
    """Coefficients are infinite when only perfectly predicted rows bear on them."""
    rate: Array = link.inverse(problem.fixed(glm.parameters)[0])
    perfect = (design.y == 0) & (rate < 1e-8)
    if link.name != "log":
        perfect |= (design.y == design.trials) & (rate > 1 - 1e-8)
    if not perfect.any():
        return
    others = problem.basis.columns[:, ~perfect]
    values, vectors = np.linalg.eigh(others @ others.T / len(rate))
    free = vectors[:, values < 1e-12]
    if free.size:
        back = problem.basis.back
        share = np.linalg.norm(back @ free, axis=1) / np.linalg.norm(back, axis=1)
        names = [design.names[index] for index in problem.basis.kept[share > 1e-5]]
        yield (
            f"Separation: the model predicts {rows_in_words(perfect.sum())} perfectly, so "
            f"{_listed(names)} cannot be estimated. The values shown stand for infinity, and their "
            "standard errors mean nothing. Merge the levels involved, or drop the term."
        )


def _boundaries(problem: Problem, estimates: Estimates, link: Link) -> Iterator[str]:
    _, entries, root_alpha = problem.split(estimates.parameters)
    if root_alpha.size and problem.theta(estimates.parameters).item() > 1e7:
        yield (
            "theta is effectively infinite: the counts vary no more than Poisson counts, so this "
            "fit is the Poisson model."
        )
    if not (structure := problem.structure):
        return
    for term, slots in zip(structure.terms, structure.term_slots, strict=True):
        spreads = np.linalg.svd(structure.root(entries)[0, slots, slots], compute_uv=False)
        if spreads.min() < SINGULAR:
            cause = "a variance of zero" + " or a correlation of ±1" * (len(term.names) > 1)
            yield (
                f"Singular fit: the random {_listed(term.names)} of {term.grouping} came out with "
                f"{cause}. The data do not support that term; a simpler one fits as well."
            )
        if link.name == "log":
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


def _listed(names: list[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")
