"""Landlock: the files that a process may open. Published bindings lack its rule for sockets."""

import contextlib
import os
import stat
import struct
from collections.abc import Iterable
from pathlib import Path

from residgrade.runner.confine.linux import call

CALLS = _CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # alike on all architectures

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = 1, 2, 4, 8
_MAKE_CHAR, _MAKE_BLOCK = 1 << 6, 1 << 11
_REFER, _TRUNCATE, _RESOLVE_UNIX = 1 << 13, 1 << 14, 1 << 16
_FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | _TRUNCATE
_SCOPE_SOCKETS_AND_SIGNALS = 3

READ = EXECUTE | READ_FILE | READ_DIR
DEVICE = READ_FILE | WRITE_FILE | _TRUNCATE
OWN = ~(_MAKE_CHAR | _MAKE_BLOCK)

# The first version of Landlock that guards each thing. Before it, seccomp stands in.
SCOPE_ABI, SOCKET_ABI = 6, 9


def abi() -> int:
    """Landlock's version in the running kernel, or 0 without it."""
    try:
        return call("syscall", _CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def restrict(rules: Iterable[tuple[Path, int]], version: int) -> None:
    """Forbid this process and its descendants all but the given rights beneath each path."""
    later = {2: _REFER, 3: _TRUNCATE, SOCKET_ABI: _RESOLVE_UNIX}
    handled = _REFER - 1 + sum(right for since, right in later.items() if version >= since)
    scopes = _SCOPE_SOCKETS_AND_SIGNALS if version >= SCOPE_ABI else 0
    attributes = struct.pack("QQQ", handled, 0, scopes)
    ruleset = call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    for path, rights in rules:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            target = os.open(path, os.O_PATH)
            rights &= handled if stat.S_ISDIR(os.fstat(target).st_mode) else handled & _FILE_RIGHTS
            call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, target), 0)
            os.close(target)
    call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
