"""Rubric items, and which of them each answer has. The mark itself is in nbgrader's table."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sqlalchemy as sql

from residgrade.gradebook import tables
from residgrade.gradebook.results import RubricItem
from residgrade.gradebook.tables import RUBRIC_ITEMS, TICKS, Session


@dataclass(frozen=True)
class Ticks:
    """How a mark is made up."""

    items: tuple[str, ...] = ()  # their ids
    adjustment: float = 0.0
    offered: tuple[str, ...] = ()  # the rubric's items at the time. No marker withheld a later one.

    def within(self, rubric: Sequence[RubricItem]) -> "Ticks":
        """As a marker who has this rubric before them gives it."""
        offered = tuple(item.id for item in rubric)
        return Ticks(tuple(id for id in offered if id in self.items), self.adjustment, offered)

    def mark(self, rubric: Sequence[RubricItem], points: float) -> float:
        total = sum(item.points for item in rubric if item.id in self.items) + self.adjustment
        return round(min(max(total, 0.0), points), 6)


def load_items(session: Session, cells: Collection[str]) -> dict[str, list[RubricItem]]:
    """By nbgrader's id of the cell, for those that have ever had an item stored."""
    rows = tables.select(session, RUBRIC_ITEMS, RUBRIC_ITEMS.c.cell.in_(cells))
    items: dict[str, list[RubricItem]] = {row.cell: [] for row in rows}
    for row in sorted(rows, key=lambda row: row.position):
        if not row.removed:
            items[row.cell].append(RubricItem(row.id, row.points, row.text, row.lesson))
    return items


def every_id(session: Session, cell: str) -> set[str]:
    """Those of removed items too."""
    return {row.id for row in tables.select(session, RUBRIC_ITEMS, RUBRIC_ITEMS.c.cell == cell)}


def add_items(session: Session, cell: str, items: Sequence[RubricItem]) -> None:
    for position, item in enumerate(items, len(every_id(session, cell))):
        tables.put(session, RUBRIC_ITEMS, **vars(item), cell=cell, position=position, removed=False)


def change_item(session: Session, cell: str, id: str, new: RubricItem | None) -> None:
    """None removes it."""
    values = vars(new) | {"id": id} if new else {"removed": True}
    session.execute(sql.update(RUBRIC_ITEMS).filter_by(cell=cell, id=id).values(values))


def save_ticks(session: Session, cell: str, grade: str, ticks: Ticks, mark: float | None) -> None:
    made_of = {"ticked": ticks.items, "offered": ticks.offered, "adjustment": ticks.adjustment}
    tables.put(session, TICKS, grade=grade, cell=cell, mark=mark, **made_of)


def load_ticks(session: Session, grades: sql.ColumnElement[bool]) -> dict[str, Ticks]:
    """By grade. Ticks explain one mark, so they lapse if Formgrader or a sheet changes it."""
    if not tables.exists(session, TICKS):
        return {}
    explained = sql.func.abs(tables.GRADES.c.manual_score - TICKS.c.mark) < 1e-6
    query = sql.select(TICKS).join(tables.GRADES, tables.GRADES.c.id == TICKS.c.grade)
    rows = session.execute(query.where(explained, grades))
    return {row.grade: Ticks(tuple(row.ticked), row.adjustment, tuple(row.offered)) for row in rows}


def scale(session: Session, cell: str, factor: float) -> None:
    """Follow manual marks that were scaled. ``cell`` is nbgrader's id of their cell."""
    if not tables.exists(session, TICKS):
        return
    for table, columns in [(RUBRIC_ITEMS, ["points"]), (TICKS, ["adjustment", "mark"])]:
        scaled = {column: table.c[column] * factor for column in columns}
        session.execute(sql.update(table).filter_by(cell=cell).values(scaled))
