"""Jupyter's Markdown as HTML whose mathematics is MathML, which browsers set with no script."""

from functools import lru_cache
from html import escape

from latex2mathml.converter import convert
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

LONGEST_FORMULA = 3000  # characters


@lru_cache(maxsize=2048)
def mathml(latex: str, display: str = "inline") -> str:
    """A formula that is too long or cannot be read is shown as it was typed."""
    # Macros can expand without end, and the converter knows `aligned` only by its other name.
    if len(latex) <= LONGEST_FORMULA and not any(word in latex for word in (r"\def", r"\newcom")):
        try:
            markup = convert(latex.replace("{aligned}", "{align*}"), display=display)
            # As an identifier, the y of "y log y" would touch the log.
            return markup.replace("<mi>log</mi>", '<mo lspace="0.17em" rspace="0.17em">log</mo>')
        except Exception:  # the converter has no common base for its errors
            pass
    return f"<code>{escape(latex)}</code>"


class MathRenderer(IPythonRenderer):
    def inline_math(self, body: str) -> str:
        return mathml(body)

    def block_math(self, body: str) -> str:
        return mathml(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return mathml(rf"\begin{{{name}}}{body}\end{{{name}}}", "block")


def markdown_html(
    source: str, attachments: dict[str, dict[str, str]] | None = None, escape_tags: bool = False
) -> str:
    """HTML in the source passes through unless escaped: clean the result if it is not ours."""
    renderer = MathRenderer(escape=escape_tags, exclude_anchor_links=True, attachments=attachments)
    return MarkdownWithMath(renderer=renderer).render(source)
