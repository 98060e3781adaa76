"""What a key file is made of: questions, and pools of personal cases."""

import hmac
import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from .cases import Case
from .kinds.base import Key

_TRIES = 500


@dataclass(frozen=True)
class Draw:
    """One personal case: what the student is ``given``, and the ``truth`` behind it."""

    given: Mapping[str, Any]
    truth: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Pool:
    """Personal cases. ``draw`` makes one from a random generator, or None to draw again."""

    draw: Callable[[np.random.Generator], Draw | None]
    size: int = 64

    def __post_init__(self) -> None:
        if self.size < 1:
            raise InputError("A pool needs at least one case.")

    def generate(self, secret: bytes, label: str) -> Draw:
        """The case that belongs to ``label``, with its givens as a student will read them."""
        rng = np.random.default_rng(int.from_bytes(hmac.digest(secret, label.encode(), "sha256")))
        for _ in range(_TRIES):
            if (drawn := self.draw(rng)) is not None:
                given = json.dumps(drawn.given, default=_plain, allow_nan=False)
                return Draw(json.loads(given), drawn.truth)
        raise InputError(f"No fair case was found in {_TRIES} draws.")


def _plain(value: Any) -> object:
    return value.to_dict("list") if hasattr(value, "columns") else value.tolist()


@dataclass(frozen=True)
class Question:
    """``key`` is a key, or a function that returns one.

    Each parameter of such a function is named after a pool, and gets the student's case, or
    after an earlier question, and gets its answer. An answer that is right given the student's
    own earlier answer earns its marks.
    """

    title: str
    key: Key | Callable[..., Key]
    lesson: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.title, str) or not (isinstance(self.key, Key) or callable(self.key)):
            raise InputError('A question takes a title and a key: Question("Title", Number(2)).')

    @cached_property
    def needs(self) -> tuple[str, ...]:
        return () if isinstance(self.key, Key) else tuple(inspect.signature(self.key).parameters)

    def build(self, known: Mapping[str, Case | Any]) -> Key:
        if isinstance(self.key, Key):
            return self.key
        key = self.key(*(known[name] for name in self.needs))
        if not isinstance(key, Key):
            raise InputError("The function must return a key, such as Number(...).")
        return key


def question(title: str, lesson: str | None = None) -> Callable[[Callable[..., Key]], Question]:
    """Turn a function that returns a key into a question."""
    return lambda key: Question(title, key, lesson)
