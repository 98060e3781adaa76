"""Releasing what instructors really have: odd names, links, pictures and files to edit."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import nbformat
import nbgrader
import pytest

from residgrade.course.assignment.side_files import side_files
from residgrade.course.assignment.spec import load_spec
from residgrade.grading import grade
from residgrade.release import Options, release
from residlab.errors import InputError
from support.notebooks import (
    ANSWERS,
    Work,
    answer,
    check,
    configure,
    give_mark,
    hand_in,
    marked,
    master_cells,
    results,
    scores,
    write_master,
)

EXAMPLE = Path(nbgrader.__file__).parent / "docs" / "source" / "user_guide"
PICTURE = {"image/png": "aGk="}


@pytest.mark.parametrize("name", ["Stats [2027]", "Is it Poisson?", "Stat%20101", "a $HOME #1"])
def test_a_courses_name_is_no_glob_url_or_variable(new_course, tmp_path, name):
    root = shutil.copytree(new_course().root, tmp_path / name)
    (root / "source/hw/.ipynb_checkpoints").mkdir()
    (root / "source/hw/.ipynb_checkpoints/notes.txt").write_text("old")
    spec = load_spec(configure(root), "hw")
    assert (spec.points, spec.all_files) == (12, {})
    assert list(tmp_path.iterdir()) == [root]


def test_a_gradebook_that_a_question_mark_sent_astray_is_not_replaced(new_course, tmp_path):
    root = shutil.copytree(new_course().root, tmp_path / "Is it Poisson?")
    (root / "gradebook.db").rename(tmp_path / "Is it Poisson")
    with pytest.raises(InputError, match="Move that file"):
        load_spec(configure(root), "hw")


def test_an_old_gradebook_is_left_for_nbgrader_to_upgrade(tmp_path):
    with closing(sqlite3.connect(tmp_path / "gradebook.db")) as old:
        old.execute("CREATE TABLE assignment (id, name, duedate)")
        with pytest.raises(InputError, match="nbgrader db upgrade"):
            load_spec(configure(tmp_path), "hw")
        assert old.execute("SELECT name FROM sqlite_master").fetchall() == [("assignment",)]


def test_linked_data_editable_files_a_waiver_and_pictures(tmp_path):
    name = "lab [v2]"
    course = configure(tmp_path, f"c.Autograde.exclude_overwriting = {{{name!r}: ['mine.py']}}")
    question = marked("markdown", "question", "What is ![this](attachment:my%20plot.png)?")
    question.attachments = {"my plot.png": PICTURE, "plot.png": PICTURE}
    model = answer("essay", "![](attachment:answer.png)", "markdown", 1)
    model.attachments = {"answer.png": PICTURE}
    free = check("runs", "assert open('data/n.txt').read() == '3'", 1)
    free.metadata.tags = ["no-proof"]
    twice = check("twice", "from mine import twice\nassert twice(4) == 8", 2)
    write_master(tmp_path, [question, model, free, twice], name)
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/n.txt").write_text("3")
    (course.source(name) / "data").symlink_to("../../shared")
    solved = "def twice(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION\n"
    (course.source(name) / "mine.py").write_text(solved)

    assert release(course, name) == [f"{name}.ipynb, cell runs: it has the tag no-proof."]
    assert "2 * x" not in (course.release(name) / "mine.py").read_text()
    work = Work(course, name)
    assert list(work.cell("question").attachments) == ["my plot.png"]
    assert "attachments" not in work.cell("essay")
    work.hand_in("no_file")
    hand_in(course, "ada", {"a.ipynb": work.bytes(), "mine.py": b"twice = (2).__mul__"}, name)
    grade(course, name)
    found = results(course, name)
    assert scores(found["no_file"]) == {"essay": 0, "runs": 1, "twice": 0}
    assert scores(found["ada"]) == {"essay": 0, "runs": 1, "twice": 2}

    (course.source(name) / "mine.py").write_text("def twice(x): ...")
    assert "cell twice: the master fails it, and mine.py holds no" in release(course, name)[1]


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("../..", "the course's own files"),
        ("../../keys", "the course's own files"),
        (".", "the course's own files"),
        ("../../gone", "does not exist"),
        ("../../large", "over 0.001 MB"),
    ],
)
def test_a_link_that_must_not_be_followed(tmp_path, target, cause):
    course = configure(tmp_path, "c.CourseDirectory.max_dir_size = 1")
    for folder in ("source/hw", "keys", "large"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "large/table.csv").write_bytes(bytes(1001))
    (course.source("hw") / "data").symlink_to(target)
    with pytest.raises(InputError, match=cause):
        side_files(course, course.source("hw"))


def test_the_courses_kernel_wins_and_saved_widgets_stay_behind(new_course):
    course = new_course("c.ExecutePreprocessor.kernel_name = 'stats'")
    path = course.source("hw") / "hw.ipynb"
    master = nbformat.read(path, 4)
    master.metadata.widgets = {"state": "what the solution drew"}
    nbformat.write(master, path)
    release(course, "hw", Options(prove=False))
    (original,) = load_spec(course, "hw").notebooks
    assert (original.kernel_name, "widgets" in original.metadata) == ("stats", False)


def test_a_picture_file_that_only_the_model_answer_shows_is_a_leak(new_course):
    course, cells = new_course(), master_cells()
    cells[7].source += " ![](bands.png)"
    cells[8] = answer("essay", "![](the%20answer.png) ![](bands.png)", "markdown", 2)
    write_master(course.root, cells)
    for name in ("bands.png", "the answer.png"):
        (course.source("hw") / name).write_bytes(b"")
    with pytest.raises(
        InputError, match=r"released\.\n  the file the answer\.png is shown [^\n]*$"
    ):
        release(course, "hw")


def test_nbgraders_own_example_earns_what_nbgrader_gives(tmp_path):
    shutil.copytree(EXAMPLE / "source/ps1", tmp_path / "source/ps1")
    shutil.copytree(EXAMPLE / "submitted", tmp_path / "submitted")
    course = configure(tmp_path)
    release(course, "ps1")
    grade(course, "ps1")
    found = results(course, "ps1")
    assert (found["bitdiddle"].score_so_far, found["hacker"].score_so_far) == (1.5, 3)


def test_a_mark_is_never_left_above_its_questions_new_points(new_course):
    course = new_course()
    for student in ("ada", "bo"):
        Work(course).solved().hand_in(student)
    grade(course, "hw")
    give_mark(course, "ada", 2)
    give_mark(course, "bo", 1)
    lighter = answer("essay", ANSWERS["essay"], "markdown", 1)
    write_master(course.root, [*master_cells()[:-1], lighter])
    keeping = Options(prove=False, scale_marks=False)
    with pytest.raises(InputError, match=r"marks of ada\. .*`residgrade release hw --scale-marks`"):
        release(course, "hw", keeping)
    assert load_spec(course, "hw").points == 12
    give_mark(course, "ada", 1)
    release(course, "hw", keeping)
    assert load_spec(course, "hw").points == 11
