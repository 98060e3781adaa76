"""The graded copy of a submission, made safe for Formgrader to show.

Formgrader puts Markdown and outputs into the instructor's page as they are, and serves the files
beside a notebook from the same origin. So the copy itself must hold nothing active.
"""

import mimetypes
import re
from collections.abc import Callable, Collection

from residgrade.common.notebooks import Json, is_folded, joined, notebook_text, pictures
from residgrade.common.pictures import ATTACHED, Album
from residgrade.common.sanitise import clean_html
from residgrade.grading.judge import Mark
from residgrade.grading.submission.repair import Cell, Rebuilt

PLAIN_TAGS = "b|i|u|em|strong|sub|sup|br|code|p|s|mark|center|hr|ul|ol|li"
TAG = re.compile(rf"<(?!/?(?:{PLAIN_TAGS}) ?/?>)(?=[A-Za-z/!?])")
LINK = re.compile(r"\](?=:|\((?!https?://))")  # and the definition of a reference link
PICTURE = re.compile(r"!(?=\[)")
LONG_LINE = re.compile(r"^(.{100}).{1000,}", re.MULTILINE)
# MathJax commands that make links, load code or write raw markup.
ACTIVE_TEX = re.compile(r"\\(?=href|url|require|unicode|mmlToken|style|class|cssId|def|let|newcom)")


def inert_markdown(text: str, attachments: Collection[str] = ()) -> str:
    """A space after each sign that would start markup leaves it readable, and inactive.

    Simple emphasis, links to the web and attached pictures still work.
    """
    pieces, start = [], 0
    for picture in ATTACHED.finditer(text):
        if picture[1] in attachments:
            pieces += [_defused(text[start : picture.start()]), picture[0]]
            start = picture.end()
    return "".join([*pieces, _defused(text[start:])])


def _defused(text: str) -> str:
    for sign in (TAG, LINK, PICTURE):
        text = sign.sub(r"\g<0> ", text)
    return inert_tex(text)


def inert_tex(text: str) -> str:
    return ACTIVE_TEX.sub(r"\\ ", text)


def inert_output(output: Json) -> Json | None:
    if "data" not in output:
        return output
    bundle = output["data"]
    cleaners: dict[str, Callable[[str], str]] = {
        "text/plain": str,
        "text/latex": inert_tex,
        "text/markdown": inert_markdown,
        "text/html": lambda html: inert_tex(clean_html(html)),
        "image/svg+xml": str,  # only ever shown through <img>, where no script runs
    }
    data = pictures(bundle) | {
        mime: clean(joined(bundle[mime])) for mime, clean in cleaners.items() if mime in bundle
    }
    return {**output, "data": data, "metadata": {}} if data else None


def inert_name(path: str) -> str:
    mime = mimetypes.guess_type(f"/{path}")[0] or ""  # without the slash, it is read as a URL
    return (
        f"{path}.txt" if re.search(r"html|[/+]xml|xsl|javascript|multipart|rfc822", mime) else path
    )


def graded_notebook(notebook: Rebuilt, marks: dict[str, Mark], files: dict[str, bytes]) -> bytes:
    """``files`` lay beside the notebook. Those that its text shows are attached to it."""
    album = Album(files)
    cells = [_node(cell, index, marks, album) for index, cell in enumerate(notebook.cells)]
    return notebook_text(cells, notebook.original.metadata).encode()


def _node(cell: Cell, index: int, marks: dict[str, Mark], album: Album) -> Json:
    released = cell.origin
    node: Json = {"id": f"cell-{index}", "cell_type": cell.cell_type, "metadata": {}}
    node["source"] = cell.source
    if released and released.name:
        points = {} if released.points is None else {"points": released.points}
        node["metadata"] = {**released.node["metadata"], "nbgrader": released.nbgrader | points}
    if cell.cell_type == "code":
        if released and released.is_locked and is_folded(released.node):
            node["source"] = LONG_LINE.sub(r"\1…", cell.source)  # Formgrader folds nothing
        return node | {"execution_count": None, "outputs": _outputs(cell, marks)}
    if cell.cell_type == "raw":
        # Formgrader would show a raw cell as HTML.
        node |= {"cell_type": "markdown"}
    given = released.node.get("attachments", {}) if released else {}
    if released and released.cell_type == "markdown" and cell.source == released.full_source:
        node["source"], attachments = album.attach(cell.source, given)
    else:
        source, attachments = album.attach(cell.source, given | cell.attachments)
        node["source"] = inert_markdown(source, attachments)
    return node | ({"attachments": attachments} if attachments else {})


def _outputs(cell: Cell, marks: dict[str, Mark]) -> list[Json]:
    if cell.origin and cell.origin.question and cell.origin.name:
        mark = marks[cell.origin.name]
        score = {"data": {"text/plain": repr(mark.score)}, "metadata": {}, "execution_count": None}
        return [
            {"output_type": "stream", "name": "stdout", "text": mark.reason.get("message", "")},
            {"output_type": "execute_result", **score},
        ]
    return [output for output in map(inert_output, cell.outputs) if output]
