"""A job's private folder. Whatever is in it may have been made by hostile code."""

import contextlib
import os
import shutil
import stat
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from residgrade.runner.model import MB, Limits, RunFailure

_BLOCK = 4096
_READ_WITHOUT_WAITING = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


@dataclass(frozen=True)
class Snapshot:
    """A copy of a job's folder as some cells left it, for other jobs to start from."""

    path: Path
    room: int  # the bytes that the folder was allowed to reach


class JobFolder:
    def __init__(
        self,
        root: Path,
        files: dict[str, bytes],
        limits: Limits,
        fonts: Sequence[Path] = (),
        owner: int | None = None,
        snapshot: Snapshot | None = None,
    ) -> None:
        self.root = root
        self.work, self.home = work_and_home(root)
        self._given = self._saved = {Path(name).as_posix(): data for name, data in files.items()}
        self._fonts, self._owner, self._snapshot = fonts, owner, snapshot
        self._room = limits.disk_mb * MB

    def __enter__(self) -> Self:
        try:
            self.reset()
        except OSError:
            remove(self.root)
            raise
        if self._snapshot:
            self._room = self._snapshot.room
        else:
            self._room += sum(_cost(status) for _, status in _walk(self.root))
        return self

    def __exit__(self, *_: object) -> None:
        remove(self.root)

    def reset(self) -> None:
        """Go back to the files that the current script started with."""
        remove(self.root)
        if self._snapshot:
            shutil.copytree(self._snapshot.path, self.root, symlinks=True)
        else:
            self._write_saved()
        if sys.platform != "win32" and self._owner is not None:
            # The root last: until then, no process of the owner's can put a link in our way.
            for entry in [*(entry for entry, _ in _walk(self.root)), str(self.root)]:
                os.lchown(entry, self._owner, self._owner)

    def _write_saved(self) -> None:
        self.root.mkdir(mode=0o700)
        self.work.mkdir()
        self.home.mkdir()
        for font_list in self._fonts:
            shutil.copyfile(font_list, self.home / font_list.name)
        for name, data in self._saved.items():
            path = self.work / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            if data.startswith((b"#!", b"\x7fELF")):
                path.chmod(0o755)

    def can_be_copied(self) -> bool:
        """Whether a snapshot would be exact: there is no pipe, hard link or file outside."""
        return list(self.root.parent.iterdir()) == [self.root] and all(
            stat.S_ISDIR(status.st_mode)
            or stat.S_ISLNK(status.st_mode)
            or (stat.S_ISREG(status.st_mode) and status.st_nlink == 1)
            for _, status in _walk(self.root)
        )

    def snapshot(self, path: Path) -> Snapshot:
        shutil.copytree(self.root, path, symlinks=True)
        return Snapshot(path, self._room)

    def is_full(self, unlinked: int = 0) -> bool:
        used = unlinked
        try:
            for _, status in _walk(self.root):
                used += _cost(status)
                if used >= self._room:
                    break
        except OSError:  # a folder that is unreadable or too deep could hide any amount
            return True
        return used >= self._room

    def require_space(self) -> None:
        """An error in a cell says nothing about the student if the machine's disk is full."""
        if shutil.disk_usage(self.root.parent).free < MB:
            raise RunFailure(f"the disk that holds {self.root.parent.parent} is full")

    def save(self) -> None:
        """Read the regular files back, once the student's processes have been ended."""
        self._saved, self._snapshot = {}, None
        room = self._room
        with contextlib.suppress(OSError):
            for path, status in _walk(self.root):
                if not stat.S_ISREG(status.st_mode) or not Path(path).is_relative_to(self.work):
                    continue
                name = Path(path).relative_to(self.work)
                owned = self._owner in (None, status.st_uid)  # no hard link to another's file
                wanted = "__pycache__" not in name.parts and str(name).isprintable()
                if owned and wanted and _cost(status) <= room:
                    room -= _cost(status)
                    with contextlib.suppress(PermissionError):
                        self._saved[name.as_posix()] = _read_unchanged(path, status)

    def written(self) -> dict[str, bytes]:
        return {name: data for name, data in self._saved.items() if self._given.get(name) != data}


def work_and_home(root: Path) -> tuple[Path, Path]:
    return root / "work", root / "home"


def remove(folder: Path) -> None:
    with contextlib.suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if folder.exists() and sys.platform != "win32":
        # These cope with any depth and any modes, and follow no links.
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, folder], capture_output=True, check=False)


def _walk(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    waiting = [str(root)]
    while waiting:
        changed = contextlib.suppress(FileNotFoundError, NotADirectoryError)
        with changed, os.scandir(waiting.pop()) as entries:
            for entry in entries:
                with changed:
                    status = entry.stat(follow_symlinks=False)
                    if stat.S_ISDIR(status.st_mode):
                        waiting.append(entry.path)
                    yield entry.path, status


def _read_unchanged(path: str, status: os.stat_result) -> bytes:
    """A daemon that slipped away could swap the file that was looked at for a link or a pipe."""
    with os.fdopen(os.open(path, _READ_WITHOUT_WAITING), "rb") as file:
        if sys.platform != "win32" and not os.path.samestat(status, os.fstat(file.fileno())):
            raise PermissionError(path)
        return file.read(status.st_size)


def _cost(status: os.stat_result) -> int:
    return max(status.st_size, _BLOCK)
