"""A student's attempts: the one in ``submitted/`` counts, and those that it replaced are kept."""

import shutil
import time
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from residgrade.common.files import write_atomically
from residgrade.course import Course
from residgrade.course.submissions import DRAFT_MARK, LATE_MARK, TIMESTAMP, handed_in_at
from residgrade.lms.history import AttemptRecord, History, Submitter, folder_digest, hold


class Placement(StrEnum):
    NEW = "new"
    RESUBMITTED = "resubmitted"
    RETIMED = "time or late mark updated"
    UNCHANGED = "unchanged"
    OLDER = "older than the attempt already there"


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


class Placer:
    """Puts attempts in place. When ``replacing``, each counts even if it seems older."""

    def __init__(self, course: Course, history: History, replacing: bool = False) -> None:
        self.course, self.assignment, self.replacing = course, history.assignment, replacing
        self.history, self.holders = history, history.holders()

    def place(
        self, submitter: Submitter, attempt: AttemptRecord, files: dict[str, bytes]
    ) -> Placement:
        folder = self.course.submitted(submitter.student, self.assignment)
        placement = self._decide(submitter, attempt, folder)
        if placement is Placement.OLDER:
            self.keep(submitter, attempt, files)
        elif placement in (Placement.NEW, Placement.RESUBMITTED):
            now = time.time()
            self.history.journal(self.course, submitter, attempt, now)
            self._write(files | _receipts(attempt), folder, submitter)
            hold(self.holders, submitter, attempt)
            submitter.imported = now
        elif placement is Placement.RETIMED:
            self.retime(submitter, attempt)
        elif submitter.current is None:
            hold(self.holders, submitter, attempt)
            submitter.imported = time.time()
        return placement

    def _decide(self, submitter: Submitter, attempt: AttemptRecord, folder: Path) -> Placement:
        if not folder.exists():
            return Placement.NEW
        holder = self.holders.get(submitter.student)
        current = (holder and holder.current) or AttemptRecord(folder_digest(folder))
        order = _compare(attempt, current)
        if attempt.digest == current.digest:
            has_other_receipts = _receipts(attempt) != _receipts(current)
            # Canvas's late flag does not replace a time, nor does a plain folder replace either.
            is_as_exact = bool(attempt.time) or (bool(attempt.serial) and not current.time)
            if has_other_receipts and is_as_exact and (order >= 0 or self.replacing):
                return Placement.RETIMED
            return Placement.UNCHANGED
        was_imported = attempt in submitter.seen
        files_were_imported = any(attempt.digest == seen.digest for seen in submitter.seen)
        is_older = order < 0 or was_imported or (order == 0 and files_were_imported)
        return Placement.OLDER if is_older and not self.replacing else Placement.RESUBMITTED

    def retime(self, submitter: Submitter, attempt: AttemptRecord) -> None:
        """Rewrite the receipts of the attempt in place, and leave its files alone."""
        folder, receipts = (
            self.course.submitted(submitter.student, self.assignment),
            _receipts(attempt),
        )
        for name in (TIMESTAMP, LATE_MARK, DRAFT_MARK):
            if name in receipts:
                write_atomically(folder / name, receipts[name])
            else:
                (folder / name).unlink(missing_ok=True)
        hold(self.holders, submitter, attempt)

    def keep(self, submitter: Submitter, attempt: AttemptRecord, files: dict[str, bytes]) -> Path:
        """Store an attempt that does not count, and return its folder."""
        folder = self.earlier_folder(submitter.student, attempt)
        if not folder.exists() and attempt != submitter.current:
            self._write(files | _receipts(attempt), folder, submitter)
        submitter.note(attempt)
        return folder

    def earlier_folder(self, student: str, attempt: AttemptRecord) -> Path:
        parent = attempts_folder(self.course, student, self.assignment)
        if attempt.moment:
            moment = attempt.moment.astimezone(self.course.timezone)
            return parent / f"{moment:%Y-%m-%d-%H%M}-{attempt.short_digest}"
        return min(parent.glob(f"*{attempt.short_digest}"), default=parent / attempt.short_digest)

    def _write(self, files: dict[str, bytes], folder: Path, submitter: Submitter) -> None:
        """The folder appears whole or not at all."""
        arriving = self.course.state / "arriving"
        shutil.rmtree(arriving, ignore_errors=True)
        try:
            arriving.mkdir()
            for name, data in files.items():
                if "/" in name:
                    (arriving / name).parent.mkdir(parents=True, exist_ok=True)
                (arriving / name).write_bytes(data)
            folder.parent.mkdir(parents=True, exist_ok=True)
        except OSError:
            shutil.rmtree(arriving, ignore_errors=True)  # the disk may need the room
            raise
        if folder.exists():
            self.retire(submitter.student)
        shutil.move(arriving, folder)

    def retire(self, student: str) -> None:
        """Move a submission's folder to the earlier attempts."""
        folder, holder = self.course.submitted(student, self.assignment), self.holders.get(student)
        attempt = holder.current if holder and holder.current else AttemptRecord("")
        kept = self.earlier_folder(student, replace(attempt, digest=folder_digest(folder)))
        if kept.exists():
            shutil.rmtree(folder)  # these very files are there already
        else:
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(folder, kept)

    def restore(self, submitter: Submitter) -> None:
        """Bring a submitter's latest attempt back from the earlier ones, if it is there."""
        attempt = max(reversed(submitter.seen), key=lambda seen: (seen.time, seen.serial))
        kept = self.earlier_folder(submitter.student, attempt)
        if kept.exists():
            folder = self.course.submitted(submitter.student, self.assignment)
            folder.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(kept, folder)
            hold(self.holders, submitter, attempt)


def _compare(attempt: AttemptRecord, other: AttemptRecord) -> int:
    """Positive if the attempt is the later one, negative if the earlier, and else zero."""
    if attempt.time and other.time:
        return (attempt.time > other.time) - (attempt.time < other.time)
    return attempt.serial - other.serial if attempt.serial and other.serial else 0


def _receipts(attempt: AttemptRecord) -> dict[str, bytes]:
    receipts = {DRAFT_MARK: b""} if attempt.draft else {}
    if attempt.moment:
        receipts[TIMESTAMP] = f"{attempt.moment:%Y-%m-%d %H:%M:%S.%f} UTC".encode()
    elif attempt.late:
        receipts[LATE_MARK] = b""
    return receipts
