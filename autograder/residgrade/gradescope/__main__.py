"""What the zip's scripts run: ``python -m residgrade.gradescope grade|rehearse /autograder``."""

import json
import shutil
import sys
import tempfile
import threading
from pathlib import Path

from residgrade.common.files import write_atomically
from residgrade.common.notebooks import Json
from residgrade.course import Course
from residgrade.course.submissions import RECEIPTS
from residgrade.gradebook.ledger import iter_results
from residgrade.gradescope import report
from residgrade.grading.batch import Batch
from residgrade.grading.master_check import MasterCheck
from residgrade.grading.preload import imported_modules
from residgrade.grading.setup import Setup
from residgrade.runner import LocalRunner, Runner, RunOptions
from residlab.errors import InputError
from residlab.questions import normalise_id

STUDENT = "student"
PRIVATE = ("source", "submission", "results", "submission_metadata.json")
SPARE_SECONDS = 60  # of Gradescope's time limit, to start and to write the results


def main(command: str, root: Path) -> None:
    private = [root / name for name in PRIVATE]
    for path in filter(Path.exists, private):
        path.chmod(path.stat().st_mode & 0o700)  # without Landlock, this is what keeps students out
    with tempfile.TemporaryDirectory() as temporary:
        course = Course.open(shutil.copytree(root / "source/course", Path(temporary, "course")))
        (assignment,) = course.assignments()
        options = RunOptions(
            course.grading.run_limits(),
            executor="fork",
            confined="in a container",
            private=[temporary, *map(str, private)],
            preload=imported_modules(course.source(assignment).glob("*.ipynb")),
        )
        with LocalRunner(options) as runner:
            if command == "grade":
                results = grade_in_time(course, assignment, runner, root)
                write_atomically(root / "results/results.json", json.dumps(results).encode())
            else:
                MasterCheck(Setup(course, assignment), runner.run).require()


def grade_in_time(course: Course, assignment: str, runner: Runner, root: Path) -> Json:
    """At its time limit Gradescope gives a bare 0, so stop first and say why.

    The runner's own limits cannot promise that: they leave out replays and waiting for a core.
    """
    minutes = json.loads((root / "source/minutes.json").read_bytes())
    stopped = threading.Event()

    def stop() -> None:
        stopped.set()
        runner.__exit__()

    timer = threading.Timer(60 * minutes - SPARE_SECONDS, stop)
    timer.start()
    try:
        results = grade(course, assignment, runner, root)
    finally:
        timer.cancel()
    if stopped.is_set() and report.is_held(results):
        return report.not_graded(report.OUT_OF_TIME.format(minutes=minutes))
    return results


def grade(course: Course, assignment: str, runner: Runner, root: Path) -> Json:
    folder = course.submitted(STUDENT, assignment)
    shutil.copytree(root / "submission", folder, symlinks=True, ignore=lambda *_: RECEIPTS)
    ids = {STUDENT: own_ids(root)}
    batch = Batch(Setup(course, assignment), runner.run, ids, hands_in_again=True)
    batch.grade(None, 1, None)
    (result,) = iter_results(course, batch.spec)
    if result.graded:
        return report.graded(result, batch.spec, course.autograded(STUDENT, assignment))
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
