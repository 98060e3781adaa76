"""Students who hand in one piece of work together."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from residgrade.course import Course, state


@dataclass
class Group:
    members: list[str]  # student ids
    folder: str  # the id under which the work that counts lies
    name: str = ""


@dataclass
class Grouping:
    """One assignment's groups."""

    from_lms: list[Group]
    named: list[Group]  # by the instructor

    @classmethod
    def load(cls, course: Course, assignment: str) -> "Grouping":
        def build(data: dict[str, Any]) -> "Grouping":
            return cls(*([Group(**one) for one in data[key]] for key in ("from_lms", "named")))

        return state.load(_path(course, assignment), build) or cls([], [])

    def save(self, course: Course, assignment: str) -> None:
        if self.from_lms or self.named or _path(course, assignment).exists():
            state.save(_path(course, assignment), vars(self))


def groups(course: Course, assignment: str) -> dict[str, list[str]]:
    """For each submission folder that is a group's, the ids of all its members."""
    grouping = Grouping.load(course, assignment)
    return {group.folder: group.members for group in [*grouping.from_lms, *grouping.named]}


def _path(course: Course, assignment: str) -> Path:
    return course.state / "groups" / f"{assignment}.json"
