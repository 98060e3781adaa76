"""Finding each released cell among a student's cells."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise

from residgrade.course.assignment.notebook import (
    ReleasedCell,
    ReleasedNotebook,
    distinctive_lines,
    wording,
)
from residgrade.grading.submission.parse import SubmittedCell
from residgrade.grading.submission.statements import meaning

Places = dict[ReleasedCell, int]  # where each released cell is in the student's notebook
Claims = dict[ReleasedCell, list[int]]  # where each may be, since a student can copy a cell


def same_text(first: str, second: str) -> bool:
    return wording(first) == wording(second)


def same_code(first: str, second: str) -> bool:
    """An editor may format a cell as it saves it."""
    return bool(code := meaning(first)) and code == meaning(second)


def match_cells(original: ReleasedNotebook, cells: Sequence[SubmittedCell]) -> Places:
    """Match by grade id, then by cell id, then by text, and last by position.

    A locked cell is overwritten, so it is never matched by a mere likeness: that could be the
    student's own answer.
    """
    claims = _claims(original, cells)
    places: Places = {}
    for released in original.cells:
        if claims[released] and not released.is_test:
            places[released] = _choose(released, claims[released], cells)
    given = [cell for cell in original.cells if not cell.is_answer]
    _match_text(given, cells, places, claims, wording)
    locked_code = [
        cell for cell in given if cell.is_locked and not claims[cell] and meaning(cell.source)
    ]
    _match_text(locked_code, cells, places, claims, meaning)
    _match_position(original, cells, places, claims)
    for released in original.cells:
        if claims[released] and released.is_test:
            _place_test(original, released, claims[released], cells, places)
    return places


def _claims(original: ReleasedNotebook, cells: Sequence[SubmittedCell]) -> Claims:
    by_id = {cell.node["id"]: cell for cell in original.cells if "id" in cell.node}
    claims: Claims = defaultdict(list)
    for index, cell in enumerate(cells):
        released = original.named.get(cell.name or "")
        if released is None and cell.name is None:
            released = by_id.get(cell.cell_id)
            # Some editors number cells afresh, so an id alone does not condemn a cell's text.
            if released and released.is_locked and not _overlap(released, cell):
                released = None
        if released is not None:
            claims[released].append(index)
    return claims


def _overlap(released: ReleasedCell, cell: SubmittedCell) -> int:
    return len(set(distinctive_lines(released.source)) & set(distinctive_lines(cell.source)))


def _choose(released: ReleasedCell, copies: list[int], cells: Sequence[SubmittedCell]) -> int:
    """Of an answer's copies the last that was worked on, and otherwise the first that was not."""
    untouched = [index for index in copies if same_text(cells[index].source, released.source)]
    worked_on = [
        index for index in copies if index not in untouched and cells[index].source.strip()
    ]
    return (worked_on or copies)[-1] if released.is_answer else (untouched or copies)[0]


def _match_text(
    sought: Sequence[ReleasedCell],
    cells: Sequence[SubmittedCell],
    places: Places,
    claims: Claims,
    form: Callable[[str], tuple[str, ...]],
) -> None:
    """Give each cell that is still sought the first free one of the same form."""
    unfound = [cell for cell in sought if not claims[cell]]
    claimed = {index for copies in claims.values() for index in copies}
    by_text: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, cell in enumerate(cells):
        if unfound and index not in claimed:
            by_text[form(cell.source)].append(index)
    for released in unfound:
        if free := by_text[form(released.source)]:
            claims[released].append(index := free.pop(0))
            if not released.is_test:
                places[released] = index


def _match_position(
    original: ReleasedNotebook,
    cells: Sequence[SubmittedCell],
    places: Places,
    claims: Claims,
) -> None:
    """An answer that lost its metadata lies between the cells that were found around it."""
    claimed = {index for copies in claims.values() for index in copies}
    found = [(at, claims[cell][0]) for at, cell in enumerate(original.cells) if claims[cell]]
    # Each landmark is a place in the released notebook, and the same in the student's.
    landmarks = [(-1, -1), *found, (len(original.cells), len(cells))]
    for (first, start), (last, end) in pairwise(landmarks):
        answers = [cell for cell in original.cells[first + 1 : last] if cell.is_answer]
        for cell_type in ("code", "markdown"):
            wanted = [answer for answer in answers if answer.cell_type == cell_type]
            free = [
                index
                for index in range(start + 1, end)
                if index not in claimed and cells[index].cell_type == cell_type
            ]
            if len(wanted) == 1 and free:
                free = [_choose(wanted[0], free, cells)]
            places.update(zip(wanted, free, strict=False))
            claimed.update(free[: len(wanted)])


def _place_test(
    original: ReleasedNotebook,
    test: ReleasedCell,
    copies: list[int],
    cells: Sequence[SubmittedCell],
    places: Places,
) -> None:
    """Choose the last copy between the test's answer and the next. None above the answer counts."""
    at = original.cells.index(test)
    answers = {cell: index for cell, index in places.items() if cell.is_answer}
    above = [answers[cell] for cell in original.cells[:at] if cell in answers]
    start = above[-1] if above else -1
    end = min((index for index in answers.values() if index > start), default=len(cells))
    copies = [index for index in copies if index > start]
    copies = [index for index in copies if same_text(cells[index].source, test.source)] or copies
    if copies:
        places[test] = max((index for index in copies if index < end), default=copies[0])
