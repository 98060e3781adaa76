"""Draw a figure once. A kernel draws it three times: to refresh, to measure and to show it."""

import base64
import io
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from IPython.core import pylabtools
from matplotlib import pyplot
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from matplotlib_inline import backend_inline
from numpy.typing import NDArray
from PIL import Image

_DPI = 80
_MARGIN_INCHES = 0.75
_PADDING = 8


def install(hidden: Callable[[], bool]) -> None:
    """``hidden`` says whether output is going to a widget, which no marker will see."""
    original: Any = pylabtools.print_figure
    draw_all = pyplot.draw_all

    def print_figure(figure: Figure, fmt: str = "png", **options: Any) -> Any:
        if fmt == "png" and options == {"base64": True, "bbox_inches": "tight"} and figure.axes:
            if hidden():
                return None
            if png := _draw_once(figure):
                return base64.b64encode(png).decode()
        return original(figure, fmt, **options)

    def refresh(force: bool = False) -> None:
        if force or not getattr(backend_inline.show, "_draw_called", False):  # not about to show
            draw_all(force)

    pylabtools.print_figure = print_figure  # type: ignore[assignment]
    pyplot.draw_all = refresh
    # Importing the backend has already bound the original to the formatter.
    backend_inline.set_matplotlib_formats("png")  # type: ignore[no-untyped-call]


def _draw_once(figure: Figure) -> bytes | None:
    """Draw with a wide margin and crop. None if something may lie beyond the margin."""
    width, height = figure.get_size_inches()
    area = Bbox.from_bounds(0, 0, width, height).padded(_MARGIN_INCHES)
    figure.canvas.print_figure(
        _Discard(),
        format="rgba",
        dpi=min(_DPI, figure.dpi),
        bbox_inches=area,
        facecolor=figure.get_facecolor(),
        edgecolor=figure.get_edgecolor(),
    )
    if not all(area.contains(*corner) for corner in _outlying_corners(figure)):
        return None
    # Straight from the renderer: in a fork, each copy of the picture costs hundreds of page faults.
    pixels = np.asarray(figure.canvas.renderer.buffer_rgba())  # type: ignore[attr-defined]
    colours = pixels.view(np.uint32)[..., 0]
    ink = colours != colours[0, 0]
    rows, columns = (_padded_span(ink.any(axis)) for axis in (1, 0))
    if not rows or not columns:
        return None
    png = io.BytesIO()
    Image.fromarray(pixels[rows, columns]).save(png, "png", compress_level=1)
    return png.getvalue()


class _Discard(io.BytesIO):
    def write(self, data: Any) -> int:
        return 0


def _padded_span(inked: NDArray[np.bool_]) -> slice | None:
    """From the first inked line to the last, with room around. None if there is no such room."""
    start, stop = int(inked.argmax()) - _PADDING, len(inked) - int(inked[::-1].argmax()) + _PADDING
    return slice(start, stop) if start >= 0 and stop <= len(inked) else None


def _outlying_corners(figure: Figure) -> Iterator[Any]:
    """In inches, the corners of the parts that people put wholly outside a figure."""
    parts: list[Artist | None] = [*figure.legends, *figure.texts]
    for axes in figure.axes:
        parts += [axes.get_legend(), axes.patch, *axes.texts, *axes.tables, *axes.artists]
        parts += [inset.patch for inset in axes.child_axes]
    for part in parts:
        if part and part.get_visible():
            yield from part.get_window_extent().get_points() / figure.dpi
