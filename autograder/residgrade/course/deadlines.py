"""Single students' deadlines: an extension as it is typed, and the dates on an LMS's sheet."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from residgrade.course import Course, state
from residlab.tables.dates import read_time

DURATION = re.compile(r"\+?\s*(\d{1,5}(?:\.\d+)?)\s*(minute|hour|day|week)s?", re.IGNORECASE)


def extended_due(due: datetime, extension: str, zone: ZoneInfo) -> datetime:
    """An extension is a length of time, as in "2 days", or the new date itself."""
    if duration := DURATION.fullmatch(extension.strip()):
        # Added on the wall clock, so "2 days" ends at the same hour across a clock change.
        return due + timedelta(**{f"{duration[2].lower()}s": float(duration[1])})
    return read_time(extension, zone)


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
