"""Lets nbgrader find the files of a course whose path has a [, a * or a ?.

nbgrader puts the path into glob patterns as it stands, so under "Stats [2027]" it finds nothing,
and under "Stats*" also what lies in the folders beside it. It has no setting for this, so its
modules get a glob that takes the course's folder, and the exchange's, as plain text.
"""

import glob
import importlib
import os
from pathlib import Path
from types import SimpleNamespace

_MODULES = (
    "nbgrader.apps.api",
    "nbgrader.converters.base",
    "nbgrader.exchange.default.collect",
    "nbgrader.exchange.default.exchange",
    "nbgrader.exchange.default.fetch_feedback",
    "nbgrader.exchange.default.list",
    "nbgrader.utils",
)
_plain_folders: set[str] = set()


def take_literally(folder: Path) -> None:
    if glob.escape(str(folder)) != str(folder):
        _plain_folders.add(f"{folder}{os.sep}")
        for name in _MODULES:
            vars(importlib.import_module(name))["glob"] = SimpleNamespace(glob=_glob)


def _glob(pattern: str) -> list[str]:
    folder = max(filter(pattern.startswith, _plain_folders), key=len, default="")
    return glob.glob(glob.escape(folder) + pattern.removeprefix(folder))  # noqa: PTH207
