"""What the zip's scripts run: ``python -m residgrade.gradescope grade|rehearse /autograder``."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from residgrade.course import Course
from residgrade.files import write_atomically
from residgrade.gradebook.ledger import iter_results
from residgrade.gradescope import report
from residgrade.grading.batch import Batch
from residgrade.grading.preload import imported_modules
from residgrade.grading.rehearsal import Rehearsal
from residgrade.grading.setup import Setup
from residgrade.notebooks import Json
from residgrade.run import Runner
from residgrade.submission.intake import RECEIPTS
from residlab.errors import InputError
from residlab.questions import normalise_id

STUDENT = "student"


def main(command: str, root: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        course = Course.open(shutil.copytree(root / "source/course", Path(temporary, "course")))
        (assignment,) = course.assignments()
        private = ["source", "submission", "results", "submission_metadata.json"]
        with Runner(
            course.grading.run_limits(),
            executor="fork",
            # The master is the instructor's, and an image may be built where nothing can confine.
            confined="account" if command == "grade" else False,
            private=[temporary, *(root / name for name in private)],
            preload=imported_modules(course.source(assignment).glob("*.ipynb")),
        ) as runner:
            if command == "grade":
                results = grade(course, assignment, runner, root)
                write_atomically(root / "results/results.json", json.dumps(results).encode())
            else:
                setup = Setup(course, assignment)
                Rehearsal(setup.blueprint, setup.judge, runner.run).require()


def grade(course: Course, assignment: str, runner: Runner, root: Path) -> Json:
    folder = course.submitted(STUDENT, assignment)
    shutil.copytree(root / "submission", folder, symlinks=True, ignore=lambda *_: RECEIPTS)
    batch = Batch(Setup(course, assignment), runner.run, {STUDENT: own_ids(root)})
    batch.grade(None, 1, None)
    (result,) = iter_results(course, batch.blueprint)
    if result.graded:
        return report.graded(result, batch.blueprint, course.autograded(STUDENT, assignment))
    reason = "; ".join(result.notes)
    print(f"Held: {reason}")  # only instructors see this
    harmless = result.reason is not None and result.reason.student_may_see
    return report.not_graded(reason if harmless else report.UNFINISHED)


def own_ids(root: Path) -> set[str]:
    """What the submitters may type as their id: from Gradescope, and from the course's roster."""
    users = json.loads((root / "submission_metadata.json").read_bytes())["users"]
    emails = {user["email"] for user in users if user.get("email")}
    given = emails | {email.partition("@")[0] for email in emails}
    given |= {str(user["sid"]) for user in users if user.get("sid")}
    known = set(map(normalise_id, given))
    for person in json.loads((root / "source/ids.json").read_bytes()):
        if known & set(map(normalise_id, person)):
            given.update(person)
    return given


if __name__ == "__main__":
    try:
        main(sys.argv[1], Path(sys.argv[2]))
    except InputError as error:
        sys.exit(f"Error: {error}")
