"""What has been imported and exported for each assignment.

A *submitter* is a person, or a group, as a download names them. Their *key* is the LMS's id for
them, and is of some *kind*: ``login``, ``canvas``, ``folder``, or ``moodle/hw1`` where ids last for
one assignment. Kind and key make a *label*, as in ``canvas:1101``. A sheet's rows have labels too.
"""

import json
import re
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum, auto
from pathlib import Path
from typing import Any

from residgrade.common.files import digest
from residgrade.course import Course, state
from residgrade.course.submissions import RECEIPTS

VERSION = 2
ANONYMOUS = "anonymous"  # the kind of key that hides a student


class Doubt(StrEnum):
    """Why work is tied to no student. The values are stored."""

    NO_ROSTER = auto()
    NOT_LISTED = auto()
    ANONYMOUS = auto()
    ROSTER_HAS_NO_NAMES = auto()
    STUDENTS_SHARE_NAME = auto()
    SUBMITTERS_SHARE_NAME = auto()
    NAME_FITS_BUT_NOT_ID = auto()
    ID_FITS_BUT_NOT_NAME = auto()
    UNKNOWN_GROUP = auto()
    SECOND_SUBMISSION = auto()


@dataclass
class AttemptRecord:
    digest: str  # of its files
    time: str = ""  # ISO 8601, in UTC
    late: bool = False
    serial: int = 0  # where there is no time: a number that grows with each upload
    draft: bool = False

    @property
    def short_digest(self) -> str:
        """What the name of its folder ends in, once it is an earlier attempt."""
        return self.digest[:10]

    @property
    def moment(self) -> datetime | None:
        return datetime.fromisoformat(self.time) if self.time else None


@dataclass
class Submitter:
    kind: str
    key: str
    name: str
    match_name: bool  # a unique name may stand in for the key
    student: str = ""  # a provisional id while there is a doubt
    doubt: Doubt | None = None
    candidates: list[str] = field(default_factory=list)  # the students whom the doubt is about
    current: AttemptRecord | None = None  # the attempt in submitted/, if it is this submitter's
    imported: float = 0.0  # when that one arrived
    seen: list[AttemptRecord] = field(default_factory=list)  # every attempt that was imported
    feedback: str = ""  # what the LMS needs before the name of a feedback file

    @property
    def label(self) -> str:
        return f"{self.kind}:{self.key}"

    @property
    def is_from_folder(self) -> bool:
        """Whether it came from no LMS, so that its key is any id or name that someone typed."""
        return self.kind == "folder"

    @property
    def is_anonymous(self) -> bool:
        return self.kind.startswith(ANONYMOUS)

    @property
    def has_passing_key(self) -> bool:
        """Whether the same person will have another key in the next assignment."""
        return "/" in self.kind

    @property
    def rival(self) -> str:
        """The student whose work this is, but who has another submission."""
        return self.candidates[0] if self.doubt is Doubt.SECOND_SUBMISSION else ""

    def note(self, attempt: AttemptRecord) -> None:
        if attempt not in self.seen:
            self.seen.append(attempt)


@dataclass
class Listing:
    """What a row of the assignment's own sheet says. Times are ISO 8601, in UTC."""

    submitted: str = ""
    draft: bool = False
    due: str = ""
    group: str = ""


@dataclass
class Export:
    file: str
    time: float
    scores: str  # a digest of the scores at that time
    column: str = ""
    # By student, over this export and those before it: what the LMS was told. None is excused.
    grades: dict[str, float | None] = field(default_factory=dict)
    excused_there: list[str] = field(default_factory=list)  # by the instructor, in the LMS itself


@dataclass
class History:
    assignment: str
    service: str = ""  # the LMS that the submissions came from
    title: str = ""  # its name for the assignment
    submitters: dict[str, Submitter] = field(default_factory=dict)  # by label
    listings: dict[str, Listing] = field(default_factory=dict)  # by the label of the row's number
    exports: dict[str, Export] = field(default_factory=dict)  # by target

    @classmethod
    def load(cls, course: Course, assignment: str) -> "History":
        def build(data: dict[str, Any]) -> "History":
            if data["version"] == 1:
                _migrate(course, assignment, data)
            return cls(
                assignment,
                data["service"],
                data["title"],
                {label: _submitter(one) for label, one in data["submitters"].items()},
                {label: Listing(**one) for label, one in data["listings"].items()},
                {target: Export(**one) for target, one in data["exports"].items()},
            )

        history = state.load(_path(course, assignment, "json"), build, VERSION) or cls(assignment)
        history._replay_journal(course)
        return history

    def save(self, course: Course) -> None:
        if self.submitters or self.exports or self.listings:
            state.save(_path(course, self.assignment, "json"), vars(self), VERSION)
        _path(course, self.assignment, "journal").unlink(missing_ok=True)

    def holders(self) -> dict[str, Submitter]:
        """For each student, the submitter whose attempt is in their folder."""
        return {one.student: one for one in self.submitters.values() if one.current}

    def journal(self, course: Course, one: Submitter, attempt: AttemptRecord, now: float) -> None:
        """Say what is about to be placed, so that an import that is killed loses no owner.

        Saving the whole history for each student would take time with the square of the class.
        """
        with _path(course, self.assignment, "journal").open("a", encoding="utf-8") as file:
            file.write(json.dumps([one.label, vars(attempt), now]) + "\n")

    def _replay_journal(self, course: Course) -> None:
        try:
            text = _path(course, self.assignment, "journal").read_text(encoding="utf-8")
        except FileNotFoundError:
            return
        holders = self.holders()
        *lines, _unfinished = text.split("\n")
        for line in lines:
            label, fields, when = json.loads(line)
            one, attempt = self.submitters.get(label), AttemptRecord(**fields)
            if one is None:
                continue
            folder = course.submitted(one.student, self.assignment)
            # Only the last line can be of an attempt that never arrived.
            if line != lines[-1] or (folder.exists() and folder_digest(folder) == attempt.digest):
                hold(holders, one, attempt)
                one.imported = when


def hold(holders: dict[str, Submitter], one: Submitter, attempt: AttemptRecord) -> None:
    """Record that this attempt is now the one in the student's folder."""
    if earlier := holders.get(one.student):
        earlier.current = None
    holders[one.student], one.current = one, attempt
    one.note(attempt)


def folder_digest(folder: Path) -> str:
    """The digest of the attempt in a folder."""
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    files = {path.relative_to(folder).as_posix(): path for path in paths}
    return digest({name: path.read_bytes() for name, path in files.items() if name not in RECEIPTS})


def split_label(label: str) -> tuple[str, str]:
    """The kind and the key."""
    kind, _, key = label.rpartition(":")
    return kind, key


def _path(course: Course, assignment: str, suffix: str) -> Path:
    return course.state / "history" / f"{assignment}.{suffix}"


def _submitter(data: dict[str, Any]) -> Submitter:
    data["doubt"] = data["doubt"] and Doubt(data["doubt"])
    data["current"] = data["current"] and AttemptRecord(**data["current"])
    data["seen"] = [AttemptRecord(**attempt) for attempt in data["seen"]]
    return Submitter(**data)


# Version 1 stored a doubt as a sentence. The group in a pattern holds the candidates.
_VERSION_1_DOUBTS = {
    r"no roster was given()": Doubt.NO_ROSTER,
    r"anonymous; .*()": Doubt.ANONYMOUS,
    r"the roster gives no names; .*()": Doubt.ROSTER_HAS_NO_NAMES,
    r"the roster gives that id to .*()": Doubt.ID_FITS_BUT_NOT_NAME,
    r"\d+ submitters share that name()": Doubt.SUBMITTERS_SHARE_NAME,
    r"(.*) share that name": Doubt.STUDENTS_SHARE_NAME,
    r"(.*) has that name, but another id": Doubt.NAME_FITS_BUT_NOT_ID,
    r"(.*) has another submission": Doubt.SECOND_SUBMISSION,
    r".+()": Doubt.NOT_LISTED,
}


def _migrate(course: Course, assignment: str, data: dict[str, Any]) -> None:
    data["listings"] = {}
    for one in data["submitters"].values():
        del one["rival"]
        sentence, one["doubt"] = one["doubt"], None
        for pattern, doubt in _VERSION_1_DOUBTS.items():
            if match := re.fullmatch(pattern, sentence, re.DOTALL):
                one["doubt"], one["candidates"] = doubt, match[1].split(" and ") if match[1] else []
                break
        folder = course.submitted(one["student"], assignment)
        if one["doubt"] and not one["seen"] and folder.exists():  # an import was killed
            one["current"] = {"digest": folder_digest(folder)}
