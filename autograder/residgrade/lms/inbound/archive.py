"""The files in a zip or a folder, less those that are unsafe, too large or mere clutter."""

import os
import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import IO

from residgrade.course.names import unused
from residlab.errors import InputError

MAX_FILE_BYTES = 100_000_000
MAX_TOTAL_BYTES = 4_000_000_000
MAX_FILES = 100_000
MAX_EXPANSION = 100  # notebooks shrink about tenfold; applies past one file's limit
MAX_DEPTH = 16

_CLUTTER = re.compile(
    r"(?:^|/)(?:__MACOSX|\.ipynb_checkpoints|__pycache__|\.git|\.venv|\.virtual_documents"
    r"|\.DS_Store|Thumbs\.db|desktop\.ini|\._[^/]*)(?:/|$)"
)


class Routine(StrEnum):
    """The reasons for leaving a file out that nobody needs to look into."""

    CLUTTER = "system clutter"
    LMS_NOTE = "the LMS's own note"


@dataclass(frozen=True)
class Entry:
    size: int
    read: Callable[[], bytes]
    refused: str = ""  # why it may not be read; its name still tells who handed it in


@dataclass
class Archive:
    entries: dict[str, Entry] = field(default_factory=dict)  # by relative path, with slashes
    left_out: list[tuple[str, str]] = field(default_factory=list)  # path, reason
    size: int = 0

    def add(self, name: str, size: int, read: Callable[[], bytes], refused: str = "") -> None:
        name = unicodedata.normalize("NFC", name.replace("\\", "/"))
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if ".." in parts or re.match(r"/|[A-Za-z]:/", name) or not parts:
            self.left_out.append((name, "refused: its path leaves the folder"))
        elif _CLUTTER.search(name):
            self.left_out.append((name, Routine.CLUTTER))
        else:
            if size > MAX_FILE_BYTES:
                refused = f"larger than the limit of {MAX_FILE_BYTES // 10**6} MB a file"
            if len(parts) > MAX_DEPTH or len(name.encode(errors="replace")) > 700:
                refused = "its path is too long"
            path = "/".join(parts)
            if path in self.entries:  # a zip can hold one name twice
                stem, suffix = os.path.splitext(path)  # noqa: PTH122
                path = unused(f"{stem}-{len(self.entries)}", self.entries.__contains__, suffix)
            self.entries[path] = Entry(size, (lambda: b"") if refused else read, refused)
            self.size += 0 if refused else size
        if len(self.entries) + len(self.left_out) > MAX_FILES:
            raise InputError(f"it holds more than the limit of {MAX_FILES:,} files")
        if self.size > MAX_TOTAL_BYTES:
            raise InputError(f"it holds more than the limit of {MAX_TOTAL_BYTES // 10**9} GB")


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    with ExitStack() as stack:
        try:
            if path.is_dir():
                archive = _list_folder(path)
            else:
                archive = list_zip(stack.enter_context(path.open("rb")))
        except InputError as error:
            raise InputError(f"Cannot import {path.name}: {error}.") from error
        yield archive


def list_zip(file: IO[bytes]) -> Archive:
    try:
        try:
            # Canvas and macOS write UTF-8 names without saying so.
            zipped = zipfile.ZipFile(file, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            zipped = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError("it is not a zip file, or its download did not finish") from error
    archive = Archive()
    for info in zipped.infolist():
        if not info.filename.endswith(("/", "\\")):
            archive.add(info.filename, info.file_size, partial(_unzip, zipped, info), _flaw(info))
    if archive.size > max(MAX_FILE_BYTES, MAX_EXPANSION * file.seek(0, os.SEEK_END)):
        raise InputError(f"it unpacks to over {MAX_EXPANSION} times its size, which is the limit")
    return archive


def _flaw(info: zipfile.ZipInfo) -> str:
    if stat.S_ISLNK(info.external_attr >> 16):
        return "it is a link"
    if info.flag_bits & 1:
        return "it needs a password"
    # zipfile cannot bound the memory that the other methods take.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "it is compressed by an unusual method; unpack the zip and import the folder"
    return ""


def _unzip(zipped: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    try:
        with zipped.open(info) as file:
            return file.read(info.file_size + 1)  # never more than it declared
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise InputError(
            f"The zip is damaged at {info.filename!r}. Download it again and import that."
        ) from error


def _list_folder(root: Path) -> Archive:
    archive = Archive()
    waiting = [(root, "")]
    while waiting:
        folder, prefix = waiting.pop()
        for path in sorted(folder.iterdir()):
            name, status = prefix + os.fsencode(path.name).decode(errors="replace"), path.lstat()
            if stat.S_ISDIR(status.st_mode) and not _CLUTTER.search(name):
                waiting.append((path, f"{name}/"))
            elif stat.S_ISREG(status.st_mode):
                archive.add(name, status.st_size, path.read_bytes)
            else:
                flaw = "it is a link" if path.is_symlink() else "it is not an ordinary file"
                archive.add(name, status.st_size, path.read_bytes, flaw)
    return archive
