import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from residlab import offline
from residlab.errors import InputError

FIRST = [
    new_markdown_cell("# 1. Cats & dogs\n\nAbout $\\sqrt{\\mu}$.\n\n[On](02-b.ipynb#Two-words)"),
    new_code_cell("import residlab as rl\nrl.explore.zeros()"),
    new_code_cell("import ipywidgets\nipywidgets.Button()"),
    new_code_cell("import sys\nprint('Building the font', 'cache', file=sys.stderr)"),
    new_code_cell("assert 'left' not in globals(), 'a name leaked from another lesson'"),
    new_code_cell("from IPython.display import Math\nMath('x^2')"),
]
SECOND = [new_markdown_cell("# 2. Last\n\nThe end.\n\n## Two words"), new_code_cell("left = 1")]


@pytest.fixture
def lessons(tmp_path, monkeypatch):
    folder = tmp_path / "lessons"
    folder.mkdir()
    for name, cells in {"01-a": FIRST, "02-b": SECOND}.items():
        nbformat.write(new_notebook(cells=cells), folder / f"{name}.ipynb")
    monkeypatch.setattr(offline, "LESSONS", folder)
    monkeypatch.setattr(offline, "usable_cores", lambda: 1)
    return folder


def read(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def test_the_pages_are_linked_and_need_no_kernel_or_network(lessons, tmp_path):
    folder, steps = tmp_path / "new" / "site", []
    index = offline.write_offline_copy(folder, lambda *step: steps.append(step))
    assert steps == [(1, 2), (2, 2)]
    assert [(a["href"], a.text) for a in read(index).select("h2 a")] == [
        ("01-a.html", "1. Cats & dogs"),
        ("02-b.html", "2. Last"),
    ]
    first, second = read(folder / "01-a.html"), read(folder / "02-b.html")
    assert first.find("a", string="On")["href"] == "02-b.html#Two-words"
    assert second.find(id="Two-words") and second.find(rel="prev")["href"] == "01-a.html"
    assert first.select("msqrt") and first.select(".output_area msup")
    (picture,) = first.select("img")
    assert picture["src"].startswith("data:image/png") and "zeros" in picture["alt"]
    assert "Fitted mean: 1." in first.figcaption.text
    assert "This part is interactive" in first.text
    assert not first.select("script, link") and "font cache" not in first.text

    (lessons / "01-a.ipynb").unlink()
    assert len(read(offline.write_offline_copy(folder)).select("h2 a")) == 1, (
        "its own pages are replaced"
    )


def test_someone_elses_page_is_never_replaced(lessons, tmp_path):
    (tmp_path / "index.html").write_text("My home page")
    with pytest.raises(InputError, match="did not write it"):
        offline.write_offline_copy(tmp_path)
    assert (tmp_path / "index.html").read_text() == "My home page"
    assert not (tmp_path / "01-a.html").exists()
