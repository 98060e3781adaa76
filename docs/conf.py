"""The manual as a searchable site, with Sphinx: python bootstrap.py docs"""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]

project = html_title = "residlab"
html_theme = "furo"
html_show_copyright = html_copy_source = False
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_click"]
autodoc_member_order, autodoc_typehints = "bysource", "none"
add_module_names = False
myst_heading_anchors = 3
smartquotes = False  # formulas stand in quotes, to be copied
default_role = "code"


def fit_to_the_site(app, name, source):
    """The pages are written for the repository, where links also lead outside docs/."""
    text = re.sub(r"<!-- include (\S+) -->", lambda m: (ROOT / m[1]).read_text("utf-8"), source[0])
    text = text.replace("](docs/", "](").replace("](CHANGELOG.md)", "](reference/changelog.md)")
    if name == "reference/changelog":
        text = re.sub(r"\]\((\w+\.md)", r"](../\1", text)
    else:
        lesson = r"\[([^\]]+)\]\(\.\./course/lessons/(.+?)\.ipynb\)"
        text = re.sub(lesson, r'<a href="lessons/\2.html">\1</a>', text)
        text = re.sub(r"\[([^\]]+)\]\((?:\.\./[^)]+|LICENSE)\)", r"\1", text)
    source[0] = text


def setup(app):
    app.connect("source-read", fit_to_the_site)
