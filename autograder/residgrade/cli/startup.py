"""Importing nbgrader in a command that needs only its gradebook."""

import importlib
import sys
from functools import partial
from types import ModuleType
from typing import Any

_EXTENSIONS = ("assignment_list", "course_list", "validate_assignment", "formgrader")


def import_nbgrader_without_pages() -> None:
    """nbgrader's package imports its four server extensions, and with them Jupyter Server.

    That is a fifth of a short command's time. Stand-ins take their place for that one import, and
    whatever asks for an extension afterwards gets the real one.
    """
    if "nbgrader" in sys.modules:
        return
    names = [f"nbgrader.server_extensions.{extension}" for extension in _EXTENSIONS]
    for name in names:
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name])["load_jupyter_server_extension"] = partial(_load, name)
    try:
        importlib.import_module("nbgrader")
    finally:
        for name in names:
            del sys.modules[name]


def _load(name: str, server: Any) -> None:
    importlib.import_module(name).load_jupyter_server_extension(server)
