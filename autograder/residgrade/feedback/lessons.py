"""Lesson sections that travel in a page, since a link needs a server and leads out of a viewer."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from markupsafe import Markup

from residgrade.common.notebooks import Json, joined, read_notebook
from residgrade.common.pictures import Album
from residgrade.course.assignment.titles import headings
from residgrade.feedback import markup
from residlab.errors import InputError
from residlab.locations import LESSONS

STYLE = Markup(Path(__file__).with_name("lessons.css").read_text(encoding="utf-8"))
_CONTENT = Markup(
    '<details class="lesson"><summary>{summary}</summary><div>{body}'
    '<p class="aside">The figures and the results of the code are in {place}.</p></div></details>'
)


class Lessons:
    """The course's own ``lessons/`` folder comes before the lessons of this package."""

    def __init__(self, root: Path, url: str) -> None:
        self._folders = [root / "lessons", root / "course" / "lessons", LESSONS]
        self._url = url
        self._made: dict[str, Markup] = {}

    def help(self, section: str) -> Markup:
        """A section such as ``"01-bands#Band spacing"``, which opens in place with no script."""
        if section not in self._made:
            self._made[section] = self._help(*section.partition("#")[::2])
        return self._made[section]

    def _help(self, name: str, heading: str) -> Markup:
        cells = self._cells(name)
        title = next((match[2] for cell in cells for match in _headings(cell)), name)
        place = Markup("the lesson's notebook, <code>{}.ipynb</code>").format(name)
        if self._url:
            # Jupyter's anchors have hyphens for spaces.
            url = self._url.format(lesson=quote(name), section=quote(heading.replace(" ", "-")))
            place = Markup('the lesson at <a href="{0}">{0}</a>').format(url)
        body = Markup().join(map(_html, _section(cells, heading or title)))
        if not body:
            what = f"“{heading}” in " if heading else ""
            return Markup('<p class="lesson">See {}{}.</p>').format(what, place)
        summary = Markup('Read “{}” <span class="aside">from lesson {}</span>')
        return _CONTENT.format(
            summary=summary.format(heading or title, title), body=body, place=place
        )

    def _cells(self, name: str) -> list[Json]:
        for folder in self._folders if Path(name).name == name else []:
            with suppress(OSError, InputError):
                return list(read_notebook(folder / f"{name}.ipynb")["cells"])
        return []


def _section(cells: list[Json], heading: str) -> Iterator[Json]:
    """The cells, or their parts, from below the heading to the next one that is no deeper."""
    depth = None
    for cell in cells:
        source, start = joined(cell["source"]), 0
        for match in _headings(cell):
            if depth is None and match[2] == heading:
                depth, start = len(match[1]), match.end()
            elif depth is not None and len(match[1]) <= max(depth, 2):
                if text := source[start : match.start()].strip():
                    yield cell | {"source": text}
                return
        if depth is not None:
            yield cell | {"source": source[start:]}


def _headings(cell: Json) -> list[re.Match[str]]:
    return headings(joined(cell["source"])) if cell["cell_type"] == "markdown" else []


def _html(cell: Json) -> Markup:
    if cell["cell_type"] == "code":
        return markup.code(cell["source"], "python")
    return markup.prose(*Album({}).attach(cell["source"], cell.get("attachments", {})))
