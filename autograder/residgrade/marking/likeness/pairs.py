"""The pairs of students who share far more than the class does by chance."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from residgrade.marking.likeness.alignment import SharedCells, align
from residgrade.marking.likeness.shingles import GIVEN, Corpus, largest_ring
from residgrade.marking.likeness.tokens import Stream, Vocabulary, WrittenCell, split_streams

LEAST_SCORE = 40  # bits: about ten words in a row that nobody else has
SPREADS = 6  # how far a pair must stand out, where honest work is much alike
SURE_SCORE = 150  # in a small class the spread is a guess, which must not hide a whole copy
ROWS_AT_A_TIME = 500


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    score: float  # the bits that they share, beyond what either shares with others by chance
    passages: list[SharedCells]  # the most telling first


def find_pairs(
    work: Mapping[str, Sequence[WrittenCell]],
    given: Sequence[WrittenCell],
    numbers_differ: bool = True,
) -> tuple[list[Pair], list[str]]:
    """The pairs, most alike first, and the students whose work was too long to compare in full.

    ``given`` is what anyone may have. Without ``numbers_differ``, every number is like any other.
    """
    students = list(work)
    if len(students) < 2:
        return [], []
    given_lines = {line.strip() for cell in given for line in cell.source.split("\n")}
    owned = [(owner, cell) for owner, cells in enumerate(work.values()) for cell in cells]
    owned += [(GIVEN, cell) for cell in given]
    owners, cells = [owner for owner, _ in owned], [cell for _, cell in owned]

    @cache
    def split(cell_type: str, source: str, is_given: bool) -> dict[Stream, str]:
        return split_streams(cell_type, source, () if is_given else given_lines)

    texts = [split(cell.cell_type, cell.source, owner == GIVEN) for owner, cell in owned]
    corpora = [
        Corpus(
            Vocabulary(stream, numbers_differ), [one[stream] for one in texts], owners, len(work)
        )
        for stream in Stream
    ]
    scores = _standing_out(sparse.hstack([corpus.matrix() for corpus in corpora], format="csr"))
    pairs = [
        Pair(students[one], students[other], round(score, 1), align(corpora, cells, one, other))
        for (one, other), score in scores.items()
    ]
    cut_short = sorted({students[owner] for corpus in corpora for owner in corpus.cut_short})
    return sorted(pairs, key=lambda pair: (-pair.score, pair.first, pair.second)), cut_short


def _standing_out(matrix: sparse.csr_array) -> dict[tuple[int, int], float]:
    """Each student is their own yardstick: what they share with the nearest who is no accomplice.

    The best of many chance matches has a tail like exp(-bits / spread), so the kth nearest lies
    spread * log(k / 2) below the second. That gives the spread, even if everyone has a partner.
    """
    students = matrix.shape[0]
    rank = max(3, largest_ring(students))
    nearest, bits = np.zeros((students, rank), dtype=int), np.zeros((students, rank))
    columns, kept = matrix.T.tocsr(), min(rank, students - 1)
    for start in range(0, students, ROWS_AT_A_TIME):
        rows = slice(start, start + ROWS_AT_A_TIME)
        shared = (matrix[rows] @ columns).toarray()
        np.fill_diagonal(shared[:, rows], -1)
        nearest[rows, :kept] = np.argpartition(-shared, range(kept), axis=1)[:, :kept]
        bits[rows, :kept] = np.take_along_axis(shared, nearest[rows, :kept], axis=1)
    by_chance = bits[:, -1]
    spread = (np.median(bits[:, 1]) - np.median(by_chance)) / math.log(rank / 2)
    scores = bits - np.maximum(by_chance[:, None], by_chance[nearest])
    return {
        (int(one), int(nearest[one, place])): float(scores[one, place])
        for one, place in np.argwhere(scores >= np.clip(SPREADS * spread, LEAST_SCORE, SURE_SCORE))
        if one < nearest[one, place]
    }
