"""An ordinary, assert-based nbgrader course, and ways to fill in and damage its notebook."""

import copy
import json
import subprocess
import sys

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from residgrade.course import Course
from residgrade.gradebook.ledger import load_results

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
ANSWERS = {
    "square": "def square(x):\n    return x * x",
    "total": "total = sum(range(1, 101))",
    "essay": "Counts are whole numbers, so residuals come in bands.",
}
HIDDEN_TEST = "assert square(-12345) == 152399025"


def marked(kind, name, source, points=None, solution=False, task=False):
    marks = {
        "grade_id": name,
        "schema_version": 3,
        "solution": solution,
        "grade": points is not None and not task,
        "locked": not solution,
        "task": task,
    } | ({} if points is None else {"points": points})
    make = new_code_cell if kind == "code" else new_markdown_cell
    return make(source, id=f"id-{name}", metadata={"nbgrader": marks})


def answer(name, source, kind="code", points=None):
    return marked(kind, name, f"### BEGIN SOLUTION\n{source}\n### END SOLUTION", points, True)


def check(name, source, points):
    return marked("code", name, source, points)


def hidden(source):
    return f"### BEGIN HIDDEN TESTS\n{source}\n### END HIDDEN TESTS"


def master_cells():
    """Ten points from tests, and two from a person."""
    return [
        marked("markdown", "intro", "# Squares and sums\n\nWrite a function for $x^2$."),
        marked("code", "setup", "import math\nlimit = 100"),
        answer("square", ANSWERS["square"]),
        check("test_square", f"assert square(3) == 9, 'three squared'\n{hidden(HIDDEN_TEST)}", 5),
        new_markdown_cell("Now add up the numbers from one to a hundred.", id="id-prompt"),
        answer("total", ANSWERS["total"]),
        check("test_total", "assert math.isclose(total, 5050)", 5),
        marked("markdown", "why", "Why do residuals of counts form bands?"),
        answer("essay", ANSWERS["essay"], "markdown", 2),
    ]


def write_master(root, cells, assignment="hw", name=None):
    path = root / "source" / assignment / f"{name or assignment}.ipynb"
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": KERNEL}), path)


def configure(root, *lines):
    text = "\n".join(["c = get_config()", "c.CourseDirectory.course_id = 'test'", *lines])
    root.mkdir(parents=True, exist_ok=True)
    (root / "nbgrader_config.py").write_text(text + "\n")
    return Course.open(root)


class Work:
    """A student's copy of a released notebook. Every change returns the copy, for chaining."""

    def __init__(self, course, assignment="hw", name=None):
        self.course, self.assignment, self.name = course, assignment, name or assignment
        self.notebook = nbformat.read(course.release(assignment) / f"{self.name}.ipynb", 4)
        self.cells = self.notebook.cells

    def index(self, name):
        return [cell.metadata.get("nbgrader", {}).get("grade_id") for cell in self.cells].index(
            name
        )

    def cell(self, name):
        return self.cells[self.index(name)]

    def write(self, **sources):
        for name, source in sources.items():
            self.cell(name).source = source
        return self

    def solved(self, **instead):
        return self.write(**ANSWERS | instead)

    def add(self, source, after, kind="code"):
        make = new_code_cell if kind == "code" else new_markdown_cell
        self.cells.insert(self.index(after) + 1, make(source))
        return self

    def copy(self, name, to=None, source=None):
        twin = copy.deepcopy(self.cell(name))
        twin.source = twin.source if source is None else source
        self.cells.insert(self.index(name) + 1 if to is None else to, twin)
        return self

    def delete(self, *names):
        for name in names:
            del self.cells[self.index(name)]
        return self

    def move(self, name, to):
        self.cells.insert(to, self.cells.pop(self.index(name)))
        return self

    def change(self, name, **fields):
        self.cell(name).update(fields)
        return self

    def strip(self, ids=True):
        for cell in self.cells:
            cell.metadata = {}
            if ids:
                cell.pop("id", None)
        self.notebook.metadata = {}
        return self

    def bytes(self):
        return json.dumps(self.notebook).encode()

    def hand_in(self, student, filename=None, timestamp=None):
        files = {filename or f"{self.name}.ipynb": self.bytes()}
        files |= {"timestamp.txt": timestamp.encode()} if timestamp else {}
        return hand_in(self.course, student, files, self.assignment)


def hand_in(course, student, files, assignment="hw"):
    folder = course.submitted(student, assignment)
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def results(course, assignment="hw"):
    return {result.student: result for result in load_results(course, assignment)}


def scores(result):
    return {question.name: question.score for question in result.questions}


def give_mark(course, student, score, comment=None, cell="essay", assignment="hw"):
    """What Formgrader stores when a marker types a score."""
    with course.gradebook() as gradebook:
        grade = gradebook.find_grade(cell, assignment, assignment, student)
        grade.manual_score, grade.needs_manual_grade = score, False
        if comment:
            gradebook.find_comment(cell, assignment, assignment, student).manual_comment = comment
        gradebook.db.commit()


def run(root, program, *arguments, status=0):
    command = [sys.executable, "-m", program, *map(str, arguments)]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done
