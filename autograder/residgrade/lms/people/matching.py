"""Which student a submitter is. In doubt, none."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache

from residgrade.course.names import could_be_one_person, safe_id, words
from residgrade.course.roster import Index, Roster, typed_ids
from residgrade.lms.history import Submitter

NO_ROSTER = "no roster was given"
NOT_LISTED = "not on the roster"
NAMELESS = "anonymous; import a new download once the LMS shows the names"


class Matcher:
    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self.typed = Index(roster.people, typed_ids)
        self._index = cache(roster.index)
        self._named: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for student, person in roster.people.items():
            if person.name:
                self._named[words(person.name)].append(student)

    def match(self, submitters: Iterable[Submitter]) -> dict[str, tuple[str | None, str]]:
        """For each of one assignment's submitters, by label: the student, or else the doubt."""
        submitters = list(submitters)
        namesakes = Counter((one.kind, words(one.name or one.key)) for one in submitters)
        tied = {
            (label.rpartition(":")[0], student): label
            for label, student in (self.roster.by_name | self.roster.matches).items()
        }
        found: dict[str, tuple[str | None, str]] = {}
        for one in submitters:
            name = words(one.name or one.key)
            if namesakes[one.kind, name] > 1 or len(self._named.get(name, [])) > 1:
                self.roster.by_name.pop(one.label, None)  # the name no longer tells
            student, doubt = self._by_id(one)
            if not student and not doubt and one.match_name:
                student, doubt = self._by_name(one, namesakes[one.kind, name])
                if student and one.kind != "folder":
                    if self._has_other_key(student, one) or (
                        tied.setdefault((one.kind, student), one.label) != one.label
                    ):
                        student, doubt = None, f"{student} has that name, but another id"
                    else:
                        self.roster.by_name[one.label] = student
            listed = self.roster.people.keys() > self.roster.borrowed
            if not one.name and "/" in one.kind:
                doubt = doubt or NAMELESS
            found[one.label] = student, "" if student else doubt or [NO_ROSTER, NOT_LISTED][listed]
        return found

    def _by_id(self, one: Submitter) -> tuple[str | None, str]:
        people = self.roster.people
        if (student := self.roster.matches.get(one.label)) in people:
            return student, ""
        if one.kind == "folder":
            return (one.key if one.key in people else self.typed.find(one.key)), ""
        if student := self._index(one.kind).find(one.key):
            self.roster.by_name.pop(one.label, None)
            # Moodle numbers groups and participants alike.
            if one.match_name and not could_be_one_person(one.name, people[student].name):
                return None, f"the roster gives that id to {people[student].name}"
            return student, ""
        student = self.roster.by_name.get(one.label)
        if student in people and not self._has_other_key(student, one):
            return student, ""
        self.roster.by_name.pop(one.label, None)
        return None, ""

    def _by_name(self, one: Submitter, namesakes: int) -> tuple[str | None, str]:
        name = one.name or (one.key if one.kind == "folder" else "")
        # Some sites put the institution's id in with the name.
        ids = {self.typed.find(word) for word in re.findall(r"\w*\d{3}\w*", name)}
        students, rest = list(filter(None, ids)), re.sub(r"\w*\d\w*", "", name)
        if len(students) == 1 and could_be_one_person(rest, self.roster.people[students[0]].name):
            return students[0], ""
        candidates = self._named.get(words(name), []) if words(name) else []
        if len(candidates) > 1:
            return None, f"{' and '.join(sorted(candidates))} share that name"
        if candidates and namesakes > 1:
            return None, f"{namesakes} submitters share that name"
        if not self._named and self.roster.people.keys() > self.roster.borrowed:
            return None, "the roster gives no names; export it with first and last names"
        return (candidates[0] if candidates else None), ""

    def _has_other_key(self, student: str, one: Submitter) -> bool:
        return self.roster.people[student].ids.get(one.kind, one.key) != one.key


def provisional_id(one: Submitter, is_namesake: bool) -> str:
    """The id under which work waits until a roster says whose it is."""
    if one.kind in ("login", "folder"):
        return safe_id(one.key)
    if "/" in one.kind and one.name and not is_namesake:
        return safe_id(one.name)  # the key will be another in the next assignment
    return safe_id(f"{one.name[:40] or one.kind.partition('/')[0]}_{one.key}")
