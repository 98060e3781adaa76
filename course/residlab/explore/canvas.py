"""A Matplotlib figure that redraws only its moving parts, straight into a PNG."""

import struct
import zlib
from collections.abc import Hashable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from numpy.typing import NDArray

from residlab.plots import style

DPI = 125
_BACKGROUNDS_KEPT = 16


class Canvas:
    """Artists with ``animated=True`` are drawn on every frame; the rest is a saved background.

    There is one background for each combination of axis limits, labels and titles.
    """

    def __init__(self, size: tuple[float, float]) -> None:
        layout = ConstrainedLayoutEngine(h_pad=0.08, w_pad=0.08)
        self.figure = Figure(size, dpi=DPI, layout=layout, facecolor=style.PAPER)
        self._agg: Any = FigureCanvasAgg(self.figure)
        self._backgrounds: dict[Hashable, Any] = {}

    def settle(self) -> None:
        """Lay the figure out for good, so that the axes stay put when their labels change."""
        self._restore_background()
        self.figure.set_layout_engine("none")

    def frame(self) -> bytes:
        self._restore_background()
        for artist in self.moving_artists():
            self.figure.draw_artist(artist)
        return encode_png(np.asarray(self._agg.buffer_rgba()))

    def moving_artists(self) -> list[Artist]:
        artists = (artist for ax in self.figure.axes for artist in ax.get_children())
        return sorted(filter(Artist.get_animated, artists), key=Artist.get_zorder)

    def _restore_background(self) -> None:
        key = tuple(
            (ax.get_xlim(), ax.get_ylim(), ax.get_xlabel(), ax.get_ylabel(), ax.get_title())
            for ax in self.figure.axes
        )
        if key in self._backgrounds:
            self._agg.restore_region(self._backgrounds[key])
            return
        if len(self._backgrounds) == _BACKGROUNDS_KEPT:
            del self._backgrounds[next(iter(self._backgrounds))]
        self._agg.draw()
        self._backgrounds[key] = self._agg.copy_from_bbox(self.figure.bbox)


def encode_png(rgba: NDArray[np.uint8]) -> bytes:
    """Pillow tries five filters on every row, which triples the time and shrinks no plot."""
    height, width, _ = rgba.shape
    rows = np.zeros((height, 1 + 4 * width), np.uint8)
    rows[:, 1:] = rgba.reshape(height, -1)
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0),
        b"IDAT" + zlib.compress(rows.data, 1),
        b"IEND",
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
