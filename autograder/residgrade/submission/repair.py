"""Rebuilding a student's notebook on the released one, and saying what that changed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from nbformat import from_dict
from nbgrader.utils import compute_checksum

from residgrade.assignment.sheet import ReleasedCell, Sheet
from residgrade.notebooks import Json
from residgrade.submission.match import Places, match_cells, same_text
from residgrade.submission.parse import SubmittedCell


@dataclass(eq=False)
class Cell:
    cell_type: str
    source: str
    origin: ReleasedCell | None = None  # None for a cell that the student added
    attachments: Json = field(default_factory=dict)
    is_own_work: bool = False  # the student wrote or changed it
    outputs: list[Json] = field(default_factory=list)
    stopped: str | None = None  # why it did not run to its end


@dataclass(frozen=True)
class Rebuilt:
    sheet: Sheet
    cells: list[Cell]
    repairs: list[str]
    handed_in: bool = True


def rebuild(sheet: Sheet, submitted: Sequence[SubmittedCell]) -> Rebuilt:
    """Keep the student's cells in their order, with the instructor's tests and metadata."""
    places = match_cells(sheet, submitted)
    origins = {index: released for released, index in places.items()}
    cells: list[Cell] = []
    for index, cell in enumerate(submitted):
        released = origins.get(index)
        if released is None or not released.is_locked:
            cells.append(_students(cell, released, sheet))
            continue
        cells.append(_restored(released))
        if released.cell_type == "markdown" and _was_edited(cell, released):
            cells.append(_students(cell, None, sheet))  # an answer may be typed into its question
    _insert_missing(sheet, cells)
    return Rebuilt(sheet, cells, _describe(sheet, submitted, places))


def not_handed_in(sheet: Sheet) -> Rebuilt:
    return Rebuilt(sheet, [_restored(cell) for cell in sheet.cells], [], handed_in=False)


def _restored(released: ReleasedCell) -> Cell:
    return Cell(released.cell_type, released.full_source, released)


def _students(cell: SubmittedCell, released: ReleasedCell | None, sheet: Sheet) -> Cell:
    model = released or sheet.named.get(cell.name or "")
    own = bool(cell.source.strip()) and (model is None or _was_edited(cell, model))
    cell_type = released.cell_type if released and released.is_answer else cell.cell_type
    return Cell(cell_type, cell.source, released, cell.attachments, own)


def _was_edited(cell: SubmittedCell, released: ReleasedCell) -> bool:
    """A cell that differs but still has its own checksum is from an earlier release."""
    if same_text(cell.source, released.source):
        return False
    node = {
        "source": cell.source,
        "cell_type": cell.cell_type,
        "metadata": {"nbgrader": cell.marks},
    }
    try:
        return bool(compute_checksum(from_dict(node)) != cell.marks["checksum"])
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        return True


def _insert_missing(sheet: Sheet, cells: list[Cell]) -> None:
    placed = {cell.origin: cell for cell in cells}
    previous = None
    for released in sheet.cells:
        if released not in placed and released.name is not None:
            at = cells.index(previous) + 1 if previous else 0
            while released.is_test and at < len(cells) and cells[at].origin is None:
                at += 1  # the answer may be in a new cell
            placed[released] = cell = _restored(released)
            if released.is_answer:
                cell.source = ""  # its stub could undo an answer that was given elsewhere
            cells.insert(at, cell)
        previous = placed.get(released, previous)


def _describe(sheet: Sheet, submitted: Sequence[SubmittedCell], places: Places) -> list[str]:
    copies = Counter(cell.name for cell in submitted)
    found: dict[str, list[str]] = defaultdict(list)
    for name, released in sheet.named.items():
        if released not in places:
            found["put back in place" if copies[name] else "missing, and restored"].append(name)
            continue
        cell = submitted[places[released]]
        if copies[name] > 1:
            found["copied, and run top to bottom"].append(name)
        if cell.name != name:
            found["without metadata, and matched to the release"].append(name)
        if cell.cell_type != released.cell_type:
            found[f"changed back to {released.cell_type}"].append(name)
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
        f"cell {cell.origin.name if cell.origin and cell.origin.name else number} {stop}"
        for number, cell in enumerate(notebook.cells, 1)
        if (stop := cell.stopped or _refusal(cell))
    ][:10]


def _refusal(cell: Cell) -> str | None:
    refused = any(output.get("ename") == "PermissionError" for output in cell.outputs)
    return "was refused a file outside its folder, or the network" if refused else None
