"""What lies in a student's folder today, without reading it again if nothing there has changed."""

import os
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Self

from residgrade.common.files import digest
from residgrade.course import Course
from residgrade.course.submissions import LATE_MARK, MOST_ENTRIES, Submission, read_submission


@dataclass(frozen=True)
class Arrival:
    """A submission's identity and time, which is all that a grade needs to know of it."""

    whole: str  # the fingerprints of the submission,
    work: str = ""  # of the student's own files, without the receipts,
    listing: str = ""  # and of the files' sizes and times, as they were before the reading
    time: str = ""  # ISO 8601
    flagged_late: bool = False  # by the LMS

    @classmethod
    def read(cls, course: Course, student: str, assignment: str) -> tuple[Self, Submission]:
        listing = _listing(course, student, assignment)
        submission = read_submission(course, student, assignment)
        time = submission.time(course)
        work = digest(submission.files, submission.links)
        flagged = LATE_MARK in submission.receipts
        moment = time.isoformat() if time else ""
        return cls(submission.fingerprint, work, listing, moment, flagged), submission

    @property
    def moment(self) -> datetime | None:
        return datetime.fromisoformat(self.time) if self.time else None


def current_arrival(
    course: Course, student: str, assignment: str, known: Arrival | None
) -> Arrival:
    """Raises Held if the folder cannot be read."""
    if known and known.listing and known.listing == _listing(course, student, assignment):
        return known
    return Arrival.read(course, student, assignment)[0]


def _listing(course: Course, student: str, assignment: str) -> str:
    """A copy can keep a file's size and date, but not the time when its inode changed."""
    folders = [os.fspath(course.submitted(student, assignment))]
    entries: list[tuple[object, ...]] = []
    try:
        while folders and len(entries) <= MOST_ENTRIES:
            with os.scandir(folders.pop()) as found:
                for entry in islice(found, MOST_ENTRIES + 1):
                    status = entry.stat(follow_symlinks=False)
                    times = status.st_mtime_ns, status.st_ctime_ns
                    entries.append((entry.path, status.st_size, *times))
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
    except OSError:
        return ""
    # A timestamp without a zone means another moment once the course's zone has changed.
    return digest(sorted(entries), course.deadlines.timezone)[:32]
