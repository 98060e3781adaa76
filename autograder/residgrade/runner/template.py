"""Inside a template: the process that runs the given cells, and is then forked for each student.

A fork copies memory and nothing else, so this says when that is all there is to copy, and mends
what a fork would otherwise share or disturb.
"""

import asyncio
import contextlib
import fcntl
import os
import random
import signal
import socket
from itertools import starmap
from pathlib import Path
from typing import Any

from residgrade.runner import processes
from residgrade.runner.model import Json
from residgrade.runner.randomness import RandomnessWatch, reseed

_TIMERS = (signal.ITIMER_REAL, signal.ITIMER_VIRTUAL, signal.ITIMER_PROF)


class Template:
    """Made just before the first given cell runs."""

    def __init__(self, root: Path, loop: asyncio.AbstractEventLoop) -> None:
        self._root, self._loop = root, loop
        self._descriptors, self._mappings = _descriptors(), self._unforkable_mappings()
        self._randomness = RandomnessWatch()

    def report(self) -> Json:
        """Whether a fork made now would be exactly what running the cells again would give."""
        try:
            obstacles = (
                self._randomness.was_drawn_on(),
                len(processes.listing("/proc/self/task")) != 1,  # another thread
                self._holds_more_than_libraries(),
                self._unforkable_mappings() != self._mappings,
                any(signal.getitimer(timer)[0] for timer in _TIMERS),
                processes.read("/proc/self/timers"),
                signal.sigpending(),
                asyncio.all_tasks(self._loop),
                not Path.cwd().is_relative_to(self._root),
            )
        except OSError:
            return {"forkable": False}
        return {"forkable": not any(obstacles)}

    def freeze(self) -> None:
        """After the last given cell. From here on, nothing of those cells runs in this process."""
        self._folder, self._random = Path.cwd(), random.getstate()
        self._files = self._opened()
        self._offsets = {number: os.lseek(number, 0, os.SEEK_CUR) for number in self._files}
        self._randomness.stop_watching()
        self._blocked = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())

    def thaw(self) -> None:
        """In a fresh fork, once it is confined to the student's own copy of the folder."""
        os.chdir(self._folder)
        random.setstate(self._random)  # Python reseeded it at the fork
        reseed(self._randomness.unseeded)
        # The event loop wakes itself through a pair of sockets, which no two students may share.
        loop: Any = self._loop
        for old, new in zip((loop._ssock, loop._csock), socket.socketpair(), strict=True):
            with new:
                new.setblocking(False)
                os.dup2(new.fileno(), old.fileno(), inheritable=False)
        # Nor may they share their place in a file. Matplotlib has closed its fonts at the fork.
        for number, path in self._files.items() & _descriptors().items():
            own = os.open(path, os.O_RDONLY)
            os.lseek(own, self._offsets[number], os.SEEK_SET)
            os.dup2(own, number, inheritable=os.get_inheritable(number))
            os.close(own)
        signal.pthread_sigmask(signal.SIG_SETMASK, self._blocked)

    def _opened(self) -> dict[int, str]:
        return dict(_descriptors().items() - self._descriptors.items())

    def _holds_more_than_libraries(self) -> bool:
        ours_are_intact = self._descriptors.items() <= _descriptors().items()
        return not (ours_are_intact and all(starmap(self._can_reopen, self._opened().items())))

    def _can_reopen(self, descriptor: int, name: str) -> bool:
        """A file that is only read, and that nobody here can change, can be opened afresh."""
        path = Path(name)
        mode = fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_ACCMODE | os.O_PATH)
        can_change = path.is_relative_to(self._root.parent) or path.is_relative_to("/proc")
        return mode == os.O_RDONLY and path.is_file() and not can_change

    def _unforkable_mappings(self) -> set[str]:
        """Memory that forks would write in common, or that shows a file of this folder."""
        lines = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
        shared = [line for line in lines if line.split()[1].endswith("s")]
        return {
            *(line for line in shared if "w" in line.split()[1] or line.endswith("(deleted)")),
            *(line for line in lines if str(self._root) in line),
        }


def _descriptors() -> dict[int, str]:
    found = {}
    for name in processes.listing("/proc/self/fd"):
        with contextlib.suppress(FileNotFoundError):  # that of the listing itself
            found[int(name)] = str(Path("/proc/self/fd", name).readlink())
    return found
