"""The explorer: controls wired to a figure, with a caption that says what the figure shows."""

import html
import threading
import warnings
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure

from residlab import stats
from residlab.errors import InputError
from residlab.explore import display
from residlab.explore.canvas import Canvas
from residlab.explore.controls import Control
from residlab.plots import style

Update = Callable[..., str]
Scene = Callable[[Figure], Update]

_SCREEN_DPI = 96


class Frame(NamedTuple):
    png: bytes
    caption: str


class Explorer:
    """A figure that follows its controls. Nothing is drawn until it is shown.

    ``scene(figure)`` sets the figure up once and returns ``update``, which takes each control's
    value by name, moves the animated artists and returns the caption.
    """

    def __init__(
        self,
        scene: Scene,
        controls: Mapping[str, Control],
        alt: str,
        size: tuple[float, float] = (8.0, 3.3),
    ) -> None:
        self.scene = scene
        self.controls = dict(controls)
        self.alt = alt
        self.size = size
        self.values = {name: control.start for name, control in controls.items()}
        self._check(self.values)
        self._view: _ExplorerView | None = None
        # JupyterLab delivers slider moves on a thread of their own, even while a cell runs.
        self._lock = threading.RLock()

    def set(self, **values: Any) -> "Explorer":
        """Move controls from code, with one redraw however many move.

        Examples
        --------
        >>> import residlab as rl
        >>> rl.explore.bands().set(mean=4, kind="raw")
        <Explorer at Fitted mean: 4; Residual: Raw>
        """
        self._check(values)
        with self._lock:
            self.values.update(values)
            if self._view:
                for name, value in values.items():
                    self.controls[name].show(self._view.inputs[name], value)
                self._refresh(self._view)
        return self

    def frame(self) -> Frame:
        """The picture and caption for the present values."""
        with self._lock:
            caption = self.caption()
            return Frame(self.canvas.frame(), caption)

    def caption(self) -> str:
        """Move the artists to the present values, and say what they show. Nothing is rendered."""
        _, update = self._canvas_and_update
        return update(**self.values)

    @property
    def canvas(self) -> Canvas:
        return self._canvas_and_update[0]

    @property
    def view(self) -> "_ExplorerView":
        """The widgets, made on first use."""
        if self._view is None:
            frame = self.frame()
            inputs = {
                name: control.widget(self.values[name], partial(self._moved, name))
                for name, control in self.controls.items()
            }
            shown = [self.controls[name].with_readout(widget) for name, widget in inputs.items()]
            self._view = _ExplorerView(inputs, shown, frame, self.alt, self._screen_size)
        return self._view

    @cached_property
    def _canvas_and_update(self) -> tuple[Canvas, Update]:
        with matplotlib.rc_context(style.RC):
            canvas = Canvas(self.size)
            update = partial(_without_fit_warnings, self.scene(canvas.figure))
            update(**self.values)
            canvas.settle()
        return canvas, update

    @property
    def _screen_size(self) -> dict[str, int]:
        width, height = (round(inches * _SCREEN_DPI) for inches in self.size)
        return {"width": width, "height": height}

    def _check(self, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            if name not in self.controls:
                raise InputError(f"No control is called {name}. Try {', '.join(self.controls)}.")
            self.controls[name].check(value)

    def _moved(self, name: str, value: Any) -> None:
        # Drawing before returning is what drops stale frames: the browser sends a control's next
        # value only once the kernel has answered the last, and keeps just the newest meanwhile.
        if value != self.values[name]:
            self.set(**{name: value})

    def _refresh(self, view: "_ExplorerView") -> None:
        try:
            view.show(self.frame())
        except Exception as error:
            # Jupyter would hide the error in a log and leave the old picture looking current.
            view.say(f"The picture could not be redrawn for these settings: {error}")
            raise

    def _ipython_display_(self) -> None:
        text = f"{self.alt} (Run this cell in Jupyter to move the controls.)"
        display.show("explorer", lambda: self.view.box, self._still, text)

    def _still(self) -> str:
        frame = self._view.frame if self._view else self.frame()
        caption = html.escape(f"{self._settings()} {frame.caption}")
        return (
            f'<figure style="margin: 0; max-width: {self._screen_size["width"]}px">'
            f"{style.image_tag(frame.png, self.alt)}<figcaption>{caption}</figcaption></figure>"
        )

    def _settings(self) -> str:
        described = (c.describe(self.values[name]) for name, c in self.controls.items())
        return "; ".join(filter(None, described)) + "."

    def __repr__(self) -> str:
        return f"<Explorer at {self._settings()[:-1]}>"


def _without_fit_warnings(update: Update, **values: Any) -> str:
    # Sliders reach a variance of zero or a needless remedy on purpose, and captions say so.
    with warnings.catch_warnings(action="ignore", category=stats.FitWarning):
        return update(**values)


class _ExplorerView:
    """The widgets. Each keeps its size from frame to frame, so the page never jumps."""

    def __init__(
        self, inputs: dict[str, Any], shown: list[Any], frame: Frame, alt: str, size: dict[str, int]
    ) -> None:
        import ipywidgets

        self.inputs = inputs
        self.image = ipywidgets.Image(
            format="png",
            layout={"width": f"{size['width']}px", "max_width": "100%", "height": "auto"},
            **size,
        )
        # The image widget takes no alt text, so screen readers get it from an unseen stand-in.
        self._stand_in = (
            f'<div role="img" aria-label="{html.escape(alt)}" style="height:1px"></div>'
        )
        self.caption = ipywidgets.HTML(layout={"max_width": f"{size['width']}px"})
        row = ipywidgets.Box(shown, layout={"flex_flow": "row wrap", "max_width": "780px"})
        self.box = ipywidgets.VBox([row, self.image, self.caption])
        self.box.add_class("residlab-explorer")
        self.show(frame)

    def show(self, frame: Frame) -> None:
        self.frame = frame
        self.image.value = frame.png
        self.say(frame.caption)

    def say(self, text: str) -> None:
        self.caption.value = (
            f"{self._stand_in}"
            '<p role="status" style="line-height: 1.5; min-height: 4.5em; margin: 0.4em 0">'
            f"{html.escape(text)}</p>"
        )
