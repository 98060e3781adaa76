"""Where a student's attempts lie: the one that counts, and those that an import replaced."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from residgrade.course import Course
from residgrade.course.submissions import DRAFT_MARK, LATE_MARK, handed_in_at


@dataclass(frozen=True)
class StoredAttempt:
    folder: Path
    time: datetime | None  # in the course's time zone
    late: bool  # says an LMS that gives no time
    draft: bool
    counts: bool


def attempts_folder(course: Course, student: str, assignment: str) -> Path:
    return course.state / "attempts" / assignment / student


def list_attempts(course: Course, assignment: str, student: str) -> list[StoredAttempt]:
    """The earlier attempts, by time where that is known, and then the one that counts."""
    current = course.submitted(student, assignment)
    folders = [*sorted(attempts_folder(course, student, assignment).glob("*")), current]
    return [
        StoredAttempt(
            folder,
            handed_in_at(course, folder),
            late=(folder / LATE_MARK).exists(),
            draft=(folder / DRAFT_MARK).exists(),
            counts=folder == current,
        )
        for folder in folders
        if folder.is_dir()
    ]
