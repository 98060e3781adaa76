"""A run of practice problems with its score, and the boxes and buttons that show it."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from latex2mathml.converter import convert

from residlab.errors import InputError
from residlab.explore import display
from residlab.practice.entry import read_entry
from residlab.practice.topics import TOPICS, fresh_problem
from residlab.questions.judgement import Judgement, WrongForm
from residlab.questions.showing import Tone, as_html, pointer, tone_of
from residlab.stats.arrays import generator

_HEADINGS = {
    Tone.RIGHT: "Solved",
    Tone.PARTLY: "Partly right",
    Tone.WRONG: "Not yet",
    Tone.NOTE: "Not checked",
}
_ROW = {"flex_flow": "row wrap", "align_items": "center"}


def practice(*topics: str, seed: int | None = None) -> "Practice":
    """Endless problems with fresh numbers, hints and worked solutions. End a cell with this call.

    Parameters
    ----------
    *topics
        Topics, which take turns. With none you get them all: raw, pearson, deviance, spacing,
        zeros, expected-zeros, exposure, bernoulli, upper-stripe, binomial, averages,
        standard-errors, quantile-limits, quantile-residual, dispersion, moments, marginal-mean,
        inflated-zeros, truncated-mean, hurdle-mean, aic and rate-ratio.
    seed
        Fixes the numbers, so that a class can work on the same problems.

    Returns
    -------
    Practice
        It shows itself in a notebook. From code, call its ``answer``, ``hint``, ``solution``
        and ``next``.

    Examples
    --------
    >>> import residlab as rl
    >>> session = rl.practice("spacing")
    >>> session.answer(1).mistake
    'raw for Pearson'
    """
    names = [re.sub(r"[\s_]+", "-", str(topic).strip().lower()) for topic in topics]
    for name in names:
        if name not in TOPICS:
            raise InputError(f'"{name}" is not a topic. The topics are {", ".join(TOPICS)}.')
    return Practice(names or list(TOPICS), generator(display.page_seed(seed), "practice"))


class Practice:
    """What `practice` returns. It shows itself at the end of a cell, and also works from code.

    Attributes
    ----------
    problem
        The present one.
    seen, solved
        How many problems there have been, and how many were solved without the worked solution.
    """

    def __init__(self, topics: Sequence[str], rng: np.random.Generator) -> None:
        self._topics, self._rng = topics, rng
        self.seen = 0
        self.solved = 0
        self.next()

    def next(self) -> str:
        """Move on to new numbers, and return the problem's text. The topics take turns."""
        self.problem = fresh_problem(self._topics[self.seen % len(self._topics)], self._rng)
        self.seen += 1
        self._hints_given = 0
        self._can_count = True
        return self.problem.statement

    def answer(self, *entries: object) -> Judgement:
        """Judge one entry for each box: a number, or text such as ``"-sqrt(2 * 0.4)"``."""
        try:
            numbers = [read_entry(entry) if isinstance(entry, str) else entry for entry in entries]
        except WrongForm as error:
            return Judgement(0.0, str(error))
        judgement = self.problem.key.mark(numbers[0] if len(numbers) == 1 else numbers)
        if judgement.score == 1 and self._can_count:
            self.solved += 1
            self._can_count = False
        return judgement

    def hint(self) -> Sequence[str]:
        """The hints so far, with one more."""
        self._hints_given = min(self._hints_given + 1, len(self.problem.hints))
        return self.problem.hints[: self._hints_given]

    def solution(self) -> Sequence[str]:
        """The steps of the worked solution. The problem can then no longer count as solved."""
        self._can_count = False
        return self.problem.steps

    @cached_property
    def view(self) -> "_PracticeView":
        """The widgets."""
        return _PracticeView(self)

    def _ipython_display_(self) -> None:
        display.show("exercise", lambda: self.view.box, self._still, repr(self))

    def _still(self) -> str:
        folded = "".join(
            f"<details><summary>{title}</summary>{_numbered('', lines)}</details>"
            for title, lines in [("Hints", self.problem.hints), ("Solution", self.problem.steps)]
        )
        return f"<p><strong>Practice.</strong> {_typeset(self.problem.statement)}</p>{folded}"

    def __repr__(self) -> str:
        return f"Practice: {self.problem.statement}"


class _PracticeView:
    def __init__(self, session: Practice) -> None:
        import ipywidgets

        self._session = session
        self.statement, self.hints, self.solution = (ipywidgets.HTML() for _ in range(3))
        self.diagnosis, self.tally = ipywidgets.HTML(), ipywidgets.Label()
        self.entries = ipywidgets.Box(layout=_ROW)
        actions: dict[str, Callable[[], None]] = {
            "Check": self._check,
            "Hint": self._hint,
            "Worked solution": self._solve,
            "New numbers": self._next,
        }
        self.buttons = {label: display.button(label, action) for label, action in actions.items()}
        self.buttons["Check"].button_style = "primary"
        controls = ipywidgets.Box([*self.buttons.values(), self.tally], layout=_ROW)
        self.box = ipywidgets.VBox(
            [self.statement, self.entries, controls, self.diagnosis, self.hints, self.solution],
            layout={"max_width": "52em"},
        )
        self.box.add_class("residlab-practice")
        self._pose()

    def _pose(self) -> None:
        problem = self._session.problem
        self.statement.value = (
            f'<p style="line-height:1.6"><strong>Problem {self._session.seen}.</strong> '
            f"{_typeset(problem.statement)}</p>"
        )
        old, self.entries.children = self.entries.children, list(map(self._entry, problem.boxes))
        for entry in old:
            entry.close()
        self.diagnosis.value = self.hints.value = self.solution.value = ""
        self.buttons["Hint"].disabled = False

    def _entry(self, label: str) -> Any:
        import ipywidgets

        entry = ipywidgets.Text(
            description=label,
            placeholder="3 decimals, or sqrt(2)/3",
            continuous_update=False,
            style={"description_width": "initial"},
            layout={"margin": "2px 1.2em 2px 2px", "width": "auto"},
        )
        entry.observe(lambda _: self._check_when_filled(), "value")
        return entry

    def _check_when_filled(self) -> None:
        if all(entry.value.strip() for entry in self.entries.children):
            self._check()

    def _check(self) -> None:
        judgement = self._session.answer(*(entry.value for entry in self.entries.children))
        tone = tone_of(judgement)
        self.diagnosis.value = as_html(
            tone, _HEADINGS[tone], judgement.message, pointer(judgement.lesson)
        )
        if self._session.solved:
            self.tally.value = f"Solved so far: {self._session.solved}"

    def _hint(self) -> None:
        hints, total = self._session.hint(), len(self._session.problem.hints)
        self.hints.value = _numbered(f"Hints ({len(hints)} of {total})", hints)
        self.buttons["Hint"].disabled = len(hints) == total

    def _solve(self) -> None:
        self.solution.value = _numbered("Worked solution", self._session.solution())

    def _next(self) -> None:
        self._session.next()
        self._pose()


def _typeset(text: str) -> str:
    """Mathematics as MathML, because Colab leaves the LaTeX in a widget as it was typed."""
    return re.sub(r"\$(.+?)\$", lambda formula: convert(formula[1]), text)


def _numbered(title: str, lines: Sequence[str]) -> str:
    items = "".join(f"<li>{_typeset(line)}</li>" for line in lines)
    return f'<strong>{title}</strong><ol style="line-height:1.8;margin:0">{items}</ol>'
