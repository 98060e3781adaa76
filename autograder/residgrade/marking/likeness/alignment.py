"""Two students' cells side by side, with what they share marked."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

from residgrade.marking.likeness.shingles import Corpus
from residgrade.marking.likeness.tokens import WrittenCell

LEAST_BITS_SHOWN = 5  # in one cell; one shingle alone is worth no more
MOST_CELLS_SHOWN = 40
LONGEST_CONTEXT = 600  # characters shown between two shared passages
_NOT_BLANK = re.compile(r"\S+")

Span = tuple[int, int]  # of characters


@dataclass(frozen=True)
class Excerpt:
    """One cell. Its pieces are plain text, each with whether the other student has it too."""

    file: str
    number: int
    cell_type: str
    pieces: list[tuple[str, bool]]


@dataclass(frozen=True)
class SharedCells:
    first: Excerpt
    second: Excerpt
    bits: float


def align(
    corpora: Sequence[Corpus], cells: Sequence[WrittenCell], first: int, second: int
) -> list[SharedCells]:
    """The two students' cells that have something unusual in common, the most telling first."""
    bits: defaultdict[tuple[int, int], float] = defaultdict(float)  # by the two cells
    runs: defaultdict[tuple[int, int, Corpus], list[tuple[range, range]]] = defaultdict(list)
    for corpus in corpora:
        for own, other, worth in corpus.shared(first, second):
            both = int(corpus.cell[own]), int(corpus.cell[other])
            bits[both] += worth
            found = runs[*both, corpus]
            if not found or own not in found[-1][0]:
                found.append(_whole_match(corpus, own, other))

    def excerpt(both: tuple[int, int], side: int) -> Excerpt:
        cell, spans = cells[both[side]], []
        for corpus in corpora:
            spans += _spans(corpus, both[side], [run[side] for run in runs[*both, corpus]])
        return Excerpt(cell.file, cell.number, cell.cell_type, list(_pieces(cell.source, spans)))

    ranked = sorted(bits, key=lambda both: -bits[both])[:MOST_CELLS_SHOWN]
    shown = [both for both in ranked if bits[both] > LEAST_BITS_SHOWN] or ranked
    return [SharedCells(excerpt(both, 0), excerpt(both, 1), round(bits[both], 1)) for both in shown]


def _whole_match(corpus: Corpus, own: int, other: int) -> tuple[range, range]:
    """The longest run of equal tokens that holds these two positions, common ones too."""
    tokens, before, after = corpus.tokens, 0, 1
    room = len(tokens) - max(own, other)
    while tokens[own - before - 1] == tokens[other - before - 1] != 0:
        before += 1
    while after < room and tokens[own + after] == tokens[other + after] != 0:
        after += 1
    return range(own - before, own + after), range(other - before, other + after)


def _spans(corpus: Corpus, cell: int, runs: Sequence[range]) -> list[Span]:
    """Where runs of tokens lie in a cell's source, less what the stream leaves out between them."""
    text, first = corpus.texts[cell], corpus.starts[cell] + 1
    tokens = list(corpus.stream.value.finditer(text)) if runs else []
    return [
        part.span()
        for run in runs
        for part in _NOT_BLANK.finditer(
            text, tokens[run.start - first].start(), tokens[run.stop - 1 - first].end()
        )
    ]


def _pieces(source: str, spans: list[Span]) -> Iterator[tuple[str, bool]]:
    merged: list[list[int]] = []
    for start, stop in sorted(spans):
        if merged and not source[merged[-1][1] : start].strip():
            merged[-1][1] = max(merged[-1][1], stop)
        else:
            merged.append([start, stop])
    edges = [0, *chain.from_iterable(merged), len(source)]
    for place, (start, stop) in enumerate(pairwise(edges)):
        text, is_shared = source[start:stop], place % 2 == 1
        if len(text) > LONGEST_CONTEXT and not is_shared:
            text = f"{text[: LONGEST_CONTEXT // 2]} … {text[-LONGEST_CONTEXT // 2 :]}"
        if text:
            yield text, is_shared
