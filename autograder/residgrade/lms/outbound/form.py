"""A downloaded sheet being filled in, and the file that the LMS will accept."""

import html
import re
from dataclasses import replace
from itertools import chain

from residgrade.course.roster import Person
from residgrade.gradebook.results import StudentResult
from residgrade.gradebook.spreadsheet import inert
from residgrade.lms.service import GradeColumn
from residgrade.lms.sheet import GradeSheet
from residgrade.wording import number
from residlab.tables.grid import Dialect, to_bytes
from residlab.tables.numbers import decimal_mark, is_number, to_number

_OUR_COMMENT = "Marks by question: "
_NOT_TO_BE_GRADED = {
    **dict.fromkeys(("ex", "excused", "exempt", "exempted"), "excused"),
    "n/a": "not assigned, or still anonymous, in the LMS",
}


class Form:
    def __init__(self, sheet: GradeSheet, column: GradeColumn, suffix: str) -> None:
        self.sheet, self.column = sheet, column
        self.rows = [list(row) for row in sheet.rows]
        self.filled: set[int] = set()
        self.dialect = _dialect(sheet, suffix)
        numeric = [one.position for one in sheet.service.grade_columns(sheet)]
        numeric += [sheet.columns["maximum"]] if "maximum" in sheet.columns else []
        cells = (row[at] for row in self.rows for at in numeric)
        self.decimal = decimal_mark(chain(cells, [column.points])) or "."
        if self.decimal == "," and self.dialect.separator != sheet.grid.dialect.separator:
            # The commas are a spreadsheet's doing, like the separator.
            self.decimal = "."
            for row in self.rows:
                for at in numeric:
                    row[at] = re.sub(r"^(-?\d+),(\d+)$", r"\1.\2", row[at])

    def grade(self, at: int) -> str:
        """What the row's grade cell holds."""
        return self.rows[at][self.column.position].strip()

    def old_score(self, at: int) -> float | None:
        return to_number(self.grade(at), self.decimal)

    def why_closed(self, at: int) -> str:
        if self.sheet.service.is_locked(self.sheet, self.rows[at]):
            return "the grade is locked in the LMS"
        return _NOT_TO_BE_GRADED.get(self.grade(at).lower(), "")

    def fill(self, at: int, score: float, result: StudentResult) -> None:
        row = self.rows[at]
        row[self.column.position] = f"{score:.2f}".replace(".", self.decimal)
        self.filled.add(at)
        comment = self.sheet.cell(row, "comment")
        if "comment" in self.sheet.columns and (not comment or _OUR_COMMENT in comment[:30]):
            row[self.sheet.columns["comment"]] = _comment(result)

    def restore_zeros(self, at: int, person: Person) -> None:
        """Put back an id's leading zeros, which a spreadsheet may have dropped."""
        for role in ("login", "sis"):
            cell, known = self.sheet.cell(self.rows[at], role), person.ids.get(role, "")
            if cell and cell != known and known.lstrip("0") == cell:
                self.rows[at][self.sheet.columns[role]] = known

    def to_bytes(self, only_new_grades: bool) -> bytes:
        sheet = self.sheet
        named = [at for at, title in enumerate(sheet.header) if title]
        positions = sheet.service.in_order(sheet, named)
        rows = {at: row for at, row in enumerate(self.rows) if sheet.rows[at] != sheet.grid.header}
        if only_new_grades:
            needed = {*sheet.columns.values(), self.column.position}
            positions = [at for at in positions if at in needed or sheet.service.per_assignment]
            rows = {at: rows[at] for at in sorted(self.filled)}
        roles = ("name", "first", "last", "text")
        written_by_students = {sheet.columns[role] for role in roles if role in sheet.columns}
        table = [
            [
                inert(row[at]) if at in written_by_students and not is_number(row[at]) else row[at]
                for at in positions
            ]
            for row in rows.values()
        ]
        return to_bytes([[sheet.header[at] for at in positions], *table], self.dialect)


def _dialect(sheet: GradeSheet, suffix: str) -> Dialect:
    """The sheet's own, as far as the LMS accepts it. The file's ending decides on tabs."""
    given, accepted = sheet.grid.dialect, sheet.service.separators
    if "\t" in accepted and suffix.lower() in (".xls", ".tsv", ".txt"):
        return Dialect("\t", "utf-16-le", byte_order_mark=True, quote_all=given.quote_all)
    separator = given.separator if given.separator in accepted.replace("\t", "") else accepted[0]
    newline = "\n" if given.newline == "\n" else "\r\n"
    marked = given.byte_order_mark and given.encoding.startswith("utf-8")
    return replace(
        Dialect(separator, newline=newline, quote_all=given.quote_all), byte_order_mark=marked
    )


def _comment(result: StudentResult) -> str:
    marks = ", ".join(f"{q.name} {number(q.score, 2)}/{number(q.points)}" for q in result.questions)
    late = f" Late penalty: {number(result.late_penalty, 2)}." if result.late_penalty else ""
    return html.escape(f"{_OUR_COMMENT}{marks}.{late}")  # Moodle shows a comment as HTML
