"""The instructor's word on whose work is whose."""

from residgrade.course import Course
from residgrade.course.roster import Roster
from residgrade.lms.attempts import Placer
from residgrade.lms.history import History, Submitter
from residgrade.lms.people.ownership import settle_owners
from residgrade.lms.people.register import open_register
from residlab.errors import InputError


def match(course: Course, assignment: str, key: str, student: str, who: str = "") -> None:
    """Say whose work a submitter's is, or take that back with the student "auto".

    ``key`` is the LMS's id, or the work's provisional one.
    """
    with open_register(course, who) as register:
        register.match(assignment, key, student)
        settle_owners(register)


def matched_by_hand(course: Course, assignment: str, student: str) -> list[Submitter]:
    """The submitters whose work the instructor has said is this student's."""
    matches, submitters = Roster.load(course).matches, History.load(course, assignment).submitters
    return [one for label, one in submitters.items() if matches.get(label) == student]


def keep_submission(course: Course, assignment: str, student: str, who: str = "") -> None:
    """Of one student's two submissions, keep that under this id, and retire the other."""
    with open_register(course, who) as register:
        history = register.histories[assignment]
        seconds = [one for one in history.submitters.values() if one.rival]
        owner = next((one.rival for one in seconds if student in (one.student, one.rival)), None)
        if owner is None or not course.submitted(student, assignment).exists():
            raise InputError(f"{student!r} is not one of two submissions of {assignment}.")
        folders = {owner, *(one.student for one in seconds if one.rival == owner)}
        placer = Placer(course, history)
        for other in folders - {student}:
            if course.submitted(other, assignment).exists():
                placer.retire(other)
        register.log(assignment, owner, "two submissions", f"the one that was under {student}")
        settle_owners(register)
