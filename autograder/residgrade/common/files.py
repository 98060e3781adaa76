"""Writing files so that a crash or a full disk leaves the old version, never half of the new."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path

from residlab.errors import InputError


def write_atomically(path: Path, data: bytes, mode: int | None = None) -> None:
    """The file gets all of ``data``, or stays as it was. Missing folders are made."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{digest(path.name)[:16]}.draft")
    _remove(draft)  # a crash may have left one, and read-only
    try:
        with draft.open("wb") as file:
            if mode is not None:
                draft.chmod(mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        _allow_removal(path)
        try:
            draft.replace(path)
        except PermissionError as error:  # which names only the draft
            raise InputError(
                f"{path} cannot be replaced. If it is open in another program, such as Excel, "
                "close it and run the command again."
            ) from error
    finally:
        _remove(draft)


def write_folder(folder: Path, files: Mapping[str, bytes], mode: int | None = None) -> None:
    """Make the folder hold exactly these files, given by relative path."""
    wanted = {folder / name for name in files}
    for path in sorted(folder.rglob("*"), reverse=True):
        if path.is_dir() and not path.is_symlink():
            if not any(path.iterdir()):
                path.rmdir()
        elif path not in wanted:
            _remove(path)
    for name, data in files.items():
        write_atomically(folder / name, data, mode)


def require_replaceable(path: Path, *suffixes: str) -> None:
    """An output may replace a file of its own kind. Any other was named by a slip."""
    if path.exists() and path.suffix.lower() not in suffixes:
        raise InputError(f"{path} exists, and is not a {suffixes[0]} file. Choose another name.")


def digest(*parts: object) -> str:
    """A fingerprint of plain data, in which bytes may stand anywhere."""
    text = json.dumps(parts, sort_keys=True, default=lambda data: hashlib.sha256(data).hexdigest())
    return hashlib.sha256(text.encode()).hexdigest()


def _remove(path: Path) -> None:
    _allow_removal(path)
    path.unlink(missing_ok=True)


def _allow_removal(path: Path) -> None:
    """Windows neither deletes nor replaces a read-only file, and graded copies are read-only."""
    if os.name == "nt" and path.is_file():
        path.chmod(0o644)
