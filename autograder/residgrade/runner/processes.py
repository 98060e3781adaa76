"""Find, measure and end the processes that descend from this one."""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Collection, Iterator
from pathlib import Path

import psutil

# Asking the kernel for one process's children is far cheaper than psutil's scan of them all.
_LISTS_CHILDREN = Path(f"/proc/self/task/{os.getpid()}/children").exists()
GONE = (OSError, psutil.Error)


def adopt_orphans() -> bool:
    """Stay the ancestor of a process whose parent ends, so that no daemon slips away.

    False where the system cannot, as in some containers that emulate Linux.
    """
    if sys.platform == "linux":
        from residgrade.runner.confine.linux import PR_SET_CHILD_SUBREAPER, prctl

        with contextlib.suppress(OSError):
            prctl(PR_SET_CHILD_SUBREAPER, 1)
            return True
    return False


def descendants(spare: Collection[int] = ()) -> Iterator[int]:
    """Every descendant, but for the processes in ``spare`` and theirs."""
    waiting = _children(os.getpid())
    while waiting:
        if (pid := waiting.pop()) not in spare:
            waiting += _children(pid)  # first, since the caller may make orphans of them
            yield pid


def end_descendants(spare: Collection[int] = (), through: Collection[int] = ()) -> None:
    """Kill descendants until none is left. Those in ``through`` live on, without children."""
    clear = 0
    while clear < 2:  # one look can miss a process while it changes parents
        clear += 1
        for pid in list(_kill_each(spare, through)):
            clear = 0
            if sys.platform != "win32":
                with contextlib.suppress(ChildProcessError):
                    os.waitpid(pid, os.WNOHANG)
        if not clear:
            time.sleep(0.002)


def _kill_each(spare: Collection[int], through: Collection[int]) -> Iterator[int]:
    for pid in descendants(spare):
        if pid in through:
            continue
        with contextlib.suppress(*GONE):
            if sys.platform == "win32":
                psutil.Process(pid).kill()
            elif (group := os.getpgid(pid)) != os.getpgrp():
                os.killpg(group, signal.SIGKILL)  # atomic, even against a fork bomb
            else:
                os.kill(pid, signal.SIGKILL)
        yield pid


def _children(pid: int) -> list[int]:
    if _LISTS_CHILDREN:
        return [int(child) for _, text in of_threads(pid, "children") for child in text.split()]
    try:
        return [child.pid for child in psutil.Process(pid).children()]
    except psutil.Error:
        return []


def of_threads(pid: int, name: str) -> Iterator[tuple[str, bytes]]:
    """Each thread's id, and the content of its file of that name in /proc."""
    for thread in listing(f"/proc/{pid}/task"):
        yield thread, read(f"/proc/{pid}/task/{thread}/{name}")


# These two run hundreds of times a submission, where pathlib would triple their cost.
def listing(folder: str) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208
    except OSError:
        return []


def read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return file.readall()
    except OSError:
        return b""
