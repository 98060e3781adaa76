"""Factorise the random effects' information matrix, I + Λ'Z'WZΛ, for many responses at once.

A *slot* is one column of a random term, such as the slope in (x | g), and has one effect for each
level of its grouping. A *cell* is a combination of levels that occurs in the data. The matrix is
the identity plus one small slots-by-slots block for each cell, so blocks have the shape
(responses, slots, slots, cells).

While the first slot's grouping is nested in all the others, it is eliminated with no fill-in, at a
cost linear in its levels. Crossed groupings then leave one dense Schur complement.
"""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from residlab.errors import InputError
from residlab.stats.arrays import Array

MAX_CROSSED_ENTRIES = 30_000_000


class Factor(Protocol):
    def solve(self, vector: Array) -> Array: ...

    def log_determinant(self) -> Array: ...

    def inverse_blocks(self) -> Array:
        """Each cell's block of the inverse."""


def apply(matrix: Any, batch: Array) -> Array:
    """A sparse matrix times each response's (flattened) array."""
    return np.ascontiguousarray((matrix @ batch.reshape(len(batch), -1).T).T)


def summing_matrix(targets: Array, size: int) -> Any:
    """The sparse matrix that adds entry i into place targets[i]; a negative target drops it."""
    kept = np.flatnonzero(targets >= 0)
    return sparse.csr_array((np.ones(kept.size), (targets.flat[kept], kept)), (size, targets.size))


def find_cells(levels: Array) -> tuple[Array, Array]:
    """The distinct columns of `levels` (slots by rows), sorted, and each row's place among them."""
    cell = np.zeros(levels.shape[1], np.int64)
    for slot in levels:
        _, first, cell = np.unique(
            cell * (slot.max() + 1) + slot, return_index=True, return_inverse=True
        )
    return levels[:, first], cell


def effect_places(cells: Array) -> Array:
    """For each slot and cell, its effect's place in the vector of all effects."""
    sizes = cells.max(axis=1) + 1
    return np.asarray(cells + (np.cumsum(sizes) - sizes)[:, None])


def plan(cells: Array) -> "Nested | Crossed":
    return Nested(cells) if cells.shape[1] == cells[0].max() + 1 else Crossed(cells)


class Nested:
    """Eliminates the first slot, each of whose levels is one cell."""

    def __init__(self, cells: Array) -> None:
        self.rest: Nested | Crossed | None = None
        self.entries: int = len(cells) * cells.size
        if len(cells) > 1:
            outer, self.parent = find_cells(cells[1:])
            self.places = effect_places(cells[1:])
            self.to_effects = summing_matrix(self.places, self.places.max() + 1)
            self.to_parent = summing_matrix(self.parent, outer.shape[1])
            self.rest = plan(outer)
            self.entries += self.rest.entries

    def factor(self, blocks: Array) -> Factor:
        pivot = 1 + blocks[:, 0, 0]
        if self.rest is None:
            return _Diagonal(pivot)
        ratio = blocks[:, 0, 1:] / pivot[:, None]
        left = blocks[:, 1:, 1:] - ratio[:, :, None] * blocks[:, :1, 1:]
        summed = apply(self.to_parent, left.reshape(-1, left.shape[-1]))
        return _Eliminated(
            self, pivot, ratio, self.rest.factor(summed.reshape(*left.shape[:3], -1))
        )


@dataclass
class _Diagonal:
    pivot: Array

    def solve(self, vector: Array) -> Array:
        return vector / self.pivot

    def log_determinant(self) -> Array:
        return np.asarray(np.log(self.pivot).sum(axis=1))

    def inverse_blocks(self) -> Array:
        return 1 / self.pivot[:, None, None]


@dataclass
class _Eliminated:
    """One step of an LDL' factorisation: D is the `pivot`, and L holds the `ratio`."""

    plan: Nested
    pivot: Array
    ratio: Array
    rest: Factor

    def solve(self, vector: Array) -> Array:
        own, others = np.split(vector, [self.pivot.shape[1]], axis=1)
        others = self.rest.solve(others - apply(self.plan.to_effects, self.ratio * own[:, None]))
        own = own / self.pivot - (self.ratio * others.take(self.plan.places, axis=1)).sum(axis=1)
        return np.hstack([own, others])

    def log_determinant(self) -> Array:
        return np.asarray(np.log(self.pivot).sum(axis=1) + self.rest.log_determinant())

    def inverse_blocks(self) -> Array:
        count, others, cells = self.ratio.shape
        blocks = np.empty((count, others + 1, others + 1, cells))
        blocks[:, 1:, 1:] = outer = self.rest.inverse_blocks().take(self.plan.parent, axis=3)
        blocks[:, 0, 1:] = blocks[:, 1:, 0] = edge = -(outer * self.ratio[:, None]).sum(axis=2)
        blocks[:, 0, 0] = 1 / self.pivot - (edge * self.ratio).sum(axis=1)
        return blocks


class Crossed:
    """Eliminates the first grouping, whose part is block-diagonal, and factorises the rest densely.

    The matrix is stored flat in three parts: those blocks, their coupling to the rest, the rest.
    """

    def __init__(self, cells: Array) -> None:
        # The first grouping's slots are those that have the same levels as the first slot.
        self.slots = slots = int(np.argmin((cells == cells[0]).all(axis=1)))
        self.levels = int(cells[0].max()) + 1
        others = effect_places(cells[slots:])
        self.width = width = int(others.max()) + 1
        self.ends = np.cumsum([self.levels * slots**2, self.levels * slots * width, width**2])
        self.entries = int(self.ends[-1]) + len(cells) * cells.size
        if self.ends[-1] > MAX_CROSSED_ENTRIES:
            raise InputError(
                f"Crossing {self.levels * slots:,} random effects with {width:,} others needs "
                f"{self.ends[-1]:,} matrix entries; the limit is {MAX_CROSSED_ENTRIES:,}."
            )
        # Where each entry of each cell's block goes in the flat storage
        own = cells[0] * slots + np.arange(slots)[:, None]
        self.places = places = np.empty((len(cells), *cells.shape), np.int64)
        places[:slots, :slots] = own[:, None] * slots + np.arange(slots)[:, None]
        places[:slots, slots:] = self.ends[0] + own[:, None] * width + others
        places[slots:, slots:] = self.ends[1] + others[:, None] * width + others
        places[slots:, :slots] = -1  # stored once, as their mirror images
        self.assemble = summing_matrix(places, self.ends[-1])
        places[slots:, :slots] = places[:slots, slots:].swapaxes(0, 1)

    def factor(self, blocks: Array) -> Factor:
        return _Schur(self, blocks)


class _Schur:
    """The matrix [[own, coupling], [coupling', rest]], with ratio = own⁻¹ coupling."""

    def __init__(self, plan: Crossed, blocks: Array) -> None:
        self.plan, count = plan, len(blocks)
        own, coupling, rest = np.split(apply(plan.assemble, blocks), plan.ends[:2], axis=1)
        own = own.reshape(count, plan.levels, plan.slots, plan.slots) + np.eye(plan.slots)
        self.own_inverse, self.own_log_determinant = _invert_small(own)
        self.ratio = self._divide(coupling.reshape(count, plan.levels, plan.slots, plan.width))
        shape = (count, -1, plan.width)
        schur = rest.reshape(shape) - coupling.reshape(shape).mT @ self.ratio.reshape(shape)
        schur += np.eye(plan.width)
        self.roots = [_cholesky(matrix) for matrix in schur]

    def _divide(self, values: Array) -> Array:
        return self.own_inverse * values if self.plan.slots == 1 else self.own_inverse @ values

    def solve(self, vector: Array) -> Array:
        plan, count = self.plan, len(vector)
        own, others = np.split(vector, [plan.levels * plan.slots], axis=1)
        own = own.reshape(count, plan.slots, plan.levels).mT
        ratio = self.ratio.reshape(count, -1, plan.width)
        others = others - (own.reshape(count, 1, -1) @ ratio)[:, 0]
        others = np.array(
            [lapack.dpotrs(*pair)[0] for pair in zip(self.roots, others, strict=True)]
        )
        own = self._divide(own[..., None])[..., 0] - (ratio @ others[..., None]).reshape(own.shape)
        return np.hstack([own.mT.reshape(count, -1), others])

    def log_determinant(self) -> Array:
        diagonals = np.array([root.diagonal() for root in self.roots])
        return np.asarray(self.own_log_determinant + 2 * np.log(diagonals).sum(axis=1))

    def inverse_blocks(self) -> Array:
        count = len(self.roots)
        upper = np.array([lapack.dpotri(root)[0] for root in self.roots])
        rest = upper + np.triu(upper, 1).mT
        coupling = -(self.ratio.reshape(count, -1, self.plan.width) @ rest)
        coupling = coupling.reshape(self.ratio.shape)
        own = self.own_inverse - np.vecdot(coupling[:, :, :, None], self.ratio[:, :, None])
        flat = np.hstack([part.reshape(count, -1) for part in (own, coupling, rest)])
        return flat.take(self.plan.places, axis=1)


def _cholesky(matrix: Array) -> Array:
    """NaN where the factorisation fails, which makes the optimiser take a shorter step."""
    root, failed = lapack.dpotrf(matrix.T, overwrite_a=True)
    return np.full_like(root, np.nan) if failed else np.asarray(root)


def _invert_small(blocks: Array) -> tuple[Array, Array]:
    """Gauss-Jordan across all blocks at once: their inverses and summed log-determinants."""
    log_determinant = np.zeros(len(blocks))
    for k in range(blocks.shape[-1]):
        pivot = blocks[..., k, k, None].copy()
        log_determinant += np.log(pivot).sum(axis=(1, 2))
        row, column = blocks[..., k, :] / pivot, blocks[..., k].copy()
        blocks -= column[..., None] * row[..., None, :]
        blocks[..., k, :], blocks[..., k] = row, -column / pivot
        blocks[..., k, k, None] = 1 / pivot
    return blocks, log_determinant
