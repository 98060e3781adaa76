"""Takes over from nbgrader's converters.

Preprocessors would come too late: by then a converter has followed a submission's links, skipped a
renamed notebook and stored zeros for it. The one class that a converter builds from the
configuration before it starts is its exporter, so the takeover happens there.
"""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbgrader.converters import NbGraderException

from residgrade.assignment.blueprint import NotReleased, load_blueprint
from residgrade.course import Course
from residgrade.feedback import write_feedback
from residgrade.gradebook.ledger import iter_results
from residgrade.gradebook.results import Status
from residgrade.grading import grade
from residgrade.release import Options, release
from residlab.errors import InputError


class Takeover(NotebookExporter):
    def __init__(self, parent: Any, **options: Any) -> None:
        super().__init__(parent=parent, **options)  # type: ignore[no-untyped-call]
        self.converter = parent
        parent.convert_notebooks = self._convert

    def convert(self, course: Course, assignment: str) -> None:
        raise NotImplementedError

    def _convert(self) -> None:
        directory = self.converter.coursedir
        try:
            if directory.notebook_id != "*":
                raise InputError("residgrade works on whole assignments. Leave out --notebook.")
            course = Course(Path(directory.root), self.converter.config)
            names = [
                name for name in course.assignments() if fnmatchcase(name, directory.assignment_id)
            ]
            for assignment in names or [course.find_assignment(directory.assignment_id)]:
                self.convert(course, assignment)
        except (InputError, OSError) as error:
            self.converter.log.error("%s", error)
            raise NbGraderException(str(error)) from error

    def students(self, course: Course, assignment: str) -> set[str]:
        pattern = self.converter.coursedir.student_id
        everyone = course.submitters(assignment)
        return {name for name in everyone if name == pattern or fnmatchcase(name, pattern)}


class Release(Takeover):
    def convert(self, course: Course, assignment: str) -> None:
        database = not self.converter.no_database
        if not self.converter.force and self._is_released(course, assignment, database):
            self.converter.log.info(
                "Skipping existing assignment %s; --force redoes it", assignment
            )
        else:
            self.converter.run_pre_convert_hook()
            for test in release(course, assignment, Options(database=database)):
                self.converter.log.warning("Not proved: %s", test)
            self.converter.log.info("Wrote %s", course.release(assignment))
            self.converter.set_permissions(assignment, ".")
            self.converter.run_post_convert_hook()

    def _is_released(self, course: Course, assignment: str, database: bool) -> bool:
        try:
            return (
                bool(load_blueprint(course, assignment))
                if database
                else course.release(assignment).exists()
            )
        except NotReleased:
            return False


class Grade(Takeover):
    def convert(self, course: Course, assignment: str) -> None:
        students = self.students(course, assignment)
        grade(course, assignment, students=students, force=self.converter.force)
        held = []
        for result in iter_results(course, load_blueprint(course, assignment)):
            if result.student in students:
                report = "; ".join([f"{result.student}: {result.status}", *result.notes])
                self.converter.log.log(30 if result.notes else 20, "%s", report)
                held += [result.student] if result.status == Status.HELD else []
        if held:
            raise InputError(f"Held, with no score: {', '.join(held)}. The rest is graded.")


class Feedback(Takeover):
    def convert(self, course: Course, assignment: str) -> None:
        self.converter.run_pre_convert_hook()
        counts = write_feedback(course, assignment, self.students(course, assignment))
        self.converter.log.info(
            "Wrote feedback on %s for %d students", assignment, counts["written"]
        )
        if counts["withheld"]:
            self.converter.log.warning("%d held or ungraded students get none", counts["withheld"])
        self.converter.run_post_convert_hook()
