"""One practice problem, and the pieces that its text is made of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from residlab.questions.kinds.base import listed
from residlab.questions.kinds.number import Numbers


@dataclass(frozen=True)
class Problem:
    """The texts are ours, with mathematics between dollar signs."""

    statement: str
    boxes: Sequence[str]  # a label for each number asked for
    key: Numbers
    hints: Sequence[str]
    steps: Sequence[str]  # the worked solution


def tenths(rng: np.random.Generator, low: float, high: float) -> float:
    """A number with one decimal. Never a whole one, which could equal a count."""
    value = round(rng.uniform(low, high), 1)
    return round(value + 0.1, 1) if value.is_integer() else value


def spoken(numbers: Iterable[float]) -> str:
    return listed([f"{number:g}" for number in numbers])


def summed(numbers: Iterable[float], style: str = ".4f") -> str:
    return " + ".join(format(number, style) for number in numbers).replace("+ -", "- ")
