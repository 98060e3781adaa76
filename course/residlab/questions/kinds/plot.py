"""A Matplotlib plot, judged by its points, lines and axis labels."""

import sys
from collections.abc import Callable, Iterator, Sized
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from residlab.errors import InputError
from residlab.questions.judgement import Judgement, WrongForm
from residlab.questions.kinds.base import Form, Key, listed, sentences
from residlab.questions.kinds.plain import (
    DAMAGED,
    Floats,
    agree,
    clipped,
    decode,
    described,
    read_list,
    read_text,
)

MOST_POINTS = 2000
_MOST_LINES = 50
_VERTICES_KEPT = 200
_LEAST_COVERED = 0.8  # by a line, as a share of the points' width
_SAG = 0.05  # how far a line may stray between its vertices, as a share of the points' height


@dataclass(frozen=True)
class Drawing:
    points: Floats  # one row a point
    lines: list[Floats]
    xlabel: str
    ylabel: str


@dataclass(frozen=True)
class PlotForm(Form):
    kind = "plot"

    @property
    def in_words(self) -> str:
        return "the axes of your plot"

    def capture(self, answer: Any) -> object:
        ax = _axes_of(answer)
        marks, lines = list(_marks(ax)), list(_lines(ax))
        if sum(map(len, marks)) > MOST_POINTS or len(lines) > _MOST_LINES:
            raise WrongForm(f"The plot has over {MOST_POINTS} points or {_MOST_LINES} lines.")
        return {
            "points": [number for mark in marks for number in _finite(mark).ravel().tolist()],
            "lines": [_thinned(_finite(line)).ravel().tolist() for line in lines],
            "xlabel": clipped(ax.get_xlabel() or ax.figure.get_supxlabel(), 100),
            "ylabel": clipped(ax.get_ylabel() or ax.figure.get_supylabel(), 100),
        }

    def parse(self, value: object) -> Drawing:
        if not isinstance(value, dict):
            raise WrongForm(DAMAGED)
        drawing = Drawing(
            _pairs(value.get("points"), MOST_POINTS),
            [_pairs(line, _VERTICES_KEPT) for line in read_list(value.get("lines"), _MOST_LINES)],
            read_text(value.get("xlabel"), 100),
            read_text(value.get("ylabel"), 100),
        )
        if not len(drawing.points) and not drawing.lines:
            raise WrongForm(
                "The plot is empty. Draw on these axes in the cell that makes them, and pass "
                "them as ax= to any function that would make its own."
            )
        return drawing


def _axes_of(answer: Any) -> Any:
    """From an Axes, a Figure, or what ``scatter``, ``plot`` or ``subplots`` returned."""
    if isinstance(answer, list | tuple) and answer:
        answer = answer[-1]
    artist = sys.modules.get("matplotlib.artist")
    if not artist or not isinstance(answer, artist.Artist) or answer.axes is None:
        raise WrongForm(f"Found {described(answer)} where a plot's axes are needed.")
    if not isinstance(answer.axes, list):
        return answer.axes
    panels = [ax for ax in answer.axes if ax.get_label() != "<colorbar>"]
    if len(panels) != 1:
        raise WrongForm(f"The figure has {len(panels)} panels. Give the axes of one of them.")
    return panels[0]


def _marks(ax: Any) -> Iterator[Any]:
    from matplotlib.collections import PathCollection
    from matplotlib.markers import MarkerStyle

    yield from (dots.get_offsets() for dots in ax.collections if isinstance(dots, PathCollection))
    yield from (line.get_xydata() for line in ax.lines if MarkerStyle(line.get_marker()))


def _lines(ax: Any) -> Iterator[Any]:
    from matplotlib.collections import LineCollection

    for line in ax.lines:
        if line.get_linestyle() == "None":
            continue
        if line.get_transform() is ax.transData:
            yield line.get_xydata()
        elif line.get_transform() is ax.get_yaxis_transform(which="grid"):  # from axhline
            yield np.column_stack([ax.get_xlim(), line.get_ydata()])
        else:
            yield (line.get_transform() - ax.transData).transform(line.get_xydata())
    for collection in ax.collections:
        if isinstance(collection, LineCollection):
            yield from collection.get_segments()[: _MOST_LINES + 1]


def _finite(pairs: Any) -> Floats:
    pairs = np.ma.filled(np.ma.asarray(pairs, dtype=float), np.nan).reshape(-1, 2)
    return np.asarray(pairs[np.isfinite(pairs).all(axis=1)])


def _thinned(line: Floats) -> Floats:
    kept = np.linspace(0, len(line) - 1, min(len(line), _VERTICES_KEPT))
    return line.take(kept.round().astype(int), axis=0)


def _pairs(data: object, most: int) -> Floats:
    numbers = decode(data, 2 * most)
    if len(numbers) % 2 or not (np.abs(numbers) < 1e150).all():
        raise WrongForm(DAMAGED)
    return numbers.reshape(-1, 2)


def _counted(things: Sized, noun: str) -> str:
    return f"1 {noun}" if len(things) == 1 else f"{len(things)} {noun}s"


@dataclass(frozen=True)
class Plot(Key):
    """Matplotlib axes. The points earn half, and the lines and the two labels share the rest.

    Parameters
    ----------
    right
        The pair ``(x, y)`` of the points to show, in any order.
    lines
        For each line's name, as the student will read it, a function of x.
    xlabel, ylabel
        A word that the axis's label must hold. Without one, any label will do.
    tolerance, mistakes, hint, why
        As for `Numbers`. Each mistake gives a pair ``(x, y)``.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from residlab.questions import Plot
    >>> ax = Figure().subplots()
    >>> _ = ax.scatter([1, 2], [0.5, -1]), ax.set_xlabel("Fitted mean")
    >>> Plot(([1, 2], [0.5, -1]), ylabel="Pearson").mark(ax).score
    0.75
    """

    lines: dict[str, Callable[[Floats], Any]] = field(default_factory=dict, kw_only=True)
    xlabel: str = field(default="", kw_only=True)
    ylabel: str = field(default="", kw_only=True)
    tolerance: float = field(default=0.005, kw_only=True)

    def validate(self) -> None:
        if not 0 < len(self._points) <= MOST_POINTS or not np.isfinite(self._points).all():
            raise InputError(f"A plot needs 1 to {MOST_POINTS} finite points.")

    @property
    def form(self) -> PlotForm:
        return PlotForm()

    @cached_property
    def _points(self) -> Floats:
        return np.column_stack(self.right).astype(float)

    def compare(self, given: Drawing) -> Judgement:
        faults = [
            f"The line for {name} is missing or wrong."
            for name, curve in self.lines.items()
            if not any(self._follows(line, curve) for line in given.lines)
        ]
        labels = [("x", given.xlabel, self.xlabel), ("y", given.ylabel, self.ylabel)]
        faults += [
            f'The {axis} axis needs a label with "{word}" in it.'
            if word
            else f"The {axis} axis needs a label."
            for axis, label, word in labels
            if not label.strip() or word.casefold() not in label.casefold()
        ]
        # The half of the marks that is not for the points
        score = 0.5 * (1 - len(faults) / (len(self.lines) + len(labels)))
        answer = f"{_counted(given.points, 'point')}, {_counted(given.lines, 'line')}"
        if self._same_points(given.points, self._points):
            if not faults:
                return self.correct(answer)
            return Judgement(
                0.5 + score, sentences("The points are right.", *faults), answer=answer
            )
        matches = [
            mistake
            for mistake, points in self.mistakes.items()
            if self._same_points(given.points, np.column_stack(points))
        ]
        opening = sentences(*faults, "The points are not the ones asked for.")
        return self.wrong(score, answer, opening, matches)

    def _same_points(self, given: Floats, expected: Floats) -> bool:
        """As the eye sees them: order, points drawn twice and markers on a line do not matter."""
        near = np.abs(given[:, 0, None] - expected[:, 0]) <= self.tolerance
        near &= np.abs(given[:, 1, None] - expected[:, 1]) <= self.tolerance
        wanted = [near.any(axis=1), *(self._on(given, curve) for curve in self.lines.values())]
        return bool(near.any(axis=0).all() and np.any(wanted, axis=0).all())

    def _on(self, points: Floats, curve: Callable[[Floats], Any]) -> NDArray[np.bool_]:
        with np.errstate(all="ignore"):
            return agree(points[:, 1], curve(points[:, 0]), self.tolerance)

    def _follows(self, line: Floats, curve: Callable[[Floats], Any]) -> bool:
        x, y = line[line[:, 0].argsort()].T
        across, up = self._points.T
        low, high = across.min(), across.max()
        if len(x) < 2:
            return False
        covered = min(x.max(), high) - max(x.min(), low)
        if covered < _LEAST_COVERED * (high - low):
            return False
        # Two vertices on a curve make a chord, so look between them too.
        passed = across[(x[0] <= across) & (across <= x[-1])]
        sag = self.tolerance + _SAG * np.ptp(up)
        between = agree(np.interp(passed, x, y), curve(passed), sag)
        return bool(self._on(line, curve).all() and between.all())

    def in_words(self, answer: Any) -> str:
        x, y = np.column_stack(answer).T
        points = f"{len(x)} points from ({x[0]:.3g}, {y[0]:.3g}) to ({x[-1]:.3g}, {y[-1]:.3g})"
        return listed([points, *self.lines, "a label on each axis"])

    def solution(self, name: str) -> str:
        x = np.linspace(self._points[:, 0].min(), self._points[:, 0].max(), _VERTICES_KEPT)
        lines = [np.broadcast_to(curve(x), x.shape).tolist() for curve in self.lines.values()]
        drawn = [f"{name}.plot({x.tolist()}, {y})" for y in lines]
        return "\n".join([self.as_code(name, self.right), *drawn])

    def as_code(self, name: str, answer: Any) -> str:
        x, y = (np.asarray(values, dtype=float).tolist() for values in answer)
        return (
            f"import matplotlib.pyplot as plt\n\n_, {name} = plt.subplots()\n"
            f"{name}.scatter({x}, {y})\n"
            f"{name}.set(xlabel={self.xlabel or 'x'!r}, ylabel={self.ylabel or 'y'!r})"
        )
