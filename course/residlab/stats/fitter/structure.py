"""The random part of a model, Z Λ u, where u is standard normal and Λ is lower triangular."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from residlab.errors import InputError
from residlab.stats.arrays import Array
from residlab.stats.fitter.basis import orthonormal
from residlab.stats.fitter.elimination import Factor, apply, effect_places, find_cells, plan
from residlab.stats.formulas.design import RandomTerm

MAX_SLOTS = 20


class Structure:
    """Every method takes one `root` (Λ, slots by slots) and one row of values for each response.

    Slots and cells are as in `elimination`. `term_slots` are each term's slots, `spans` each slot's
    places in u, and `free` the places of Λ that are estimated. Z holds each term's columns made
    orthonormal, and `backs` turn effects on those into effects on the user's columns.
    """

    def __init__(self, terms: Sequence[RandomTerm], backs: list[Array] | None = None) -> None:
        """`backs` gives the terms' columns the scales that they have in another Structure."""
        self.terms = sorted(terms, key=lambda t: (-len(t.clusters.categories), t.grouping))
        widths = [len(term.names) for term in self.terms]
        self.slots = sum(widths)
        if self.slots > MAX_SLOTS:
            raise InputError(
                f"The random terms have {self.slots} columns; the limit is {MAX_SLOTS}."
            )
        _refuse_repeats(self.terms)
        self.backs = backs or [orthonormal(term.matrix).back for term in self.terms]
        self.term_slots = [slice(*ends) for ends in pairwise(np.cumsum([0, *widths]))]
        owner = np.repeat(np.arange(len(widths)), widths)
        self.free = np.nonzero(np.tril(owner[:, None] == owner))
        self.on_diagonal = self.free[0] == self.free[1]

        self.values = np.vstack(
            [(t.matrix @ back).T for t, back in zip(self.terms, self.backs, strict=True)]
        )
        levels = np.array([self.terms[index].clusters.codes for index in owner], dtype=np.int64)
        self.cells, cell = find_cells(levels)
        self.plan = plan(self.cells)
        ends = np.cumsum([0, *(levels.max(axis=1) + 1)])
        self.spans, self.size = [slice(*pair) for pair in pairwise(ends)], int(ends[-1])
        self.z, self.z_transposed = _by_row(self.values, effect_places(levels), self.size)
        products = (self.values[:, None] * self.values).reshape(self.slots**2, -1)
        places = np.arange(self.slots**2)[:, None] * self.cells.shape[1] + cell
        size = self.slots**2 * self.cells.shape[1]
        self.from_blocks, self.to_blocks = _by_row(products, places, size)

    def root(self, parameters: Array) -> Array:
        root = np.zeros((len(parameters), self.slots, self.slots))
        root[:, self.free[0], self.free[1]] = parameters
        return root

    def scale(self, root: Array, effects: Array) -> Array:
        """Λ u. Pass the transposed root for Λ' u."""
        result = np.empty_like(effects)
        for slots in self.term_slots:
            span = slice(self.spans[slots.start].start, self.spans[slots.stop - 1].stop)
            block = effects[:, span].reshape(len(effects), slots.stop - slots.start, -1)
            result[:, span] = _times(root[:, slots, slots], block).reshape(len(effects), -1)
        return result

    def spread(self, root: Array, effects: Array) -> Array:
        """Z Λ u: the effects' share of each row's linear predictor."""
        return apply(self.z, self.scale(root, effects))

    def collect(self, root: Array, rows: Array) -> Array:
        """Λ' Z' r."""
        return self.scale(root.mT, apply(self.z_transposed, rows))

    def blocks(self, weight: Array) -> Array:
        """Each cell's share of Z' W Z."""
        return apply(self.to_blocks, weight).reshape(len(weight), self.slots, self.slots, -1)

    def factor(self, root: Array, weight: Array) -> tuple[Factor, Array]:
        """I + Λ' Z' W Z Λ, factorised, and the `blocks` that it was made from."""
        blocks = self.blocks(weight)
        return self.plan.factor(self.sandwich(root.mT, blocks)), blocks

    def row_variance(self, root: Array, inverse_blocks: Array) -> Array:
        """The diagonal of Z Λ H⁻¹ Λ' Z', from the blocks of H⁻¹."""
        return apply(self.from_blocks, self.sandwich(root, inverse_blocks))

    def sandwich(self, root: Array, blocks: Array) -> Array:
        """Λ B Λ' for each cell's block B."""
        half = _times(root, blocks.reshape(len(root), self.slots, -1)).reshape(blocks.shape)
        return _times(root[:, None], half)

    def pair(self, rows: Array, effects: Array) -> Array:
        """The derivative of r' Z Λ u in each free entry of Λ."""
        sums = apply(self.z_transposed, rows)
        pairs = zip(*self.free, strict=True)
        return np.column_stack(
            [np.vecdot(sums[:, self.spans[i]], effects[:, self.spans[j]]) for i, j in pairs]
        )

    def row_sd(self, root: Array) -> Array:
        """The standard deviation of each row's random part."""
        return np.asarray(np.linalg.norm(root.mT @ self.values, axis=-2))


def _times(small: Array, wide: Array) -> Array:
    return np.asarray(small * wide if small.shape[-1] == 1 else small @ wide)


def _by_row(values: Array, places: Array, size: int) -> tuple[sparse.csr_array, sparse.csr_array]:
    """The matrix whose row i holds values[:, i] at places[:, i], and its transpose."""
    starts = np.arange(0, values.size + 1, len(values))
    matrix = sparse.csr_array((values.T.ravel(), places.T.ravel(), starts), (values.shape[1], size))
    return matrix, matrix.T.tocsr()


def _refuse_repeats(terms: Sequence[RandomTerm]) -> None:
    for term in terms:
        siblings = [other.names for other in terms if other.grouping == term.grouping]
        repeated = [name for name in term.names if sum(name in names for names in siblings) > 1]
        if repeated:
            raise InputError(
                f"{term.grouping} has a random {repeated[0]} twice. A slope brings its own "
                f"intercept unless it is written (0 + x | {term.grouping})."
            )
        if len(orthonormal(term.matrix).kept) < len(term.names):
            raise InputError(
                f"The random effects {', '.join(term.names)} of {term.grouping} cannot be told "
                "apart: one is constant, or follows from the others."
            )
