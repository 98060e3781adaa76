"""Storing an assignment's cells in the gradebook, also when work has been graded already.

nbgrader's own step refuses to add or drop a cell once there are submissions.
"""

import json
import shlex
from collections.abc import Sequence
from typing import Any

from nbformat import NotebookNode
from nbgrader import api, utils

from residgrade.common.notebooks import nbgrader_metadata
from residgrade.common.wording import some
from residgrade.gradebook import records, rubrics
from residgrade.release.generate import GeneratedNotebook
from residgrade.release.options import Options
from residlab.errors import InputError

CellKey = tuple[type, str]


def store_cells(
    gradebook: api.Gradebook,
    assignment: str,
    generated: Sequence[GeneratedNotebook],
    options: Options,
) -> None:
    """Make the changes in the session. The caller commits them once the files are in place."""
    session = gradebook.db
    found = session.query(api.Assignment).filter_by(name=assignment).one_or_none()
    if found is None:
        session.add(found := api.Assignment(assignment, course_id=gradebook.course_id or ""))
    notebooks = {notebook.name: notebook for notebook in found.notebooks}
    for new in generated:
        notebook = notebooks.pop(new.name, None)
        if notebook is None:
            session.add(notebook := api.Notebook(name=new.name, assignment=found))
        notebook.kernelspec = json.dumps(new.with_tests.metadata.get("kernelspec", {}))
        _set_cells(session, notebook, _wanted_cells(new.with_tests), options)
    for notebook in notebooks.values():
        _set_cells(session, notebook, {}, options)
        for row in [*notebook.submissions, notebook]:
            session.delete(row)


def _wanted_cells(notebook: NotebookNode) -> dict[CellKey, dict[str, Any]]:
    wanted: dict[CellKey, dict[str, Any]] = {}
    for cell in notebook.cells:
        metadata = nbgrader_metadata(cell)
        graded = {"max_score": float(metadata.get("points") or 0), "cell_type": cell.cell_type}
        roles = [
            (api.GradeCell, utils.is_grade(cell), graded),
            (api.TaskCell, utils.is_task(cell), graded),
            (api.SolutionCell, utils.is_solution(cell), {}),
        ]
        wanted |= {(kind, metadata["grade_id"]): columns for kind, holds, columns in roles if holds}
        if utils.is_locked(cell) or any(holds for _, holds, _ in roles):
            wanted[api.SourceCell, metadata["grade_id"]] = {
                "cell_type": cell.cell_type,
                "locked": utils.is_locked(cell),
                "source": cell.source,
                "checksum": metadata.get("checksum"),
            }
    return wanted


def _set_cells(
    session: Any, notebook: api.Notebook, wanted: dict[CellKey, dict[str, Any]], options: Options
) -> None:
    stored = [
        *notebook.grade_cells,
        *notebook.task_cells,
        *notebook.solution_cells,
        *notebook.source_cells,
    ]
    existing = {(type(cell), cell.name): cell for cell in stored}
    for (kind, name), columns in wanted.items():
        cell = existing.pop((kind, name), None)
        if cell is None:
            session.add(kind(name=name, notebook=notebook, **columns))
        else:
            if "max_score" in columns and columns["max_score"] != cell.max_score:
                _follow_points(session, cell, columns["max_score"], options.scale_marks)
            for column, value in columns.items():
                setattr(cell, column, value)
    for cell in existing.values():
        grades = session.query(api.Grade).filter_by(cell_id=cell.id).all()
        comments = session.query(api.Comment).filter_by(cell_id=cell.id).all()
        marked = sum(grade.manual_score is not None for grade in grades)
        if marked and not options.drop_marks:
            raise InputError(
                f"Cell {cell.name} of {notebook.name}.ipynb is gone, and holds {marked} "
                "manual marks. If you renamed the cell or the notebook, undo that. "
                f"`residgrade release {shlex.quote(notebook.assignment.name)} --drop-marks` "
                "discards them."
            )
        for row in [*grades, *comments, cell]:
            session.delete(row)


def _follow_points(session: Any, cell: Any, points: float, scale: bool | None) -> None:
    """Convert a cell's manual marks to its new points, or check that they may stay as they are."""
    grades = session.query(api.Grade).filter_by(cell_id=cell.id)
    marked = grades.filter(api.Grade.manual_score.is_not(None)).all()
    if not marked:
        return
    assignment = cell.notebook.assignment.name
    if scale:
        factor = points / cell.max_score if cell.max_score else 1.0
        for grade in marked:
            grade.manual_score *= factor
        rubrics.scale(session, cell.id, factor)
        records.scale_outdated_marks(session, assignment, cell.notebook.name, cell.name, factor)
        return
    change = f"Cell {cell.name} goes from {cell.max_score:g} to {points:g} points"
    convert = f"run `residgrade release {shlex.quote(assignment)} --scale-marks` to convert"
    if too_high := sorted(grade.student.id for grade in marked if grade.manual_score > points):
        raise InputError(
            f"{change}, which is less than the marks of {some(too_high)}. Either {convert} all "
            "its marks, or lower those at the desk and then release with --keep-marks."
        )
    if scale is None:
        raise InputError(
            f"{change}, and holds {len(marked)} manual marks. Either {convert} them, or release "
            "with --keep-marks to leave them as they are."
        )
