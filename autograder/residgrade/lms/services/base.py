"""What the definition of an LMS says. Each is one module beside this one."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from residgrade.lms.inbound.archive import Entry


@dataclass(frozen=True)
class ParsedName:
    """What an LMS's name for a file tells of it."""

    key: str  # the LMS's id for the submitter
    name: str  # the submitter's name, if given
    file: str | None  # the path within the student's work; None for the LMS's own receipt
    time: str = ""  # as written; it also tells attempts apart
    late: bool = False
    serial: int = 0  # where there is no time: a number that grows with each upload
    anonymous: bool = False
    assignment: str = ""  # the LMS's title or number for the assignment
    feedback: str = ""  # a feedback file goes back under this prefix and its own name


@dataclass(frozen=True)
class Clues:
    """What the course knows that helps to read an archive's names."""

    assignment: str
    notebooks: Sequence[str]  # the released file names
    is_student: Callable[[str], bool]
    assignments: Sequence[str] = ()  # all of the course's
    expected: str = ""  # the LMS that the sheet, or an earlier download, came from
    listed_name: Callable[[str, str], str | None] = lambda kind, key: None  # on the roster


@dataclass(frozen=True)
class GradeColumn:
    position: int
    title: str
    points: str = ""  # the maximum as the sheet writes it, if it does
    id: str = ""
    takes_points: bool = True


@dataclass
class SheetCells:
    """A grade sheet's cells, with the column of each role that the LMS's headers name."""

    header: list[str]
    rows: list[list[str]]
    columns: dict[str, int]  # by role

    def cell(self, row: list[str], role: str) -> str:
        return row[self.columns[role]].strip() if role in self.columns else ""


class Service:
    name: ClassVar[str]  # for --from and --to
    title: ClassVar[str]

    # Submissions
    pattern: ClassVar[re.Pattern[str]]  # matches a path from its start
    # What `ParsedName.key` is: "login", "sis" or "email". Or the LMS's name, for its own numbers.
    key_kind: ClassVar[str]
    per_assignment: ClassVar[bool] = False  # each assignment has a sheet, and numbers, of its own
    match_names: ClassVar[bool] = False  # a unique name may stand in for a key that no sheet gave
    loose_names: ClassVar[bool] = False  # another LMS's names can fit the pattern too
    own_files: ClassVar[tuple[str, ...]] = ()  # what the LMS adds at the top of an archive

    # The grade sheet. Roles are key (the LMS's own number), login, sis, email, name, first, last
    # and section. A sheet for one assignment may also have submitted, due, status (with an
    # extension), group (as Moodle's), maximum, comment and text (written by the student). An LMS
    # may add its own.
    headers: ClassVar[Mapping[str, tuple[str, ...]]]  # role -> its spellings
    # A sheet is this LMS's if it has a grade column, or all the roles of one of these sets.
    signatures: ClassVar[tuple[tuple[str, ...], ...]] = ()
    separators: ClassVar[str] = ","  # those that an upload may use, the usual one first
    not_uploaded: ClassVar[tuple[str, ...]] = ()  # the roles that an upload leaves out
    excused: ClassVar[str] = ""  # the grade that excuses a student, if an upload can
    sheet_help: ClassVar[str]  # where to get the sheet
    upload_help: ClassVar[str]  # where to take it
    feedback_help: ClassVar[str] = ""  # where to take the feedback archive, if anywhere
    excuse_help: ClassVar[str] = ""  # where to excuse a student, if an upload cannot
    penalty_help: ClassVar[str] = ""  # what to know of an upload that carries late penalties
    correction_help: ClassVar[str] = ""  # and of one that corrects grades, on the same sheet
    groups_help: ClassVar[str] = ""  # where to get the members, if only groups' names are given

    def parse_names(self, entries: Mapping[str, Entry], clues: Clues) -> dict[str, ParsedName]:
        """The paths that have this LMS's form."""
        matches = ((path, self.pattern.match(path)) for path in entries)
        return {path: self.parse_name(match) for path, match in matches if match}

    def parse_name(self, match: re.Match[str]) -> ParsedName:
        raise NotImplementedError

    @property
    def key_role(self) -> str:
        """The sheet's column that has the same ids as the download."""
        return self.key_kind if self.key_kind in ("login", "sis", "email") else "key"

    def kind(self, assignment: str) -> str:
        """The kind of id that this assignment's keys are."""
        is_passing = self.per_assignment and self.key_role == "key"
        return f"{self.key_kind}/{assignment}" if is_passing else self.key_kind

    def clean_id(self, role: str, cell: str) -> str:
        """The id in a cell, without what the LMS puts around it."""
        return cell

    def is_student(self, sheet: SheetCells, row: list[str]) -> bool:
        return True

    def is_locked(self, sheet: SheetCells, row: list[str]) -> bool:
        return False

    def is_draft(self, sheet: SheetCells, row: list[str]) -> bool:
        return False

    def extension(self, sheet: SheetCells, row: list[str]) -> str:
        """The time until which the student has an extension, as written."""
        return ""

    def names_group(self, in_download: str, on_roster: str) -> bool:
        """Whether a download gives this student's work under their group's name."""
        return False

    def feedback_prefix(self, key: str, name: str) -> str:
        """Where a feedback file for a row of the sheet goes, if the row tells."""
        return ""

    def in_order(self, sheet: SheetCells, positions: list[int]) -> list[int]:
        """The columns as an upload must have them, should someone have moved them."""
        return positions

    def grade_columns(self, sheet: SheetCells) -> list[GradeColumn]:
        """The columns that take grades. It is asked of every sheet, and finds none in another's."""
        return []
