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
from residgrade.course.assignment.master import Completion
from residgrade.course.assignment.notebook import ReleasedNotebook, with_points
from residgrade.course.assignment.side_files import editable_names, side_files
from residgrade.course.assignment.spec import AssignmentSpec
from residgrade.course.secret import released_seal
from residgrade.grading.judge import INSTRUCTOR
from residgrade.grading.master_check import filled
from residgrade.grading.submission.repair import Rebuilt
from residlab.errors import InputError
from residlab.questions.keys import Keys, Released, load_keys


@dataclass(frozen=True)
class GeneratedNotebook:
    """A master, and the two notebooks that are made from it."""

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


def keys_to_release(course: Course, assignment: str) -> Keys:
    """Where students may have an earlier release, its format stands, and with it their marks."""
    is_in_use = released_seal(course, assignment) or course.submitters(assignment)
    keys = load_keys(course.root, assignment, course.release(assignment))
    if not is_in_use:
        keys.released = Released(keys.released.cases)  # in the newest format
    return keys


class GeneratedAssignment:
    """An assignment as today's masters and keys would release it.

    The masters are solved for ``student``. What is released is the same for everyone.
    """

    def __init__(
        self,
        course: Course,
        paths: list[Path],
        keys: Keys,
        secret: bytes | None,
        student: str = INSTRUCTOR,
    ) -> None:
        self.keys, self.secret, assignment = keys, secret, keys.assignment
        written = {path.stem: read_master(path) for path in paths}
        completion = Completion(course, written, keys, secret, student)
        completion.require_places()
        self.bare_answers = completion.bare_answers
        if completion.tested:
            keys.require_one_form(secret)
        self.notebooks = [
            _generate(course, assignment, path, completion.masters[path.stem]) for path in paths
        ]
        originals = tuple(notebook.original() for notebook in self.notebooks)
        files = side_files(course, course.source(assignment))
        editable = {
            name: _without_solutions(course, name, files.pop(name), originals[0].language)
            for name in editable_names(course, assignment)
            if name in files
        }
        files |= keys.release_files(secret) if secret else {}
        self.spec = AssignmentSpec(assignment, originals, files, editable, course)
        self.spec.require_a_key_for_each_test()

    def solved(self) -> list[Rebuilt]:
        """The released notebooks with the masters' solutions, ready to run."""
        pairs = zip(self.spec.notebooks, self.notebooks, strict=True)
        return [filled(original, notebook.master) for original, notebook in pairs]


def _generate(course: Course, assignment: str, path: Path, completed: Json) -> GeneratedNotebook:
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
    return GeneratedNotebook(path.stem, master, with_tests, notebook, course.kernel)


def _without_solutions(course: Course, name: str, data: bytes, language: str) -> bytes:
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
        shown = {
            name: picture
            for name, picture in attachments
            if mentions(cell.source, f"attachment:{name}")
        }
        if shown:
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
