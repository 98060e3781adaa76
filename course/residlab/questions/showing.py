"""Messages in a notebook, as display output that reads in light and dark themes."""

import sys
from enum import Enum
from html import escape
from typing import Any

from residlab.questions.judgement import Judgement


class Tone(Enum):
    """A mark and a colour. The mark alone carries the meaning."""

    RIGHT = ("✓", "#009E73")
    PARTLY = ("◐", "#E69F00")
    WRONG = ("✗", "#D55E00")
    NOTE = ("•", "#888888")


def publish(bundle: dict[str, Any]) -> None:
    # Importing IPython takes longer than a whole check, and outside a notebook it is not needed.
    ipython = sys.modules.get("IPython")
    if ipython and (shell := ipython.get_ipython()):
        shell.display_pub.publish(bundle, metadata={})
    elif "text/plain" in bundle:
        print(bundle["text/plain"])


def as_html(tone: Tone, heading: str, *paragraphs: str) -> str:
    mark, colour = tone.value
    body = "".join(f"<div>{escape(paragraph)}</div>" for paragraph in paragraphs if paragraph)
    # The classes keep MathJax away from dollar signs in a student's own text.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" role="status" style="border-left:4px solid '
        f'{colour};background:{colour}1a;padding:.4em .8em;line-height:1.5;max-width:50em">'
        f"<strong>{mark} {escape(heading)}</strong>{body}</div>"
    )


def show(tone: Tone, heading: str, *paragraphs: str) -> None:
    text = " ".join([f"{tone.value[0]} {heading}.", *filter(None, paragraphs)])
    publish({"text/plain": text, "text/html": as_html(tone, heading, *paragraphs)})


def tone_of(judgement: Judgement) -> Tone:
    if judgement.answer is None:
        return Tone.NOTE
    return Tone.RIGHT if judgement.score == 1 else Tone.PARTLY if judgement.score else Tone.WRONG


def pointer(lesson: str | None) -> str:
    if lesson is None:
        return ""
    notebook, _, section = lesson.partition("#")
    return f'See "{section}" in lesson {notebook}.' if section else f"See lesson {notebook}."
