"""A run of practice problems, and its score. It works from code, with no widgets."""

from collections.abc import Sequence

import numpy as np

from residlab.practice.entry import read_entry
from residlab.practice.topics import fresh_problem
from residlab.questions.judgement import Judgement, WrongForm


class Session:
    """``problem`` is the present one. Of those ``seen``, ``solved`` needed no worked solution."""

    def __init__(self, topics: Sequence[str], rng: np.random.Generator) -> None:
        self._topics, self._rng = topics, rng
        self.seen = 0
        self.solved = 0
        self.next()

    def next(self) -> str:
        """Move on to new numbers, and return the problem's text. The topics take turns."""
        self.problem = fresh_problem(self._topics[self.seen % len(self._topics)], self._rng)
        self.seen += 1
        self.hints_given = 0
        self._is_open = True
        return self.problem.statement

    def answer(self, *entries: object) -> Judgement:
        """Judge one entry for each box: a number, or text such as ``"-sqrt(2 * 0.4)"``."""
        try:
            numbers = [read_entry(entry) if isinstance(entry, str) else entry for entry in entries]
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
        """The steps of the worked solution. The problem can then no longer count as solved."""
        self._is_open = False
        return self.problem.steps
