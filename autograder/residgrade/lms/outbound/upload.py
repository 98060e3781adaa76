"""A downloaded sheet being filled in, and the file that the LMS will accept."""

import html
import re
from enum import StrEnum
from itertools import chain

from residgrade.common.wording import number
from residgrade.course.roster import Person
from residgrade.gradebook.results import StudentResult
from residgrade.gradebook.spreadsheet import escape_formula
from residgrade.lms.gradesheet import GradeSheet
from residgrade.lms.services.base import GradeColumn
from residlab.tables.grid import Dialect, to_bytes
from residlab.tables.numbers import decimal_mark, is_number, to_number

_MARKS, _SET_BY_HAND = "Marks by question: ", "Your instructor set this score."
_EXCUSED = "You are excused from this assignment."
_OUR_COMMENTS = (_MARKS, _SET_BY_HAND, _EXCUSED)


class Closed(StrEnum):
    """Why the LMS would not take a row's grade, or should not be sent one."""

    LOCKED = "the grade is locked in the LMS"
    EXCUSED = "excused"
    NOT_ASSIGNED = "not assigned, or still anonymous, in the LMS"


_CLOSING_GRADES = {
    **dict.fromkeys(("ex", "excused", "exempt", "exempted"), Closed.EXCUSED),
    "n/a": Closed.NOT_ASSIGNED,
}


class UploadFile:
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

    def why_closed(self, at: int) -> Closed | None:
        if self.sheet.service.is_locked(self.sheet, self.rows[at]):
            return Closed.LOCKED
        return _CLOSING_GRADES.get(self.grade(at).lower())

    def fill(self, at: int, score: float, result: StudentResult) -> None:
        self.rows[at][self.column.position] = f"{score:.2f}".replace(".", self.decimal)
        self.filled.add(at)
        if "comment" in self.sheet.columns:
            self._comment(at, _SET_BY_HAND if result.override else _marks(result))

    def excuse(self, at: int) -> None:
        """With the LMS's own mark. Where it has none, a comment at least tells the student."""
        if self.sheet.service.excused or self._comment(at, _EXCUSED):
            self.rows[at][self.column.position] = self.sheet.service.excused
            self.filled.add(at)

    def _comment(self, at: int, text: str) -> bool:
        """Write a comment, if there is a place for it that the instructor has not used."""
        start = self.sheet.cell(self.rows[at], "comment")[:60]  # Moodle may put HTML before ours
        is_instructors = bool(start) and not any(ours in start for ours in _OUR_COMMENTS)
        if "comment" not in self.sheet.columns or is_instructors:
            return False
        self.rows[at][self.sheet.columns["comment"]] = html.escape(text)  # Moodle shows it as HTML
        return True

    def restore_zeros(self, at: int, person: Person) -> None:
        """Put back an id's leading zeros, which a spreadsheet may have dropped."""
        for role in ("login", "sis"):
            cell, known = self.sheet.cell(self.rows[at], role), person.ids.get(role, "")
            if cell and cell != known and known.lstrip("0") == cell:
                self.rows[at][self.sheet.columns[role]] = known

    def to_bytes(self) -> bytes:
        """Only the rows and the column with our grades. Any other cell could undo a newer grade."""
        sheet, service = self.sheet, self.sheet.service
        needed = {at for role, at in sheet.columns.items() if role not in service.not_uploaded}
        positions = [
            at
            for at, title in enumerate(sheet.header)
            if title and (at in needed or at == self.column.position or service.per_assignment)
        ]
        positions = service.in_order(sheet, positions)
        roles = ("name", "first", "last", "text")
        written_by_students = {sheet.columns[role] for role in roles if role in sheet.columns}

        def cell(row: list[str], at: int) -> str:
            could_be_formula = at in written_by_students and not is_number(row[at])
            return escape_formula(row[at]) if could_be_formula else row[at]

        table = [[cell(self.rows[row], at) for at in positions] for row in sorted(self.filled)]
        return to_bytes([[sheet.header[at] for at in positions], *table], self.dialect)


def _dialect(sheet: GradeSheet, suffix: str) -> Dialect:
    """The sheet's own, as far as the LMS accepts it. The file's ending decides on tabs."""
    given, accepted = sheet.grid.dialect, sheet.service.separators
    if "\t" in accepted and suffix.lower() in (".xls", ".tsv", ".txt"):
        return Dialect("\t", "utf-16-le", byte_order_mark=True, quote_all=given.quote_all)
    separator = given.separator if given.separator in accepted.replace("\t", "") else accepted[0]
    newline = "\n" if given.newline == "\n" else "\r\n"
    marked = given.byte_order_mark and given.encoding.startswith("utf-8")
    return Dialect(separator, byte_order_mark=marked, newline=newline, quote_all=given.quote_all)


def _marks(result: StudentResult) -> str:
    marks = ", ".join(f"{q.name} {number(q.score, 2)}/{number(q.points)}" for q in result.questions)
    late = f" Late penalty: {number(result.late_penalty, 2)}." if result.late_penalty else ""
    return f"{_MARKS}{marks}.{late}"
