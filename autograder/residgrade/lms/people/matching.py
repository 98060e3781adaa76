"""Which student a submitter is. In doubt, none."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from residgrade.course.names import could_be_one_person, safe_id, words
from residgrade.course.roster import Index, Roster, typed_ids
from residgrade.lms.history import Doubt, History, Submitter


class Match(NamedTuple):
    """A student, or a doubt and the students whom it is about. Neither, if nothing was found."""

    student: str | None = None
    doubt: Doubt | None = None
    candidates: tuple[str, ...] = ()


def _doubt(doubt: Doubt, *candidates: str) -> Match:
    return Match(None, doubt, candidates)


class Matcher:
    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self.typed = Index(roster.people, typed_ids)
        self._index = cache(roster.index)
        self._has_roster = roster.people.keys() > roster.borrowed
        self._named: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for student, person in roster.people.items():
            if person.name:
                self._named[words(person.name)].append(student)

    def student_with(self, label: str) -> str | None:
        """The student to whom a sheet has given this id."""
        kind, _, key = label.rpartition(":")
        return self._index(kind).find(key)

    def match(self, history: History, has_work: Callable[[str], bool]) -> dict[str, Match]:
        """For each of one assignment's submitters, by label."""
        submitters, rows = history.submitters.values(), history.rows()
        namesakes = Counter((one.kind, words(one.name or one.key)) for one in submitters)
        on_group_sheet = {row for row, listing in history.listings.items() if listing.group}
        tied = {
            (label.rpartition(":")[0], student): label
            for label, student in (self.roster.by_name | self.roster.matches).items()
        }
        found = {}
        for one in submitters:
            name, own_rows = words(one.name or one.key), rows[one.label]
            if namesakes[one.kind, name] > 1 or len(self._named.get(name, [])) > 1:
                self.roster.by_name.pop(one.label, None)  # the name no longer tells
            if (student := self.roster.matches.get(one.label)) in self.roster.people:
                match = Match(student)
            elif not own_rows:
                match = _doubt(Doubt.UNKNOWN_GROUP)
            elif own_rows[0] in on_group_sheet:
                match = self._member(one, own_rows, has_work)
            else:
                match = self._by_id(one)
                if not any(match) and one.match_name:
                    match = self._by_name(one, namesakes[one.kind, name])
                    match = self._remember_name(one, match, tied)
            found[one.label] = match if any(match) else _doubt(self._why_unknown(one))
        return found

    def _member(self, one: Submitter, rows: list[str], has_work: Callable[[str], bool]) -> Match:
        """A group's work lies with one of its members, and stays there while it can."""
        members = sorted(filter(None, map(self.student_with, rows)))
        if not members:
            return _doubt(Doubt.ANONYMOUS)
        if one.student in members:
            return Match(one.student)
        if one.current and not has_work(one.student):  # a move to a member was cut short
            return Match(max(members, key=has_work))
        return Match(min(members, key=has_work))

    def _by_id(self, one: Submitter) -> Match:
        people = self.roster.people
        if one.kind == "folder":
            return Match(one.key if one.key in people else self.typed.find(one.key))
        if student := self.student_with(one.label):
            self.roster.by_name.pop(one.label, None)
            # A group's number can be a participant's too.
            if one.match_name and not could_be_one_person(one.name, people[student].name):
                return _doubt(Doubt.ID_FITS_BUT_NOT_NAME, student)
            return Match(student)
        student = self.roster.by_name.get(one.label)
        if student in people and not self._has_other_key(student, one):
            return Match(student)
        self.roster.by_name.pop(one.label, None)
        return Match()

    def _by_name(self, one: Submitter, namesakes: int) -> Match:
        name = one.name or (one.key if one.kind == "folder" else "")
        # Some sites put the institution's id in with the name.
        ids = {self.typed.find(word) for word in re.findall(r"\w*\d{3}\w*", name)}
        students, rest = list(filter(None, ids)), re.sub(r"\w*\d\w*", "", name)
        if len(students) == 1 and could_be_one_person(rest, self.roster.people[students[0]].name):
            return Match(students[0])
        candidates = self._named.get(words(name), []) if words(name) else []
        if len(candidates) > 1:
            return _doubt(Doubt.STUDENTS_SHARE_NAME, *sorted(candidates))
        if candidates and namesakes > 1:
            return _doubt(Doubt.SUBMITTERS_SHARE_NAME, *candidates)
        if self._has_roster and not self._named:
            return _doubt(Doubt.ROSTER_HAS_NO_NAMES)
        return Match(candidates[0] if candidates else None)

    def _remember_name(
        self, one: Submitter, match: Match, tied: dict[tuple[str, str], str]
    ) -> Match:
        """Keep a match by name, unless the student already has another of this LMS's numbers."""
        if match.student is None or one.kind == "folder":
            return match
        if (
            self._has_other_key(match.student, one)
            or tied.setdefault((one.kind, match.student), one.label) != one.label
        ):
            return _doubt(Doubt.NAME_FITS_BUT_NOT_ID, match.student)
        self.roster.by_name[one.label] = match.student
        return match

    def _has_other_key(self, student: str, one: Submitter) -> bool:
        return self.roster.people[student].ids.get(one.kind, one.key) != one.key

    def _why_unknown(self, one: Submitter) -> Doubt:
        if not one.name and "/" in one.kind:
            return Doubt.ANONYMOUS
        return Doubt.NOT_LISTED if self._has_roster else Doubt.NO_ROSTER


def provisional_id(one: Submitter, is_namesake: bool) -> str:
    """The id under which work waits until a roster says whose it is."""
    if one.kind in ("login", "folder"):
        return safe_id(one.key)
    if "/" in one.kind and one.name and not is_namesake:
        return safe_id(one.name)  # the key will be another in the next assignment
    return safe_id(f"{one.name[:40] or one.kind.partition('/')[0]}_{one.key}")
