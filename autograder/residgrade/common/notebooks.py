"""Notebook files as plain JSON, which is many times quicker than nbformat's validated nodes."""

import base64
import json
import re
from pathlib import Path
from typing import Any

from residlab.errors import InputError

Json = dict[str, Any]

PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")
COLOURS = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


def read_notebook(path: Path) -> Json:
    """Read one of the instructor's notebooks."""
    try:
        notebook: Json = json.loads(path.read_bytes())
        if not all("metadata" in cell and "source" in cell for cell in notebook["cells"]):
            raise ValueError("a cell is incomplete")
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a readable notebook: {error}") from error
    return notebook


def notebook_text(cells: list[Json], metadata: Json) -> str:
    return json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5})


def nbgrader_metadata(cell: Json) -> Json:
    fields: Json = cell["metadata"].get("nbgrader", {})
    return fields


def is_folded(cell: Json) -> bool:
    """Whether a cell's source is hidden. Such a cell carries data, or shows a question."""
    return bool(cell["metadata"].get("jupyter", {}).get("source_hidden"))


def joined(text: str | list[str]) -> str:
    """Notebook files may store a text as a list of its lines."""
    return text if isinstance(text, str) else "".join(text)


def is_failure(output: Json) -> bool:
    return bool(output["output_type"] == "error" or output.get("name") == "stderr")


def output_text(output: Json) -> str:
    if output["output_type"] == "error":
        text = "\n".join(output["traceback"]) or f"{output['ename']}: {output['evalue']}"
    else:
        text = joined(output.get("text", ""))
    return COLOURS.sub("", text)


def pictures(bundle: Json, kinds: tuple[str, ...] = PICTURES) -> dict[str, str]:
    """The bitmaps of a MIME bundle, encoded afresh so that they hold nothing but base64."""
    found = {}
    for mime in kinds:
        try:
            found[mime] = base64.b64encode(base64.b64decode(joined(bundle[mime]))).decode()
        except (KeyError, TypeError, ValueError):
            continue
    return found
