"""A written answer as the student gave it, read from the graded copy of their notebook."""

import re
from dataclasses import dataclass
from functools import cached_property

from residgrade.common.notebooks import Json, joined, nbgrader_metadata, output_text, read_notebook
from residgrade.course.assignment.notebook import ReleasedNotebook, wording
from residgrade.course.secret import read_secret
from residgrade.gradebook import records
from residgrade.gradebook.ledger import Ledger
from residgrade.grading.answer_cells import cells_for
from residgrade.grading.submission.repair import Cell
from residgrade.marking.questions import WrittenQuestion
from residlab.questions.keys import Version

STUB = re.compile(r"YOUR (?:ANSWER|CODE) HERE|raise NotImplementedError\(\)", re.IGNORECASE)


@dataclass(frozen=True)
class WrittenAnswer:
    cells: list[Cell]  # what the student wrote for this question
    earlier: list[Cell]  # all that stands above it

    @cached_property
    def text(self) -> str:
        return "\n\n".join(cell.source.strip() for cell in self.cells)

    @property
    def printed(self) -> str:
        outputs = [output for cell in self.cells for output in cell.outputs]
        texts = [
            joined(one.get("data", {}).get("text/plain", "")) or output_text(one) for one in outputs
        ]
        return "\n".join(filter(None, texts))

    @property
    def has_pictures(self) -> bool:
        return any(cell.attachments or figures(cell) for cell in self.cells)

    @property
    def is_blank(self) -> bool:
        """Nothing but punctuation, or what nbgrader put there."""
        return not self.has_pictures and not re.search(r"[^\s#.?!*_–—-]", STUB.sub("", self.text))


def figures(cell: Cell) -> list[Json]:
    return [
        one
        for one in cell.outputs
        if any(kind.startswith("image/") for kind in one.get("data", {}))
    ]


def read_answer(ledger: Ledger, question: WrittenQuestion, student: str) -> WrittenAnswer:
    original = question.original
    path = ledger.course.autograded(student, ledger.assignment) / f"{original.name}.ipynb"
    cells = _cells(original, read_notebook(path))
    index = [cell.origin for cell in cells].index(question.cell)
    return WrittenAnswer(cells_for(cells, index), cells[:index])


def personal_version(ledger: Ledger, student: str) -> Version | None:
    """The student's own truth and right answers, if the assignment is personal."""
    record = records.load(ledger.session, ledger.assignment, [student]).get(student)
    if not (record and record.worked_under and ledger.spec.keys.personal):
        return None
    return ledger.spec.keys.version(read_secret(ledger.course), record.worked_under)


def _cells(original: ReleasedNotebook, graded: Json) -> list[Cell]:
    unnamed = {cell.source: cell for cell in original.cells if cell.name is None}
    cells = []
    for node in graded["cells"]:
        source = joined(node["source"])
        origin = original.named.get(nbgrader_metadata(node).get("grade_id", "")) or unnamed.get(
            source
        )
        is_own = origin is None or (origin.is_answer and wording(source) != wording(origin.source))
        cell = Cell(node["cell_type"], source, origin, node.get("attachments", {}))
        cell.is_own_work, cell.outputs = is_own and bool(source.strip()), node.get("outputs", [])
        cells.append(cell)
    return cells
