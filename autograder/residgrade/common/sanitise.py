"""HTML that a student made, reduced to what can neither run nor fetch anything."""

import nh3

MATH_TAGS = {
    "math", "menclose", "mfrac", "mi", "mn", "mo", "mover", "mpadded", "mphantom", "mroot", "mrow",
    "mspace", "msqrt", "mstyle", "msub", "msubsup", "msup", "mtable", "mtd", "mtext", "mtr",
    "munder", "munderover",
}  # fmt: skip
MATH_ATTRIBUTES = {
    "accent", "columnalign", "display", "displaystyle", "fence", "form", "linethickness",
    "mathvariant", "stretchy", "width",
}  # fmt: skip
MOST_TAGS = 8000  # the time to parse grows with the square of the nesting
SAFE_STARTS = {"href": ("http://", "https://"), "src": ("data:image/",)}


def _keep_safe_address(tag: str, attribute: str, value: str) -> str | None:
    return value if value.startswith(SAFE_STARTS.get(attribute, "")) else None


_CLEANER = nh3.Cleaner(
    tags=(nh3.ALLOWED_TAGS | MATH_TAGS) - {"area", "map"},
    attributes={
        "a": {"href"},
        "img": {"src", "alt"},
        "td": {"colspan", "rowspan"},
        "th": {"colspan", "rowspan"},
        **dict.fromkeys(MATH_TAGS, MATH_ATTRIBUTES),
    },
    url_schemes={"http", "https", "data"},
    attribute_filter=_keep_safe_address,
)


def clean_html(html: str) -> str:
    if html.count("<") > MOST_TAGS:
        return "<p>(Too large to show.)</p>"
    return _CLEANER.clean(html.encode(errors="replace").decode())
