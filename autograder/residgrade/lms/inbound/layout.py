"""What goes into a student's folder, and under which names."""

import io
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from residgrade.course.names import fold, is_notebook, original_of, safe_file_name, unused
from residgrade.course.submissions import MOST_ENTRIES, RECEIPTS
from residgrade.lms.inbound.archive import MAX_FILE_BYTES, Entry, list_zip
from residlab.errors import InputError


class SentFile(NamedTuple):
    origin: str  # its path in the archive
    path: str  # in the student's work
    entry: Entry


@dataclass
class Work:
    files: dict[str, bytes] = field(default_factory=dict)  # by path in the student's folder
    origins: dict[str, str] = field(default_factory=dict)  # path in the archive -> in the folder
    left_out: list[tuple[str, str]] = field(default_factory=list)


def lay_out(sent: Sequence[SentFile], released: Sequence[str]) -> Work:
    """One attempt's files, within the limits. The notebooks get their room first."""
    work = Work()
    kept: list[SentFile] = []
    room = MAX_FILE_BYTES
    for origin, path, entry in sorted(sent, key=lambda file: not is_notebook(file.path)):
        if entry.refused:
            work.left_out.append((origin, f"refused: {entry.refused}"))
        elif entry.size > room or len(kept) >= MOST_ENTRIES:
            limit = f"{MAX_FILE_BYTES // 10**6} MB or {MOST_ENTRIES:,} files a student"
            work.left_out.append((origin, f"refused: past the limit of {limit}"))
        else:
            kept.append(SentFile(origin, path, entry))
            room -= entry.size
    if not any(is_notebook(file.path) for file in sent):
        kept = _unpack_own_zip(kept, work)
    paths = _released_names(_lift([file.path for file in kept]), released)
    names = _Names()
    for (origin, _, entry), path in zip(kept, paths, strict=True):
        work.origins[origin] = name = names.give(path)
        work.files[name] = entry.read()
    return work


def _unpack_own_zip(sent: list[SentFile], work: Work) -> list[SentFile]:
    """Open a student's only zip, if the notebook is in it. One that cannot be opened stays shut."""
    zips = [file for file in sent if file.path.lower().endswith(".zip")]
    if len(zips) != 1:
        return sent
    origin, _, entry = zips[0]
    content = entry.read()
    try:
        inner = list_zip(io.BytesIO(content))
        fits = inner.size <= MAX_FILE_BYTES and len(inner.entries) <= MOST_ENTRIES
        if not fits or not any(map(is_notebook, inner.entries)):
            return sent
        files = {path: one.read() for path, one in inner.entries.items() if not one.refused}
    except (InputError, OSError):
        return sent
    refused = [
        (path, f"refused: {one.refused}") for path, one in inner.entries.items() if one.refused
    ]
    work.left_out += [(f"{origin}/{path}", reason) for path, reason in inner.left_out + refused]
    unpacked = [
        SentFile(f"{origin}/{path}", lifted, Entry(len(data), io.BytesIO(data).getvalue))
        for (path, data), lifted in zip(files.items(), _lift(list(files)), strict=True)
    ]
    return [*unpacked, *(file for file in sent if file is not zips[0])]


def _lift(paths: list[str]) -> list[str]:
    """Bring the folder that holds the notebooks to the top, where nbgrader looks."""
    folders = [posixpath.dirname(path) for path in paths if is_notebook(path)]
    top = posixpath.commonpath(folders) if folders else ""
    return [path.removeprefix(f"{top}/") for path in paths]


def _released_names(paths: list[str], released: Sequence[str]) -> list[str]:
    """Give a notebook its released name, when no other could have it."""
    notebooks = [at for at, path in enumerate(paths) if is_notebook(path)]
    named = list(paths)
    if len(notebooks) == len(released) == 1:
        named[notebooks[0]] = released[0]
    # Beside one notebook too many, a renamed copy would seem the one that was meant.
    elif len(notebooks) <= len(released):
        originals = {at: original_of(paths[at], released) for at in notebooks}
        for at, name in originals.items():
            if name and list(originals.values()).count(name) == 1:
                named[at] = name
    return named


class _Names:
    """Paths that are safe, and distinct even where letter case or accents are not."""

    def __init__(self) -> None:
        self.taken: set[str] = set()
        self.folders: dict[str, str] = {"": ""}

    def give(self, path: str) -> str:
        folder, name = posixpath.split(path.strip("/"))
        if folder not in self.folders:
            self.folders[folder] = self.give(folder)
        name = safe_file_name(name)
        if not folder and fold(name) in RECEIPTS:
            name = f"student-{name}"
        stem, suffix = posixpath.splitext(posixpath.join(self.folders[folder], name))
        given = unused(stem, lambda candidate: fold(candidate) in self.taken, suffix)
        self.taken.add(fold(given))
        return given
