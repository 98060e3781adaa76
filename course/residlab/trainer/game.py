"""The trainer's score and buttons."""

import html
import os
import threading
from functools import cached_property
from typing import Any

from matplotlib.figure import Figure

from residlab.errors import InputError
from residlab.plots import style
from residlab.stats.arrays import generator, unknown
from residlab.trainer.rounds import GAMES, Round

LEVELS = ("easy", "hard")


def train(game: str = "trends", *, level: str = "easy", seed: int | None = None) -> "Trainer":
    """Train your eye on endless simulated plots.

    In "trends" you say whether a plot shows only bands or a real trend. In "lineups" you look
    for the one panel, if any, that comes from a wrong model.
    """
    return Trainer(game, level, seed)


class Trainer:
    """Shows itself in a notebook. From code, call ``guess`` and then ``next``."""

    def __init__(self, game: str, level: str, seed: int | None) -> None:
        if game not in GAMES:
            raise unknown("game", game, GAMES)
        if level not in LEVELS:
            raise unknown("level", level, LEVELS)
        self.game, self.level = game, level
        self.score = (0, 0)  # right, played
        self._rng = generator(seed)
        self._round: Round | None = None
        self._feedback = ""
        self._lock = threading.RLock()

    @property
    def round(self) -> Round:
        if self._round is None:
            self._round = GAMES[self.game](self._rng, self.level)
        return self._round

    def guess(self, answer: object) -> str:
        """Score a guess, such as "bands", "trend", 4 or None, and explain the truth."""
        with self._lock:
            option = self._option(answer)
            if not self._feedback:  # a second guess at one plot changes nothing
                right = option == self.round.answer
                self.score = (self.score[0] + right, self.score[1] + 1)
                verdict = "Right." if right else f"No, the answer is “{self.round.answer}”."
                self._feedback = f"{verdict} {self.round.explanation}"
                self._refresh()
            return self._feedback

    def next(self) -> "Trainer":
        """Move on to a new plot."""
        with self._lock:
            self._round, self._feedback = None, ""
            self._refresh()
        return self

    def snapshot(self) -> str:
        """The present round as plain HTML, with its answer folded away."""
        return (
            f"<p>{html.escape(self.round.question)}</p>{self._picture()}<details><summary>Answer"
            f"</summary>{html.escape(f'{self.round.answer}. {self.round.explanation}')}</details>"
            "<p><em>Run this cell in Jupyter for more plots and a score.</em></p>"
        )

    def _option(self, answer: object) -> str:
        word = str(answer).strip().casefold()
        for option in self.round.options:
            if word in (option.casefold(), option.casefold().split()[-1]):
                return option
        raise InputError(f"Answer with one of: {', '.join(self.round.options)}.")

    def _picture(self) -> str:
        figure: Figure = self.round.reveal() if self._feedback else self.round.figure
        return style.image_tag(style.png(figure), style.alt_text(figure))

    @cached_property
    def view(self) -> "_View":
        view = _View(self)
        self._show(view)
        return view

    def _refresh(self) -> None:
        if "view" in vars(self):
            self._show(self.view)

    def _show(self, view: "_View") -> None:
        view.picture.value = f"<p><b>{html.escape(self.round.question)}</b></p>{self._picture()}"
        score = "Score: {} of {}.".format(*self.score)
        view.status.value = (
            '<p role="status" style="line-height: 1.5; min-height: 4.5em; max-width: 52em">'
            f"<b>{score}</b> {html.escape(self._feedback)}</p>"
        )
        view.next.button_style = "primary" if self._feedback else ""
        view.next.description = "Next plot" if self._feedback else "Skip"

    def _ipython_display_(self) -> None:
        if os.environ.get("RESIDLAB_GRADING"):
            return
        from IPython.display import publish_display_data

        live = {} if os.environ.get("RESIDLAB_STATIC") else self.view.box._repr_mimebundle_()
        publish_display_data(live | {"text/html": self.snapshot(), "text/plain": repr(self)})

    def __repr__(self) -> str:
        return "<Trainer: {}, score {} of {}>".format(self.game, *self.score)


class _View:
    def __init__(self, trainer: Trainer) -> None:
        import ipywidgets

        def button(label: str, action: Any) -> Any:
            widget = ipywidgets.Button(description=label, layout={"width": "auto"})
            widget.layout.min_width = "4em"
            widget.on_click(action)
            return widget

        self.picture, self.status = ipywidgets.HTML(), ipywidgets.HTML()
        self.options = [
            button(option, lambda clicked: trainer.guess(clicked.description))
            for option in trainer.round.options
        ]
        self.next = button("Skip", lambda _: trainer.next())
        self.next.layout.margin = "2px 2px 2px 2em"
        row = ipywidgets.Box([*self.options, self.next], layout={"flex_flow": "row wrap"})
        self.box = ipywidgets.VBox([self.picture, row, self.status])
        self.box.add_class("residlab-trainer")
