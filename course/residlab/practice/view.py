"""The widgets of a practice session."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import ipywidgets

from residlab.questions.showing import Tone, as_html, pointer, tone_of

if TYPE_CHECKING:
    from residlab.practice.session import Practice

_HEADINGS = {
    Tone.RIGHT: "Solved",
    Tone.PARTLY: "Partly right",
    Tone.WRONG: "Not yet",
    Tone.NOTE: "Not checked",
}
_ROW = {"flex_flow": "row wrap", "align_items": "center"}


class View:
    def __init__(self, session: "Practice") -> None:
        self._session = session
        self.statement, self.hints, self.solution = (ipywidgets.HTMLMath() for _ in range(3))
        self.diagnosis, self.tally = ipywidgets.HTML(), ipywidgets.Label()
        self.entries = ipywidgets.Box(layout=_ROW)
        actions: dict[str, Callable[[], None]] = {
            "Check": self._check,
            "Hint": self._hint,
            "Worked solution": self._solve,
            "New numbers": self._next,
        }
        self.buttons = {label: _button(label, action) for label, action in actions.items()}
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
            f"{problem.statement}</p>"
        )
        old, self.entries.children = self.entries.children, list(map(self._entry, problem.boxes))
        for entry in old:
            entry.close()
        self.diagnosis.value = self.hints.value = self.solution.value = ""
        self.buttons["Hint"].disabled = False

    def _entry(self, label: str) -> ipywidgets.Text:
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


def _button(label: str, action: Callable[[], None]) -> ipywidgets.Button:
    button = ipywidgets.Button(description=label, layout={"width": "auto"})
    button.on_click(lambda _: action())
    return button


def _numbered(title: str, lines: Sequence[str]) -> str:
    items = "".join(f"<li>{line}</li>" for line in lines)
    return f'<strong>{title}</strong><ol style="line-height:1.8;margin:0">{items}</ol>'
