"""The versioned JSON files in the course's ``.residgrade`` folder."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from residgrade.files import write_atomically
from residlab.errors import InputError

VERSION = 1
Stored = TypeVar("Stored")


def load(path: Path, build: Callable[[dict[str, Any]], Stored]) -> Stored | None:
    try:
        data = json.loads(path.read_bytes())
        if data["version"] <= VERSION:
            return build(data)
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is damaged ({error}). Restore it from a backup, "
            "or delete it and import again with --roster."
        ) from error
    raise InputError(f"{path} was written by a newer residlab. Upgrade to use this course.")


def save(path: Path, data: dict[str, Any]) -> None:
    """Write the file, unless it holds this already. Dataclasses may stand anywhere in the data."""
    content = json.dumps({"version": VERSION, **data}, default=vars, sort_keys=True).encode()
    if not path.exists() or path.read_bytes() != content:
        write_atomically(path, content)
