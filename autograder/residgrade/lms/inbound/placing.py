"""Putting an attempt into ``submitted/``. The one that it replaces is kept."""

import shutil
import time
from dataclasses import replace
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from residgrade.course import Course
from residgrade.files import digest, write_atomically
from residgrade.lms.history import Attempt, History, Submitter
from residgrade.lms.people.register import attempts_folder
from residgrade.submission.intake import LATE_MARK, RECEIPTS, TIMESTAMP


class Outcome(StrEnum):
    NEW = "new"
    RESUBMITTED = "resubmitted"
    RETIMED = "time or late mark updated"
    UNCHANGED = "unchanged"
    OLDER = "older than the attempt already there"


class Placer:
    def __init__(self, course: Course, history: History, force: bool = False) -> None:
        self.course, self.assignment, self.force = course, history.assignment, force
        self.holders = history.holders()

    def place(self, one: Submitter, attempt: Attempt, files: dict[str, bytes]) -> Outcome:
        folder = self.course.submitted(one.student, self.assignment)
        outcome = self._decide(one, attempt, folder)
        if outcome is Outcome.OLDER:
            self.keep(one, attempt, files)
        elif outcome in (Outcome.NEW, Outcome.RESUBMITTED):
            self._write(files | _receipts(attempt), folder, one)
            self._hold(one, attempt)
            one.imported = time.time()
        elif outcome is Outcome.RETIMED:
            self.retime(one, attempt)
        elif one.current is None:
            self._hold(one, attempt)
        return outcome

    def _decide(self, one: Submitter, attempt: Attempt, folder: Path) -> Outcome:
        if not folder.exists():
            return Outcome.NEW
        holder = self.holders.get(one.student)
        current = holder.current if holder and holder.current else Attempt(_digest_on_disk(folder))
        order = _compare(attempt, current)
        if attempt.digest == current.digest:
            marked = _receipts(attempt) != _receipts(current)
            informed = bool(attempt.time) or (not current.time and bool(attempt.serial))
            is_news = marked and informed and (order >= 0 or self.force)
            return Outcome.RETIMED if is_news else Outcome.UNCHANGED
        seen = any(attempt.digest == earlier.digest for earlier in one.seen)
        if self.force or not (order < 0 or (seen and (order == 0 or attempt in one.seen))):
            return Outcome.RESUBMITTED
        return Outcome.OLDER

    def retime(self, one: Submitter, attempt: Attempt) -> None:
        folder, receipts = self.course.submitted(one.student, self.assignment), _receipts(attempt)
        for name in (TIMESTAMP, LATE_MARK):
            if name in receipts:
                write_atomically(folder / name, receipts[name])
            else:
                (folder / name).unlink(missing_ok=True)
        self._hold(one, attempt)

    def keep(self, one: Submitter, attempt: Attempt, files: dict[str, bytes]) -> Path:
        """Store an attempt that does not count, and return its folder."""
        folder = self.earlier_folder(one, attempt)
        if not folder.exists() and attempt != one.current:
            self._write(files | _receipts(attempt), folder, one)
        _note(one, attempt)
        return folder

    def earlier_folder(self, one: Submitter, attempt: Attempt) -> Path:
        parent = attempts_folder(self.course, one.student, self.assignment)
        if attempt.moment:
            moment = attempt.moment.astimezone(self.course.timezone)
            return parent / f"{moment:%Y-%m-%d-%H%M}-{attempt.digest[:10]}"
        return min(parent.glob(f"*{attempt.digest[:10]}"), default=parent / attempt.digest[:10])

    def _hold(self, one: Submitter, attempt: Attempt) -> None:
        if holder := self.holders.get(one.student):
            holder.current = None
        self.holders[one.student], one.current = one, attempt
        _note(one, attempt)

    def _write(self, files: dict[str, bytes], folder: Path, one: Submitter) -> None:
        """The folder appears whole or not at all."""
        draft = self.course.state / "arriving"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        for name, data in files.items():
            if "/" in name:
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(data)
        if folder.exists():
            self._retire(one, folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(draft, folder)

    def _retire(self, one: Submitter, folder: Path) -> None:
        holder = self.holders.get(one.student)
        attempt = holder.current if holder and holder.current else Attempt("")
        kept = self.earlier_folder(one, replace(attempt, digest=_digest_on_disk(folder)))
        if kept.exists():
            shutil.rmtree(folder)  # these very files are there already
        else:
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(folder, kept)


def _note(one: Submitter, attempt: Attempt) -> None:
    if attempt not in one.seen:
        one.seen.append(attempt)


def _compare(attempt: Attempt, other: Attempt) -> int:
    """Positive if the attempt is the later one, negative if the earlier, and else zero."""
    if attempt.time and other.time:
        return (attempt.time > other.time) - (attempt.time < other.time)
    return attempt.serial - other.serial if attempt.serial and other.serial else 0


def _receipts(attempt: Attempt) -> dict[str, bytes]:
    if attempt.moment:
        return {TIMESTAMP: f"{attempt.moment:%Y-%m-%d %H:%M:%S.%f} UTC".encode()}
    return {LATE_MARK: b""} if attempt.late else {}


def _digest_on_disk(folder: Path) -> str:
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    files = {path.relative_to(folder).as_posix(): path for path in paths}
    return digest({name: path.read_bytes() for name, path in files.items() if name not in RECEIPTS})


def stamp(moment: datetime | None) -> str:
    return moment.isoformat() if moment else ""
