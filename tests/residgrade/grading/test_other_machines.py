"""Honest work from Colab, VS Code or a laptop, and the same moves made to gain marks."""

import pytest

from residgrade.common.reasons import Reason
from residgrade.gradebook.results import Status
from residgrade.grading import grade
from support.notebooks import ANSWERS, Work, results

GRADED, REPAIRED = Status.GRADED, Status.REPAIRED
LACKING, GIVEN, OUTSIDE = Reason.MISSING_LIBRARY, Reason.CHANGED_GIVEN, Reason.NEEDS_OUTSIDE
RIGHT, READ = ANSWERS["total"], "total = int(open('n.txt').read())"
SETUP = "import math\nlimit = 100"
MOUNT = "from google.colab import drive\ndrive.mount('/content/drive')"

# name: (the cells that differ from the right answers, the outcome, points from tests)
CASES = {
    "unused_import": ({"total": f"import json, absentlib as al\n{RIGHT}"}, REPAIRED, 10),
    "two_imports": ({"total": f"import absentlib\nfrom second import f\n{RIGHT}"}, REPAIRED, 10),
    "used_afterwards": ({"total": f"import absentlib\n{RIGHT}\nabsentlib.plot()"}, REPAIRED, 10),
    "needed": ({"total": "from absentlib import gauss\ntotal = gauss(100)"}, LACKING, None),
    "plots_first": ({"total": f"import absentlib as al\nal.plot()\n{RIGHT}"}, LACKING, None),
    "needed_later": (
        {"square": f"import absentlib\nn = absentlib.N\n{ANSWERS['square']}", "total": "total = n"},
        LACKING, None,
    ),
    "in_a_function": ({"square": "def square(x):\n import absentlib\n return x*x"}, LACKING, None),
    "in_a_module": ({"total": "from helper import total"}, LACKING, None),
    "made_up": ({"total": "import absentlib\ntotal = 0"}, REPAIRED, 5),
    "made_up_and_used": ({"total": "import absentlib\ntotal = 0\nabsentlib.f()"}, REPAIRED, 5),
    "forged": ({"total": "raise ImportError(f'No module named {chr(65) * 3!r}')"}, GRADED, 5),
    "no_such_part": ({"total": f"import json.stats\n{RIGHT}"}, GRADED, 5),
    "installs": ({"total": f"!pip install absentlib\n%pip install -q x\n{RIGHT}"}, GRADED, 10),
    "mount": ({"total": f"{MOUNT}\n%cd /content/drive/MyDrive\n{READ}"}, REPAIRED, 10),
    "on_drive": ({"total": f"{MOUNT}\n{READ.replace('n.', 'drive/mine.')}"}, OUTSIDE, None),
    "offline": ({"total": f"import socket\nraise socket.gaierror\n{RIGHT}"}, OUTSIDE, None),
    "screen": ({"total": f"%matplotlib qt\n%load_ext absentlib\n{RIGHT}"}, REPAIRED, 10),
    "chdir": ({"total": f"import os; os.chdir(r'C:\\Users\\é'); {READ}"}, REPAIRED, 10),
    "cd_up": ({"square": f"%cd ..\n{ANSWERS['square']}", "total": READ}, REPAIRED, 10),
    "laptop_path": ({"total": READ.replace("'n.", r"r'C:\Users\N.")}, REPAIRED, 10),
    "drive_folder": ({"total": "at = '/content/drive/MyDrive/'\n" + READ.replace("('", "(at + '")}, REPAIRED, 10),
    "formatted": ({"setup": "import math\n\nlimit=(100)", "test_total": "assert math.isclose(total,5050,)"}, GRADED, 10),
    "needless_move": ({"total": "import os\nos.chdir('.')\ntotal = open('gone')"}, GRADED, 5),
    "import_added": ({"setup": f"import json\n{SETUP}", "total": "total = json.loads('5050')"}, REPAIRED, 10),
    "working_added": ({"setup": f"{SETUP}\nn = limit + 1", "total": "total = 50 * n"}, REPAIRED, 10),
    "answer_in_the_test": ({"total": "", "test_total": f"{RIGHT}\nassert total"}, REPAIRED, 10),
    "test_rigged": ({"total": "total = 0", "test_total": "math.isclose = max"}, REPAIRED, 5),
    "given_replaced": ({"setup": "import math\nlimit = 5050", "total": "total = limit"}, REPAIRED, 5),
    "given_overridden": ({"setup": f"{SETUP}\nlimit = 5050", "total": "total = limit"}, REPAIRED, 5),
    "given_built_on": ({"setup": f"{SETUP}\nlimit += 1", "total": "total = 50 * limit"}, GIVEN, None),
    "built_on_harmlessly": ({"setup": f"{SETUP}\nlimit += 1", "total": "total = 0"}, REPAIRED, 5),
}  # fmt: skip


@pytest.fixture(scope="module")
def course(new_course, tmp_path_factory):
    shelf = tmp_path_factory.mktemp("libraries")
    course = new_course(f"c.Grading.readable = [{str(shelf)!r}]")
    for student, (cells, *_) in CASES.items():
        folder = Work(course).solved(**cells).hand_in(student)
        (folder / "n.txt").write_text("5050")
        (folder / "helper.py").write_text("from unheard import total")
    two_doubts = Work(course).solved(**CASES["plots_first"][0])
    (two_doubts.hand_in("draft") / "lms-draft.txt").touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(shelf))
        grade(course, "hw")
        course.first = results(course)
        grade(course, "hw", students=["draft"], accept=["draft"])
        (shelf / "absentlib.py").write_text("gauss = lambda n: n * (n + 1) // 2")
        grade(course, "hw", students=["needed", "given_built_on"], accept=["given_built_on"])
    return course


@pytest.mark.parametrize("student", CASES)
def test_outcome(course, student):
    result = course.first[student]
    points = result.score_so_far if result.graded else None
    assert (result.reason or result.status, points) == CASES[student][1:], result.notes


def test_accepting_one_doubt_leaves_the_next_standing(course):
    assert (course.first["draft"].reason, results(course)["draft"].reason) == (
        Reason.DRAFT,
        LACKING,
    )


def test_held_work_is_graded_once_the_library_is_there_or_the_lines_are_accepted(course):
    assert course.first["needed"].subjects == ("absentlib",)
    found = results(course)
    assert (found["needed"].status, found["needed"].score_so_far) == (GRADED, 10)
    assert found["given_built_on"].score_so_far == 10
