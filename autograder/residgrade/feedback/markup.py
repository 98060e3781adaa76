"""Cells and outputs as clean HTML. Most cells are the same for a whole class, hence the caches."""

import base64
from functools import lru_cache, partial

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from nbconvert.filters.markdown_mistune import InvalidNotebook
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import find_lexer_class_by_name
from pygments.util import ClassNotFound

from residgrade.common.notebooks import Json, joined, output_text, pictures
from residgrade.common.sanitise import clean_html
from residgrade.common.wording import number
from residlab.typeset import markdown_html, mathml

LONGEST_FORMATTED = 20_000  # characters; the rest of a cell is shown as plain text
LONGEST_PRINTOUT = 10_000
_FORMATTER = HtmlFormatter(nowrap=True)

CODE_STYLES = {
    theme: Markup("\n".join(HtmlFormatter(style=style).get_token_style_defs(".code")))
    for theme, style in [("light", "default"), ("dark", "github-dark")]
}


def templates(package: str, folder: str = ".") -> Environment:
    """Jinja, as every page uses it: all text is escaped, and a misspelt name is an error."""
    environment = Environment(
        loader=PackageLoader(package, folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters["points"] = partial(number, decimals=2)
    environment.globals["code_styles"] = CODE_STYLES
    return environment


def plain(text: str) -> Markup:
    return Markup("<pre>{}</pre>").format(text)


def prose(source: str, attachments: Json | None = None) -> Markup:
    head, rest = source[:LONGEST_FORMATTED], source[LONGEST_FORMATTED:]
    # Pictures are large and seldom shared, so a cell with any is not cached.
    html = _prose.__wrapped__(head, attachments) if attachments else _prose(head)
    return html + plain(rest) if rest else html


def comment(text: str) -> Markup:
    """A marker's words, with emphasis and mathematics. What looks like a tag is only text."""
    return _prose(text, escape=True) if len(text) <= LONGEST_FORMATTED else plain(text)


@lru_cache(maxsize=512)
def _prose(source: str, attachments: Json | None = None, escape: bool = False) -> Markup:
    try:
        return Markup(clean_html(markdown_html(source, attachments, escape)))
    except (InvalidNotebook, RecursionError, ValueError):
        return plain(source)


def code(source: str, language: str) -> Markup:
    return _code(source, language) if len(source) <= LONGEST_FORMATTED else plain(source)


@lru_cache(maxsize=512)
def _code(source: str, language: str) -> Markup:
    try:
        lexer = find_lexer_class_by_name(language)()
    except ClassNotFound:
        return plain(source)
    return Markup(f'<pre class="code">{highlight(source, lexer, _FORMATTER)}</pre>')


def output(node: Json) -> Markup:
    data = node.get("data", {})
    shown = pictures(data)
    if "image/svg+xml" in data:
        shown["image/svg+xml"] = base64.b64encode(joined(data["image/svg+xml"]).encode()).decode()
    for mime, encoded in shown.items():
        return Markup('<img alt="The figure that this cell drew" src="data:{};base64,{}">').format(
            mime, encoded
        )
    if "text/html" in data:
        return Markup(clean_html(joined(data["text/html"])))
    if "text/markdown" in data:
        return prose(joined(data["text/markdown"]))
    if "text/latex" in data:
        return Markup(clean_html(mathml(joined(data["text/latex"]).strip().strip("$"))))
    text = joined(data.get("text/plain", "")) or output_text(node)
    return plain(text if len(text) <= LONGEST_PRINTOUT else f"{text[:LONGEST_PRINTOUT]}\n… (cut)")
