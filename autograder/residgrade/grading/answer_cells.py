"""Which of a student's cells a mark is about."""

from collections.abc import Sequence

from residgrade.common.files import digest
from residgrade.grading.submission.repair import Cell


def work_for(cells: Sequence[Cell], index: int) -> list[str]:
    """The text and pictures that a mark on this cell is about, to tell when they change."""
    own = cells_for(cells, index)
    pictures = [digest(cell.attachments) for cell in own if cell.attachments]
    return [" ".join(cell.source.split()) for cell in own] + pictures


def cells_for(cells: Sequence[Cell], index: int) -> list[Cell]:
    """What the student wrote that a mark on this cell is about."""
    released = cells[index].origin
    assert released is not None
    if not released.is_answer:
        if released.is_test:
            near = neighbours(cells, index, -1, through_answers=True)
        else:
            near = list(cells)  # a task may be done anywhere
    else:
        near = [*neighbours(cells, index, -1), cells[index], *neighbours(cells, index, 1)]
        if not cells[index].is_own_work:
            # An answer in a new cell, wherever it is, must reach the marker.
            strays = [cell for cell in cells if cell.origin is None and cell not in near]
            near += [cell for cell in strays if cell.cell_type == released.cell_type]
    return [cell for cell in near if cell.is_own_work]


def neighbours(
    cells: Sequence[Cell], index: int, step: int, through_answers: bool = False
) -> list[Cell]:
    """The cells on one side, up to the next that is the instructor's."""
    found = []
    for cell in cells[index + 1 :] if step > 0 else reversed(cells[:index]):
        origin = cell.origin
        if origin and origin.name and not (through_answers and origin.is_answer):
            break
        found.append(cell)
    return found
