"""What the definition of an LMS says. Each is one module in ``services/``."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from residgrade.lms.inbound.archive import Entry
    from residgrade.lms.sheet import GradeSheet


@dataclass(frozen=True)
class Upload:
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


@dataclass(frozen=True)
class GradeColumn:
    position: int
    title: str
    points: str = ""  # the maximum as the sheet writes it, if it does
    id: str = ""
    takes_points: bool = True


class Service:
    name: ClassVar[str]  # for --from and --to
    title: ClassVar[str]

    # Submissions
    pattern: ClassVar[re.Pattern[str]]  # matches a path from its start
    key_kind: ClassVar[str]  # the kind of id that `Upload.key` is: "login", or the LMS's own
    per_assignment: ClassVar[bool] = False  # keys and sheet belong to one assignment
    match_names: ClassVar[bool] = False  # a unique name may stand in for a key that no sheet gave
    loose_names: ClassVar[bool] = False  # another LMS's names can fit the pattern too
    own_files: ClassVar[tuple[str, ...]] = ()  # what the LMS adds at the top of an archive

    # The grade sheet. Roles are key, login, sis, email, name, first, last, comment, submitted and
    # text (written by the student). Any other role marks a column that an upload must keep.
    headers: ClassVar[Mapping[str, tuple[str, ...]]]  # role -> its spellings
    # A sheet is this LMS's if it has a grade column, or all the roles of one of these sets.
    signatures: ClassVar[tuple[tuple[str, ...], ...]] = ()
    separators: ClassVar[str] = ","  # those that an upload may use, the usual one first
    sheet_help: ClassVar[str]  # where to get the sheet
    upload_help: ClassVar[str]  # where to take it
    feedback_help: ClassVar[str] = ""  # where to take the feedback archive, if anywhere

    def uploads(self, entries: Mapping[str, Entry], clues: Clues) -> dict[str, Upload]:
        """The paths that have this LMS's form."""
        matches = ((path, self.pattern.match(path)) for path in entries)
        return {path: self.upload(match) for path, match in matches if match}

    def upload(self, match: re.Match[str]) -> Upload:
        raise NotImplementedError

    def kind(self, assignment: str) -> str:
        return f"{self.key_kind}/{assignment}" if self.per_assignment else self.key_kind

    def clean_id(self, role: str, cell: str) -> str:
        """The id in a cell, without what the LMS puts around it."""
        return cell

    def is_student(self, sheet: GradeSheet, row: list[str]) -> bool:
        return True

    def is_locked(self, sheet: GradeSheet, row: list[str]) -> bool:
        return False

    def in_order(self, sheet: GradeSheet, positions: list[int]) -> list[int]:
        """The columns as an upload must have them, should someone have moved them."""
        return positions

    def grade_columns(self, sheet: GradeSheet) -> list[GradeColumn]:
        return []
