"""Every lesson is tidy as committed, runs cleanly, and makes a readable page."""

import re
from urllib.parse import unquote

import nbformat
import pytest
from bs4 import BeautifulSoup

from residlab import offline
from residlab.locations import LESSONS, OPEN_ASSIGNMENTS
from residlab.questions.open import questions
from support.lessons import says

PATHS = sorted(LESSONS.glob("*.ipynb"))
every_lesson = pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
# A lesson, a cell, a pattern that its output must hold, and the words that rest on it.
QUOTED = [
    (1, "check-moments", r"median +-0.63", "The median is -0.63"),
    (1, "horses-periods", r"1875–79 +-0.24", "Whether -0.24 is more than chance"),
    (3, "worked-range", r" 1\., 10\.", "from 1 to 10 points"),
    (4, "three-simulate", r"^2\d%", "About one time in five"),
    (4, "menarche-deviance", r"26.7\s+probit +22.9\s+cloglog +118.8", "So cloglog is out"),
    (5, "real-qq", r"0 of 280.* from -6\.\d to (9\.[5-9]|10\.[0-4])", "from below -6 up to +10"),
    (5, "real-years", r"under the model: [3-6]\.", "Several of the 20 years"),
    (5, "lineup-answer", r"It is panel \d", "In the real panel"),
    (6, "false-alarms", r"0: [3-7]%.*0.7: [23]\d%", "several times as many"),
    (6, "worked-code", r"3.70; .* to 2\.[1-9]", "even 2 would have been unremarkable"),
    (6, "fit-negative-binomial", r"0.390 +0.439.*0.031 +0.062", "its standard error has doubled"),
    (6, "three-distributions", r" 0.14 .* 0.33 .* 0.34 ", "a third, against the Poisson's 14%"),
    (6, "quine-poisson", r"13\.[23]", "The dispersion is 13."),
    (6, "quine-rootograms", r"occurs 9 times, where the model expects 6\.\d", "expects about six"),
    (6, "quine-p-values", r"0.0002(\s+\w+ +0.000\d +0.(0[5-9]|[1-9]\d)\d\d){5}", "one of them is"),
    (7, "shrunk", r"gives 0\.\d+ to 0\.\d+", "exactly 1 would be evidence"),
    (7, "false-alarms", r"distance': [5-7]\d, .*: [2-8]}", "more than half of the 100 tries"),
    (7, "epil-table", r"0.045 .*-0.335 +0.151 .*-0.334", "more than triples"),
    (7, "cbpp-fit", r"0.110 +0.198 +0.216.*0.395", "from 0.110 to 0.395"),
    (7, "cbpp-diagnose", r"Observed 1.24; .* to 1\.[123]", "The dispersion statistic is 1.24"),
    (
        8,
        "ticks-candidates",
        r"group: BROOD.*group: BROOD.*dispersion.*: nothing",
        "Together they pass",
    ),
    (8, "ticks-final", r"Nothing here goes beyond.* 249 ", "Tests against 249 refitted"),
    (8, "ticks-heights", r"-2.15 +0.07.*-2.36 +0.35", "e^{-2.36} = 0.09"),
    (
        8,
        "olre-demo",
        r"dispersion 0.43.*from -1.93 to 0.87",
        "every residual lies between -2 and 2",
    ),
    (9, "two-fits", r"2.29 +AIC 1993.*0.68 +AIC 1741", "the AIC is far lower"),
    (9, "inflated", r"pi = 0.32;.*2.983 by hand, 2.983", "close to the true 0.3"),
    (9, "truncated", r"slope 0.27.*slope 0.51", "much too flat"),
    (9, "compare", r"inflation: 1576.1.*1740.5.*1576.1.*1577.8.*0.005", "0.005 is the smallest"),
    (9, "students-poisson", r"275 times, where the model expects 19[012]", "expects 191"),
    (9, "students-candidates", r"3314.*322[78].*3136 +zeros expected 278.*3125", "another 11"),
    (9, "students-bend", r"log +AIC 3119.*log +AIC 3122", "now makes it worse"),
    (9, "students-recheck", r"Flagged: dispersion; dispersion 1.07", "7% more variance"),
    (9, "ratios-table", r"NB, log +0.84 +0.76 +0.93", "(95% interval 0.76 to 0.93)"),
    (9, "search-lake", r"^Excess zeros", "It names the lake's zeros"),
    (9, "search-students", r"^Overdispersion(?!.*zero_infl).*I\(ment\^2\)", "with a square"),
    (9, "search-fooled", r"cleaning\. The AIC falls", "a model that was right"),
]


def cells(path, kind):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == kind]


def prose(path):
    return "\n\n".join(cell.source for cell in cells(path, "markdown"))


def headings(path):
    return re.findall(r"^## (.+)$", prose(path), re.MULTILINE)


def shown(cell):
    """The text of a cell's outputs, with the alternative text of its figures."""
    texts = (output.get("text") or output.data["text/plain"] for output in cell.outputs)
    html = (output.data["text/html"] for output in cell.outputs if "HTML object" in str(output))
    return "\n".join([*texts, *html])


def test_the_lessons_are_numbered_without_a_gap():
    assert [int(path.name[:2]) for path in PATHS] == list(range(1, 10))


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
    with offline.lesson_kernel() as run:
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

    cell_with_id = {cell.id: cell for cell in notebook.cells}
    for lesson, name, pattern, words in QUOTED:
        if lesson == int(path.name[:2]):
            assert re.search(pattern, shown(cell_with_id[name]), re.DOTALL), name
            says(lesson, words)

    page = BeautifulSoup(offline.render_lesson(notebook), "html.parser")
    assert page.select("figure img") and page.select("math")
    assert not page.select("script")
    for image in page.select("img"):
        assert len(image["alt"]) > 20 and not image["alt"].startswith("No description")
    for code in page.select("pre, style"):
        code.decompose()
    assert re.findall(r".{0,30}(?:\$|\\[a-z]+).{0,30}", page.get_text()) == [], "raw LaTeX"
