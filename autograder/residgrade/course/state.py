"""The versioned JSON files in the course's ``.residgrade`` folder."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from residgrade.common.files import write_atomically
from residlab.errors import InputError

Stored = TypeVar("Stored")


def load(path: Path, build: Callable[[dict[str, Any]], Stored], version: int = 1) -> Stored | None:
    """What ``build`` makes of the file, which may be of this version or an earlier one."""
    try:
        data = json.loads(path.read_bytes())
        if data["version"] <= version:
            return build(data)
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is damaged ({error}). Restore it from a backup, "
            "or delete it and enter again what it held."
        ) from error
    raise InputError(f"{path} was written by a newer residlab. Upgrade to use this course.")


def save(path: Path, data: dict[str, Any], version: int = 1) -> None:
    """Write the file, unless it holds this already. Dataclasses may stand anywhere in the data."""
    content = json.dumps({"version": version, **data}, default=vars, sort_keys=True).encode()
    if not path.exists() or path.read_bytes() != content:
        write_atomically(path, content)
