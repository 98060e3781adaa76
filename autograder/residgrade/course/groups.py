"""Students who hand in one piece of work together."""

import hashlib
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from residgrade.course import Course, state
from residgrade.course.submissions import handed_in_at

_UNKNOWN_TIME = datetime(9000, 1, 1, tzinfo=UTC)


@dataclass
class StudentGroup:
    members: list[str]  # student ids
    folder: str = ""  # the member whose work counts, if that has been said
    name: str = ""

    def counting_folder(self, course: Course, assignment: str) -> str | None:
        """The member whose work counts. None if they handed in versions in no known order."""
        folders = {member: course.submitted(member, assignment) for member in self.members}
        handed_in = [member for member, folder in folders.items() if folder.exists()]
        if self.folder in handed_in:
            return self.folder
        if len(handed_in) < 2:
            return (handed_in or self.members)[0]
        times = {
            member: handed_in_at(course, folders[member]) or _UNKNOWN_TIME for member in handed_in
        }
        # Of equal copies the first counts, so that a late duplicate costs nothing.
        first_with: dict[frozenset[bytes], str] = {}  # by version
        for member in sorted(handed_in, key=times.__getitem__):
            if version := _notebook_digests(folders[member]):
                first_with.setdefault(version, member)
        in_order = list(first_with.values())
        if len(in_order) < 2:
            return (in_order or handed_in)[0]
        # Of different versions the last counts, as a resubmission does.
        is_known_last = times[in_order[-2]] < times[in_order[-1]] < _UNKNOWN_TIME
        return in_order[-1] if is_known_last else None


@dataclass
class AssignmentGroups:
    from_lms: list[StudentGroup]
    named: list[StudentGroup]  # by the instructor

    @classmethod
    def load(cls, course: Course, assignment: str) -> "AssignmentGroups":
        def build(data: dict[str, Any]) -> "AssignmentGroups":
            from_lms = [StudentGroup(**one) for one in data["from_lms"]]
            return cls(from_lms, [StudentGroup(**one) for one in data["named"]])

        return state.load(_path(course, assignment), build) or cls([], [])

    def save(self, course: Course, assignment: str) -> None:
        if self.from_lms or self.named or _path(course, assignment).exists():
            state.save(_path(course, assignment), vars(self))

    def in_force(self) -> list[StudentGroup]:
        """A student is in one group, and the instructor's word outranks the LMS's."""
        named = {member for group in self.named for member in group.members}
        from_lms = [
            replace(group, members=[member for member in group.members if member not in named])
            for group in self.from_lms
            if group.folder not in named
        ]
        return [group for group in [*from_lms, *self.named] if len(group.members) > 1]


def groups(course: Course, assignment: str) -> dict[str, list[str]]:
    """For each submission folder that is a group's, the ids of all its members."""
    return {
        folder: group.members
        for group in AssignmentGroups.load(course, assignment).in_force()
        if (folder := group.counting_folder(course, assignment))
    }


def rename_member(course: Course, assignment: str, old: str, new: str) -> None:
    """Follow work that has moved to another id."""
    stored = AssignmentGroups.load(course, assignment)
    for group in [*stored.from_lms, *stored.named]:
        group.members = sorted({new if member == old else member for member in group.members})
        group.folder = new if group.folder == old else group.folder
    stored.save(course, assignment)


def _notebook_digests(folder: Path) -> frozenset[bytes]:
    digests = set()
    for path in folder.rglob("*.ipynb"):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                digests.add(hashlib.file_digest(file, "sha256").digest())
    return frozenset(digests)


def _path(course: Course, assignment: str) -> Path:
    return course.state / "groups" / f"{assignment}.json"
