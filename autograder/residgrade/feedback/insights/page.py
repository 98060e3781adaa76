"""The insights as one HTML file that needs no script and no network."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from residgrade.common.wording import number
from residgrade.feedback import lessons
from residgrade.feedback.insights.analysis import FEWEST_TO_CORRELATE, Insights


def render(insights: Insights, lessons_url: str, root: Path = Path()) -> str:
    """``root`` is the course's folder, which may hold lessons of its own."""
    loader = FileSystemLoader(Path(__file__).parent)
    pages = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {
        "lesson_help": lessons.Lessons(root, lessons_url).help,
        "points": lambda value: number(value, 1),
        "percent": lambda share: f"{100 * share:.0f}%",
    }
    marked = [one for one in insights.questions if one.mean_share is not None]
    return pages.get_template("page.html").render(
        vars(insights),
        titles={one.name: one.title or one.name for one in insights.questions},
        by_difficulty=sorted(marked, key=lambda one: one.mean_share or 0),
        waiting=[one for one in insights.questions if one.mean_share is None],
        lesson_style=lessons.STYLE,
        fewest=FEWEST_TO_CORRELATE,
    )
