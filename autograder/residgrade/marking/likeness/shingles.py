"""What it is worth that two students have the same few tokens in a row.

Such a run is a *shingle*. Its worth is the surprise of its last token, -log2 p, where p is what an
n-gram model of the rest of the class expects after the tokens before it. So a turn of phrase that
the question invites is worth little, and a misspelling much. What was given is worth nothing.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from residgrade.marking.likeness.tokens import Stream, Vocabulary

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

GIVEN = 2**31  # in place of a student's number, and after all of them
LENGTH = {Stream.CODE: 5, Stream.PROSE: 3}  # of a shingle, in tokens
MOST_BITS = {Stream.CODE: 4, Stream.PROSE: 5}  # a class has seen too little to be more surprised
LEAST_BITS = 0.5  # a token that is as good as certain is passed over
SMOOTHING = 2  # the weight of the shorter context, in occurrences
MOST_SHARERS = 300  # or a quarter of the class; the work grows with the square of this
MOST_TOKENS = 20_000  # of each stream, for one student


def largest_ring(students: int) -> int:
    """The most students who can have the same work before it counts as common."""
    return max(2, round(math.log2(max(students, 1))))


class Corpus:
    """One stream of the class's cells, end to end, in order of owner. A 0 starts each cell."""

    def __init__(
        self, vocabulary: Vocabulary, texts: Sequence[str], owners: Sequence[int], students: int
    ) -> None:
        self.stream, self.texts, self.students = vocabulary.stream, texts, students
        self.cut_short: set[int] = set()
        by_cell = list(self._numbered(vocabulary, owners))
        lengths = np.fromiter(map(len, by_cell), np.int64, len(by_cell))
        self.tokens = np.fromiter(chain.from_iterable(by_cell), np.int64, lengths.sum())
        self.starts = np.cumsum(lengths) - lengths  # by cell
        self.cell = np.repeat(np.arange(len(by_cell)), lengths)  # by position
        owner = np.array(owners, dtype=np.int64)[self.cell]

        grams = self._grams()
        ends, sharers = self._shared_shingles(grams[-1], owner)
        bits = self._surprise(grams, ends, sharers)
        # The shingles that count, in order of position, and so of student.
        self.ends, self.bits = ends[bits >= LEAST_BITS], bits[bits >= LEAST_BITS]
        self.shingles = grams[-1][self.ends]
        self.first_of = np.searchsorted(owner[self.ends], np.arange(students + 1))

    def _numbered(self, vocabulary: Vocabulary, owners: Sequence[int]) -> Iterator[list[int]]:
        @cache
        def numbers(text: str) -> list[int]:
            return [0, *map(vocabulary.__getitem__, self.stream.value.findall(text))]

        used: defaultdict[int, int] = defaultdict(int)
        for owner, text in zip(owners, self.texts, strict=True):
            tokens = numbers(text)
            if owner != GIVEN and used[owner] + len(tokens) > MOST_TOKENS:
                self.cut_short.add(owner)
                tokens = [0]
            used[owner] += len(tokens)
            yield tokens

    def _grams(self) -> list[Integers]:
        """For each length up to a shingle's: a number for the run that ends at each position."""
        grams, kinds = [self.tokens], self.tokens.max(initial=0) + 1
        for _ in range(1, LENGTH[self.stream]):
            longer = np.roll(grams[-1], 1) * kinds + self.tokens
            grams.append(np.unique(longer, return_inverse=True)[1])
        return grams

    def _shared_shingles(self, shingles: Integers, owner: Integers) -> tuple[Integers, Integers]:
        """Where each student first has each shingle that others have too, and how many have it."""
        is_whole = np.arange(len(self.tokens)) - self.starts[self.cell] >= LENGTH[self.stream]
        is_given = np.zeros(shingles.max(initial=0) + 1, dtype=bool)
        is_given[shingles[owner == GIVEN]] = True
        ends = np.flatnonzero(is_whole & ~is_given[shingles])
        firsts = np.unique(shingles[ends] * self.students + owner[ends], return_index=True)[1]
        ends = ends[np.sort(firsts)]
        sharers = np.bincount(shingles[ends])[shingles[ends]]
        most = max(largest_ring(self.students), min(self.students // 4, MOST_SHARERS))
        is_shared = (sharers > 1) & (sharers <= most)
        return ends[is_shared], sharers[is_shared]

    def _surprise(self, grams: list[Integers], ends: Integers, sharers: Integers) -> Floats:
        """Each context's estimate is shrunk towards that of the next shorter one."""
        # A few sharers may all be copies, and are left out of the counts. Of many, only the pair.
        left_out = np.where(sharers <= largest_ring(self.students), sharers, 2)
        p = np.full(len(ends), 1 / (self.tokens.max(initial=0) + 1))
        contexts = len(self.tokens) - left_out
        for gram in grams:
            counts = np.bincount(gram)
            p = (counts[gram[ends]] - left_out + SMOOTHING * p) / (contexts + SMOOTHING)
            contexts = counts[gram[ends - 1]] - left_out
        bits: Floats = np.minimum(-np.log2(p), MOST_BITS[self.stream])
        return bits

    def matrix(self) -> sparse.csr_array:
        """A row for each student, such that the product of two is the bits that they share."""
        columns = np.unique(self.shingles, return_inverse=True)[1]
        shape = self.students, columns.max(initial=0) + 1
        return sparse.csr_array((np.sqrt(self.bits), columns, self.first_of), shape)

    def shared(self, first: int, second: int) -> Iterator[tuple[int, int, float]]:
        """For each shingle that two students share: where each has it, and its bits."""
        own, other = (slice(*self.first_of[one : one + 2]) for one in (first, second))
        where = dict(zip(self.shingles[other].tolist(), self.ends[other].tolist(), strict=True))
        columns = (self.shingles[own].tolist(), self.ends[own].tolist(), self.bits[own].tolist())
        for shingle, end, bits in zip(*columns, strict=True):
            if shingle in where:
                yield end, where[shingle], bits
