"""Who is in the class, and every id that each student goes by."""

from __future__ import annotations

import difflib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from residgrade.course import state
from residgrade.course.names import could_be_one_person, fold, safe_id, unused, words
from residlab.errors import InputError

if TYPE_CHECKING:
    from residgrade.course import Course

TYPED = ("login", "sis", "email")
"""The kinds of id that students know. Any other kind is an LMS's own number."""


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
    return value.lstrip("0") or "0" if value.isdecimal() else value.casefold()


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
    matches: dict[str, str] = field(default_factory=dict)  # submitter -> student, from --match
    by_name: dict[str, str] = field(default_factory=dict)  # submitter -> student, by a unique name
    borrowed: set[str] = field(default_factory=set)  # known from the gradebook alone; not saved
    provisional: set[str] = field(default_factory=set)  # ids in the gradebook that are nobody's

    @classmethod
    def load(cls, course: Course) -> Roster:
        def build(data: dict[str, Any]) -> Roster:
            people = {student: Person(**person) for student, person in data["people"].items()}
            return cls(
                people, data["matches"], data["by_name"], set(), {*data.get("provisional", ())}
            )

        return state.load(course.state / "roster.json", build) or cls()

    def save(self, course: Course) -> None:
        people = {key: value for key, value in self.people.items() if key not in self.borrowed}
        data = {"people": people, "matches": self.matches, "by_name": self.by_name}
        state.save(course.state / "roster.json", data | {"provisional": sorted(self.provisional)})

    def borrow(self, people: dict[str, Person]) -> None:
        self.borrowed = people.keys() - self.people.keys()
        self.people = people | self.people

    def index(self, kind: str) -> Index:
        def ids(student: str, person: Person) -> set[str]:
            return {person.ids.get(kind, student if kind == "login" else "")}

        return Index(self.people, ids)

    def learn(self, listed: Sequence[Person], is_new: bool = True) -> list[str]:
        """Take in a sheet's people, and return the student id of each. Old news changes none."""
        found = self._recognise(listed)
        taken = {student.casefold() for student in self.people}
        mailboxes = Counter(person.mailbox.casefold() for person in listed)
        for position, person in enumerate(listed):
            if position not in found:
                wanted = _natural_id(person, taken, mailboxes)
                found[position] = unused(wanted, lambda name: name in taken)
                taken.add(found[position])
            if is_new or found[position] not in self.people or found[position] in self.borrowed:
                self._update(found[position], person)
        return [found[position] for position in range(len(listed))]

    def _recognise(self, listed: Sequence[Person]) -> dict[int, str]:
        """The known student for each position, by the surest kind of id first."""
        found: dict[int, str] = {}
        for index, values, agree in self._comparisons(listed):
            claimed, uses = set(found.values()), Counter(map(str.casefold, values))
            claims = {at: index.find(value) for at, value in enumerate(values) if value}
            rivals = Counter(claims.values())
            for at, student in claims.items():
                if student is None or at in found or student in claimed:
                    continue
                known, value = self.people[student], values[at]
                own = value in known.ids.values() and uses[value.casefold()] == 1
                if (own or rivals[student] == 1) and agree(known, listed[at]):
                    found[at] = student
        return found

    def _comparisons(
        self, listed: Sequence[Person]
    ) -> Iterator[tuple[Index, list[str], Callable[[Person, Person], bool]]]:
        """Where to look for which of the sheet's values, and what else must then agree."""

        def column(kind: str) -> list[str]:
            return [person.ids.get(kind, "") for person in listed]

        def index(ids: Callable[[str, Person], str]) -> Index:
            return Index(self.people, lambda student, person: {ids(student, person)})

        for kind in sorted({kind for person in listed for kind in person.ids} - set(TYPED)):
            yield self.index(kind), column(kind), lambda known, person: True
        yield self.index("sis"), column("sis"), _same_numbers
        yield self.index("login"), column("login"), _same_numbers
        yield self.index("email"), column("email"), _same_numbers_and_name
        bare = index(lambda student, _: student if student in self.borrowed else "")
        yield bare, column("sis"), _same_numbers_and_name
        yield bare, column("email"), _same_numbers_and_name
        logins = index(lambda student, p: "" if "email" in p.ids else p.ids.get("login", student))
        yield logins, column("email"), _same_numbers_and_name
        yield logins, [person.mailbox for person in listed], _same_numbers_and_name
        mailboxes = index(lambda _, person: "" if "login" in person.ids else person.mailbox)
        yield mailboxes, column("login"), _same_numbers_and_name
        # A site may hide every id but its own from instructors.
        yield (
            index(lambda _, person: " ".join(words(person.name))),
            [" ".join(words(person.name)) for person in listed],
            lambda known, person: _same_numbers(known, person) and _either_hidden(known, person),
        )

    def _update(self, student: str, person: Person) -> None:
        known = self.people.get(student, Person())
        ids = dict(known.ids)
        for kind, value in person.ids.items():
            # A spreadsheet may have dropped the zeros that an earlier sheet had.
            if ids.get(kind, "").lstrip("0") != value:
                ids[kind] = value
        sections = person.sections or known.sections
        self.people[student] = replace(person if person.name else known, ids=ids, sections=sections)
        self.borrowed.discard(student)


def _same_numbers(known: Person, person: Person) -> bool:
    """Logins and addresses pass from one person to another. Numbers do not."""
    shared = (known.ids.keys() & person.ids.keys()) - {"login", "email"}
    return all(without_zeros(known.ids[kind]) == without_zeros(person.ids[kind]) for kind in shared)


def _same_numbers_and_name(known: Person, person: Person) -> bool:
    return _same_numbers(known, person) and could_be_one_person(known.name, person.name)


def _either_hidden(known: Person, person: Person) -> bool:
    return not person.has_typed_id or (bool(known.ids) and not known.has_typed_id)


def _natural_id(person: Person, taken: set[str], mailboxes: Counter[str]) -> str:
    """The id that the student would type."""
    mailbox = person.mailbox if mailboxes[person.mailbox.casefold()] == 1 else ""
    choices = [person.ids.get("login"), mailbox, person.ids.get("email"), person.ids.get("sis")]
    names = [safe_id(choice) for choice in choices if choice]
    names.append(safe_id("_".join([person.name, *person.ids.values()])))
    return next((name for name in names if name not in taken), names[0])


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
    """Turns any id of a student into nbgrader's. Build it once, and ask it often.

    It knows the roster, everyone with a submission folder, and ``others``, such as the students
    in the gradebook.
    """

    def __init__(self, course: Course, others: Iterable[str] = ()) -> None:
        folders = [student for name in course.assignments() for student in course.submitters(name)]
        unlisted = {student: Person() for student in [*others, *folders]}
        self._index(unlisted | Roster.load(course).people)

    @classmethod
    def load(cls, course: Course, others: Iterable[str] = ()) -> Resolver:
        return cls(course, others)

    @classmethod
    def of(cls, people: dict[str, Person]) -> Resolver:
        """One that knows only these people."""
        resolver = cls.__new__(cls)
        resolver._index(people)
        return resolver

    def _index(self, people: dict[str, Person]) -> None:
        self._people = people
        self._typed = Index(self._people, typed_ids)
        self._numbered = Index(self._people, lambda _, person: set(person.ids.values()))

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
