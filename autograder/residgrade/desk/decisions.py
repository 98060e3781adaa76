"""The desk's forms for settling work. They call what the command line calls."""

from residgrade.desk import commands
from residgrade.desk.visit import Visit
from residgrade.gradebook.decisions import Kind
from residgrade.lms.grouping import dissolve_groups, name_group
from residgrade.lms.identifying import keep_submission, match
from residgrade.marking.overrides import overriding
from residlab.errors import InputError


def decide(visit: Visit) -> dict[str, str]:
    kind = visit["kind"]
    with overriding(visit.course, visit.assignment, visit.get("reason"), visit.who) as overrides:
        value = visit["value"]
        result = overrides.find(visit["student"]) if visit.get("student") else None
        if kind == Kind.SCORE and result:
            overrides.set_score(
                overrides.with_group(result) if visit.get("group") else [result], value
            )
        elif kind == Kind.SCORE:
            overrides.set_score(overrides.missing(value), value)
        elif kind == Kind.DAYS_LATE:
            overrides.count_late([result] if result else overrides.late_without_time(value), value)
        elif kind == Kind.EXTENSION and result:
            overrides.extend(result, value)
        elif kind == Kind.VERSION and result:
            overrides.choose(result, value)
        elif kind == Kind.ACCEPT and result:
            overrides.accept(result)
        else:
            raise InputError("Name a student, and a kind of decision.")
    if kind in (Kind.VERSION, Kind.ACCEPT):
        _grade(visit)
    return {}


def identify(visit: Visit) -> dict[str, str]:
    course, assignment, action = visit.course, visit.assignment, visit["action"]
    if action == "match":
        match(course, assignment, visit["key"], visit["student"], who=visit.who)
    elif action == "keep":
        keep_submission(course, assignment, visit["student"], who=visit.who)
    elif action == "group":
        members = visit["members"].replace(",", " ").split()
        if visit.get("student"):
            members.insert(0, visit["student"])
        name_group(course, assignment, members, work=visit.get("work") or None, who=visit.who)
    elif action == "dissolve":
        dissolve_groups(course, assignment, [visit["student"]], who=visit.who)
    else:
        raise InputError(f"The desk cannot {action!r}.")
    _grade(visit)
    return {}


def _grade(visit: Visit) -> None:
    """Work that was settled has a score only once it is graded again."""
    last = visit.memory.commands.get(visit.assignment)
    if last is None or last.status is not None:
        grade = commands.Command("grade", visit)
        commands.launch(visit, visit.assignment, grade, ["--", visit.assignment])
