"""Show an explorer, exercise or game, with a still copy for whenever its widget cannot run."""

import os
from collections.abc import Callable
from typing import Any

from residlab.questions.showing import publish

WIDGET = "application/vnd.jupyter.widget-view+json"
_WAKE = "To wake it, run the notebook from the top: <b>Run ▸ Run All Cells</b>."
_ELSEWHERE = "Open the lesson in Jupyter to use it."
# JupyterLab gives this class to the output in which it writes "model not found".
_HIDE_ERROR = (
    ".jp-OutputArea-child:has(+ * .residlab-still) .jp-OutputArea-output.jupyter-widgets"
    "{display:none}"
)


def is_static() -> bool:
    """Whether the cell is being run for the lessons' web pages."""
    return bool(os.environ.get("RESIDLAB_STATIC"))


def page_seed(seed: int | None) -> int | None:
    """The lessons' web pages show the same numbers every time that they are written."""
    return 0 if seed is None and is_static() else seed


def button(label: str, action: Callable[[], object]) -> Any:
    """A widget that is as wide as its label."""
    import ipywidgets

    widget = ipywidgets.Button(description=label, layout={"width": "auto", "min_width": "4em"})
    widget.on_click(lambda _: action())
    return widget


def show(name: str, widget: Callable[[], Any], still: Callable[[], str], text: str) -> None:
    """Publish the widget and then its ``still`` HTML, or ``text`` where there is no browser.

    A saved notebook keeps both outputs, but a widget dies with its kernel. The rule that hides
    the still copy lives inside the widget, so the copy appears just when the widget is gone.
    """
    if os.environ.get("RESIDLAB_GRADING"):
        return
    if is_static():
        opening = f"<p><em>This is a still copy of the {name}. {_ELSEWHERE}</em></p>"
        publish({"text/html": f'<div class="residlab-still">{opening}{still()}</div>'})
        return
    import ipywidgets

    rules = ipywidgets.HTML(layout={"display": "none"})
    live = ipywidgets.VBox([widget(), rules])
    mark = f"residlab-{live.model_id}"
    live.add_class(f"{mark}-live")
    dead = f".{mark}-live.jupyter-widgets-disconnected"  # as after a restart of the kernel
    still_copy = f":root:not(:has({dead})) :is(.{mark}, .jp-OutputArea-child:has(.{mark}))"
    rules.value = f"<style>{dead}, {still_copy} {{display: none !important}}</style>"
    # Written out, because ipywidgets 7 has no method that returns it.
    view = {"version_major": 2, "version_minor": 0, "model_id": live.model_id}
    publish({WIDGET: view, "text/plain": ""})
    opening = f"<style>{_HIDE_ERROR}</style><p><em>This {name} is asleep. {_WAKE}</em></p>"
    asleep = f'<div class="residlab-still {mark}">{opening}{still()}</div>'
    publish({"text/html": asleep, "text/plain": text})
