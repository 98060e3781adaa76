"""What changes on the grader's machine after a release must not cost the class its marks."""

import pytest

from residgrade.gradebook.results import Status
from residgrade.grading import grade
from residgrade.release import Options, release
from residlab.errors import InputError
from support.notebooks import Work, check, configure, marked, master_cells, results, write_master

OLD, NEW = "def same(a, b): return a == b", "def alike(a, b): return a == b"


def course_with_a_library(tmp_path, cells, **options):
    """Released with one submission. Gives the course and the library's file, to be upgraded."""
    (library := tmp_path / "libraries/measuring.py").parent.mkdir()
    library.write_text(OLD)
    cells.insert(0, marked("code", "path", f"import sys; sys.path.append({str(library.parent)!r})"))
    write_master(tmp_path / "course", cells)
    course = configure(tmp_path / "course", f"c.Grading.readable = [{str(library.parent)!r}]")
    release(course, "hw", Options(**options))
    Work(course).solved().hand_in("ada")
    return course, library


def test_a_proved_test_that_the_master_now_fails_stops_grading(tmp_path):
    cells = master_cells()
    cells[6] = check("test_total", "import measuring\nassert measuring.same(total, 5050)", 5)
    course, library = course_with_a_library(tmp_path, cells)
    library.write_text(NEW)
    with pytest.raises(InputError, match=r"0 of 5 on test_total.*AttributeError"):
        grade(course, "hw")
    assert results(course)["ada"].status == Status.UNGRADED

    library.write_text(OLD)
    grade(course, "hw")
    assert results(course)["ada"].score_so_far == 10

    library.write_text(NEW)
    release(course, "hw", Options(prove=False))  # the instructor's last word
    grade(course, "hw", force=True)
    assert results(course)["ada"].score_so_far == 5


def test_a_given_cell_that_now_fails_stops_grading_even_without_a_proof(tmp_path):
    cells = master_cells()
    cells[1] = marked("code", "setup", "import measuring\nmeasuring.same(1, 1)\nimport math")
    course, library = course_with_a_library(tmp_path, cells, prove=False)
    library.write_text(NEW)
    with pytest.raises(InputError, match=r"cell setup of the master hw\.ipynb raised Attribute"):
        grade(course, "hw")
