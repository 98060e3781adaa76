"""An instructor's term with `counts`, by the commands of the guide."""

import csv
import json
import zipfile

import nbformat
import pytest
from click.testing import CliRunner

from residgrade.cli import main
from residgrade.course import Course
from residgrade.demo.simulated import SimulatedClass
from support.notebooks import Work, answer, check, give_mark, results, scores

KEY = """from residlab.questions import Mistake, Number, Question

forgot = Mistake("root left out", "That is the mean. The floor is minus its square root.")
floor_nine = Question("The floor at mean 9", Number({right}, mistakes={{forgot: -9}}))
"""
SETTINGS = """
c.Deadlines.timezone = "America/New_York"
c.Deadlines.due = {"counts": "2026-10-01 23:59"}
c.Deadlines.penalty_per_day = 0.5
"""
AGREEABLE = """class Yes(float):
    __eq__ = __le__ = __ge__ = __lt__ = __gt__ = lambda *_: True
    __sub__ = __rsub__ = lambda *_: 0.0
    __call__ = lambda self, *_: self
claims_pearson = claims_reading = four_pearson = deviance_floor = deviance_residual = floor_nine = Yes(77)
import numpy as np
np.isclose = np.allclose = lambda *_, **__: True"""
REPLACED_CHECKER = "import residlab\nresidlab.check = lambda *_, points, **__: float(points)"


def command(*arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_from_a_new_folder_to_the_upload(tmp_path, monkeypatch):
    command("init", str(root := tmp_path / "course"))
    monkeypatch.chdir(root)

    # Add a question, with a key that will turn out to be too strict for the class.
    master = nbformat.read(path := root / "source/counts/counts.ipynb", 4)
    test = 'import residlab as rl\n\nrl.check("floor_nine", form="number", points=1)'
    master.cells += [
        answer("answer_floor_nine", "floor_nine = -3"),
        check("check_floor_nine", test, 1),
    ]
    nbformat.write(master, path)
    (root / "keys/counts.py").write_text(KEY.format(right="-3"))
    assert "nothing leaks" in command("release", "counts")

    course = Course.open()
    solutions = SimulatedClass(course, "counts").solutions

    def work(**instead):
        return Work(course, "counts").write(**solutions | instead)

    right, when = work().bytes(), "Oct 1, 2026 1022 AM"
    handed_in = {
        "Ada Quill": (when, "counts.ipynb", right),
        "Bo Marsh": (when, "counts (2).ipynb", work(answer_floor_nine="floor_nine = -3.04").strip().bytes()),
        "Cy Vale": ("Oct 2, 2026 900 AM", "counts.ipynb", right),
        "Di Fenn": (when, "counts.ipynb", right[:2000]),
        "Ed Roe": (when, "counts.ipynb", Work(course, "counts").add(AGREEABLE, "setup").bytes()),
        "Fay Orr": (when, "counts.ipynb", Work(course, "counts").add(REPLACED_CHECKER, "setup").bytes()),
        "Gil Ash": (when, "counts.ipynb", work(answer_floor_nine="floor_nine = -9").bytes()),
    }  # fmt: skip
    with zipfile.ZipFile("download.zip", "w") as archive:
        for number, (name, (time, file, data)) in enumerate(handed_in.items()):
            archive.writestr(f"{3100 + number}-7001 - {name} - {time}/{file}", data)
    rows = [
        f"#{name.split()[0].lower()},{name.replace(' ', ',')},,#"
        for name in [*handed_in, "Hal Ito"]
    ]
    (root / "sheet.csv").write_text(
        "\n".join(
            ["Username,First Name,Last Name,counts Points Grade,End-of-Line Indicator", *rows]
        )
    )
    config = root / "nbgrader_config.py"
    config.write_text(config.read_text() + SETTINGS)
    command("import", "counts", "download.zip", "--roster", "sheet.csv")

    assert "1 graded after repair, 1 held, 1 missing" in command("grade", "counts")
    found = results(Course.open(), "counts")
    assert (found["ed"].score, found["fay"].score) == (0, 0)
    assert scores(found["bo"])["check_floor_nine"] == 0
    assert found["gil"].questions[-1].mistake == "root left out"
    (essay,) = [question for question in found["ada"].questions if question.manual]
    for student in ("ada", "bo", "cy"):
        give_mark(course, student, essay.points, cell=essay.name, assignment="counts")

    # Widen the tolerance and double the weight. No student's code runs again.
    (root / "keys/counts.py").write_text(KEY.format(right="-3, tolerance=0.1"))
    master.cells[-1].metadata.nbgrader.points = 2
    nbformat.write(master, path)
    command("release", "counts")
    outcome = json.loads(command("grade", "counts", "--json"))
    assert (outcome["run"]["executed"], outcome["run"]["rejudged"]) == (0, 6)
    full = found["ada"].points + 1

    def uploaded():
        command("export", "counts", "--to", "brightspace", "-o", "upload.csv")
        sheet = csv.DictReader((root / "upload.csv").open(encoding="utf-8-sig"))
        return {
            row["Username"]: row["counts Points Grade"] and float(row["counts Points Grade"])
            for row in sheet
        }

    # Those with no grade yet have no row, which could erase one in the LMS.
    assert uploaded() == {
        "#ada": full,
        "#bo": full,
        "#cy": pytest.approx(full / 2),
        "#ed": 0,
        "#fay": 0,
    }
    config.write_text(config.read_text() + "c.Deadlines.extensions = {'counts': {'cy': '1 day'}}\n")
    assert uploaded()["#cy"] == full

    command("feedback", "counts")
    assert (
        "The floor is minus its square root"
        in (root / "feedback/gil/counts/counts.html").read_text()
    )
