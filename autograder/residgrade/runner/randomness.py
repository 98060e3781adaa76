"""Random numbers across a fork: each student's must be their own, unless a cell gave a seed."""

import functools
import os
import pickle
import random
import sys
from collections.abc import Callable, Iterable
from os import urandom as _urandom  # as it is, unwatched
from typing import Any

from residgrade.runner.model import Json

_NOT_RESEEDED_BY_PYTHON = ("numpy.random", "sympy.core.random", "torch")
# Each global generator's module, and how to read its state.
_GENERATORS: dict[str, Callable[[Any], object]] = {
    "random": lambda module: module.getstate(),
    "numpy.random": lambda module: module.get_state(legacy=False),
    "sympy.core.random": lambda module: module.rng.getstate(),
}


def reseed(modules: Iterable[str] = _NOT_RESEEDED_BY_PYTHON) -> None:
    """Global generators would otherwise give every student the same numbers."""
    for name in modules:
        if module := sys.modules.get(name):
            module.seed()


class RandomnessWatch:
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
        """The global generators that no cell has given a seed."""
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
        watch, taken_at = self, _caller()

        class Entropy(int):
            def __del__(self) -> None:
                if _caller() == taken_at:
                    watch._entropy_in_use -= 1

        self._entropy_in_use += 1
        return Entropy(int.from_bytes(_urandom(bits // 8)))

    def _note_draw(self, *_: object) -> None:
        self._drawn = True

    def _seed(self, given: tuple[object, ...], named: Json) -> None:
        """Seeding with nothing, or with None, takes a seed from the system."""
        seed = next(iter([*given, *named.values()]), None)
        self._drawn |= seed is None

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
