"""The groups and due dates on an assignment's sheet, stored by student for the gradebook."""

from collections import defaultdict
from datetime import datetime

from residgrade.course import Course
from residgrade.course.deadlines import save_lms_due_dates
from residgrade.course.groups import AssignmentGroups, StudentGroup
from residgrade.lms.history import History, Submitter
from residgrade.lms.people.matching import Matcher


def submitters_by_row(history: History) -> dict[str, Submitter]:
    return {
        row: history.submitters[label] for label, rows in history.rows().items() for row in rows
    }


def publish_listings(course: Course, history: History, matcher: Matcher) -> None:
    if not history.listings:
        return
    submitters = submitters_by_row(history)
    due: dict[str, datetime] = {}
    members: defaultdict[str, set[str]] = defaultdict(set)  # by group
    with_work: defaultdict[str, dict[str, Submitter]] = defaultdict(dict)  # by group and student
    for row, listing in history.listings.items():
        one = submitters.get(row)
        # Under blind marking, a row has only the provisional id of its work.
        student = matcher.student_with(row) or (one and one.student)
        if not student:
            continue
        if listing.due:
            moment = datetime.fromisoformat(listing.due)
            due[student] = max(moment, due.get(student, moment))
        if listing.group:
            members[listing.group].add(student)
            if one and one.seen and not one.rival:
                with_work[listing.group][one.student] = one
    save_lms_due_dates(course, history.assignment, due)
    stored = AssignmentGroups.load(course, history.assignment)
    before = {group.name: group for group in stored.from_lms}
    found = (
        _group(course, history.assignment, name, members[name], copies, before.get(name))
        for name, copies in sorted(with_work.items())
    )
    stored.from_lms = [group for group in found if len(group.members) > 1]
    stored.save(course, history.assignment)


def _group(
    course: Course,
    assignment: str,
    name: str,
    listed: set[str],
    copies: dict[str, Submitter],
    before: StudentGroup | None,
) -> StudentGroup:
    """The members who share the group's work. Up to 4.0, Moodle gives each of them a copy."""
    folder = before.folder if before and before.folder in copies else min(copies)
    shared = copies[folder].current

    def shares_it(member: str) -> bool:
        if member == folder or not course.submitted(member, assignment).exists():
            return True
        own = copies[member].current if member in copies else None
        is_copy = own is not None and shared is not None and own.digest == shared.digest
        was_member = before is not None and member in before.members
        # A copy that was graded by itself may have marks, which the group's must not hide.
        return is_copy and (was_member or not course.autograded(member, assignment).exists())

    return StudentGroup(sorted(filter(shares_it, listed | {folder})), folder, name)
