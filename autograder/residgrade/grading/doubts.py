"""Holding work that may have lost marks to something other than its answers."""

import re
from collections.abc import Iterable, Iterator, Sequence

from residgrade.common.reasons import DOUBTS, Held, Reason
from residgrade.common.wording import some
from residgrade.grading.adapting import COLAB, OFFLINE, complaints
from residgrade.grading.judge import Mark, Marks
from residgrade.grading.submission.repair import Cell, Rebuilt
from residgrade.grading.submission.statements import EVERY_NAME, statements

DOWNLOADS = re.compile(r"^! ?(?:wget|curl|gdown|git clone)\b", re.MULTILINE)  # they raise nothing
NAMED_IN_ERROR = re.compile(r"named? '(\w+)")  # by a NameError, or a ModuleNotFoundError
# Code may also act through a file that it writes, or through what importing it registers.
INDIRECT = re.compile(f"FileNotFoundError|OSError|AttributeError|{OFFLINE.pattern}")


def doubts(notebooks: Sequence[Rebuilt], marks: Marks | None) -> list[Held]:
    """Where what this machine lacks, or lines that were left out, could have cost marks.

    With no ``marks``, every question counts as short of its points. That is for students who can
    hand in again, as they could otherwise tell a right answer by its not being held.
    """
    found = [
        doubt
        for notebook in notebooks
        for doubt in _doubts(notebook, None if marks is None else marks[notebook.original.name])
    ]
    return sorted(found, key=lambda doubt: DOUBTS.index(doubt.reason))


def _doubts(notebook: Rebuilt, marks: dict[str, Mark] | None) -> Iterator[Held]:
    cells = notebook.cells
    costly = {name for name in notebook.libraries if _could_cost(cells, [name], marks)}
    if libraries := sorted(costly - {COLAB}):
        sentence = f"it uses {some(libraries)}, which the grader lacks"
        yield Held(Reason.MISSING_LIBRARY, sentence, libraries)
    if COLAB in costly:
        yield Held(Reason.NEEDS_OUTSIDE, "it relies on Colab's files or services")
    offline = (index for index, cell in enumerate(cells) if _wants_network(cell))
    if (start := next(offline, None)) is not None and _could_cost(cells[start:], [], marks):
        yield Held(Reason.NEEDS_OUTSIDE, "it reads from the network, and the grader has none")
    for index, cell in enumerate(cells):
        if cell.withheld and _could_cost(cells[index + 1 :], cell.withheld, marks):
            given = some(sorted(cell.withheld - {EVERY_NAME})) or "what it gives"
            sentence = f"lines added to a locked cell change {given}, which the answers use"
            yield Held(Reason.CHANGED_GIVEN, sentence)


def _could_cost(cells: Sequence[Cell], names: Iterable[str], marks: dict[str, Mark] | None) -> bool:
    """Follow the names through the code, to a cell that is short of its points."""
    doubtful = set(names)
    for cell in cells:
        if cell.cell_type != "code" or not _is_affected(cell, doubtful):
            continue
        if not (cell.origin and cell.origin.name and cell.origin.points):
            continue
        if not cell.origin.is_test:  # a person marks it by what it shows
            if cell.errors:
                return True
        elif marks is None or marks[cell.origin.name].score != cell.origin.points:
            return True
    return False


def _wants_network(cell: Cell) -> bool:
    return _raised(cell, OFFLINE) or (cell.is_own_work and bool(DOWNLOADS.search(cell.source)))


def _raised(cell: Cell, kinds: re.Pattern[str]) -> bool:
    return any(kinds.search(error["ename"]) for error in cell.errors)


def _is_affected(cell: Cell, doubtful: set[str]) -> bool:
    """Whether the cell depends on a doubtful name. What it then sets becomes doubtful too."""
    parts, indirect = statements(cell.source), _raised(cell, INDIRECT)
    if parts is None or EVERY_NAME in doubtful:
        words = set(re.findall(r"\w+", cell.source))
        if is_affected := indirect or EVERY_NAME in doubtful or not words.isdisjoint(doubtful):
            doubtful |= words
        return is_affected
    blamed = not doubtful.isdisjoint(NAMED_IN_ERROR.findall(complaints(cell)))
    is_affected = blamed or indirect or bool(cell.origin and cell.origin.question in doubtful)
    uses_one = any(part.reads & doubtful for part in parts if not part.is_import)
    cut_short = indirect or (blamed and not uses_one)
    for part in parts:
        if cut_short or part.reads & doubtful:
            doubtful |= part.sets
            is_affected = True
            cut_short = cut_short or (bool(cell.errors) and not part.is_import)
        elif part.is_import:
            doubtful -= part.sets
    return is_affected
