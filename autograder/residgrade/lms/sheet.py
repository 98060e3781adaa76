"""An LMS's grade sheet, which is both the roster and the form that grades go back in."""

import re
import time
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from zoneinfo import ZoneInfo

from residgrade.course import Course, state
from residgrade.course.names import fold, split_name
from residgrade.course.roster import TYPED, Person, without_zeros
from residgrade.lms.service import Service
from residgrade.lms.services import FOLDER, SERVICES
from residgrade.lms.times import read_time
from residlab.errors import InputError
from residlab.tables.grid import Dialect, Grid, read_grid

ID_ROLES = ("key", *TYPED)
_NO_VALUE = ("-", "n/a", "na", "#n/a")


class GradeSheet:
    def __init__(self, service: Service, grid: Grid, file: str, downloaded: float) -> None:
        self.service, self.grid, self.file, self.downloaded = service, grid, file, downloaded
        self.given = time.time()  # when the instructor named it, and so vouched for it
        self.header = [unicodedata.normalize("NFC", cell.strip()) for cell in grid.header]
        self.rows = grid.rows
        self.columns: dict[str, int] = {}  # by role
        self._repeated = []
        plain = list(map(_plain, self.header))
        for role, spellings in service.headers.items():
            for spelling in spellings:
                if _plain(spelling) in plain:
                    at = self.columns[role] = plain.index(_plain(spelling))
                    self.header[at] = spelling
                    self._repeated += [spelling] * (plain.count(plain[at]) > 1)
                    break

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a sheet, and recognise whose it is. Any other class list is a plain roster."""
        grid, downloaded = read_grid(path), path.stat().st_mtime
        sheets = [cls(service, grid, path.name, downloaded) for service in SERVICES.values()]
        fitting = [sheet for sheet in sheets if sheet._fits()]
        plain = cls(FOLDER, grid, path.name, downloaded)
        sheet = max(fitting, key=lambda sheet: len(sheet.columns), default=plain)
        if not sheet.columns.keys() & ID_ROLES:
            raise InputError(
                f"{path.name} is not a grade sheet or a class list: no column holds a username, "
                f"id or email address. Its columns are {', '.join(sheet.header[:12])}. "
                "Download it with the LMS set to English."
            )
        if sheet._repeated:
            raise InputError(f"{path.name} has two columns called {sheet._repeated[0]!r}.")
        if not sheet.students:
            raise InputError(f"{path.name} lists no students.")
        return sheet

    def _fits(self) -> bool:
        marked = any(self.columns.keys() >= set(roles) for roles in self.service.signatures)
        has_ids = bool(self.columns.keys() & ID_ROLES)
        return has_ids and (marked or bool(self.service.grade_columns(self)))

    def cell(self, row: list[str], role: str) -> str:
        return row[self.columns[role]].strip() if role in self.columns else ""

    def id(self, row: list[str], role: str) -> str:
        # The ways in which people stop a spreadsheet from dropping zeros: '0042 and ="0042".
        value = re.sub(r"""^'|^="(.*)"$""", r"\1", self.cell(row, role))
        value = re.sub(r"^(\d+)[.,]0+$", r"\1", self.service.clean_id(role, value))
        if role == "key" and re.fullmatch(r"\d{1,3}([,.' \u00a0\u202f]\d{3})+", value):
            return re.sub(r"\D", "", value)
        return "" if value.lower() in _NO_VALUE else unicodedata.normalize("NFC", value)

    @cached_property
    def students(self) -> dict[int, Person]:
        """The students, by row. Their own number is of the kind "key"."""
        people = dict(self._people())
        role = next(role for role in ID_ROLES if role in self.columns)
        first: dict[str, int] = {}
        for at, person in people.items():
            value = person.ids.get(role)
            if value and people[first.setdefault(value.casefold(), at)] != person:
                other = self.grid.line_numbers[first[value.casefold()]]
                raise self.error(at, role, f"is on line {other} too, for someone else.")
        return people

    def _people(self) -> Iterator[tuple[int, Person]]:
        for at, row in enumerate(self.rows):
            ids = {role: value for role in ID_ROLES if (value := self.id(row, role))}
            if not ids or row == self.grid.header or not self.service.is_student(self, row):
                continue
            for role, value in ids.items():
                if re.fullmatch(r"\d[.,]\d+E\+\d+", value, re.IGNORECASE):
                    raise self.error(at, role, "was rounded by a spreadsheet. Download it again.")
            if not ids.get("key", "0").isdecimal():
                raise self.error(at, "key", f"is not one of {self.service.title}'s numbers.")
            first, last = self.cell(row, "first"), self.cell(row, "last")
            if not first and not last:
                first, last = split_name(self.cell(row, "name"))
            yield (
                at,
                Person(
                    unicodedata.normalize("NFC", first), unicodedata.normalize("NFC", last), ids
                ),
            )

    def people(self, assignment: str) -> dict[int, Person]:
        kinds = {"key": self.service.kind(assignment)}
        return {
            at: replace(person, ids={kinds.get(role, role): id for role, id in person.ids.items()})
            for at, person in self.students.items()
        }

    def submission_times(self, assignment: str, zone: ZoneInfo) -> dict[str, datetime]:
        """The times that the sheet gives, by submitter's label."""
        times = {}
        for at, person in self.students.items():
            text = self.cell(self.rows[at], "submitted")
            if text.strip("'-") and "key" in person.ids:
                try:
                    label = f"{self.service.kind(assignment)}:{person.ids['key']}"
                    times[label] = read_time(text, zone)
                except InputError as error:
                    advice = "Use the sheet as downloaded, or write it as 2027-01-31 23:59."
                    raise self.error(at, "submitted", f"is not one clear time. {advice}") from error
        return times

    def require_any(self, keys: set[str]) -> None:
        """Refuse a sheet that lists none of the submitters."""
        role = "key" if "key" in self.columns else self.service.key_kind
        listed = {without_zeros(person.ids.get(role, "")) for person in self.students.values()}
        if keys and role in self.columns and listed.isdisjoint(map(without_zeros, keys)):
            whose = "assignment" if self.service.per_assignment else "course or section"
            raise InputError(
                f"None of the submitters (such as {min(keys)}) is in {self.file}. "
                f"Is it the sheet of another {whose}?"
            )

    def error(self, at: int, role: str, problem: str) -> InputError:
        place = f"line {self.grid.line_numbers[at]}, column {self.header[self.columns[role]]!r}"
        return InputError(f"{self.file}, {place}: {self.cell(self.rows[at], role)!r} {problem}")

    def remember(self, course: Course, assignment: str) -> None:
        if self.service is FOLDER:
            return
        path = sheet_path(course, self.service, assignment)
        earlier = self.remembered(course, self.service, assignment) if path.exists() else None
        if not earlier or (earlier.downloaded, earlier.rows) != (self.downloaded, self.rows):
            data = {
                "grid": self.grid,
                "file": self.file,
                "downloaded": self.downloaded,
                "given": self.given,
            }
            state.save(path, data)

    @classmethod
    def remembered(cls, course: Course, service: Service, assignment: str) -> "GradeSheet | None":
        """The sheet last given for this assignment, or else the newest that could serve it."""

        def build(data: dict[str, Any]) -> "GradeSheet":
            grid = Grid(**data["grid"] | {"dialect": Dialect(**data["grid"]["dialect"])})
            sheet = cls(service, grid, data["file"], data["downloaded"])
            sheet.given = data["given"]
            return sheet

        path = sheet_path(course, service, assignment)
        if path.exists() or service.per_assignment:
            return state.load(path, build)
        others = (state.load(other, build) for other in sorted(path.parent.glob("*.json")))
        return max(filter(None, others), key=lambda sheet: sheet.downloaded, default=None)


def sheet_path(course: Course, service: Service, assignment: str) -> Path:
    return course.state / "sheets" / service.name / f"{assignment}.json"


def _plain(header: str) -> str:
    return re.sub(r"[\W_]+", "", fold(header))
