"""From a student's files to stored scores. ``batch`` drives it: submission, execute, judge."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from residgrade.common.startup import import_nbgrader_quickly
from residgrade.course import Course
from residgrade.grading.workers import open_runner
from residlab.terminal import Progress

if TYPE_CHECKING:
    from residgrade.grading.batch import Tally


def grade(
    course: Course,
    assignment: str,
    *,
    students: Collection[str] | None = None,
    accept: Collection[str] = (),
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> "Tally":
    """Grade every submission that has changed, or only those of ``students``.

    ``accept`` names students whose work is to be graded although it was held over a doubt.
    """
    notebooks = course.source(assignment).glob("*.ipynb")
    with course.lock(), open_runner(course, notebooks, jobs, scheduler) as runner:
        # Imported here, because importing nbgrader then overlaps with the runner's warming up.
        import_nbgrader_quickly()
        from residgrade.course.roster import known_ids
        from residgrade.grading.batch import Batch
        from residgrade.grading.execute import sharing_given_cells
        from residgrade.grading.setup import Setup

        setup = Setup(course, assignment)
        aliases = known_ids(course) if setup.spec.keys.personal else {}
        batch = Batch(setup, sharing_given_cells(runner, setup.spec), aliases, accept, force)
        return batch.grade(students, runner.jobs, progress)
