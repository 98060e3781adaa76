"""nbgrader's tables, for statements over many rows. Its own methods commit one cell at a time."""

from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from typing import Any

import sqlalchemy as sql
from nbgrader import api

STUDENTS = api.Student.__table__
SUBMISSIONS = api.SubmittedAssignment.__table__
NOTEBOOKS = api.SubmittedNotebook.__table__
GRADES = api.Grade.__table__
COMMENTS = api.Comment.__table__


class Layout:
    """The ids of an assignment's notebooks and cells, by name."""

    def __init__(self, gradebook: api.Gradebook, assignment: str) -> None:
        found = gradebook.find_assignment(assignment)
        self.assignment_id = found.id
        self.notebook_ids = {notebook.name: notebook.id for notebook in found.notebooks}
        self.graded = {
            notebook.name: {
                cell.name: cell.id for cell in notebook.grade_cells + notebook.task_cells
            }
            for notebook in found.notebooks
        }
        self.commented = {
            notebook.name: {
                cell.name: cell.id for cell in notebook.solution_cells + notebook.task_cells
            }
            for notebook in found.notebooks
        }


def rows_by_cell(
    session: Any, table: sql.Table, notebook: str, cells: Iterable[str]
) -> dict[str, Any]:
    """One submitted notebook's grades or comments."""
    rows = session.execute(_by_cell(table), {"notebook": notebook, "cells": list(cells)})
    return {row.cell_id: row for row in rows}


@cache
def _by_cell(table: sql.Table) -> sql.Executable:
    # Naming the cells lets the database use nbgrader's index, which starts with the cell.
    return sql.select(table).where(
        table.c.notebook_id == sql.bindparam("notebook"),
        table.c.cell_id.in_(sql.bindparam("cells", expanding=True)),
    )


def stored_time(time: datetime | None) -> datetime | None:
    """nbgrader keeps times in UTC, without a zone."""
    return time and time.astimezone(UTC).replace(tzinfo=None)
