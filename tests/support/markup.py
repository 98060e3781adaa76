"""Active content that a submission may hold, and a search for what survives in a page."""

from bs4 import BeautifulSoup

RUN = "window.ran=1"
ACTIVE_TEXT = f"""I think $a<b$, <b>really</b>.

<script>{RUN}</script> <img src=x onerror="{RUN}"> <style>body {{display: none}}</style>

[one](javascript:{RUN}) [two][r] [three](page.html) ![gone](attachment:gone.png)
$\\href{{javascript:{RUN}}}{{x}}$ $\\text{{<img src=x onerror={RUN}>}}$

[r]: javascript:{RUN}
"""
ACTIVE_CODE = f"""from IPython.display import HTML, SVG, Javascript, Latex, Markdown, display
script = "<script>{RUN}</script><img src=x onerror='{RUN}'>"
display(HTML(script), Javascript("{RUN}"), Markdown(script), Latex(script))
display(SVG("<svg xmlns='http://www.w3.org/2000/svg' onload='{RUN}'/>"))
display({{"image/png": 'x" onerror="{RUN}'}}, raw=True)
open("page.html", "w").write(script)
print(script)
raise ValueError(script)
"""


def active_parts(markup):
    found = []
    for tag in BeautifulSoup(markup, "html.parser").find_all():
        link, source = tag.get("href", "#"), tag.get("src", "data:image/")
        if (
            tag.name in ("script", "style", "iframe", "object", "embed", "form", "svg", "link")
            or any(name.startswith("on") for name in tag.attrs)
            or not link.startswith(("#", "http://", "https://"))
            or not source.startswith("data:image/")
        ):
            found.append(str(tag)[:200])
    return found
