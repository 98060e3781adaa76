"""Orthonormal columns, so that no fit depends on how its covariates are scaled or centred."""

from dataclasses import dataclass

import numpy as np

from residlab.stats.arrays import Array

ALIASED = 1e-10


@dataclass(frozen=True)
class Basis:
    """`columns` (one a row, each of mean square 1) span the `kept` columns of a matrix.

    Weights w on them are the coefficients `back @ w` on those.
    """

    columns: Array
    back: Array
    kept: Array


def orthonormal(matrix: Array) -> Basis:
    """As in R, a column that earlier columns explain is the one dropped."""
    rows = len(matrix)
    scale = np.abs(matrix).max(axis=0, initial=1e-300)
    q, r = np.linalg.qr(matrix / scale)
    kept: list[int] = []
    found = np.empty((len(r), 0))
    for index, column in enumerate(r.T):
        rest = column - found @ (column @ found)
        rest -= found @ (rest @ found)  # Gram-Schmidt twice, which removes its rounding errors
        if (length := np.linalg.norm(rest)) > ALIASED * np.linalg.norm(column):
            kept.append(index)
            found = np.column_stack([found, rest / length])
    back = np.linalg.inv(np.triu(found.T @ r[:, kept])) * np.sqrt(rows) / scale[kept, None]
    return Basis(found.T @ q.T * np.sqrt(rows), back, np.array(kept, dtype=int))
