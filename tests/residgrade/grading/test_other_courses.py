"""What an existing nbgrader course may have set up, and expects to keep."""

import pytest

from residgrade.gradebook.results import Status
from residgrade.grading import grade
from residgrade.release import release
from residlab.errors import InputError
from support.notebooks import (
    Work,
    answer,
    check,
    configure,
    hand_in,
    marked,
    master_cells,
    results,
    scores,
    write_master,
)
from support.running import needs_confinement

PLUGIN = """
from nbgrader.preprocessors import Execute, NbGraderPreprocessor

class Spelling(NbGraderPreprocessor):
    def preprocess_cell(self, cell, resources, index):
        cell.source = cell.source.replace("totl", "total")
        return cell, resources

class OwnExecute(Execute):
    pass
"""


def test_several_notebooks_side_files_tasks_and_other_folder_names(tmp_path):
    course = configure(
        tmp_path,
        "c.CourseDirectory.submitted_directory = 'inbox'",
        "c.CourseDirectory.student_id_exclude = 'tester'",
        "c.Autograde.exclude_overwriting = {'hw': ['mine.py']}",
    )
    first = [
        marked("markdown", "one", "Add up the numbers in data.txt, and save the sum."),
        answer("save", "open('sum.txt', 'w').write(str(eval(open('data.txt').read())))"),
        check("saved", "assert open('sum.txt').read() == '3'", 1),
    ]
    second = [
        answer("load", "import mine\nvalue = int(open('sum.txt').read()) * mine.FACTOR"),
        check("loaded", "assert value in (3, 30)\nvalue / 15", 2),
        marked(
            "markdown",
            "tidy",
            "Keep it tidy.\nBEGIN MARK SCHEME\nOne a name\nEND MARK SCHEME",
            4,
            task=True,
        ),
    ]
    write_master(tmp_path, first, name="first")
    write_master(tmp_path, second, name="second")
    (course.source("hw") / "data.txt").write_text("1 + 2")
    (course.source("hw") / "mine.py").write_text("FACTOR = 10")
    release(course, "hw")

    one = Work(course, name="first").write(save=first[1].source).bytes()
    two = Work(course, name="second").write(load=second[0].source).bytes()
    both = {"first.ipynb": one, "second.ipynb": two}
    hand_in(course, "own_files", both | {"data.txt": b"0", "mine.py": b"FACTOR = 1"})
    hand_in(course, "swapped", {"first.ipynb": two, "second.ipynb": one})
    hand_in(course, "half", {"first.ipynb": one})
    hand_in(course, "half_damaged", {"first.ipynb": one, "second (1).ipynb": two[:50]})
    hand_in(course, "tester", both)
    grade(course, "hw")

    found = results(course)
    assert (tmp_path / "inbox" / "half").is_dir()
    assert "tester" not in found
    assert scores(found["own_files"]) == {"saved": 1, "loaded": 0.2, "tidy": None}
    assert scores(found["swapped"]) == {"saved": 1, "loaded": 2, "tidy": None}
    assert (found["half"].score, found["half"].status) == (1, Status.REPAIRED)
    assert found["half_damaged"].status == Status.HELD
    assert (course.autograded("swapped", "hw") / "sum.txt").read_text() == "3"


def test_a_courses_own_preprocessors_and_hooks(new_course):
    course = new_course(
        "from nbgrader.preprocessors import Execute, IgnorePattern",
        "c.Autograde.autograde_preprocessors = ['own_steps.Spelling', Execute, IgnorePattern]",
        "c.IgnorePattern.enabled, c.IgnorePattern.pattern = True, 'harmless'",
        "import pathlib; log = pathlib.Path(__file__).with_name('hook.txt')",
        "c.Autograde.post_convert_hook = lambda student, **_: log.write_text(student)",
    )
    (course.root / "own_steps.py").write_text(PLUGIN)
    noisy = "import sys\ndef square(x):\n    sys.stderr.write('harmless')\n    return x * x"
    Work(course).solved(total="totl = 5050", square=noisy).hand_in("ada")
    grade(course, "hw")
    assert results(course)["ada"].score_so_far == 10
    assert (course.root / "hook.txt").read_text() == "ada"

    course = configure(
        course.root, "c.Autograde.autograde_preprocessors = ['own_steps.OwnExecute']"
    )
    with pytest.raises(InputError, match="OwnExecute"):
        grade(course, "hw")


def test_the_stock_timeout_is_the_cell_limit(tmp_path):
    assert configure(tmp_path, "c.Execute.timeout = 90").grading.run_limits().cell_seconds == 90


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("c.Grading.confnied = False", "confnied is not an option"),
        ("c.Grading.limits = {'seconds': 3}", "cell_seconds"),
        ("c.Deadlines.penalty_per_day = 10", "greater than 1"),
        ("c.Deadlines.due = {", "SyntaxError"),
        ("undefined", "line 3: NameError"),
    ],
)
def test_a_mistake_in_the_configuration_is_named(tmp_path, line, cause):
    with pytest.raises(InputError, match=cause):
        configure(tmp_path, line)


@needs_confinement
def test_what_confinement_keeps_from_the_master_is_no_class_of_zeros(new_course, tmp_path):
    course, cells = new_course(), master_cells()
    (tmp_path / "shared.txt").write_text("5050")
    cells[5] = answer("total", f"total = int(open({str(tmp_path / 'shared.txt')!r}).read())")
    write_master(course.root, cells)
    Work(course).solved(total=cells[5].source).hand_in("ada")
    with pytest.raises(
        InputError, match=r"cell total of the master hw\.ipynb raised PermissionError"
    ):
        grade(course, "hw")
    assert results(course)["ada"].status == Status.UNGRADED

    grade(course := configure(course.root, f"c.Grading.readable = [{str(tmp_path)!r}]"), "hw")
    assert results(course)["ada"].score_so_far == 10


def test_an_unforeseen_failure_holds_one_student_only(new_course):
    course = new_course("c.Autograde.sanitize_preprocessors = ['fragile.Fragile']")
    (course.root / "fragile.py").write_text(
        "from nbgrader.preprocessors import NbGraderPreprocessor\n"
        "class Fragile(NbGraderPreprocessor):\n"
        "    def preprocess(self, nb, resources):\n"
        "        return {'bo': (nb, resources)}[resources['nbgrader']['student']]\n"
    )
    for student in ("ada", "bo"):
        Work(course).solved().hand_in(student)
    grade(course, "hw")
    found = results(course)
    assert found["ada"].notes == ("the grader failed on it (KeyError: 'ada')",)
    assert (found["ada"].status, found["bo"].score_so_far) == (Status.HELD, 10)
