"""The instructor's word on work that no roster ties to a student."""

from residgrade.course import Course
from residgrade.lms.inbound.placing import Placer
from residgrade.lms.people.register import open_register
from residlab.errors import InputError


def match(course: Course, assignment: str, key: str, student: str) -> None:
    """Say whose work a submitter's is. ``key`` is the LMS's id, or the work's provisional one."""
    with open_register(course) as register:
        register.tie(assignment, [(key, student)])
        register.settle()


def keep_submission(course: Course, assignment: str, student: str) -> None:
    """Of one student's two submissions, keep that under this id, and retire the other."""
    with open_register(course) as register:
        history = register.histories[assignment]
        seconds = [
            one
            for one in history.submitters.values()
            if one.rival and student in (one.student, one.rival)
        ]
        if not seconds or not course.submitted(student, assignment).exists():
            raise InputError(f"{student!r} is not one of two submissions of {assignment}.")
        owner, placer = seconds[0].rival, Placer(course, history)
        rivals = [one.student for one in history.submitters.values() if one.rival == owner]
        for other in {owner, *rivals} - {student}:
            if course.submitted(other, assignment).exists():
                placer.retire(other)
        register.log(assignment, owner, "two submissions", f"the one that was under {student}")
        register.settle()
