"""Which student a submitter is. In doubt, none."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from typing import NamedTuple, Self

from residgrade.course.names import could_be_one_person, words
from residgrade.course.roster import Index, Roster, typed_ids
from residgrade.lms.history import Doubt, History, Submitter, split_label
from residgrade.lms.people.listings import rows_by_submitter


class Match(NamedTuple):
    """A student, or else a doubt and the students whom it is about."""

    student: str | None
    doubt: Doubt | None = None
    candidates: tuple[str, ...] = ()

    @classmethod
    def doubted(cls, doubt: Doubt, *candidates: str) -> Self:
        return cls(None, doubt, candidates)


class Matcher:
    """Goes by the instructor's word, then by a group's members, then by id, and last by name."""

    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self.by_typed_id = Index(roster.people, typed_ids)
        self._index = cache(roster.index)
        self._has_roster = roster.people.keys() > roster.gradebook_only
        self._students_named: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for student, person in roster.people.items():
            if person.name:
                self._students_named[words(person.name)].append(student)

    def student_with(self, label: str) -> str | None:
        """The student to whom a sheet has given this id."""
        kind, key = split_label(label)
        return self._index(kind).find(key)

    def match(self, history: History, has_work: Callable[[str], bool]) -> dict[str, Match]:
        """For each of one assignment's submitters, by label. Matches by name go on the roster."""
        submitters, rows = history.submitters.values(), rows_by_submitter(history)
        namesakes = Counter((one.kind, words(one.name or one.key)) for one in submitters)
        group_rows = {row for row, listing in history.listings.items() if listing.group}
        # For each kind of id and each student: the submitter who is remembered to be them.
        remembered = {
            (split_label(label)[0], student): label
            for label, student in (self.roster.by_name | self.roster.matches).items()
        }
        matches = {}
        for submitter in submitters:
            label, name = submitter.label, words(submitter.name or submitter.key)
            has_namesake = namesakes[submitter.kind, name] > 1
            if has_namesake or len(self._students_named.get(name, [])) > 1:
                self.roster.by_name.pop(label, None)  # the name no longer tells
            if (student := self.roster.matches.get(label)) in self.roster.people:
                matches[label] = Match(student)
            elif not rows[label]:
                matches[label] = Match.doubted(Doubt.UNKNOWN_GROUP)
            elif rows[label][0] in group_rows:
                matches[label] = self._by_group(submitter, rows[label], has_work)
            else:
                matches[label] = (
                    self._by_id(submitter)
                    or self._by_name(submitter, has_namesake, remembered)
                    or Match.doubted(self._why_unknown(submitter))
                )
        return matches

    def _by_group(
        self, group: Submitter, rows: list[str], has_work: Callable[[str], bool]
    ) -> Match:
        """A group's work lies with one of its members, and stays there while it can."""
        members = sorted(filter(None, map(self.student_with, rows)))
        if not members:
            return Match.doubted(Doubt.ANONYMOUS)
        if group.student in members:
            return Match(group.student)
        # It goes to a member with no work of their own. But if its folder has gone, a move was cut
        # short, and the member who has work has the group's.
        was_moved = group.current is not None and not has_work(group.student)
        fitting = [member for member in members if has_work(member) == was_moved]
        return Match((fitting or members)[0])

    def _by_id(self, submitter: Submitter) -> Match | None:
        people, label = self.roster.people, submitter.label
        if submitter.is_from_folder:
            key = submitter.key
            student = key if key in people else self.by_typed_id.find(key)
            return Match(student) if student else None
        if student := self.student_with(label):
            self.roster.by_name.pop(label, None)
            # A group's number can be a participant's too.
            name_fits = could_be_one_person(submitter.name, people[student].name)
            if submitter.match_name and not name_fits:
                return Match.doubted(Doubt.ID_FITS_BUT_NOT_NAME, student)
            return Match(student)
        student = self.roster.by_name.get(label)  # an id that a name has tied to a student before
        if student in people and not self._has_other_key(student, submitter):
            return Match(student)
        self.roster.by_name.pop(label, None)
        return None

    def _by_name(
        self, submitter: Submitter, has_namesake: bool, remembered: dict[tuple[str, str], str]
    ) -> Match | None:
        """It is remembered, unless the student already has another of this LMS's numbers."""
        match = self._named(submitter, has_namesake) if submitter.match_name else None
        if match is None or match.student is None or submitter.is_from_folder:
            return match
        student, label = match.student, submitter.label
        if (
            self._has_other_key(student, submitter)
            or remembered.get((submitter.kind, student), label) != label
        ):
            return Match.doubted(Doubt.NAME_FITS_BUT_NOT_ID, student)
        remembered[submitter.kind, student] = label
        self.roster.by_name[label] = student
        return match

    def _named(self, submitter: Submitter, has_namesake: bool) -> Match | None:
        name = submitter.name or (submitter.key if submitter.is_from_folder else "")
        if student := self._id_within(name):
            return Match(student)
        candidates = self._students_named.get(words(name), []) if words(name) else []
        if len(candidates) > 1:
            return Match.doubted(Doubt.STUDENTS_SHARE_NAME, *sorted(candidates))
        if candidates and has_namesake:
            return Match.doubted(Doubt.SUBMITTERS_SHARE_NAME, *candidates)
        if self._has_roster and not self._students_named:
            return Match.doubted(Doubt.ROSTER_HAS_NO_NAMES)
        return Match(candidates[0]) if candidates else None

    def _id_within(self, name: str) -> str | None:
        """Some sites put the institution's id in with the name, as in "Ada Quill 0042001"."""
        found = {self.by_typed_id.find(word) for word in re.findall(r"\w*\d{3}\w*", name)}
        students, rest = list(filter(None, found)), re.sub(r"\w*\d\w*", "", name)
        if len(students) == 1 and could_be_one_person(rest, self.roster.people[students[0]].name):
            return students[0]
        return None

    def _has_other_key(self, student: str, submitter: Submitter) -> bool:
        return self.roster.people[student].ids.get(submitter.kind) not in (None, submitter.key)

    def _why_unknown(self, submitter: Submitter) -> Doubt:
        if submitter.has_passing_key and not submitter.name:
            return Doubt.ANONYMOUS
        return Doubt.NOT_LISTED if self._has_roster else Doubt.NO_ROSTER
