"""The insights as one HTML file that needs no script and no network."""

from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from residgrade.gradebook.results import lesson_address
from residgrade.insights.analysis import FEWEST_TO_CORRELATE, Insights
from residgrade.wording import number


def render(insights: Insights, lessons_url: str) -> str:
    loader = FileSystemLoader(Path(__file__).parent)
    pages = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {
        "address": partial(lesson_address, lessons_url),
        "points": lambda value: number(value, 1),
        "percent": lambda share: f"{100 * share:.0f}%",
    }
    marked = [one for one in insights.questions if one.mean_share is not None]
    return pages.get_template("page.html").render(
        vars(insights),
        titles={one.name: one.title or one.name for one in insights.questions},
        by_difficulty=sorted(marked, key=lambda one: one.mean_share or 0),
        waiting=[one for one in insights.questions if one.mean_share is None],
        fewest=FEWEST_TO_CORRELATE,
    )
