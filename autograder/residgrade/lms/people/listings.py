"""A worksheet's rows: which submitter each is about, and the groups and due dates that they give.

Only a sheet that belongs to one assignment, as Moodle's does, has such rows.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import datetime

from residgrade.course import Course
from residgrade.course.deadlines import save_lms_due_dates
from residgrade.course.groups import AssignmentGroups, StudentGroup
from residgrade.course.names import plain_group_name
from residgrade.lms.history import History, Listing, Submitter, split_label


def rows_by_submitter(history: History) -> dict[str, list[str]]:
    """For each submitter's label, the labels of the rows that they stand for. Empty, if unclear.

    Moodle numbers groups and participants alike, so beside a sheet with groups a number alone says
    nothing. From 4.1, a download names a group. Before, it names "Group-Member".
    """
    submitters, listings = history.submitters.values(), history.listings
    group_of = {row: plain_group_name(listing.group) for row, listing in listings.items()}
    group_rows = defaultdict(list)  # by kind and name
    for row, group in group_of.items():
        if group:
            group_rows[split_label(row)[0], group].append(row)
    kinds_with_groups = {kind for kind, _ in group_rows}
    namesakes = Counter((one.kind, plain_group_name(one.name)) for one in submitters)

    def rows_of(submitter: Submitter) -> list[str]:
        own_row, name = submitter.label, plain_group_name(submitter.name)
        if submitter.kind not in kinds_with_groups:
            return [own_row]
        if submitter.key.isdecimal() and (rows := group_rows.get((submitter.kind, name))):
            spellings = {listings[row].group for row in rows}
            is_one_group = len(spellings) == 1 and namesakes[submitter.kind, name] == 1
            return rows if is_one_group else []
        is_member = own_row in group_of and name.startswith(f"{group_of[own_row]}-")
        return [own_row] if is_member else []

    return {submitter.label: rows_of(submitter) for submitter in submitters}


def submitters_by_row(history: History) -> dict[str, Submitter]:
    by_label = rows_by_submitter(history).items()
    return {row: history.submitters[label] for label, rows in by_label for row in rows}


def listed_submissions(history: History) -> dict[str, Listing]:
    """For each submitter whose time of submission a sheet gives, by label: that row."""
    return {
        submitter.label: history.listings[row]
        for row, submitter in submitters_by_row(history).items()
        if row in history.listings and history.listings[row].submitted
    }


def store_listings(
    course: Course, history: History, student_with: Callable[[str], str | None]
) -> None:
    """Store the due dates and the groups by student, which is how the gradebook reads them."""
    if not history.listings:
        return
    submitters = submitters_by_row(history)
    due: dict[str, datetime] = {}
    members: defaultdict[str, set[str]] = defaultdict(set)  # by group
    with_work: defaultdict[str, dict[str, Submitter]] = defaultdict(dict)  # by group and student
    for row, listing in history.listings.items():
        submitter = submitters.get(row)
        # Under blind marking, a row has only the provisional id of its work.
        student = student_with(row) or (submitter and submitter.student)
        if not student:
            continue
        if listing.due:
            moment = datetime.fromisoformat(listing.due)
            due[student] = max(moment, due.get(student, moment))
        if listing.group:
            members[listing.group].add(student)
            if submitter and submitter.seen and not submitter.rival:
                with_work[listing.group][submitter.student] = submitter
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
