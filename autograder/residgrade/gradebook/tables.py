"""The gradebook's tables, for statements over many rows. nbgrader commits one cell at a time.

Ours lie in the same database as nbgrader's, so that a score and its reasons are one transaction.
"""

from collections.abc import Collection
from datetime import UTC, datetime
from functools import cache
from typing import Any

import sqlalchemy as sql
from nbgrader import api

Session = Any  # nbgrader's scoped session, which has no annotations

ASSIGNMENTS = api.Assignment.__table__
STUDENTS = api.Student.__table__
SUBMISSIONS = api.SubmittedAssignment.__table__
NOTEBOOKS = api.SubmittedNotebook.__table__
GRADE_CELLS = api.GradeCell.__table__
TASK_CELLS = api.TaskCell.__table__
GRADES = api.Grade.__table__
COMMENTS = api.Comment.__table__

_OURS = sql.MetaData()
_NAME = sql.String(128)

RECORDS = sql.Table(
    "residgrade_record",
    _OURS,
    sql.Column("assignment", _NAME, primary_key=True),
    sql.Column("student", _NAME, primary_key=True),
    sql.Column("format", sql.Integer, nullable=False),
    sql.Column("record", sql.Text(2**24), nullable=False),
)
DUE_DATES = sql.Table(
    "residgrade_due_date",
    _OURS,
    sql.Column("assignment", _NAME, primary_key=True),
    sql.Column("configured", sql.DateTime),
    sql.Column("from_formgrader", sql.DateTime),
    sql.Column("in_force", sql.DateTime),
)
DECISIONS = sql.Table(
    "residgrade_decision",
    _OURS,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("assignment", _NAME, nullable=False, index=True),
    sql.Column("student", _NAME, nullable=False),
    sql.Column("kind", _NAME, nullable=False),
    sql.Column("value", sql.JSON),
    sql.Column("work", _NAME, nullable=False),
    sql.Column("before", sql.Text, nullable=False),
    sql.Column("after", sql.Text, nullable=False),
    sql.Column("who", sql.Text, nullable=False),
    sql.Column("time", sql.DateTime, nullable=False),
    sql.Column("why", sql.Text, nullable=False),
)
RUBRIC_ITEMS = sql.Table(
    "residgrade_rubric_item",
    _OURS,
    sql.Column("cell", _NAME, primary_key=True),  # nbgrader's id of the graded cell
    sql.Column("id", _NAME, primary_key=True),
    sql.Column("position", sql.Integer, nullable=False),
    sql.Column("points", sql.Float, nullable=False),
    sql.Column("text", sql.Text, nullable=False),
    sql.Column("lesson", sql.Text, nullable=False),
    sql.Column("removed", sql.Boolean, nullable=False),
)
TICKS = sql.Table(
    "residgrade_ticks",
    _OURS,
    sql.Column("grade", _NAME, primary_key=True),  # nbgrader's id of one student's grade
    sql.Column("cell", _NAME, nullable=False, index=True),
    sql.Column("ticked", sql.JSON, nullable=False),
    sql.Column("offered", sql.JSON, nullable=False),
    sql.Column("adjustment", sql.Float, nullable=False),
    sql.Column("mark", sql.Float, nullable=False),
)
CLAIMS = sql.Table(
    "residgrade_claim",
    _OURS,
    sql.Column("grade", _NAME, primary_key=True),  # an answer that a marker has open
    sql.Column("marker", _NAME, nullable=False),
    sql.Column("until", sql.Double, nullable=False),
)


def create_ours(session: Session) -> None:
    _OURS.create_all(session.connection())
    session.commit()


def exists(session: Session, table: sql.Table) -> bool:
    """Reading never writes, so it must allow for a gradebook that lacks our tables."""
    return bool(sql.inspect(session.connection()).has_table(table.name))


def select(session: Session, table: sql.Table, *conditions: Any) -> list[Any]:
    """Rows of one of our tables, in the order of its key."""
    query = sql.select(table).where(*conditions).order_by(*table.primary_key)
    return list(session.execute(query)) if exists(session, table) else []


def put(session: Session, table: sql.Table, **row: object) -> None:
    """Insert the row, in place of any with its key."""
    session.execute(sql.delete(table).where(*(key == row[key.name] for key in table.primary_key)))
    session.execute(sql.insert(table), row)


class Layout:
    """The ids of an assignment's notebooks and cells, by name."""

    def __init__(self, gradebook: api.Gradebook, assignment: str) -> None:
        found = gradebook.find_assignment(assignment)
        self.assignment_id = found.id
        self.notebook_ids = {notebook.name: notebook.id for notebook in found.notebooks}
        self.graded = {one.name: _ids(one.grade_cells + one.task_cells) for one in found.notebooks}
        self.commented = {
            one.name: _ids(one.solution_cells + one.task_cells) for one in found.notebooks
        }


def _ids(cells: list[Any]) -> dict[str, str]:
    return {cell.name: cell.id for cell in cells}


def rows_by_cell(
    session: Session, table: sql.Table, notebook: str, cells: Collection[str]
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
