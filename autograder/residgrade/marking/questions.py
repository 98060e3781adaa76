"""The questions that a person marks, with what the master says about marking them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from residgrade.common.files import digest
from residgrade.common.notebooks import joined, nbgrader_metadata, read_notebook
from residgrade.course.assignment.notebook import ReleasedCell, ReleasedNotebook
from residgrade.course.assignment.titles import titles
from residgrade.gradebook.ledger import Ledger
from residgrade.gradebook.results import RubricItem

# - (+2) Says that counts are whole numbers. [01-bands#Heading text]
RUBRIC_LINE = re.compile(
    r"^[ \t#]*[-*] +\((?P<points>[+\-−]?\d+(?:\.\d+)?)\) +(?P<text>.+(?:\n {2,}[^\s*-].*)*)\n?",
    re.MULTILINE,
)
LESSON = re.compile(r" *\[([\w-]+#[^\]]+)\]$")
DELIMITER = re.compile(r"^.*(?:BEGIN|END) (?:SOLUTION|MARK SCHEME).*\n?", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class WrittenQuestion:
    """Prose, code or a task: any cell with points that no test scores."""

    original: ReleasedNotebook
    cell: ReleasedCell
    name: str
    label: str  # its name, with its notebook's if two share it
    title: str
    points: float
    grade_cell: str  # nbgrader's ids
    comment_cell: str | None
    note: str  # the model answer or marking scheme, without the rubric
    rubric: tuple[RubricItem, ...]  # as in the master

    @property
    def is_task(self) -> bool:
        """A task has no answer cell of its own."""
        return not self.cell.is_answer

    @property
    def prompt(self) -> list[ReleasedCell]:
        """The text that asks the question."""
        if self.is_task:
            return [self.cell]
        above = reversed(self.original.cells[: self.original.cells.index(self.cell)])
        prompt = []
        for cell in takewhile(lambda cell: not cell.is_answer and cell.points is None, above):
            prompt.append(cell)
            if cell.cell_type == "markdown" and cell.source.startswith("#"):
                break
        return [cell for cell in reversed(prompt) if cell.cell_type == "markdown"]


def written_questions(ledger: Ledger) -> list[WrittenQuestion]:
    places = [
        (original, name)
        for original in ledger.spec.notebooks
        for name, cell in original.named.items()
        if cell.points is not None and not cell.is_test
    ]
    uses = Counter(name for _, name in places)
    masters = {one: _master_sources(ledger, one) for one in {original for original, _ in places}}
    questions = []
    for original, name in places:
        cell, source = original.named[name], masters[original].get(name, "")
        if not cell.is_answer:
            source = _without_prompt(source, cell)
        questions.append(
            WrittenQuestion(
                original,
                cell,
                name,
                label=name if uses[name] == 1 else f"{original.name}/{name}",
                title=titles(original)[name],
                points=original.points[name],
                grade_cell=ledger.layout.graded[original.name][name],
                comment_cell=ledger.layout.commented[original.name].get(name),
                note=DELIMITER.sub("", RUBRIC_LINE.sub("", source)).strip(),
                rubric=tuple(read_rubric(source)),
            )
        )
    return questions


def read_rubric(note: str) -> Iterator[RubricItem]:
    for line in RUBRIC_LINE.finditer(note):
        text = " ".join(line["text"].split())
        lesson = LESSON.search(text)
        text = LESSON.sub("", text)
        points = float(line["points"].replace("−", "-"))
        yield RubricItem(digest(points, text)[:12], points, text, lesson[1] if lesson else "")


def _without_prompt(source: str, task: ReleasedCell) -> str:
    """A task's cell in the master holds both what students read and the marking scheme."""
    prompt = {line.strip() for line in task.source.splitlines()} - {""}
    return "".join(line for line in source.splitlines(True) if line.strip() not in prompt)


def _master_sources(ledger: Ledger, original: ReleasedNotebook) -> dict[str, str]:
    path = ledger.course.source(ledger.assignment) / f"{original.name}.ipynb"
    cells = read_notebook(path)["cells"] if path.exists() else []
    return {nbgrader_metadata(cell).get("grade_id", ""): joined(cell["source"]) for cell in cells}
