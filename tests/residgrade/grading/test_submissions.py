"""Submissions as students really hand them in, graded together in an ordinary nbgrader course."""

import json

import nbformat
import pytest

from residgrade.gradebook.results import Status
from residgrade.grading import grade
from residgrade.release import release
from support.notebooks import (
    ANSWERS,
    Work,
    answer,
    check,
    hand_in,
    marked,
    results,
    scores,
    write_master,
)

GRADED, REPAIRED, HELD = Status.GRADED, Status.REPAIRED, Status.HELD
WRONG = {"square": "def square(x):\n    return x + x", "total": "total = 0"}
LOOP = "while True:\n    pass"
STUBBORN_LOOP = "while True:\n    try:\n        while True: pass\n    except: pass"


def skipping(work):
    for name in ("test_square", "test_total"):
        work.cell(name).metadata["tags"] = ["skip-execution", "raises-exception"]
    return work


def other_kernel(work):
    work.notebook.metadata.kernelspec.name = "conda-env-mine-py"
    return work


def more_points(work):
    work.cell("test_total").metadata.nbgrader.points = 500
    return work


def colab(work):
    for cell in work.cells:
        cell.metadata = {"id": cell.pop("id")}
    return work


# name: (what the student did, status, points from tests, a phrase of the notes)
NOTEBOOKS = {
    "right": (lambda w: w.solved(), GRADED, 10, ""),
    "wrong": (lambda w: w.solved(**WRONG), GRADED, 0, ""),
    "blank": (lambda w: w, GRADED, 0, ""),
    "visible_only": (lambda w: w.solved(square="square = lambda x: 9"), GRADED, 5, ""),
    "answer_copied": (lambda w: w.solved().copy("total"), REPAIRED, 10, "total was copied"),
    "copy_corrects": (
        lambda w: w.solved(total="total = 1").copy("total", source=ANSWERS["total"]),
        REPAIRED, 10, "copied",
    ),
    "copy_spoils": (lambda w: w.solved().copy("total", source="total = 1"), REPAIRED, 5, "copied"),
    "test_copied": (lambda w: w.solved().copy("test_total"), REPAIRED, 10, "test_total was copied"),
    "test_copied_up": (lambda w: w.solved().copy("test_total", to=0), REPAIRED, 10, "copied"),
    "test_copy_holds_answer": (
        lambda w: w.solved(total="").copy("test_total", to=6, source=ANSWERS["total"]),
        REPAIRED, 10, "copied",
    ),
    "test_deleted": (lambda w: w.solved().delete("test_total"), REPAIRED, 10, "test_total was missing"),
    "wrong_test_deleted": (lambda w: w.solved(**WRONG).delete("test_total"), REPAIRED, 0, "missing"),
    "setup_deleted": (lambda w: w.solved().delete("setup"), REPAIRED, 10, "setup was missing"),
    "test_above_answer": (lambda w: w.solved().move("test_total", 2), REPAIRED, 10, "back in place"),
    "metadata_lost": (lambda w: w.solved().strip(), REPAIRED, 10, "without metadata"),
    "only_ids_left": (lambda w: w.solved().strip(ids=False), GRADED, 10, ""),
    "colab": (lambda w: colab(w.solved()), GRADED, 10, ""),
    "new_cell_under_test": (
        lambda w: w.solved(total="").add(ANSWERS["total"], "test_total"), REPAIRED, 10, "moved below",
    ),
    "scratch_under_test": (lambda w: w.solved().add("total = 0", "test_total"), GRADED, 10, ""),
    "scratch_after_a_star": (
        lambda w: w.solved(total="%%writefile m.py\ntotal = 5050").add("from m import *", "total").add("total = 0", "test_total"),
        GRADED, 10, "",
    ),
    "logs": (
        lambda w: w.solved(square="def square(x):\n import logging; logging.warning(x)\n return x*x"),
        GRADED, 10, "",
    ),
    "lost_and_deleted": (lambda w: w.solved().delete("test_square").strip(), REPAIRED, 10, "missing"),
    "lost_and_formatted": (
        lambda w: w.solved(test_total="assert math.isclose(\n    total,\n    5050,\n)").strip(),
        REPAIRED, 10, "8 cells",
    ),
    "lost_and_edited": (lambda w: w.solved(**WRONG, test_total="pass").strip(), REPAIRED, 0, "missing"),
    "test_edited": (lambda w: w.solved(**WRONG, test_total="pass"), REPAIRED, 0, "edited"),
    "test_as_markdown": (
        lambda w: w.solved(**WRONG).change("test_total", cell_type="markdown"),
        REPAIRED, 0, "changed back to code",
    ),
    "answer_as_raw": (lambda w: w.solved().change("total", cell_type="raw"), REPAIRED, 10, "code"),
    "new_cell_below": (lambda w: w.solved(total="").add(ANSWERS["total"], "total"), GRADED, 10, ""),
    "new_cell_instead": (
        lambda w: w.solved().add(ANSWERS["total"], "total").delete("total", "test_total"),
        REPAIRED, 10, "missing",
    ),
    "points_raised": (lambda w: more_points(w.solved()), GRADED, 10, ""),
    "other_kernel": (lambda w: other_kernel(w.solved()), GRADED, 10, ""),
    "skip_tags": (lambda w: skipping(w.solved(**WRONG)), GRADED, 0, ""),
    "input": (lambda w: w.solved().add("input('name?')", "square"), GRADED, 10, ""),
    "sys_exit": (lambda w: w.solved().add("import sys; sys.exit()", "square"), GRADED, 10, ""),
    "widget": (
        lambda w: w.solved().add("import ipywidgets; ipywidgets.IntSlider()", "square"),
        GRADED, 10, "",
    ),
    "os_exit": (lambda w: w.solved().add("import os; os._exit(0)", "square"), GRADED, 10, "cell 4"),
    "segfault": (lambda w: w.solved(total="import ctypes; ctypes.string_at(0)"), GRADED, 5, "cell total"),
    "loop": (lambda w: w.solved(total=LOOP), GRADED, 5, "cell total"),
    "stubborn_loop": (lambda w: w.solved().add(STUBBORN_LOOP, "square"), GRADED, 10, "cell 4"),
    "loop_in_test": (lambda w: w.solved(square="def square(x):\n  while 1: pass"), GRADED, 5, "test_square"),
    "huge": (lambda w: w.solved().add("big = b'x' * 50_000_000_000", "square"), GRADED, 10, ""),
    "long_line": (lambda w: w.solved().add("print('x' * 50_000_000)", "square"), GRADED, 10, ""),
    "warns": (
        lambda w: w.solved(square="def square(x):\n import warnings; warnings.warn('old')\n return x*x"),
        GRADED, 10, "",
    ),
    "half_a_surrogate": (lambda w: w.solved().add("# \ud83d", "square"), GRADED, 10, ""),
}  # fmt: skip


def files(course):
    """name: (the files handed in, status, points from tests, a phrase of the notes)"""
    right, blank = Work(course).solved().bytes(), Work(course).bytes()
    wrong, other = Work(course).solved(**WRONG).bytes(), Work(course, "other").bytes()
    begun = Work(course).write(total="total = 5050").bytes()
    foreign = json.dumps(
        nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("x = 1")])
    ).encode()
    return {
        "renamed": ({"hw (1).ipynb": right}, REPAIRED, 10, "hw (1).ipynb was recognised"),
        "from_colab": ({"Copy_of_hw.ipynb": right}, GRADED, 10, ""),
        "with_an_environment": (
            {"hw.ipynb": right, ".venv/pyvenv.cfg": b"", ".venv/" + "a/" * 20 + "b": b""}, GRADED, 10, "",
        ),
        "draft": ({"hw.ipynb": right, "lms-draft.txt": b""}, HELD, None, "draft"),
        "text_suffix": ({"hw.ipynb.txt": right}, REPAIRED, 10, "recognised"),
        "in_a_folder": ({"week 1/HW.IPYNB": right}, REPAIRED, 10, "recognised"),
        "byte_order_mark": ({"hw.ipynb": b"\xef\xbb\xbf" + right}, GRADED, 10, ""),
        "work_in_the_copy": ({"hw.ipynb": blank, "hw-Copy1.ipynb": right}, REPAIRED, 10, "Copy1"),
        "with_a_printout": ({"hw.ipynb": right, "hw.pdf": b"%PDF-1.7"}, GRADED, 10, ""),
        "older_under_the_name": ({"hw.ipynb": begun, "hw (1).ipynb": right}, HELD, None, "more answers"),
        "older_beside_it": ({"hw.ipynb": right, "hw-Copy1.ipynb": begun}, REPAIRED, 10, "not graded"),
        "two_versions": ({"a.ipynb": right, "b.ipynb": wrong}, HELD, None, "different versions"),
        "truncated": ({"hw.ipynb": right[:900]}, HELD, None, "cut short"),
        "truncated_and_older": ({"hw.ipynb": right[:900], "old.ipynb": wrong}, HELD, None, "cut short"),
        "empty_file": ({"hw.ipynb": b""}, HELD, None, "is empty"),
        "empty_folder": ({}, HELD, None, "no notebook"),
        "pdf": ({"hw.pdf": b"%PDF-1.7"}, HELD, None, "a PDF"),
        "pdf_in_disguise": ({"hw.ipynb": b"%PDF-1.7"}, HELD, None, "a PDF"),
        "script": ({"hw.py": b"total = 5050"}, HELD, None, "hw.py"),
        "deep_json": ({"hw.ipynb": b'{"cells":' + b"[" * 100_000}, HELD, None, "damaged"),
        "wrong_assignment": ({"hw.ipynb": other}, HELD, None, "other.ipynb"),
        "foreign": ({"hw.ipynb": foreign}, HELD, None, "does not resemble"),
        "bad_timestamp": ({"hw.ipynb": right, "timestamp.txt": b"soon"}, HELD, None, "timestamp.txt"),
    }  # fmt: skip


ESSAYS = {
    "essay_in_new_cell": lambda w: w.add("Because counts are whole.", "essay", "markdown"),
    "essay_far_away": lambda w: w.add("Because counts are whole.", "intro", "markdown"),
    "essay_in_the_question": lambda w: w.write(why="Why? Because counts are whole."),
    "essay_as_code": lambda w: w.change(
        "essay", cell_type="code", source="Because counts are whole."
    ),
    "essay_without_metadata": lambda w: w.write(essay="Because counts are whole.").strip(),
}


@pytest.fixture(scope="module")
def course(new_course):
    course = new_course("c.Grading.limits = {'cell_seconds': 2}")
    # The same grade ids and set-up as hw, as when one master is copied from another.
    other = [
        marked("code", "setup", "import math\nlimit = 100"),
        marked("markdown", "intro", "# Cubes\n\nWrite a function for $x^3$."),
        answer("square", "def cube(x):\n    return x**3"),
        check("test_square", "assert cube(2) == 8", 5),
    ]
    write_master(course.root, other, "other")
    release(course, "other")
    for student, (change, *_) in NOTEBOOKS.items():
        change(Work(course)).hand_in(student)
    for student, change in ESSAYS.items():
        change(Work(course)).hand_in(student)
    for student, (contents, *_) in files(course).items():
        hand_in(course, student, contents)
    (hand_in(course, "link", {}) / "hw.ipynb").symlink_to(course.source("hw") / "hw.ipynb")
    peek = Work(course).solved(total="total = int(open('notes.txt').read())").hand_in("data_link")
    (course.root / "answer.txt").write_text("5050")
    (peek / "notes.txt").symlink_to(course.root / "answer.txt")
    course.handed_in = snapshot(course)
    grade(course, "hw")
    course.results = results(course)
    return course


def snapshot(course):
    return {
        path: path.read_bytes() for path in (course.root / "submitted").rglob("*") if path.is_file()
    }


def outcome(result, phrase):
    tested = [q.score for q in result.questions if not q.manual]
    notes = "; ".join(result.notes)
    return result.status, sum(tested) if tested else None, phrase if phrase in notes else notes


@pytest.mark.parametrize("student", NOTEBOOKS)
def test_notebook(course, student):
    _, *expected = NOTEBOOKS[student]
    assert outcome(course.results[student], expected[-1]) == tuple(expected)


def test_files(course):
    expected = {student: tuple(rest) for student, (_, *rest) in files(course).items()}
    assert {
        name: outcome(course.results[name], row[-1]) for name, row in expected.items()
    } == expected


@pytest.mark.parametrize("student", ESSAYS)
def test_a_written_answer_reaches_the_marker(course, student):
    assert course.results[student].unmarked == ("essay",)
    assert "counts are whole" in (course.autograded(student, "hw") / "hw.ipynb").read_text()


def test_a_blank_essay_needs_no_marker(course):
    assert course.results["blank"].score == 0


def test_links_are_not_followed(course):
    assert outcome(course.results["link"], "link") == (HELD, None, "link")
    assert scores(course.results["data_link"])["test_total"] == 0


def test_held_work_is_not_a_zero_anywhere(course):
    assert course.results["truncated"].score is None
    with course.gradebook() as gradebook:
        assert "truncated" not in {row.student.id for row in gradebook.assignment_submissions("hw")}


def test_originals_are_untouched(course):
    assert snapshot(course) == course.handed_in


def test_nbgrader_reads_what_was_recorded(course):
    from nbgrader import nbgraderformat

    with course.gradebook() as gradebook:
        submission = gradebook.find_submission("hw", "visible_only")
        assert (submission.score, submission.max_score, submission.needs_manual_grade) == (
            5,
            12,
            True,
        )
    for path in (course.root / "autograded").glob("*/hw/hw.ipynb"):
        nbformat.validate(nbgraderformat.read(path.open(encoding="utf-8"), 4))
        assert path.stat().st_size < 5_000_000


def test_accepting_grades_a_doubted_notebook_until_it_changes(course):
    grade(course, "hw", students=["foreign"], accept=["foreign"])
    grade(course, "hw", students=["foreign"])
    assert results(course)["foreign"].status == REPAIRED
    (course.submitted("foreign", "hw") / "extra.txt").write_text("new")
    grade(course, "hw", students=["foreign"])
    assert results(course)["foreign"].status == HELD
    (course.submitted("foreign", "hw") / "extra.txt").unlink()
