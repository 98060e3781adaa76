"""Read a lesson's prose, and read an explorer as a student does, from its caption and figure."""

import re
from functools import cache

import nbformat
import numpy as np

import residlab as rl
from residlab.locations import LESSONS


@cache
def cells(lesson):
    (path,) = LESSONS.glob(f"{lesson:02}-*.ipynb")
    return nbformat.read(path, 4).cells


def prose(lesson):
    return " ".join(c.source for c in cells(lesson) if c.cell_type == "markdown").replace("$", "")


def says(lesson, *phrases):
    assert [phrase for phrase in phrases if phrase not in prose(lesson)] == []


class Seen:
    """The explorer that a lesson's cell makes. No frame is rendered, so moves are quick."""

    def __init__(self, source):
        self.explorer = eval(source, {"rl": rl})
        self.left, self.right = self.explorer.canvas.figure.axes
        self.at()

    def at(self, **values):
        self.caption = self.explorer.set(**values).caption().replace("−", "-")
        return self

    def ends(self, control):
        values = self.explorer.controls[control].values
        return values[0], values[-1]

    def samples(self, count, /, **values):
        """The explorer after each of so many presses of its button, the first sample included."""
        first = self.explorer.controls["seed"].start
        for seed in range(first, first + count):
            yield self.at(**values, seed=seed)
        self.at(seed=first)

    def read(self, pattern):
        """The numbers that stand for each # of the pattern in the caption."""
        found = re.search(pattern.replace("#", r"(-?\d+(?:\.\d+)?)"), self.caption)
        assert found, self.caption
        numbers = np.array(found.groups(), float)
        return numbers if len(numbers) > 1 else numbers[0]


def drawn(ax, **look):
    """The x and y of the moving lines and points with this look, such as ``marker="o"``."""
    lines = [
        line.get_xydata()
        for line in ax.lines
        if line.get_animated()
        and all(getattr(line, f"get_{name}")() == value for name, value in look.items())
    ]
    points = np.vstack(lines)
    return points[~np.isnan(points).any(axis=1)].T
