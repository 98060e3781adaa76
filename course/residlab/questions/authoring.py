"""A question: a title, a key, and the lesson that helps."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from residlab.errors import InputError
from residlab.questions.kinds.base import Key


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

    def build(self, known: Mapping[str, Any]) -> Key:
        if isinstance(self.key, Key):
            return self.key
        key = self.key(*(known[name] for name in self.needs))
        if not isinstance(key, Key):
            raise InputError("The function must return a key, such as Number(...).")
        return key


def question(title: str, lesson: str | None = None) -> Callable[[Callable[..., Key]], Question]:
    """Turn a function that returns a key into a question."""
    return lambda key: Question(title, key, lesson)
