"""Making students' notebooks from masters, with nbgrader's preprocessors, and writing nothing."""

import contextlib
import copy
import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import nbformat
from nbformat import NotebookNode
from nbgrader import nbgraderformat, utils
from nbgrader.converters import GenerateAssignment
from nbgrader.preprocessors import ClearHiddenTests, ClearSolutions, SaveCells
from traitlets.utils.importstring import import_item

from residgrade.common.notebooks import Json, nbgrader_metadata
from residgrade.course import Course
from residgrade.course.assignment.notebook import ReleasedNotebook, with_points
from residlab.errors import InputError


@dataclass(frozen=True)
class Draft:
    name: str
    master: NotebookNode
    with_tests: NotebookNode  # without solutions; what the gradebook stores
    released: NotebookNode
    kernel: str

    def original(self) -> ReleasedNotebook:
        named = {
            cell.metadata.nbgrader.grade_id: cell
            for cell in self.with_tests.cells
            if "grade_id" in nbgrader_metadata(cell)
        }
        points = {
            name: float(cell.metadata.nbgrader.points)
            for name, cell in named.items()
            if utils.is_grade(cell) or utils.is_task(cell)
        }
        sources = {name: cell.source for name, cell in named.items()}
        return ReleasedNotebook.build(self.name, self.released, sources, points, self.kernel)


def generate(course: Course, assignment: str, path: Path, completed: Json) -> Draft:
    master = nbformat.from_dict(completed)
    converter = _converter(course)
    names = {"assignment": assignment, "notebook": path.stem, "student": "."}
    resources = {"nbgrader": names, "metadata": {"name": path.stem, "path": str(path.parent)}}
    notebook = copy.deepcopy(master)
    with_tests = None
    for entry in converter.preprocessors:
        kind = import_item(entry) if isinstance(entry, str) else entry
        if issubclass(kind, SaveCells):
            with_tests = copy.deepcopy(notebook)
        else:
            with contextlib.chdir(course.root):  # header and footer paths are relative to it
                notebook = _apply(kind(parent=converter), notebook, resources, path)
    if with_tests is None:
        raise InputError("c.GenerateAssignment.preprocessors must include SaveCells.")
    _drop_hidden_pictures(notebook)
    return Draft(path.stem, master, with_tests, notebook, course.kernel)


def without_solutions(course: Course, name: str, data: bytes, language: str) -> bytes:
    """A file that students edit, cleared as a code cell is. Any other byte stays as it is."""
    cell = nbformat.v4.new_code_cell(data.decode(errors="surrogateescape"))
    metadata = {"kernelspec": {"name": language, "display_name": language, "language": language}}
    notebook = nbformat.v4.new_notebook(cells=[cell], metadata=metadata)
    converter = _converter(course)
    for kind in (ClearSolutions, ClearHiddenTests):
        try:
            notebook = kind(parent=converter, enforce_metadata=False)(notebook, {})[0]
        except RuntimeError as error:
            raise InputError(f"{name}: {error}") from error
    return str(notebook.cells[0].source).encode(errors="surrogateescape")


def mentions(source: str, address: str) -> bool:
    """Whether the text holds this address in full, percent-encoded or not."""
    whole = re.compile(rf"(?<![\w-]){re.escape(address)}(?![\w-]|\.\w)")
    return bool(whole.search(source) or whole.search(unquote(source)))


def _converter(course: Course) -> GenerateAssignment:
    return GenerateAssignment(
        coursedir=course.directory, config=course.config, log=logging.getLogger("residgrade")
    )


def _drop_hidden_pictures(notebook: NotebookNode) -> None:
    """nbgrader clears a model answer's text, and leaves what was attached to it or drawn by it."""
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        attachments = cell.pop("attachments", {}).items()
        if shown := {k: v for k, v in attachments if mentions(cell.source, f"attachment:{k}")}:
            cell.attachments = shown


def cell_label(cell: NotebookNode, index: int) -> str:
    return f"cell {cell.metadata.get('nbgrader', {}).get('grade_id') or index + 1}"


def read_master(path: Path) -> NotebookNode:
    try:
        master: NotebookNode = nbformat.read(path, as_version=4)
        nbgraderformat.MetadataValidator().validate_nb(master)
    except nbgraderformat.SchemaTooOldError as error:
        raise InputError(
            f"{path.name} has old nbgrader metadata. Run `nbgrader update .`"
        ) from error
    except Exception as error:
        raise InputError(
            f"{path.name} is not a valid master: {str(error).splitlines()[0]}"
        ) from error
    for cell in master.cells:
        if utils.is_grade(cell) and not utils.is_solution(cell):
            # The cell's points are the weight. Its call repeats them for the student's own check.
            cell.source = with_points(cell.source, cell.metadata.nbgrader.points)
    return master


def _apply(
    step: Any, notebook: NotebookNode, resources: dict[str, Any], path: Path
) -> NotebookNode:
    """nbgrader's errors do not say which cell they are about."""
    place = path.name
    preprocess_cell = step.preprocess_cell

    def tracked(cell: NotebookNode, resources: Any, index: int) -> Any:
        nonlocal place
        place = f"{path.name}, {cell_label(cell, index)}"
        return preprocess_cell(cell, resources, index)

    step.preprocess_cell = tracked
    try:
        result: NotebookNode = step(notebook, resources)[0]
    except Exception as error:
        raise InputError(f"{place}: {error}") from error
    return result
