"""Every lesson is tidy as committed, runs cleanly, and makes a readable page."""

import re
from urllib.parse import unquote

import nbformat
import pytest
from bs4 import BeautifulSoup

from residlab import site
from residlab.locations import LESSONS, OPEN_ASSIGNMENTS
from residlab.questions.open import questions

PATHS = sorted(LESSONS.glob("*.ipynb"))
every_lesson = pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)


def cells(path, kind):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == kind]


def prose(path):
    return "\n\n".join(cell.source for cell in cells(path, "markdown"))


def headings(path):
    return re.findall(r"^## (.+)$", prose(path), re.MULTILINE)


def test_the_lessons_are_numbered_without_a_gap():
    assert [int(path.name[:2]) for path in PATHS] == list(range(1, 9))


@every_lesson
def test_it_is_committed_without_outputs_and_with_stable_ids(path):
    notebook = nbformat.reader.reads(path.read_text(encoding="utf-8"))  # reading repairs no id
    ids = [cell["id"] for cell in notebook.cells]
    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch(r"[a-z0-9-]+", name) for name in ids)
    assert not any(re.match(r"[0-9a-f]{8}(-|$)", name) for name in ids), "give the cell a name"
    nbformat.validate(notebook)
    assert notebook.metadata.kernelspec.name == "python3"
    assert "widgets" not in notebook.metadata
    for cell in cells(path, "code"):
        assert (cell.outputs, cell.execution_count) == ([], None), cell.id


@every_lesson
def test_it_has_the_shape_of_a_lesson(path):
    assert prose(path).startswith(f"# {int(path.name[:2])}. ")
    assert headings(path)[:2] == ["Objectives", "Predict"]
    assert headings(path)[-2:] == ["Check your understanding", "Summary"]
    code = [cell.source for cell in cells(path, "code")]
    imports = [source for source in code if re.search(r"^\s*(import|from) \w", source, re.M)]
    assert imports == code[:1]


@every_lesson
def test_its_links_lead_somewhere(path):
    for name, anchor in re.findall(r"\]\(([\w-]+\.ipynb)#?([^)]*)\)", prose(path)):
        anchors = [heading.replace(" ", "-") for heading in headings(LESSONS / name)]
        assert not anchor or unquote(anchor) in anchors


@pytest.mark.parametrize("assignment", OPEN_ASSIGNMENTS)
def test_feedback_points_to_sections_that_exist(assignment):
    for question in questions(assignment).values():
        lesson, heading = question.lesson.split("#")
        assert heading in headings(LESSONS / f"{lesson}.ipynb")


@pytest.fixture(scope="module")
def run():
    with site.lesson_kernel() as run:
        yield run


@every_lesson
def test_it_runs_cleanly_and_reads_as_a_page(path, run):
    notebook = run(path)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            assert output.get("name") != "stderr", f"{cell.id}: {output.text}"
            assert "<Axes" not in output.get("data", {}).get("text/plain", ""), cell.id
        if cell.cell_type == "code" and "rl.explore." in cell.source:
            assert "application/vnd.jupyter.widget-view+json" in cell.outputs[-2].data

    page = BeautifulSoup(site.render_lesson(notebook), "html.parser")
    assert page.select("figure img") and page.select("math")
    assert not page.select("script")
    for image in page.select("img"):
        assert len(image["alt"]) > 20 and not image["alt"].startswith("No description")
    for code in page.select("pre, style"):
        code.decompose()
    assert re.findall(r".{0,30}(?:\$|\\[a-z]+).{0,30}", page.get_text()) == [], "raw LaTeX"
