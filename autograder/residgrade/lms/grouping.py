"""``residgrade group``: the instructor's word on who handed in together."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from residgrade.common.wording import some
from residgrade.course import Course
from residgrade.course.groups import AssignmentGroups, StudentGroup
from residgrade.course.names import fold
from residgrade.course.roster import Resolver
from residgrade.lms.gradesheet import ID_ROLES, GradeSheet
from residgrade.lms.people.register import Register, open_register
from residgrade.lms.services.folder import GroupList
from residlab.errors import InputError
from residlab.tables.grid import read_grid


@dataclass(frozen=True)
class ListedGroup:
    name: str
    members: list[str]
    work: str | None  # the member whose work counts: "" if nobody has any, None if it is undecided
    from_lms: bool


def list_groups(course: Course, assignment: str) -> list[ListedGroup]:
    stored, listed = AssignmentGroups.load(course, assignment), []
    for group in stored.in_force():
        folder = group.counting_folder(course, assignment)
        work = folder if folder is None or course.submitted(folder, assignment).exists() else ""
        listed.append(ListedGroup(group.name, group.members, work, group not in stored.named))
    return listed


def name_group(
    course: Course,
    assignment: str,
    members: Sequence[str],
    work: str | None = None,
    why: str = "",
    who: str = "",
) -> None:
    """Make these students a group, given by any of their ids. ``work`` says whose counts."""
    resolver = _resolver(course)
    group = StudentGroup(sorted(set(map(resolver.resolve, members))))
    if len(group.members) < 2:
        raise InputError("A group needs at least two students.")
    if work:
        group.folder = resolver.resolve(work)
        if group.folder not in group.members:
            raise InputError(f"{group.folder} is not one of {some(group.members)}.")
        if not course.submitted(group.folder, assignment).exists():
            raise InputError(f"{group.folder} has no submission of {assignment}.")
    if group.counting_folder(course, assignment) is None:
        raise InputError(
            f"{some(group.members)} handed in different work, and no times say which is the "
            "latest. Say whose counts with --work STUDENT."
        )
    with open_register(course, who) as register:
        stored = AssignmentGroups.load(course, assignment)
        _refuse_splitting(stored.in_force(), group.members)
        _replace(register, assignment, stored, group.members, [group], why)


def name_groups_from(course: Course, assignment: str, path: Path, why: str = "") -> None:
    """Put each student on a list into the group that it gives them, or else into none."""
    group_of = _read_groups(path, _resolver(course))
    members: defaultdict[str, list[str]] = defaultdict(list)
    for student, name in sorted(group_of.items()):
        members[name].append(student)
    with open_register(course) as register:
        stored = AssignmentGroups.load(course, assignment)
        chosen = {tuple(group.members): group.folder for group in stored.named}
        new = [
            StudentGroup(students, chosen.get(tuple(students), ""), name)
            for name, students in sorted(members.items())
            if name and len(students) > 1
        ]
        _refuse_splitting(stored.named, group_of.keys())
        _replace(register, assignment, stored, list(group_of), new, why)


def _read_groups(path: Path, resolver: Resolver) -> dict[str, str]:
    """The name of each listed student's group, which is empty if they are in none."""
    sheet = GradeSheet(GroupList(), read_grid(path), path.name, path.stat().st_mtime)
    if "group" not in sheet.columns or not sheet.columns.keys() & ID_ROLES:
        raise InputError(
            f"{path.name} needs a column called Group, and one with usernames, ids or email "
            f"addresses. Its columns are {', '.join(sheet.header[:12])}."
        )
    sheet.require_students()
    group_of: dict[str, str] = {}
    spellings: dict[str, str] = {}  # "team 1" is "Team1"
    for at, person in sheet.students.items():
        name = " ".join(sheet.id(sheet.rows[at], "group").split())
        name = spellings.setdefault(re.sub(r"\s|\.$", "", fold(name)), name)
        # An LMS's own number comes last, since it may equal someone else's student number.
        for role in reversed(ID_ROLES):
            if student := resolver.find(person.ids.get(role, "")):
                if group_of.setdefault(student, name) != name:
                    raise sheet.error(at, role, "is in two groups.")
                break
        else:
            if name:
                advice = "is no student's id in this course. Import with --roster first."
                raise sheet.error(at, next(iter(person.ids)), advice)
    return group_of


def dissolve_groups(
    course: Course, assignment: str, students: Sequence[str], why: str = "", who: str = ""
) -> None:
    """Undo the named group of each of these students. Every member's own work counts again."""
    students = list(map(_resolver(course).resolve, students))
    with open_register(course, who) as register:
        stored = AssignmentGroups.load(course, assignment)
        for student in students:
            if any(student in group.members for group in stored.named):
                continue
            if any(student in group.members for group in stored.from_lms):
                raise InputError(
                    f"{student}'s group is the LMS's. Change it there, and import with the new "
                    "worksheet. To give one member another score, use `residgrade set`."
                )
            raise InputError(f"{student} is in no group for {assignment}.")
        _replace(register, assignment, stored, students, [], why)


def describe_groups(assignment: str, groups: Sequence[ListedGroup]) -> Iterator[str]:
    if not groups:
        yield f"{assignment} has no groups."
    for group in groups:
        if group.work is None:
            state = "different versions: say whose counts with --work"
        else:
            state = f"{group.work}'s work counts" if group.work else "no submission"
        name = f"{group.name}: " if group.name else ""
        source = ", from the LMS" if group.from_lms else ""
        yield f"{name}{', '.join(group.members)} ({state}{source})"


def _resolver(course: Course) -> Resolver:
    with course.gradebook() as gradebook:
        return Resolver.load(course, [student.id for student in gradebook.students])


def _refuse_splitting(groups: Sequence[StudentGroup], students: Collection[str]) -> None:
    """The members left behind would lose their work."""
    for group in groups:
        taken = [member for member in group.members if member in students]
        left = [member for member in group.members if member not in students]
        if taken and left:
            raise InputError(
                f"{taken[0]} is in a group with {some(left)}. Name them too, or undo that first."
            )


def _replace(
    register: Register,
    assignment: str,
    stored: AssignmentGroups,
    students: Sequence[str],
    new: list[StudentGroup],
    why: str,
) -> None:
    """Put new groups in the place of the named ones that these students are in, and log it."""
    before = _in_words(stored)
    stored.named = [group for group in stored.named if set(group.members).isdisjoint(students)]
    stored.named += new
    after = _in_words(stored)
    for student in sorted(before.keys() | after.keys()):
        was, now = before.get(student, "in no group"), after.get(student, "in no group")
        if was != now:
            register.log(assignment, student, was, now, why)
    register.save()
    stored.save(register.course, assignment)


def _in_words(stored: AssignmentGroups) -> Mapping[str, str]:
    return {
        member: f"in the group of {', '.join(group.members)}"
        + (f", with {group.folder}'s work" if group.folder else "")
        for group in stored.in_force()
        for member in group.members
    }
