"""Taking the cells, and nothing else, from a file that may be a notebook."""

import json
from dataclasses import dataclass, field
from typing import Any

from residgrade.common.notebooks import Json, joined, pictures
from residgrade.common.pictures import KINDS, PASTED
from residgrade.grading.submission.statements import statements

MOST_CELLS = 2000
MOST_SOURCE = 2_000_000  # characters, in all cells together


class Unreadable(Exception):
    """Says what the file is instead, to follow its name in a sentence."""


@dataclass(frozen=True, eq=False)
class SubmittedCell:
    cell_type: str
    source: str
    cell_id: str | None = None
    nbgrader: Json = field(default_factory=dict)  # its metadata, as the student left it
    attachments: Json = field(default_factory=dict)

    @property
    def name(self) -> str | None:
        return _text_or_none(self.nbgrader.get("grade_id"))


def parse_cells(data: bytes) -> list[SubmittedCell]:
    for magic, kind in [(b"%PDF", "a PDF"), (b"PK\3\4", "a zip or Office file")]:
        if data.startswith(magic):
            raise Unreadable(f"is {kind}, not a notebook")
    if not data.strip():
        raise Unreadable("is empty")
    try:
        notebook = json.loads(data)
    except (ValueError, RecursionError) as error:
        started = data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
        raise Unreadable("is cut short or damaged" if started else "is not a notebook") from error
    nodes = notebook.get("cells") if isinstance(notebook, dict) else None
    if not isinstance(nodes, list):
        raise Unreadable("is not a notebook of format 4")
    if len(nodes) > MOST_CELLS:
        raise Unreadable(f"has more than {MOST_CELLS} cells")
    try:
        cells = [cell for cell in map(_parse_cell, nodes) if not _is_for_host(cell)]
    except (TypeError, AttributeError) as error:
        raise Unreadable("has a damaged cell") from error
    if sum(map(_length, cells)) > MOST_SOURCE:
        raise Unreadable(f"has more than {MOST_SOURCE:,} characters of code and text")
    return cells


def _is_for_host(cell: SubmittedCell) -> bool:
    """A cell that is there for a hosted service. It is no one's work, and does nothing here."""
    if cell.cell_type != "code":
        return cell.cell_id == "view-in-github"  # Colab's badge
    parts = statements(cell.source) if "_get_ready()" in cell.source else None
    return [part.text.partition("(")[0] for part in parts or []] == ["def _get_ready", "_get_ready"]


def _length(cell: SubmittedCell) -> int:
    return len(cell.source if cell.cell_type == "code" else PASTED.sub("", cell.source))


def _parse_cell(node: Json) -> SubmittedCell:
    metadata = _mapping(node.get("metadata"))
    source = _encodable(joined(node.get("source") or "")).replace("\r\n", "\n")
    cell_type = node.get("cell_type")
    if cell_type not in ("code", "markdown", "raw"):
        raise TypeError("a cell of unknown type may be code that should have run")
    return SubmittedCell(
        cell_type,
        source,
        _text_or_none(node.get("id")) or _text_or_none(metadata.get("id")),  # Colab moves the id
        _mapping(metadata.get("nbgrader")),
        {
            _encodable(name): found
            for name, bundle in _mapping(node.get("attachments")).items()
            if (found := pictures(_mapping(bundle), KINDS))
        },
    )


def _encodable(text: str) -> str:
    """JSON can hold half of a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _text_or_none(value: Any) -> str | None:
    return value if isinstance(value, str) else None
