"""Reading a submission's folder: within limits, and never through a link."""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from zoneinfo import ZoneInfo

from residgrade.common.files import digest
from residgrade.common.reasons import Held, Reason
from residgrade.course import Course
from residgrade.course.assignment.side_files import is_ignored
from residlab.errors import InputError
from residlab.tables.dates import read_time

MOST_ENTRIES = 2000
MOST_DEPTH = 16

TIMESTAMP = "timestamp.txt"
LATE_MARK = "late.txt"  # the LMS said that the work was late, but not when it came
DRAFT_MARK = "lms-draft.txt"  # the LMS said that the work was never submitted
RECEIPTS = (TIMESTAMP, LATE_MARK, DRAFT_MARK, "submission_secret.txt")


@dataclass(frozen=True, eq=False)
class Submission:
    student: str
    files: dict[str, bytes]
    receipts: dict[str, bytes]  # written by the exchange or the import, not by the student
    links: tuple[str, ...]

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.files, self.receipts, self.links)

    def time(self, course: Course) -> datetime | None:
        zone = course.timezone  # a fault in this is the course's, and holds nobody
        try:
            return _receipt_time(self.receipts, zone)
        except InputError as error:
            raise Held(Reason.BAD_TIMESTAMP, f"{TIMESTAMP} cannot be read: {error}") from error


def read_submission(course: Course, student: str, assignment: str) -> Submission:
    root = course.submitted(student, assignment)
    if root.is_symlink():
        raise Held(
            Reason.UNREADABLE, "the submission's folder is a link, and links are never followed"
        )
    files: dict[str, bytes] = {}
    links: list[str] = []
    room, entries = course.directory.max_dir_size * 1000, 0
    folders = [root]
    try:
        while folders:
            for path in folders.pop().iterdir():
                relative = path.relative_to(root)
                name = relative.as_posix().encode(errors="replace").decode()
                entries += 1
                if entries > MOST_ENTRIES or len(relative.parts) > MOST_DEPTH:
                    raise Held(
                        Reason.TOO_LARGE,
                        f"it has over {MOST_ENTRIES} files, or folders over {MOST_DEPTH} deep",
                    )
                if is_ignored(course, path.name) or path.name.startswith("._"):
                    continue
                status = path.lstat()
                if stat.S_ISDIR(status.st_mode):
                    if not _is_tooling(path):
                        folders.append(path)
                elif not stat.S_ISREG(status.st_mode):
                    links.append(name)
                elif (room := room - status.st_size) < 0:
                    raise Held(
                        Reason.TOO_LARGE,
                        f"it is larger than {course.directory.max_dir_size / 1000:g} MB "
                        "(c.CourseDirectory.max_dir_size)",
                    )
                else:
                    with open(path, "rb", opener=_without_links) as file:
                        files[name] = file.read(status.st_size)
    except OSError as error:
        raise Held(
            Reason.UNREADABLE,
            f"{Path(error.filename or root).name} cannot be read: {error.strerror}",
        ) from error
    receipts = {name: files.pop(name) for name in RECEIPTS if name in files}
    return Submission(student, dict(sorted(files.items())), receipts, tuple(sorted(links)))


def read_receipts(folder: Path) -> dict[str, bytes]:
    """Those of a submission that may be unreadable as a whole."""
    receipts = {}
    for path in (folder / name for name in RECEIPTS if not folder.is_symlink()):
        if path.is_file() and not path.is_symlink():
            with suppress(OSError), open(path, "rb", opener=_without_links) as file:
                receipts[path.name] = file.read(1000)
    return receipts


def handed_in_at(course: Course, folder: Path) -> datetime | None:
    """The time on a folder's receipt, in the course's zone, if it has one that can be read."""
    try:
        moment = _receipt_time(read_receipts(folder), course.timezone)
    except InputError:
        return None
    return moment.astimezone(course.timezone) if moment else None


def _receipt_time(receipts: dict[str, bytes], zone: ZoneInfo) -> datetime | None:
    text = receipts.get(TIMESTAMP, b"")[:200].decode("utf-8-sig", "replace").strip()
    return read_time(text, zone) if text else None


def _is_tooling(path: Path) -> bool:
    """An editor may put a repository or a whole environment beside the notebook."""
    return path.name == ".git" or (path / "pyvenv.cfg").exists()


def _without_links(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0))
