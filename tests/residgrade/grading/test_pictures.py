"""Each way of putting a picture in an answer shows it to the marker, and nothing active."""

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

from residgrade.common.pictures import Album
from residgrade.grading.graded_copy import inert_markdown
from support.markup import active_parts

SHOT = "Screenshot 2027-01-04 at 9.41.00\u202fAM.png"
ATTACHMENTS = {name: {"image/png": "aGk="} for name in ("p.png", "plot (1).png", "a b.png", SHOT)}
FILES = {"figures/Caf\u00e9 1.png": b"hi", "plot.png": b"hi", "page.html": b"<script>"}


def shown_to_the_marker(text):
    source, attachments = Album(FILES).attach(text, ATTACHMENTS)
    renderer = IPythonRenderer(escape=False, attachments=attachments)  # Formgrader's
    return MarkdownWithMath(renderer=renderer).render(inert_markdown(source, attachments))


@pytest.mark.parametrize(
    "text",
    [
        "![plot (1).png](attachment:p.png)",
        "![plot (1).png](attachment:plot (1).png)",
        "![x](attachment:plot%20(1).png)",
        f"![{SHOT}](<attachment:{SHOT}>)",
        "See ![$\\mu$ [1]](attachment:a%20b.png 'a title').",
        "![](data:image/png;base64,aGk=)",
        "![][image1]\n\n[image1]: <data:image/png;base64,aGk=>",
        'It is <IMG width=300 src="attachment:a b.png">.',
        '<p align="center">\n  <img src="attachment:p.png"\n  alt="x" onerror="f()">\n</p>',
        "> - ![](./plot.png)",
        "![](figures/cafe%CC%81%201.PNG)",
        "![](C:/Users/ada/plot.png)",
    ],
)
def test_the_marker_sees_the_picture(text):
    html = shown_to_the_marker(text)
    assert [tag["src"] for tag in BeautifulSoup(html, "html.parser")("img")] == [
        "data:image/png;base64,aGk="
    ]
    assert active_parts(html) == []


def test_what_cannot_be_shown_is_named_and_code_stays_code():
    html = shown_to_the_marker("![](gone.png) ![](page.html) ![](../../etc/x) `![](plot.png)`")
    assert "(The picture gone.png is missing.) (The picture page.html is missing.)" in html
    assert "<img" not in html


def test_a_picture_shown_again_and_again_cannot_fill_the_disk():
    source, _ = Album({"p.png": bytes(3_000_000)}).attach("![](p.png) " * 100, {})
    assert (source.count("attachment:"), source.count("too large")) == (15, 85)


PIECES = ["<", ">", "<![", "<img src=", "plot.png", " onerror=f()", "[a]", "(", ")", "javascript:f()", ": ", "\n", "!", "`", "$", "\\", "<p>", "attachment:picture-1", "attachment:p.png", "![p](attachment:p.png)", "data:image/png;base64,aGk=", '"']  # fmt: skip


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
@settings(max_examples=500)
def test_no_mixture_is_active_or_breaks_formgrader(text):
    assert active_parts(shown_to_the_marker(text)) == []
