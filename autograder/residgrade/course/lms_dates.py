"""The due dates that an LMS's sheet gives to single students."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from residgrade.course import Course, state


def lms_due_dates(course: Course, assignment: str) -> dict[str, datetime]:
    """Each student's own due date, with its zone, as the LMS's sheet last stated it."""

    def build(data: dict[str, Any]) -> dict[str, datetime]:
        return {student: datetime.fromisoformat(due) for student, due in data["due"].items()}

    return state.load(_path(course, assignment), build) or {}


def save_lms_due_dates(course: Course, assignment: str, dates: Mapping[str, datetime]) -> None:
    if dates or _path(course, assignment).exists():
        due = {student: moment.isoformat() for student, moment in dates.items()}
        state.save(_path(course, assignment), {"due": due})


def _path(course: Course, assignment: str) -> Path:
    return course.state / "due" / f"{assignment}.json"
