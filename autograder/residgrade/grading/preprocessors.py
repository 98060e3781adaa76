"""The preprocessors and hooks that a course has added to nbgrader's autograding."""

import json
import logging
import threading
from collections.abc import Sequence

from nbconvert.preprocessors import Preprocessor
from nbformat import from_dict
from nbgrader import preprocessors as stock
from nbgrader.converters import Autograde
from traitlets.utils.importstring import import_item

from residgrade.common.notebooks import Json, joined, notebook_text
from residgrade.course import Course
from residgrade.grading.submission.repair import Cell, Rebuilt
from residlab.errors import InputError

# Our engine does the work of these, so it cannot honour a course's own version of one.
REPLACED = (stock.Execute, stock.OverwriteCells, stock.SaveAutoGrades, stock.AssignLatePenalties)
# Of nbgrader's and nbconvert's own, only this one has an effect that the engine lacks.
KEPT = (stock.IgnorePattern,)


class CoursePreprocessors:
    def __init__(self, course: Course, assignment: str) -> None:
        self.course = course
        self.converter = Autograde(
            coursedir=course.directory, config=course.config, log=logging.getLogger("residgrade")
        )
        self.resources = {"assignment": assignment, "db_url": course.directory.db_url}
        self.before: list[Preprocessor] = []
        self.after: list[Preprocessor] = []
        self._one_at_a_time = threading.Lock()  # preprocessors keep their state on themselves
        stage = self.before
        for entry in self.converter.sanitize_preprocessors + self.converter.autograde_preprocessors:
            kind = import_item(entry) if isinstance(entry, str) else entry
            if kind is stock.Execute:
                stage = self.after
            elif issubclass(kind, REPLACED) and kind not in REPLACED:
                raise InputError(
                    f"This course replaces one of nbgrader's grading steps with {kind.__name__}, "
                    "which residgrade cannot run. Remove it from c.Autograde's preprocessors."
                )
            elif kind in KEPT or not kind.__module__.startswith(("nbgrader.", "nbconvert.")):
                step = kind(parent=self.converter)
                stage += [step] if step.enabled else []

    def call_hook(self, name: str, student: str) -> None:
        """Call ``pre_convert_hook`` or ``post_convert_hook``. A failure is only logged."""
        if hook := getattr(self.converter, name):
            assignment = self.resources["assignment"]
            notebooks = list(map(str, self.course.submitted(student, assignment).glob("*.ipynb")))
            try:
                with self._one_at_a_time:
                    hook(assignment=assignment, student=student, notebooks=notebooks)
            except Exception:
                self.converter.log.warning("%s failed for %s", name, student, exc_info=True)

    def apply(self, steps: list[Preprocessor], notebooks: Sequence[Rebuilt], student: str) -> None:
        for notebook in notebooks if steps else []:
            known = {f"cell-{index}": cell for index, cell in enumerate(notebook.cells)}
            nodes = [_node(cell_id, cell) for cell_id, cell in known.items()]
            node = from_dict(json.loads(notebook_text(nodes, notebook.original.metadata)))
            names = {**self.resources, "student": student, "notebook": notebook.original.name}
            resources = {"nbgrader": names, "metadata": {}}
            with self._one_at_a_time:
                for step in steps:
                    node, resources = step(node, resources)
            notebook.cells[:] = [_cell(changed, known) for changed in node.cells]


def _node(cell_id: str, cell: Cell) -> Json:
    metadata = cell.origin.node["metadata"] if cell.origin else {}
    node = {"id": cell_id, "cell_type": cell.cell_type, "source": cell.source, "metadata": metadata}
    code = {"outputs": cell.outputs, "execution_count": None} if cell.cell_type == "code" else {}
    return node | code


def _cell(node: Json, known: dict[str, Cell]) -> Cell:
    cell = known.get(node.get("id", ""), Cell(node["cell_type"], ""))
    cell.source, cell.outputs = joined(node["source"]), node.get("outputs", [])
    return cell
