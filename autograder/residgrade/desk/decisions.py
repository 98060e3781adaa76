"""The desk's forms for settling work. They call what the command line calls."""

from residgrade.desk import commands
from residgrade.desk.visit import Visit
from residgrade.gradebook.decisions import Kind
from residgrade.lms.grouping import dissolve_groups, name_group
from residgrade.lms.identifying import keep_submission, match
from residgrade.marking.overrides import overriding
from residlab.errors import InputError


def decide(visit: Visit) -> dict[str, str]:
    kind, student = visit["kind"], visit.get("student")
    with overriding(visit.course, visit.assignment, visit.get("reason"), visit.who) as overrides:
        value = visit["value"]
        named = [overrides.find(student)] if student else []
        if kind == Kind.SCORE:
            results = overrides.with_group(named[0]) if named and visit.get("group") else named
            overrides.set_score(results or overrides.missing(value), value)
        elif kind == Kind.DAYS_LATE:
            overrides.count_late(named or overrides.late_without_time(value), value)
        elif kind == Kind.EXTENSION and named:
            overrides.extend(named[0], value)
        elif kind == Kind.VERSION and named:
            overrides.choose(named[0], value)
        elif kind == Kind.ACCEPT and named:
            overrides.accept(named[0])
        else:
            raise InputError("Name a student, and a kind of decision.")
    if kind in (Kind.VERSION, Kind.ACCEPT):
        _grade(visit)
    return {}


def identify(visit: Visit) -> dict[str, str]:
    course, assignment, action = visit.course, visit.assignment, visit["action"]
    if action == "match":
        match(course, assignment, visit["key"], visit["student"])
    elif action == "keep":
        keep_submission(course, assignment, visit["student"])
    elif action == "group":
        members = visit["members"].replace(",", " ").split()
        members = [*filter(None, [visit.get("student")]), *members]
        name_group(course, assignment, members, work=visit.get("work") or None)
    elif action == "dissolve":
        dissolve_groups(course, assignment, [visit["student"]])
    else:
        raise InputError(f"The desk cannot {action!r}.")
    _grade(visit)
    return {}


def _grade(visit: Visit) -> None:
    """Work that was settled has a score only once it is graded again."""
    last = visit.memory.commands.get(visit.assignment)
    if last is None or last.status is not None:
        commands.run(visit, visit.assignment, commands.Command("grade"), ["--", visit.assignment])
