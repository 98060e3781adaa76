"""Releasing an assignment: generate it, prove it, and only then store it."""

from residgrade.course import Course
from residgrade.grading.workers import open_runner
from residgrade.release.options import Options

__all__ = ["Options", "release"]


def release(course: Course, assignment: str, options: Options | None = None) -> list[str]:
    """Write the students' copy. Gives the tests that were left unproved, each with the reason."""
    masters = sorted(course.source(assignment).glob("*.ipynb"))
    with course.lock(), open_runner(course, masters, jobs=2, trusted=True) as runner:
        # Imported here, because importing nbgrader then overlaps with the runner's warming up.
        from residgrade.release.publish import publish

        return publish(course, assignment, masters, options or Options(), runner.run)
