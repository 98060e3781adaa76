"""Who is in the class, and every id that each student goes by."""

import difflib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from residgrade.course import Course, state
from residgrade.course.names import fold
from residlab.errors import InputError

TYPED = ("login", "sis", "email")
"""The kinds of id that students know, and so may type. "sis" is the institution's student number.

Any other kind is an LMS's own number."""


@dataclass
class Person:
    first: str = ""
    last: str = ""
    ids: dict[str, str] = field(default_factory=dict)  # by kind
    sections: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.first} {self.last}".strip()

    @property
    def has_typed_id(self) -> bool:
        return not self.ids.keys().isdisjoint(TYPED)

    @property
    def mailbox(self) -> str:
        """The part before the @, which at most institutions is the login."""
        address = self.ids.get("email") or self.ids.get("login", "")
        return address.partition("@")[0] if "@" in address else ""


def without_zeros(value: str) -> str:
    """An id as it is after a spreadsheet has taken it for a number."""
    return (value.lstrip("0") or "0") if value.isdecimal() else value.casefold()


class Index:
    """Finds the one student who has an id. An id that two students share finds neither."""

    def __init__(self, people: dict[str, Person], ids: Callable[[str, Person], set[str]]) -> None:
        self._exact: defaultdict[str, set[str]] = defaultdict(set)
        self._loose: defaultdict[str, set[str]] = defaultdict(set)
        for student, person in people.items():
            for value in filter(None, ids(student, person)):
                self._exact[value.casefold()].add(student)
                self._loose[without_zeros(value)].add(student)

    def holders(self, value: str) -> set[str]:
        return self._exact.get(value.casefold()) or self._loose.get(without_zeros(value), set())

    def find(self, value: str) -> str | None:
        found = self.holders(value)
        return next(iter(found)) if len(found) == 1 else None


def typed_ids(student: str, person: Person) -> set[str]:
    return {student, person.mailbox, *(person.ids.get(kind, "") for kind in TYPED)} - {""}


@dataclass
class Roster:
    people: dict[str, Person] = field(default_factory=dict)  # by nbgrader's student id
    # The student of a submitter's label: as the instructor said, or as a unique name showed.
    matches: dict[str, str] = field(default_factory=dict)
    by_name: dict[str, str] = field(default_factory=dict)
    provisional: set[str] = field(default_factory=set)  # ids in the gradebook that are nobody's
    gradebook_only: set[str] = field(default_factory=set)  # people on no sheet; they are not saved

    @classmethod
    def load(cls, course: Course) -> "Roster":
        def build(data: dict[str, Any]) -> "Roster":
            people = {student: Person(**person) for student, person in data["people"].items()}
            return cls(people, data["matches"], data["by_name"], set(data.get("provisional", ())))

        return state.load(course.state / "roster.json", build) or cls()

    def save(self, course: Course) -> None:
        people = {
            key: value for key, value in self.people.items() if key not in self.gradebook_only
        }
        data = {"people": people, "matches": self.matches, "by_name": self.by_name}
        state.save(course.state / "roster.json", data | {"provisional": sorted(self.provisional)})

    def index(self, kind: str) -> Index:
        """Students by this kind of id. Where no login is known, nbgrader's id is taken for it."""

        def ids(student: str, person: Person) -> set[str]:
            return {person.ids.get(kind, student if kind == "login" else "")}

        return Index(self.people, ids)


def known_ids(course: Course) -> dict[str, set[str]]:
    """Every id that a student, and nobody else, may type. Those with none known are left out."""
    people = {key: one for key, one in Roster.load(course).people.items() if one.has_typed_id}
    index = Index(people, typed_ids)
    known = {}
    for student, person in people.items():
        ids = typed_ids(student, person)
        ids |= {without_zeros(value) for value in ids if value.isdecimal()}
        known[student] = {student} | {value for value in ids if index.find(value) == student}
    return known


def sections(course: Course) -> dict[str, list[str]]:
    """Each student's sections, as the last sheet that had any gave them."""
    people = Roster.load(course).people
    return {student: person.sections for student, person in people.items() if person.sections}


class Resolver:
    """Turns any id of a student into nbgrader's. Build it once, and ask it often."""

    def __init__(self, people: dict[str, Person]) -> None:
        self._people = people
        self._typed = Index(people, typed_ids)
        self._numbered = Index(people, lambda _, person: set(person.ids.values()))

    @classmethod
    def load(cls, course: Course, others: Iterable[str] = ()) -> Self:
        """For the roster, everyone with a submission, and ``others``, such as the gradebook's."""
        folders = [student for name in course.assignments() for student in course.submitters(name)]
        unlisted = {student: Person() for student in [*others, *folders]}
        return cls(unlisted | Roster.load(course).people)

    def find(self, typed: str) -> str | None:
        """The student, or None if the id is nobody's or is shared."""
        found = self._candidates(typed)
        return found[0] if len(found) == 1 else None

    def resolve(self, typed: str) -> str:
        """The student. Raises an InputError that names near misses."""
        found = self._candidates(typed)
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"{typed!r} could be {self._describe(found)}. Say which.")
        near = self._near(typed)
        hint = f" Did you mean {self._describe(near)}?" if near else ""
        raise InputError(f"No student in this course has the id {typed!r}.{hint}")

    def _candidates(self, typed: str) -> list[str]:
        if typed in self._people:
            return [typed]
        typed = typed.strip().removeprefix("#")  # as Brightspace writes its ids
        # An LMS's own number comes last, since it may equal someone else's student number.
        return sorted(self._typed.holders(typed) or self._numbered.holders(typed))

    def _near(self, typed: str) -> list[str]:
        spellings: defaultdict[str, list[str]] = defaultdict(list)
        for student, person in self._people.items():
            for value in {*typed_ids(student, person), person.name, person.last} - {""}:
                spellings[fold(value)].append(student)
        close = difflib.get_close_matches(fold(typed), spellings, n=6, cutoff=0.7)
        return list(dict.fromkeys(student for value in close for student in spellings[value]))[:3]

    def _describe(self, students: Sequence[str]) -> str:
        names = {student: self._people[student].name for student in students}
        return " or ".join(f"{key} ({name})" if name else key for key, name in names.items())
