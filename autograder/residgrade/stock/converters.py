"""Takes over from nbgrader's converters.

Preprocessors would come too late: by then a converter has followed a submission's links, skipped a
renamed notebook and stored zeros for it. The one class that a converter builds from the
configuration before it starts is its exporter, so the takeover happens there.
"""

from logging import INFO, WARNING
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbgrader.converters import NbGraderException

from residgrade.common.reasons import Reason
from residgrade.course import Course
from residgrade.course.assignment.spec import NotReleased, load_spec
from residgrade.feedback import write_feedback
from residgrade.gradebook.ledger import load_results
from residgrade.gradebook.results import Status
from residgrade.grading import grade
from residgrade.release import Options, release
from residgrade.stock.selection import course_of, matching, require_graded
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
            course = course_of(self.converter, directory.root)
            names = matching(course.assignments(), directory.assignment_id)
            for assignment in names or [course.find_assignment(directory.assignment_id)]:
                self.convert(course, assignment)
        except (InputError, OSError) as error:
            self.converter.log.error("%s", error)
            raise NbGraderException(str(error)) from error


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
            results = load_results(course, assignment) if database else []
            if any(result.reason is Reason.NEW_MARKING for result in results):
                self.converter.log.warning(
                    "Its marking has changed. Autograde %s again.", assignment
                )

    def _is_released(self, course: Course, assignment: str, database: bool) -> bool:
        if not database:
            return course.release(assignment).exists()
        try:
            load_spec(course, assignment)
        except NotReleased:
            return False
        return True


class Grade(Takeover):
    def convert(self, course: Course, assignment: str) -> None:
        students = set(matching(course.submitters(assignment), self.converter.coursedir.student_id))
        grade(course, assignment, students=students, force=self.converter.force)
        held = []
        for result in load_results(course, assignment):
            if result.student in students:
                report = "; ".join([f"{result.student}: {result.status}", *result.notes])
                self.converter.log.log(WARNING if result.notes else INFO, "%s", report)
                if result.status is Status.HELD:
                    held.append(result.student)
        if held:
            raise InputError(f"Held, with no score: {', '.join(held)}. The rest is graded.")


class Feedback(Takeover):
    def convert(self, course: Course, assignment: str) -> None:
        self.converter.run_pre_convert_hook()
        results = load_results(course, assignment)
        wanted = matching([one.student for one in results], self.converter.coursedir.student_id)
        counts = write_feedback(course, assignment, set(wanted))
        self.converter.log.info(
            "Wrote feedback on %s for %d students", assignment, counts["written"]
        )
        if counts["withheld"]:
            self.converter.log.warning("The work of %d is held", counts["withheld"])
        self.converter.run_post_convert_hook()
        require_graded([result for result in results if result.student in wanted], assignment)
