"""A run of practice problems. It works from code, and shows itself as a widget."""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from residlab.errors import InputError
from residlab.practice.topics import TOPICS, fresh_problem
from residlab.questions.judgement import Judgement, WrongForm
from residlab.questions.kinds import trees
from residlab.questions.showing import publish

if TYPE_CHECKING:
    from residlab.practice.view import View

_LONGEST_ENTRY = 200
_AS_PYTHON = str.maketrans({"−": "-", "×": "*", "^": "**", ",": "."})


def practice(*topics: str, seed: int | None = None) -> "Practice":
    """Endless problems on the given topics, or on all of them. End a cell with this call."""
    names = [re.sub(r"[\s_]+", "-", str(topic).strip().lower()) for topic in topics]
    for name in names:
        if name not in TOPICS:
            raise InputError(f'"{name}" is not a topic. The topics are {", ".join(TOPICS)}.')
    if seed is None and os.environ.get("RESIDLAB_STATIC"):
        seed = 0
    return Practice(names or list(TOPICS), np.random.default_rng(seed))


class Practice:
    def __init__(self, topics: Sequence[str], rng: np.random.Generator) -> None:
        self._topics, self._rng = topics, rng
        self.seen = 0
        self.solved = 0  # without the worked solution
        self.next()

    def next(self) -> str:
        """Move on to new numbers. The topics take turns."""
        self.problem = fresh_problem(self._topics[self.seen % len(self._topics)], self._rng)
        self.seen += 1
        self.hints_given = 0
        self._is_open = True
        return self.problem.statement

    def answer(self, *entries: object) -> Judgement:
        """Judge one entry for each box: a number, or text such as ``"-sqrt(2 * 0.4)"``."""
        try:
            numbers = [_read(entry) if isinstance(entry, str) else entry for entry in entries]
        except WrongForm as error:
            return Judgement(0.0, str(error))
        judgement = self.problem.key.mark(numbers[0] if len(numbers) == 1 else numbers)
        if judgement.score == 1 and self._is_open:
            self.solved += 1
            self._is_open = False
        return judgement

    def hint(self) -> Sequence[str]:
        """The hints so far, with one more."""
        self.hints_given = min(self.hints_given + 1, len(self.problem.hints))
        return self.problem.hints[: self.hints_given]

    def solution(self) -> Sequence[str]:
        self._is_open = False
        return self.problem.steps

    @cached_property
    def view(self) -> "View":
        from residlab.practice.view import View

        return View(self)

    def _ipython_display_(self) -> None:
        if os.environ.get("RESIDLAB_GRADING"):
            return
        live = {} if os.environ.get("RESIDLAB_STATIC") else self.view.box._repr_mimebundle_()
        publish(live | {"text/markdown": self._still(), "text/plain": repr(self)})

    def _still(self) -> str:
        """For readers without a kernel."""
        folded = "".join(
            f"<details><summary>{title}</summary>\n\n"
            + "".join(f"1. {line}\n" for line in lines)
            + "\n</details>\n\n"
            for title, lines in [("Hints", self.problem.hints), ("Solution", self.problem.steps)]
        )
        note = "*Run this cell in Jupyter for fresh numbers, and to have your answers checked.*"
        return f"**Practice.** {self.problem.statement}\n\n{folded}{note}"

    def __repr__(self) -> str:
        return f"Practice: {self.problem.statement}"


def _read(entry: str) -> float:
    if not entry.strip():
        raise WrongForm("Fill in every box first.")
    formula = re.sub(r"\bln\b", "log", entry.strip().lower().translate(_AS_PYTHON))
    if formula in ("undefined", "inf", "-inf"):
        return np.nan
    try:
        if len(formula) > _LONGEST_ENTRY:
            raise WrongForm
        with np.errstate(all="ignore"):
            return float(trees.evaluate(trees.from_text(formula), {}))
    except (WrongForm, SyntaxError, ValueError):
        raise WrongForm(
            f'"{entry[:40]}" is not a number. Type one such as -0.632, or a sum such as -sqrt(0.4).'
        ) from None
