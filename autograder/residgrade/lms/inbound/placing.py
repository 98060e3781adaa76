"""Putting an attempt into ``submitted/``. The one that it replaces is kept."""

import shutil
import time
from dataclasses import replace
from pathlib import Path

from residgrade.common.files import write_atomically
from residgrade.course import Course
from residgrade.course.submissions import DRAFT_MARK, LATE_MARK, TIMESTAMP
from residgrade.lms.attempts import attempts_folder
from residgrade.lms.history import AttemptRecord, History, Submitter, folder_digest, hold
from residgrade.lms.reports import Placement


class Placer:
    def __init__(self, course: Course, history: History, force: bool = False) -> None:
        self.course, self.assignment, self.force = course, history.assignment, force
        self.history, self.holders = history, history.holders()

    def place(self, one: Submitter, attempt: AttemptRecord, files: dict[str, bytes]) -> Placement:
        folder = self.course.submitted(one.student, self.assignment)
        placement = self._decide(one, attempt, folder)
        if placement is Placement.OLDER:
            self.keep(one, attempt, files)
        elif placement in (Placement.NEW, Placement.RESUBMITTED):
            now = time.time()
            self.history.journal(self.course, one, attempt, now)
            self._write(files | _receipts(attempt), folder, one)
            hold(self.holders, one, attempt)
            one.imported = now
        elif placement is Placement.RETIMED:
            self.retime(one, attempt)
        elif one.current is None:
            hold(self.holders, one, attempt)
            one.imported = time.time()
        return placement

    def _decide(self, one: Submitter, attempt: AttemptRecord, folder: Path) -> Placement:
        if not folder.exists():
            return Placement.NEW
        holder = self.holders.get(one.student)
        current = (holder and holder.current) or AttemptRecord(folder_digest(folder))
        order = _compare(attempt, current)
        if attempt.digest == current.digest:
            says_otherwise = _receipts(attempt) != _receipts(current)
            knows_as_much = bool(attempt.time) or (not current.time and bool(attempt.serial))
            is_news = says_otherwise and knows_as_much and (order >= 0 or self.force)
            return Placement.RETIMED if is_news else Placement.UNCHANGED
        files_seen = any(attempt.digest == earlier.digest for earlier in one.seen)
        is_older = order < 0 or (order == 0 and files_seen) or attempt in one.seen
        return Placement.OLDER if is_older and not self.force else Placement.RESUBMITTED

    def retime(self, one: Submitter, attempt: AttemptRecord) -> None:
        folder, receipts = self.course.submitted(one.student, self.assignment), _receipts(attempt)
        for name in (TIMESTAMP, LATE_MARK, DRAFT_MARK):
            if name in receipts:
                write_atomically(folder / name, receipts[name])
            else:
                (folder / name).unlink(missing_ok=True)
        hold(self.holders, one, attempt)

    def keep(self, one: Submitter, attempt: AttemptRecord, files: dict[str, bytes]) -> Path:
        """Store an attempt that does not count, and return its folder."""
        folder = self.earlier_folder(one.student, attempt)
        if not folder.exists() and attempt != one.current:
            self._write(files | _receipts(attempt), folder, one)
        one.note(attempt)
        return folder

    def earlier_folder(self, student: str, attempt: AttemptRecord) -> Path:
        parent = attempts_folder(self.course, student, self.assignment)
        if attempt.moment:
            moment = attempt.moment.astimezone(self.course.timezone)
            return parent / f"{moment:%Y-%m-%d-%H%M}-{attempt.digest[:10]}"
        return min(parent.glob(f"*{attempt.digest[:10]}"), default=parent / attempt.digest[:10])

    def _write(self, files: dict[str, bytes], folder: Path, one: Submitter) -> None:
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
            self.retire(one.student)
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
