"""Importing nbgrader for a command that serves no pages."""

import importlib
import sys
from functools import partial
from types import ModuleType
from typing import Any

# The functions that nbgrader imports by name, from modules that such a command never uses.
_DEFERRED = {
    "setuptools.archive_util": ("unpack_archive", "unpack_tarfile", "unpack_zipfile"),
    **{
        f"nbgrader.server_extensions.{extension}": ("load_jupyter_server_extension",)
        for extension in ("assignment_list", "course_list", "validate_assignment", "formgrader")
    },
}


def import_nbgrader_quickly() -> None:
    """nbgrader's package imports its server extensions, and so Jupyter Server, and setuptools.

    That is a quarter of a short command's time. Stand-ins take their place for that one import.
    Whatever calls or imports one afterwards gets the real thing.
    """
    stand_ins = {name: ModuleType(name) for name in _DEFERRED if name not in sys.modules}
    for name, module in stand_ins.items():
        for function in _DEFERRED[name]:
            setattr(module, function, partial(_call, name, function))
    sys.modules.update(stand_ins)
    try:
        importlib.import_module("nbgrader.api")
    finally:
        for name in stand_ins:
            del sys.modules[name]


def _call(module: str, function: str, /, *arguments: Any, **options: Any) -> Any:
    return getattr(importlib.import_module(module), function)(*arguments, **options)
