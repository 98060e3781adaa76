"""What a student can move. A control is plain data until an explorer is shown."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from residlab.errors import InputError

_LABEL_STYLE = {"description_width": "9.5em"}


class Control:
    """A label, the values on offer, and the value to start from."""

    def __init__(self, label: str, options: Mapping[str, Any], start: Any) -> None:
        self.label = label
        self.options = dict(options)
        self.start = start

    @property
    def values(self) -> list[Any]:
        return list(self.options.values())

    def check(self, value: Any) -> None:
        if value not in self.values:
            offered = ", ".join(repr(option) for option in self.values)
            raise InputError(f'"{self.label}" cannot be {value!r}. It can be {offered}.')

    def text(self, value: Any) -> str:
        """The option's name."""
        return list(self.options)[self.values.index(value)]

    def describe(self, value: Any) -> str:
        """For a still copy, which has no controls."""
        return f"{self.label}: {self.text(value)}"

    def widget(self, value: Any, on_change: Callable[[Any], None]) -> Any:
        widget = self._build(value)
        widget.observe(lambda change: on_change(change["new"]), "value")
        return widget

    def show(self, widget: Any, value: Any) -> None:
        """Make the widget follow a value that was set from code."""
        widget.value = value

    def with_readout(self, widget: Any) -> Any:
        """The widget as it goes on the page. Only a slider needs its value written beside it."""
        return widget

    def _build(self, value: Any) -> Any:
        raise NotImplementedError


class Slider(Control):
    """A slider over round values, so that arrow keys reach the numbers that a lesson names."""

    def __init__(
        self, label: str, values: Sequence[float], start: float, format: str = "{:g}"
    ) -> None:
        is_continuous = any(isinstance(value, float) for value in values)
        if is_continuous and isinstance(start, int | float) and min(values) < start < max(values):
            values = sorted({*values, start})  # a student's own starting value
        super().__init__(label, {format.format(value): value for value in values}, start)

    def _build(self, value: Any) -> Any:
        import ipywidgets

        return ipywidgets.SelectionSlider(
            options=list(self.options.items()),
            value=value,
            description=self.label,
            style=_LABEL_STYLE,
            readout=False,
            layout={"flex": "1", "min_width": "0"},
        )

    def with_readout(self, widget: Any) -> Any:
        import ipywidgets

        # The slider's own readout can be typed into, and then shows a number that is not in use.
        readout = ipywidgets.Label(layout={"width": "3.5em", "margin": "2px 0 2px 1em"})
        ipywidgets.dlink((widget, "value"), (readout, "value"), self.text)
        return ipywidgets.HBox([widget, readout], layout={"width": "384px", "max_width": "98%"})


class Menu(Control):
    """One of a few named values: ``Menu("Offset", {"in": True, "left out": False}, True)``."""

    def _build(self, value: Any) -> Any:
        import ipywidgets

        # A native menu, because ipywidgets' toggle buttons do not tell a screen reader their state.
        return ipywidgets.Dropdown(
            options=list(self.options.items()),
            value=value,
            description=self.label,
            style=_LABEL_STYLE,
            layout={"width": "310px", "max_width": "98%"},
        )


class SeedButton(Control):
    """A button. Its value counts the clicks, to be used as a random seed."""

    def __init__(self, label: str = "New sample", start: int = 0) -> None:
        super().__init__(label, {"first": start, "next": start + 1}, start)

    def check(self, value: Any) -> None:
        if not isinstance(value, int) or value < 0:
            raise InputError(f'"{self.label}" needs a whole number from 0 up, not {value!r}.')

    def describe(self, value: Any) -> str:
        return ""

    def widget(self, value: Any, on_change: Callable[[Any], None]) -> Any:
        import ipywidgets

        def click(button: Any) -> None:
            button.clicks += 1
            on_change(button.clicks)

        button = ipywidgets.Button(description=self.label, layout={"margin": "2px 2px 2px 10em"})
        button.clicks = value
        button.on_click(click)
        return button

    def show(self, widget: Any, value: Any) -> None:
        widget.clicks = value
