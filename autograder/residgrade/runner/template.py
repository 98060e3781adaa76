"""Inside a template: the process that runs the given cells, and is then forked for each student.

A fork copies memory and nothing else, so this says when that is all there is to copy, and mends
what a fork would otherwise share or disturb.
"""

import asyncio
import contextlib
import fcntl
import functools
import os
import pickle
import random
import signal
import socket
import sys
from collections.abc import Callable
from os import urandom as _urandom  # as it is, unwatched
from pathlib import Path
from typing import Any

from residgrade.runner import processes
from residgrade.runner.model import Json
from residgrade.runner.shell import reseed

# Each global generator's module, and how to read its state.
_GENERATORS: dict[str, Callable[[Any], object]] = {
    "random": lambda module: module.getstate(),
    "numpy.random": lambda module: module.get_state(legacy=False),
    "sympy.core.random": lambda module: module.rng.getstate(),
}
_TIMERS = (signal.ITIMER_REAL, signal.ITIMER_VIRTUAL, signal.ITIMER_PROF)


class Template:
    """Made just before the first given cell runs."""

    def __init__(self, root: Path, loop: asyncio.AbstractEventLoop) -> None:
        self._root, self._loop = root, loop
        self._descriptors, self._mappings = _descriptors(), self._unforkable_mappings()
        self._chance = _Chance()

    def report(self) -> Json:
        """Whether a fork made now would be exactly what running the cells again would give."""
        try:
            obstacles = (
                self._chance.was_drawn_on(),
                len(processes.listing("/proc/self/task")) != 1,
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
        self._chance.stop_watching()
        self._blocked = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())

    def thaw(self) -> None:
        """In a fresh fork, once it is confined to the student's own copy of the folder."""
        os.chdir(self._folder)
        random.setstate(self._random)  # Python reseeded it at the fork
        reseed(self._chance.unseeded)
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
        """A file that is only read, and that nobody here can change, can be opened afresh."""
        return not self._descriptors.items() <= _descriptors().items() or any(
            fcntl.fcntl(number, fcntl.F_GETFL) & (os.O_ACCMODE | os.O_PATH) != os.O_RDONLY
            or not Path(path).is_file()
            or Path(path).is_relative_to(self._root.parent)
            or Path(path).is_relative_to("/proc")
            for number, path in self._opened().items()
        )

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


class _Chance:
    """Notices any random number that would differ from one run of the cells to the next."""

    def __init__(self) -> None:
        self._drawn = False
        self._replaced: list[tuple[object, str, object, object]] = []
        self._initial = {name: _state(name) for name in _GENERATORS if name in sys.modules}
        # Whatever is made without a seed asks the system, as do uuid, secrets and tempfile.
        self._watch(os, "urandom", self._note_draw)
        self._watch(random, "_urandom", self._note_draw)
        self._watch(random.Random, "seed", lambda _, *given, **named: self._seed(given, named))
        for name in self._initial:
            self._watch(sys.modules[name], "seed", functools.partial(self._seed_global, name))
        self._entropy_in_use = 0
        if generators := sys.modules.get("numpy.random.bit_generator"):
            self._replace(generators, "randbits", self._entropy)

    @property
    def unseeded(self) -> list[str]:
        return list(self._initial)

    def was_drawn_on(self) -> bool:
        unwatched = "torch" in sys.modules
        moved = any(map(self._has_moved, self._initial))
        return self._drawn or self._entropy_in_use > 0 or moved or unwatched

    def stop_watching(self) -> None:
        for owner, name, original, watcher in self._replaced:
            if getattr(owner, name) is watcher:
                setattr(owner, name, original)
        self._replaced.clear()

    def _watch(self, owner: object, name: str, notice: Callable[..., None]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def watcher(*given: object, **named: object) -> object:
            if self._replaced:  # a cell may have kept it, by `from random import seed`
                notice(*given, **named)
            return original(*given, **named)

        self._replace(owner, name, watcher)

    def _replace(self, owner: object, name: str, watcher: object) -> None:
        self._replaced.append((owner, name, getattr(owner, name), watcher))
        setattr(owner, name, watcher)

    def _entropy(self, bits: int) -> int:
        """``RandomState(0)`` takes entropy too, but lets go of it before the call has returned."""
        chance, taken_at = self, _caller()

        class Entropy(int):
            def __del__(self) -> None:
                chance._entropy_in_use -= _caller() == taken_at

        self._entropy_in_use += 1
        return Entropy(int.from_bytes(_urandom(bits // 8)))

    def _note_draw(self, *_: object) -> None:
        self._drawn = True

    def _seed(self, given: tuple[object, ...], named: Json) -> None:
        self._drawn |= next(iter([*given, *named.values()]), None) is None

    def _seed_global(self, name: str, /, *given: object, **named: object) -> None:
        self._seed(given, named)
        if name in self._initial:
            self._drawn |= self._has_moved(name)
            del self._initial[name]

    def _has_moved(self, name: str) -> bool:
        return _state(name) != self._initial[name]


def _caller() -> tuple[int, int]:
    """The frame, and the instruction in it, that led to the function which asks."""
    frame = sys._getframe(2)
    return id(frame), frame.f_lasti


def _state(name: str) -> bytes:
    return pickle.dumps(_GENERATORS[name](sys.modules[name]))
