import re
import zipfile

import nbformat
import pytest
from click.testing import CliRunner

from residgrade.cli.handout import handout
from residgrade.gradebook.results import Status
from residgrade.grading import grade
from residgrade.release import Options, release
from residgrade.release.hosted import add_ready_cell
from residlab.locations import LESSONS
from residlab.version import VERSION
from support.notebooks import Work, configure, marked, master_cells, results, write_master

WHEEL = f"residlab_course-{VERSION}-py3-none-any.whl"


def make(course, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(course.root)
        return CliRunner().invoke(handout, arguments)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    write_master(root, [*master_cells(), marked("code", "ours", "import residlab as rl")])
    write_master(root, master_cells(), "later")
    (root / "source/hw/data.csv").write_text("y\n1\n")
    course = configure(root)
    release(course, "hw", Options(prove=False))
    assert make(course, "posted", "hw", "--url", "https://example.edu/stat 1/").exit_code == 0
    return course


def test_the_folder_holds_what_its_page_links_to_and_only_the_named_assignment(course):
    folder = course.root / "posted"
    lessons = {path.name for path in LESSONS.glob("*.ipynb")}
    files = {path.relative_to(folder).as_posix() for path in folder.rglob("*.*")}
    content = lessons | {"START-HERE.html", WHEEL, "hw/hw.ipynb", "hw/data.csv"}
    assert files == content | {"residlab-handout.zip"}
    with zipfile.ZipFile(folder / "residlab-handout.zip") as archive:
        zipped = {name: archive.read(name) for name in archive.namelist()}
    assert zipped == {name: (folder / name).read_bytes() for name in content}
    page = (folder / "START-HERE.html").read_text(encoding="utf-8")
    assert set(re.findall(r'href="(?!https|#)([^"]+)"', page)) == files - {"START-HERE.html", WHEEL}


def test_each_notebook_starts_with_one_cell_that_knows_the_address(course):
    for path in (course.root / "posted").rglob("*.ipynb"):
        notebook = nbformat.read(path, 4)
        nbformat.validate(notebook)
        first, *others = (cell.source for cell in notebook.cells if cell.cell_type == "code")
        assert f'address="https://example.edu/stat%201/{WHEEL}"' in first
        assert not any("_get_ready" in source for source in others)


def test_a_notebook_without_residlab_gets_no_cell():
    notebook = nbformat.v4.new_notebook(cells=master_cells())
    add_ready_cell(notebook)
    assert notebook.cells == master_cells()


def test_the_cell_costs_nothing_however_it_comes_back(course):
    ready = nbformat.read(course.root / "posted/hw/hw.ipynb", 4).cells[1]
    for student in ("posted", "deleted", "colab"):
        work = Work(course).solved()
        work.cells[:] = [cell for cell in work.cells if cell.id != ready.id]
        if student != "deleted":
            work.cells.insert(1, ready)
        if student == "colab":
            work.notebook.nbformat_minor = 0
            for cell in work.cells:
                cell.metadata["id"] = cell.pop("id")
        work.hand_in(student)
    grade(course, "hw")
    assert [
        (result.status, sum(question.score or 0 for question in result.questions))
        for result in results(course).values()
    ] == [(Status.GRADED, 10)] * 3


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["posted"], "not an empty folder"),
        (["new", "later"], "residgrade release later"),
        (["new", "--url", "residlab"], "not the address of a folder"),
        (["new", "--url", "https://example.edu/open?id=7"], "A sharing link will not do"),
        (["new", "--url", "https://example.edu/course.whl"], "keep its name"),
    ],
)
def test_a_slip_is_named_and_writes_nothing(course, arguments, words):
    assert words in str(make(course, *arguments).exception)
    assert not (course.root / "new").exists()
