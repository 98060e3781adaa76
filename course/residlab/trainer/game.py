"""The trainer's score and buttons."""

import html
import threading
from collections.abc import Callable
from functools import cached_property, partial

from matplotlib.figure import Figure

from residlab.errors import InputError
from residlab.explore import display
from residlab.plots import style
from residlab.stats.arrays import generator, unknown
from residlab.trainer.rounds import GAMES, Round

LEVELS = ("easy", "hard")


def train(game: str = "trends", *, level: str = "easy", seed: int | None = None) -> "Trainer":
    """Train your eye on endless simulated plots. End a cell with this call.

    Parameters
    ----------
    game
        In "trends" you say whether a plot shows only bands or a real trend. In "lineups" you
        look for the one panel, if any, that comes from a wrong model.
    level
        "easy", or "hard" for fainter defects.
    seed
        Fixes the plots, so that a class can play the same rounds.

    Returns
    -------
    Trainer
        It shows itself in a notebook, with a button for each answer.

    Examples
    --------
    >>> import residlab as rl
    >>> rl.train("lineups", level="hard")
    <Trainer: lineups, score 0 of 0>
    """
    return Trainer(game, level, display.page_seed(seed))


class Trainer:
    """Shows itself in a notebook. From code, call ``guess`` and then ``next``."""

    def __init__(self, game: str, level: str, seed: int | None) -> None:
        if game not in GAMES:
            raise unknown("game", game, GAMES)
        if level not in LEVELS:
            raise unknown("level", level, LEVELS)
        self.game, self.level = game, level
        self.score = (0, 0)  # right, played
        self._rng = generator(seed, "trainer")
        self._round: Round | None = None
        self._feedback = ""
        self._lock = threading.RLock()

    @property
    def round(self) -> Round:
        """The present plot with its answer, drawn on first use."""
        if self._round is None:
            self._round = GAMES[self.game](self._rng, self.level)
        return self._round

    def guess(self, answer: object) -> str:
        """Score a guess, such as "bands", "trend", 4 or None, and explain the truth."""
        with self._lock:
            if self._round is None:
                raise InputError("Look at the plot before you guess: end a cell with the trainer.")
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

    def _still(self) -> str:
        """The present round as plain HTML, with its answer folded away."""
        return (
            f"<p>{html.escape(self.round.question)}</p>{self._picture()}<details><summary>Answer"
            f"</summary>{html.escape(f'{self.round.answer}. {self.round.explanation}')}</details>"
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
    def view(self) -> "_GameView":
        """The widgets."""
        view = _GameView(self.next)
        self._show(view)
        return view

    def _refresh(self) -> None:
        if "view" in vars(self):
            self._show(self.view)

    def _show(self, view: "_GameView") -> None:
        view.picture.value = f"<p><b>{html.escape(self.round.question)}</b></p>{self._picture()}"
        if not self._feedback:
            view.offer(self.round.options, partial(self._clicked, self.round))
        score = "Score: {} of {}.".format(*self.score)
        view.status.value = (
            '<p role="status" style="line-height: 1.5; min-height: 4.5em; max-width: 52em">'
            f"<b>{score}</b> {html.escape(self._feedback)}</p>"
        )
        view.next.button_style = "primary" if self._feedback else ""
        view.next.description = "Next plot" if self._feedback else "Skip"

    def _clicked(self, shown: Round, option: str) -> None:
        # A click made while the next plot is being drawn still comes from the last one's buttons.
        with self._lock:
            if shown is self._round:
                self.guess(option)

    def _ipython_display_(self) -> None:
        display.show("game", lambda: self.view.box, self._still, repr(self))

    def __repr__(self) -> str:
        return "<Trainer: {}, score {} of {}>".format(self.game, *self.score)


class _GameView:
    def __init__(self, move_on: Callable[[], object]) -> None:
        import ipywidgets

        self.picture, self.status = ipywidgets.HTML(), ipywidgets.HTML()
        self.options = ipywidgets.Box(layout={"flex_flow": "row wrap"})
        self.next = display.button("Skip", move_on)
        self.next.layout.margin = "2px 2px 2px 2em"
        row = ipywidgets.Box([self.options, self.next], layout={"flex_flow": "row wrap"})
        self.box = ipywidgets.VBox([self.picture, row, self.status])
        self.box.add_class("residlab-trainer")

    def offer(self, options: tuple[str, ...], choose: Callable[[str], None]) -> None:
        self.options.children = [
            display.button(option, partial(choose, option)) for option in options
        ]
