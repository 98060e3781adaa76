"""The palette and conventions that every figure shares.

Colours are Okabe and Ito's colour-blind-safe set. A figure is an opaque white card, so it reads
the same in light and dark themes. Colour never carries a meaning alone: each role below has its
own marker or line style too.
"""

from __future__ import annotations

import base64
import html
import io
from functools import partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BLUE = "#0072B2"
ORANGE = "#E69F00"
VERMILION = "#D55E00"
GREEN = "#009E73"
SKY = "#56B4E9"
PURPLE = "#CC79A7"
GREY = "#767676"
INK = "#222222"
PAPER = "#FFFFFF"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY)

# Keyword arguments for ``ax.plot``, and for ``ax.fill_between`` in the case of ENVELOPE.
POINTS: Any = {"color": BLUE, "marker": "o", "ms": 3.5, "mew": 0, "ls": "none"}
BANDS: Any = {"color": GREY, "lw": 0.7, "alpha": 0.55}
FLOOR: Any = {"color": VERMILION, "lw": 1.6, "ls": "--"}
ZERO: Any = {"color": INK, "lw": 0.8, "ls": ":"}
SUMMARY: Any = {"color": INK, "lw": 1.8}
FLAGGED: Any = {"color": VERMILION, "marker": "D", "ms": 6, "ls": "none"}
ENVELOPE: Any = {"color": SKY, "alpha": 0.3, "lw": 0}

PANEL_SIZE = (6.4, 3.8)
DPI = 100
RC: dict[Any, Any] = {
    "figure.facecolor": PAPER,
    "axes.facecolor": PAPER,
    "axes.edgecolor": INK,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "text.color": INK,
    "xtick.color": INK,
    "ytick.color": INK,
    "font.size": 10,
    "legend.fontsize": 8.5,
    "legend.frameon": False,
}


def subplots(
    rows: int = 1,
    columns: int = 1,
    *,
    size: tuple[float, float] | None = None,
    pyplot: bool = True,
    **options: Any,
) -> tuple[Figure, Any]:
    """Make a figure in the course's style, leaving Matplotlib's global settings alone.

    Parameters
    ----------
    rows, columns : int, default 1
        The grid of panels.
    size : tuple of float, optional
        Width and height in inches.
    pyplot : bool, default True
        If false, the figure does not show by itself at the end of a cell, as widgets need.
    **options
        For Matplotlib's ``Figure.subplots``, such as ``sharey=True``.

    Returns
    -------
    figure : matplotlib.figure.Figure
    axes : matplotlib.axes.Axes, or an array of them

    Examples
    --------
    >>> import residlab as rl
    >>> figure, (left, right) = rl.plots.subplots(1, 2)
    >>> len(figure.axes)
    2
    """
    import matplotlib as mpl
    from matplotlib.figure import Figure

    if pyplot:
        from matplotlib.pyplot import figure as new_figure
    if size is None:
        size = PANEL_SIZE if rows * columns == 1 else (min(4.8 * columns, 11), 3.6 * rows)
    settings: dict[str, Any] = {"figsize": size, "dpi": DPI, "facecolor": PAPER}
    # Made outside the context, which would undo what a notebook's first figure sets up.
    figure = new_figure(**settings) if pyplot else Figure(**settings)
    figure.set_layout_engine("constrained")
    if pyplot and "inline" in mpl.get_backend():
        # After each cell pyplot redraws every figure's window. A notebook has none to redraw.
        vars(figure.canvas)["draw_idle"] = lambda *args, **kwargs: None
    with mpl.rc_context(RC):
        return figure, figure.subplots(rows, columns, **options)


def axes(ax: Axes | None = None) -> Axes:
    """The given axes, or those of a new figure."""
    return subplots()[1] if ax is None else ax


def describe(target: Axes | Figure, text: str) -> None:
    """Give a panel, or a whole figure, the alternative text that a screen reader speaks.

    Parameters
    ----------
    target : matplotlib.axes.Axes or matplotlib.figure.Figure
        What the text describes.
    text : str
        What a sighted reader would take from it.

    Examples
    --------
    >>> import residlab as rl
    >>> figure, ax = rl.plots.subplots()
    >>> rl.plots.describe(ax, "Counts rise with the dose.")
    >>> rl.plots.style.alt_text(figure)
    'Counts rise with the dose.'
    """
    figure = target.get_figure(root=True)
    vars(target)["_residlab_alt"] = text
    # JupyterLab drops the alt text of a PNG output, so the figure shows itself as HTML.
    vars(figure)["_ipython_display_"] = partial(_display, figure)


def alt_text(figure: Figure) -> str:
    """The figure's own description, then those of its panels."""
    parts = (getattr(part, "_residlab_alt", "") for part in (figure, *figure.axes))
    return " ".join(filter(None, parts))


def png(figure: Figure) -> bytes:
    """The figure as a PNG file."""
    buffer, engine = io.BytesIO(), figure.get_layout_engine()
    if engine:  # left to savefig, it would cost a whole extra pass over the figure
        engine.execute(figure)
        figure.set_layout_engine(None)
    figure.savefig(buffer, format="png", dpi=figure.dpi, facecolor=figure.get_facecolor())
    figure.set_layout_engine(engine)
    return buffer.getvalue()


def image_tag(picture: bytes, alt: str) -> str:
    """A self-contained ``<img>`` element for a PNG file."""
    source = f"data:image/png;base64,{base64.b64encode(picture).decode()}"
    return f'<img src="{source}" alt="{html.escape(alt)}" style="max-width:100%;height:auto">'


def _display(figure: Any) -> None:
    from IPython.display import display

    if figure.get_layout_engine() is None:
        figure.set_layout_engine("tight")  # as the notebook's own display would crop it
    picture, alt = png(figure), alt_text(figure)
    bundle = {
        "text/html": image_tag(picture, alt),
        "image/png": base64.b64encode(picture).decode(),
        "text/plain": alt,
    }
    display(bundle, metadata={"image/png": {"alt": alt}}, raw=True)
