"""Rebuilding a student's notebook on the released one, and saying what that changed."""

import builtins
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from nbformat import from_dict
from nbgrader.utils import compute_checksum

from residgrade.common.notebooks import Json, is_folded
from residgrade.course.assignment.notebook import ReleasedCell, ReleasedNotebook
from residgrade.grading.submission.additions import Additions, find_additions
from residgrade.grading.submission.match import Places, match_cells, same_code, same_text
from residgrade.grading.submission.parse import SubmittedCell
from residgrade.grading.submission.statements import EVERY_NAME, statements


@dataclass(eq=False)
class Cell:
    cell_type: str
    source: str
    origin: ReleasedCell | None = None  # None for a cell that the student added
    attachments: Json = field(default_factory=dict)
    is_own_work: bool = False  # the student wrote or changed it
    outputs: list[Json] = field(default_factory=list)
    stopped: str | None = None  # why it did not run to its end
    adapted: str | None = None  # what runs in place of the source, on this machine
    withheld: set[str] = field(default_factory=set)  # names that left-out additions would change

    @property
    def code(self) -> str:
        return self.source if self.adapted is None else self.adapted

    @property
    def errors(self) -> list[Json]:
        return [output for output in self.outputs if output["output_type"] == "error"]

    def label(self, index: int) -> str:
        return (self.origin and self.origin.name) or str(index + 1)


@dataclass(frozen=True)
class Rebuilt:
    original: ReleasedNotebook
    cells: list[Cell]
    repairs: list[str]
    handed_in: bool = True
    libraries: set[str] = field(default_factory=set)  # that its code imports and the grader lacks


def rebuild(
    original: ReleasedNotebook, submitted: Sequence[SubmittedCell], trusting: bool = False
) -> Rebuilt:
    """Keep the student's cells in their order, with the instructor's tests and metadata.

    When ``trusting``, lines added to a locked cell count even if they change what it gives.
    """
    places = match_cells(original, submitted)
    origins = {index: released for released, index in places.items()}
    cells: list[Cell] = []
    extended, is_python = set(), original.language == "python"
    for index, cell in enumerate(submitted):
        released = origins.get(index)
        if released is None or not released.is_locked:
            cells.append(_students(cell, released, original))
        elif is_folded(released.node) or not _was_edited(cell, released):
            cells.append(_restored(released))
        elif released.cell_type == "code":
            added = find_additions(released.source, cell.source, is_python, trusting)
            if released.is_test:
                parts = _with_answer(released, added, cells)
            else:
                parts = _around(released, added)
            cells += parts
            if len(parts) > 1:
                extended.add(released)
        else:  # an answer may be typed into its question
            cells += [_restored(released), _students(cell, None, original)]
    _insert_missing(original, cells)
    repairs = _describe(original, submitted, places, extended)
    if is_python and (moved := _move_tests_below_answers(cells)):
        repairs.append(f"{_listing(moved)} moved below the answer")
    return Rebuilt(original, cells, repairs)


def not_handed_in(original: ReleasedNotebook) -> Rebuilt:
    return Rebuilt(original, [_restored(cell) for cell in original.cells], [], handed_in=False)


def _restored(released: ReleasedCell) -> Cell:
    return Cell(released.cell_type, released.full_source, released)


def _with_answer(test: ReleasedCell, added: Additions, above: list[Cell]) -> list[Cell]:
    """Lines added to a test count only if they are the answer: they set what it would lack."""
    answer = Cell("code", "\n".join(added.before + added.after), is_own_work=True)
    lacking = _names_read(test).difference(*map(_names_set, above))
    return [answer, _restored(test)] if _names_set(answer) & lacking else [_restored(test)]


def _around(released: ReleasedCell, added: Additions) -> list[Cell]:
    before, after = (
        [Cell("code", "\n".join(lines), is_own_work=True)] if lines else []
        for lines in (added.before, added.after)
    )
    return [*before, replace(_restored(released), withheld=added.withheld), *after]


def _students(
    cell: SubmittedCell, released: ReleasedCell | None, original: ReleasedNotebook
) -> Cell:
    model = released or original.named.get(cell.name or "")
    own = bool(cell.source.strip()) and (model is None or _was_edited(cell, model))
    cell_type = released.cell_type if released and released.is_answer else cell.cell_type
    return Cell(cell_type, cell.source, released, cell.attachments, own)


def _was_edited(cell: SubmittedCell, released: ReleasedCell) -> bool:
    """A cell that differs but still has its own checksum is from an earlier release."""
    if same_text(cell.source, released.source):
        return False
    if released.is_locked and cell.cell_type == "code" and same_code(cell.source, released.source):
        return False
    node = {
        "source": cell.source,
        "cell_type": cell.cell_type,
        "metadata": {"nbgrader": cell.nbgrader},
    }
    try:
        return bool(compute_checksum(from_dict(node)) != cell.nbgrader["checksum"])
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        return True


def _insert_missing(original: ReleasedNotebook, cells: list[Cell]) -> None:
    placed = {cell.origin: cell for cell in cells}
    previous = None
    for released in original.cells:
        if released not in placed and released.name is not None:
            at = cells.index(previous) + 1 if previous else 0
            while released.is_test and at < len(cells) and cells[at].origin is None:
                at += 1  # the answer may be in a new cell
            placed[released] = cell = _restored(released)
            if released.is_answer:
                cell.source = ""  # its stub could undo an answer that was given elsewhere
            cells.insert(at, cell)
        previous = placed.get(released, previous)


def _move_tests_below_answers(cells: list[Cell]) -> list[str]:
    """An answer under its test passes for the student, who runs the test again."""
    moved, defined = [], set[str]()
    for cell in list(cells):
        defined |= _names_set(cell)
        is_own_code = cell.is_own_work and cell.cell_type == "code"
        if EVERY_NAME in defined or (is_own_code and statements(cell.source) is None):
            break  # there is no telling what is set from here on
        if not (cell.origin and cell.origin.is_test and cell.origin.name):
            continue
        at, question = cells.index(cell), cell.origin.question
        if question:  # its variable is its alone, so the answer may be anywhere below
            lacking, below = {question} - defined, cells[at + 1 :]
        else:
            lacking = _names_read(cell.origin) - defined
            below = list(takewhile(lambda other: other.origin is None, cells[at + 1 :]))
        answers = [
            one for one in below if lacking and one.is_own_work and _names_set(one) & lacking
        ]
        if answers:
            cells.insert(cells.index(answers[-1]), cells.pop(at))  # the pop moves that one up
            moved.append(cell.origin.name)
    return moved


def _names_read(test: ReleasedCell) -> set[str]:
    """The variables that a test is about. Its own, and Python's, are no one's answer."""
    parts = statements(test.full_source) or []
    names = {name for part in parts for name in part.reads}
    names = names.difference(dir(builtins), *(part.sets for part in parts))
    return names | ({test.question} if test.question else set())


def _names_set(cell: Cell) -> set[str]:
    parts = statements(cell.source) if cell.cell_type == "code" else None
    return {name for part in parts or [] for name in part.sets}


def _describe(
    original: ReleasedNotebook,
    submitted: Sequence[SubmittedCell],
    places: Places,
    extended: set[ReleasedCell],
) -> list[str]:
    copies = Counter(cell.name for cell in submitted)
    found: dict[str, list[str]] = defaultdict(list)
    for name, released in original.named.items():
        if released not in places:
            found["put back in place" if copies[name] else "missing, and restored"].append(name)
            continue
        cell = submitted[places[released]]
        if copies[name] > 1:
            found["copied, and run top to bottom"].append(name)
        if cell.name != name and cell.cell_id != released.node.get("id", ""):
            found["without metadata, and matched to the release"].append(name)
        if cell.cell_type != released.cell_type:
            found[f"changed back to {released.cell_type}"].append(name)
        elif released in extended:
            found["restored, with the added lines run beside it"].append(name)
        elif released.is_locked and _was_edited(cell, released):
            found["edited, and restored"].append(name)
    return [f"{_listing(names)} {what}" for what, names in found.items()]


def _listing(names: list[str]) -> str:
    if len(names) > 3:
        return f"{len(names)} cells ({', '.join(names[:2])}, …) were"
    return f"cell {names[0]} was" if len(names) == 1 else f"cells {', '.join(names)} were"


def describe_stops(notebook: Rebuilt) -> list[str]:
    """Names each cell that a limit, or the confinement, kept from running to its end."""
    return [
        f"cell {cell.label(index)} {stop}"
        for index, cell in enumerate(notebook.cells)
        if (stop := cell.stopped or _refusal(cell))
    ][:10]


def _refusal(cell: Cell) -> str | None:
    refused = any(output.get("ename") == "PermissionError" for output in cell.outputs)
    return "was refused a file outside its folder, or the network" if refused else None
