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
SAFE_STARTS = {"href": ("http://", "https://"), "src": ("data:image/",)}


def _keep_safe_address(tag: str, attribute: str, value: str) -> str | None:
    return value if value.startswith(SAFE_STARTS.get(attribute, "")) else None


clean_html = nh3.Cleaner(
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
).clean
