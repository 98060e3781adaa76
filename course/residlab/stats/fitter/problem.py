"""A model as the fitter sees it: its arrays, and what each entry of its parameter vector means."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from residlab.stats.arrays import Array, Values
from residlab.stats.distributions.families import FamilyChoice
from residlab.stats.distributions.families.base import ExtraParameter, Family
from residlab.stats.distributions.families.likelihood import Likelihood
from residlab.stats.distributions.families.zeros import Truncated, ZeroInflated
from residlab.stats.distributions.links import LINKS, Link
from residlab.stats.fitter.basis import Basis, orthonormal
from residlab.stats.fitter.structure import Structure
from residlab.stats.formulas.design import Design

CHUNK_ENTRIES = 2**17  # arrays of this size stay in the processor's cache
LEAST_ALPHA = 1e-8


class Parameters(NamedTuple):
    """Views of a parameter vector, in its order. None has a bound.

    Each extra parameter of the family is alpha or 1 / alpha, where alpha is its `rho` squared. So
    the Poisson limit, like a variance of zero, is an ordinary point.
    """

    beta: Array  # weights on the count part's basis
    root: Array  # the free entries of Λ
    rho: Array
    gamma: Array  # weights on the zero part's basis


@dataclass(frozen=True)
class LinearPart:
    """A linear predictor without random effects."""

    basis: Basis
    offset: Array
    link: Link

    def at(self, weights: Array) -> Array:
        eta: Array = weights @ self.basis.columns
        eta += self.offset
        return eta

    def nearest(self, eta: Array) -> Array:
        """The weights that come closest to giving `eta`."""
        return np.asarray((eta - self.offset) @ self.basis.columns.T / len(self.offset))


@dataclass(frozen=True)
class FitProblem:
    """All that responses share. A hurdle model is truncated, and has a zero part.

    Laplace's determinant takes the `expected_information`, as in lme4, or else the observed, as in
    glmmTMB. `positive_weights` keeps the observed from going below zero.
    """

    family: FamilyChoice
    count: LinearPart
    trials: Array
    structure: Structure | None = None
    zero: LinearPart | None = None
    truncated: bool = False
    expected_information: bool = False
    positive_weights: bool = False

    @staticmethod
    def of(design: Design, family: FamilyChoice, link: Link) -> "FitProblem":
        count = LinearPart(orthonormal(design.matrix), design.offset, link)
        structure = Structure(design.random) if design.random else None
        part = design.zero
        zero = LinearPart(orthonormal(part.matrix), part.offset, LINKS[part.link]) if part else None
        expected = family.is_quadratic and not zero and not design.truncated
        return FitProblem(family, count, design.trials, structure, zero, design.truncated, expected)

    @property
    def extras(self) -> tuple[ExtraParameter, ...]:
        """The family's parameters that are estimated."""
        return () if isinstance(self.family, Family) else self.family.extras

    @property
    def effect_count(self) -> int:
        return self.structure.size if self.structure else 0

    @cached_property
    def _ends(self) -> list[int]:
        root = len(self.structure.on_diagonal) if self.structure else 0
        gamma = len(self.zero.basis.kept) if self.zero else 0
        return list(np.cumsum([len(self.count.basis.kept), root, len(self.extras), gamma]).tolist())

    @property
    def size(self) -> int:
        return self._ends[-1]

    @property
    def chunk(self) -> int:
        """How many responses to work on at once."""
        entries = self.structure.plan.entries // 4 if self.structure else 0
        return max(1, CHUNK_ENTRIES // max(len(self.trials), entries, self._ends[0] ** 2))

    def split(self, parameters: Array) -> Parameters:
        beta_end, root_end, rho_end, _ = self._ends
        return Parameters(
            beta=parameters[..., :beta_end],
            root=parameters[..., beta_end:root_end],
            rho=parameters[..., root_end:rho_end],
            gamma=parameters[..., rho_end:],
        )

    def fixed(self, parameters: Array) -> Array:
        """The linear predictor with every random effect at zero."""
        return self.count.at(self.split(parameters).beta)

    def root(self, parameters: Array) -> Array:
        assert self.structure is not None
        return self.structure.root(self.split(parameters).root)

    def count_family(self, rho: Array) -> Family:
        """The count part's family. For several responses its parameters are columns."""
        if isinstance(self.family, Family):
            return self.family
        alpha = rho**2 + LEAST_ALPHA
        values = alpha[0].tolist() if len(alpha) == 1 else alpha.T[..., None]
        pairs = zip(self.extras, values, strict=True)
        return self.family(**{extra.name: value**extra.power for extra, value in pairs})

    def distribution(self, parameters: Array) -> Family:
        """The response's family: the count part's, with any truncation and zero part."""
        parts = self.split(parameters)
        family = self.count_family(parts.rho)
        family = Truncated(family) if self.truncated else family
        if self.zero:
            return ZeroInflated(family, self.zero.link.log_odds(self.zero.at(parts.gamma))[0])
        return family

    def weight(self, point: Likelihood) -> tuple[Array, Values]:
        """The weights in Laplace's determinant, and their derivative in the likelihood's own."""
        if not self.positive_weights:
            return point.weight, 1
        length = np.hypot(point.weight, 0.02)  # which rounds the corner of max(weight, 0)
        weight = (point.weight + length) / 2
        return weight, weight / length

    def join_gradient(
        self, parameters: Array, in_eta: Array, in_root: Array, in_extras: list[Array]
    ) -> Array:
        """The gradient, by the chain rule from derivatives row by row.

        `in_extras` are in the logs of the extra parameters, then in the zero part's log odds.
        """
        _, _, rho, gamma = self.split(parameters)
        parts = [in_eta @ self.count.basis.columns.T, in_root]
        log_alpha_slopes = 2 * rho / (rho**2 + LEAST_ALPHA)
        for index, extra in enumerate(self.extras):
            total = in_extras[index].mean(axis=1) * len(self.trials)
            parts.append(extra.power * log_alpha_slopes[:, index] * total)
        if self.zero:
            slope = self.zero.link.log_odds(self.zero.at(gamma))[1]
            parts.append(in_extras[-1] * slope @ self.zero.basis.columns.T)
        return np.column_stack(parts)
