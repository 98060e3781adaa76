"""One page that tells the instructor what to teach again. It needs no script and no network."""

from collections.abc import Sequence
from pathlib import Path

from residgrade.common.wording import number
from residgrade.feedback import lessons, markup
from residgrade.feedback.insights.analysis import FEWEST_TO_CORRELATE, Insights, analyse

__all__ = ["analyse", "render"]

_TEMPLATES = markup.templates("residgrade.feedback.insights")
_TEMPLATES.filters |= {
    "points": lambda value: number(value, 1),
    "percent": lambda share: f"{100 * share:.0f}%",
}


def render(
    insights: Insights, lessons_url: str, root: Path = Path(), links: Sequence[tuple[str, str]] = ()
) -> str:
    """``root`` is the course's folder, which may hold lessons of its own.

    ``links`` are the text and address of each way back to the desk, if that shows the page.
    """
    marked = [one for one in insights.questions if one.mean_share is not None]
    return _TEMPLATES.get_template("page.html").render(
        vars(insights),
        titles={one.name: one.title or one.name for one in insights.questions},
        by_difficulty=sorted(marked, key=lambda one: one.mean_share or 0),
        waiting=[one for one in insights.questions if one.mean_share is None],
        lesson_help=lessons.Lessons(root, lessons_url).help,
        lesson_style=lessons.STYLE,
        links=links,
        fewest=FEWEST_TO_CORRELATE,
    )
