"""A question: a title, a key, and the lesson that helps."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from residlab.errors import InputError
from residlab.questions.kinds.base import Key


@dataclass(frozen=True)
class Question:
    """A question. In a key file it takes the name of the variable that holds its answer.

    Parameters
    ----------
    title
        A few words, for the feedback.
    key
        A key such as `Number`, or a function that returns one: see `question`.
    lesson
        The section that helps, as ``"01-bands#Band spacing"``.
    points
        Its weight, where the test cell is made at release. The default is 1.
    ask
        Its wording, in Markdown. ``{pool.name}`` stands for a value of the student's own case.

    Examples
    --------
    >>> from residlab.questions import Number, Question
    >>> floor = Question("The floor", Number(-3), points=2, ask="Find the Pearson floor at μ = 9.")
    >>> floor.key.mark(-3).message
    'Right.'
    """

    title: str
    key: Key | Callable[..., Key]
    lesson: str | None = None
    points: float | None = field(default=None, kw_only=True)
    ask: str = field(default="", kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.title, str) or not (isinstance(self.key, Key) or callable(self.key)):
            raise InputError('A question takes a title and a key: Question("Title", Number(2)).')
        if self.points is not None and not 0 <= self.points < 1e6:
            raise InputError("A question's points must be 0 or more.")

    @cached_property
    def needs(self) -> tuple[str, ...]:
        """The pools and earlier questions that the key's function names."""
        return () if isinstance(self.key, Key) else tuple(inspect.signature(self.key).parameters)

    def build(self, known: Mapping[str, Any]) -> Key:
        """The key, given a case or an answer for each of `needs`."""
        if isinstance(self.key, Key):
            return self.key
        key = self.key(*(known[name] for name in self.needs))
        if not isinstance(key, Key):
            raise InputError("The function must return a key, such as Number(...).")
        return key


def question(
    title: str, lesson: str | None = None, *, points: float | None = None, ask: str = ""
) -> Callable[[Callable[..., Key]], Question]:
    """Turn a function that returns a key into a `Question`.

    Each parameter of the function is named after a pool, and gets the student's case, or after an
    earlier question, and gets its answer. An answer that is right given the student's own earlier
    answer earns its marks, if honest work could have led to that earlier answer.

    Parameters
    ----------
    title, lesson, points, ask
        As for `Question`.

    Examples
    --------
    >>> from residlab.questions import Number, question
    >>> @question("The spacing of the bands", points=2)
    ... def spacing(floor):
    ...     return Number(-1 / floor)
    >>> spacing.build({"floor": -4}).right
    0.25
    """
    if callable(title):
        raise InputError('Write @question("Title"), with its title.')
    return lambda key: Question(title, key, lesson, points=points, ask=ask)
