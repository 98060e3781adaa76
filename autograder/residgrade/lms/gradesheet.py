"""An LMS's grade sheet, which is both the roster and the form that grades go back in."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import UTC
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from zoneinfo import ZoneInfo

from residgrade.course import Course, state
from residgrade.course.names import fold, plain_group_name, split_name
from residgrade.course.roster import TYPED, Person, without_zeros
from residgrade.lms.history import Listing, Submitter
from residgrade.lms.services import FOLDER, SERVICES
from residgrade.lms.services.base import Service, SheetCells
from residlab.errors import InputError
from residlab.tables.dates import day_order, read_time
from residlab.tables.grid import Dialect, Grid, read_grid

ID_ROLES = ("key", *TYPED)
_NO_VALUE = ("-", "n/a", "na", "#n/a")


class GradeSheet(SheetCells):
    def __init__(self, service: Service, grid: Grid, file: str, downloaded: float) -> None:
        header = [_composed(cell.strip()) for cell in grid.header]
        super().__init__(header, grid.rows, {})
        self.service, self.grid, self.file, self.downloaded = service, grid, file, downloaded
        self._repeated = []
        plain = list(map(_plain, self.header))
        for role, spellings in service.headers.items():
            for spelling in spellings:
                if _plain(spelling) in plain:
                    at = self.columns[role] = plain.index(_plain(spelling))
                    self.header[at] = spelling
                    if plain.count(plain[at]) > 1:
                        self._repeated.append(spelling)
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
        sheet.require_students()
        return sheet

    def require_students(self) -> None:
        if self._repeated:
            raise InputError(f"{self.file} has two columns called {self._repeated[0]!r}.")
        if not self.students:
            raise InputError(f"{self.file} lists no students.")

    def _fits(self) -> bool:
        marked = any(self.columns.keys() >= set(roles) for roles in self.service.signatures)
        has_ids = bool(self.columns.keys() & ID_ROLES)
        return has_ids and (marked or bool(self.service.grade_columns(self)))

    def id(self, row: list[str], role: str) -> str:
        # The ways in which people stop a spreadsheet from dropping zeros: '0042 and ="0042".
        value = re.sub(r"""^'|^="(.*)"$""", r"\1", self.cell(row, role))
        # And what a spreadsheet makes of a number: 1101.00 and 1,101.
        value = re.sub(r"^(\d+)[.,]0+$", r"\1", self.service.clean_id(role, value))
        if role == "key" and re.fullmatch(r"\d{1,3}([,.' \u00a0\u202f]\d{3})+", value):
            return re.sub(r"\D", "", value)
        return "" if value.lower() in _NO_VALUE else _composed(value)

    @cached_property
    def students(self) -> dict[int, Person]:
        """The students, by row. Their own number is of the kind "key"."""
        people = dict(self._people())
        role = next(role for role in ID_ROLES if role in self.columns)
        first_row: dict[str, int] = {}  # by id
        for at, person in people.items():
            if role in person.ids:
                first = first_row.setdefault(person.ids[role].casefold(), at)
                if people[first] != person:
                    line = self.grid.line_numbers[first]
                    raise self.error(at, role, f"is on line {line} too, for someone else.")
        self._add_sections(people)
        return people

    def _add_sections(self, people: dict[int, Person]) -> None:
        """A student in two sections has two rows, or one that says "A and B"."""
        written = {at: self.cell(self.rows[at], "section") for at in people}
        whole = set(written.values())
        sections: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for at, person in people.items():
            parts = re.split(r",? and |[,;] ", written[at])
            # A single section's name may hold an "and" too.
            parts = parts if whole.intersection(parts) else [written[at]]
            person.sections = own = sections[tuple(person.ids.values())]
            own += [part for part in parts if part and part not in own]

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
            yield at, Person(_composed(first), _composed(last), ids)

    def people(self, assignment: str) -> dict[int, Person]:
        """The students, with their own number under the kind that the roster gives it."""
        kinds = {"key": self.service.kind(assignment)}
        return {
            at: replace(person, ids={kinds.get(role, role): id for role, id in person.ids.items()})
            for at, person in self.students.items()
        }

    def label(self, at: int, assignment: str) -> str:
        """The label that the row's student has in a download."""
        key = self.students[at].ids.get(self.service.key_role, "")
        return f"{self.service.kind(assignment)}:{key}"

    def listings(self, assignment: str, zone: ZoneInfo) -> dict[str, Listing]:
        """What a sheet that belongs to one assignment says of each student's work, by label."""
        if not self.service.per_assignment:
            return {}
        listings = {}
        for at in self.students:
            row = self.rows[at]
            extension = self._time(at, "status", self.service.extension(self, row), zone)
            listings[self.label(at, assignment)] = Listing(
                submitted=self._time(at, "submitted", self.cell(row, "submitted"), zone),
                draft=self.service.is_draft(self, row),
                due=extension or self._time(at, "due", self.cell(row, "due"), zone),
                group=_composed(self.cell(row, "group")),
            )
        return listings

    def _time(self, at: int, role: str, text: str, zone: ZoneInfo) -> str:
        text = text.lstrip("'")
        if text.lower() in ("", *_NO_VALUE):
            return ""
        try:
            return read_time(text, zone, self._day_first).astimezone(UTC).isoformat()
        except InputError as error:
            raise InputError(f"{self._place(at, role)}: {error}") from error

    @cached_property
    def _day_first(self) -> bool | None:
        """A spreadsheet may have rewritten the times as 01/10/2026, all in the same order."""
        return day_order(self.cell(row, role) for row in self.rows for role in ("submitted", "due"))

    def require_any(self, submitters: Collection[Submitter]) -> None:
        """Refuse a sheet that lists none of the submitters."""
        role = self.service.key_role
        keys = {without_zeros(person.ids.get(role, "")) for person in self.students.values()}
        groups = {plain_group_name(self.cell(row, "group")) for row in self.rows} - {""}
        is_any_listed = any(
            without_zeros(one.key) in keys or plain_group_name(one.name) in groups
            for one in submitters
        )
        if submitters and role in self.columns and not is_any_listed:
            whose = "assignment" if self.service.per_assignment else "course or section"
            raise InputError(
                f"None of the submitters (such as {min(one.key for one in submitters)}) is in "
                f"{self.file}. Is it the sheet of another {whose}?"
            )

    def error(self, at: int, role: str, problem: str) -> InputError:
        return InputError(f"{self._place(at, role)}: {self.cell(self.rows[at], role)!r} {problem}")

    def _place(self, at: int, role: str) -> str:
        line, column = self.grid.line_numbers[at], self.header[self.columns[role]]
        return f"{self.file}, line {line}, column {column!r}"

    def remember(self, course: Course, assignment: str) -> None:
        if self.service is FOLDER:
            return
        path = sheet_path(course, self.service, assignment)
        earlier = self.remembered(course, self.service, assignment) if path.exists() else None
        if not earlier or (earlier.downloaded, earlier.rows) != (self.downloaded, self.rows):
            state.save(path, {"grid": self.grid, "file": self.file, "downloaded": self.downloaded})

    @classmethod
    def remembered(cls, course: Course, service: Service, assignment: str) -> "GradeSheet | None":
        """The sheet last given for this assignment, or else the newest that could serve it."""

        def build(data: dict[str, Any]) -> "GradeSheet":
            data["grid"]["dialect"].pop("separator_line", None)  # which 0.1.0 stored
            grid = Grid(**data["grid"] | {"dialect": Dialect(**data["grid"]["dialect"])})
            return cls(service, grid, data["file"], data["downloaded"])

        path = sheet_path(course, service, assignment)
        if path.exists() or service.per_assignment:
            return state.load(path, build)
        others = (state.load(other, build) for other in sorted(path.parent.glob("*.json")))
        return max(filter(None, others), key=lambda sheet: sheet.downloaded, default=None)


def sheet_path(course: Course, service: Service, assignment: str) -> Path:
    return course.state / "sheets" / service.name / f"{assignment}.json"


def _plain(header: str) -> str:
    return re.sub(r"[\W_]+", "", fold(header))


def _composed(text: str) -> str:
    """macOS can write é as two characters."""
    return unicodedata.normalize("NFC", text)
