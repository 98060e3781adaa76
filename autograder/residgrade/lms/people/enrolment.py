"""Adding a sheet's people to the roster, without doubling anyone or taking one for another."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from residgrade.course.names import could_be_one_person, safe_id, unused, words
from residgrade.course.roster import TYPED, Index, Person, Roster, without_zeros


def enrol(roster: Roster, listed: Sequence[Person], is_new: bool = True) -> list[str]:
    """The student id of each person. A sheet that is not new changes nobody who is known."""
    students = _recognise(roster, listed)
    taken = {student.casefold() for student in roster.people}
    mailboxes = Counter(person.mailbox.casefold() for person in listed)
    for row, person in enumerate(listed):
        if row not in students:
            students[row] = unused(_natural_id(person, taken, mailboxes), taken.__contains__)
            taken.add(students[row])
        student = students[row]
        if is_new or student not in roster.people or student in roster.gradebook_only:
            roster.people[student] = _updated(roster.people.get(student, Person()), person)
            roster.gradebook_only.discard(student)
    return [students[row] for row in range(len(listed))]


class _Comparison(NamedTuple):
    """One way to recognise the person in a row as a student who is known."""

    students: Index  # by one of their ids
    values: list[str]  # what to look up there, for each row
    agree: Callable[[Person, Person], bool]  # what else must hold of the student and the row


def _recognise(roster: Roster, listed: Sequence[Person]) -> dict[int, str]:
    """The student in each row that has a known one. No student gets two rows."""
    found: dict[int, str] = {}
    for students, values, agree in _comparisons(roster, listed):
        already_found = set(found.values())
        claims = {row: students.find(value) for row, value in enumerate(values) if value}
        rows_claiming = Counter(claims.values())
        rows_with_value = Counter(map(str.casefold, values))
        for row, student in claims.items():
            if student is None or row in found or student in already_found:
                continue
            known, value = roster.people[student], values[row]
            # The rows 042 and 42 can both lead to one student, who has one of them exactly.
            is_exact = value in known.ids.values() and rows_with_value[value.casefold()] == 1
            if (rows_claiming[student] == 1 or is_exact) and agree(known, listed[row]):
                found[row] = student
    return found


def _comparisons(roster: Roster, listed: Sequence[Person]) -> Iterator[_Comparison]:
    """The surest first."""

    def column(kind: str) -> list[str]:
        return [person.ids.get(kind, "") for person in listed]

    def students_by(id_of: Callable[[str, Person], str]) -> Index:
        return Index(roster.people, lambda student, person: {id_of(student, person)})

    # The same kind of id on both sides. An LMS's own number needs nothing more.
    for kind in sorted({kind for person in listed for kind in person.ids} - set(TYPED)):
        yield _Comparison(roster.index(kind), column(kind), lambda known, person: True)
    yield _Comparison(roster.index("sis"), column("sis"), _same_numbers)
    yield _Comparison(roster.index("login"), column("login"), _same_numbers)
    yield _Comparison(roster.index("email"), column("email"), _same_numbers_and_name)

    # An id in nbgrader's gradebook may be of any kind.
    gradebook = students_by(lambda student, _: student if student in roster.gradebook_only else "")
    yield _Comparison(gradebook, column("sis"), _same_numbers_and_name)
    yield _Comparison(gradebook, column("email"), _same_numbers_and_name)

    # One sheet gave only logins, and the other gives only email addresses.
    logins = students_by(
        lambda student, known: "" if "email" in known.ids else known.ids.get("login", student)
    )
    yield _Comparison(logins, column("email"), _same_numbers_and_name)
    yield _Comparison(logins, [person.mailbox for person in listed], _same_numbers_and_name)
    mailboxes = students_by(lambda _, known: "" if "login" in known.ids else known.mailbox)
    yield _Comparison(mailboxes, column("login"), _same_numbers_and_name)

    # A site may hide every id but its own from instructors, which leaves the name.
    names = students_by(lambda _, known: " ".join(words(known.name)))
    listed_names = [" ".join(words(person.name)) for person in listed]
    yield _Comparison(names, listed_names, _same_numbers_and_ids_hidden)


def _same_numbers(known: Person, person: Person) -> bool:
    """Logins and addresses pass from one person to another. Numbers do not."""
    shared = (known.ids.keys() & person.ids.keys()) - {"login", "email"}
    return all(without_zeros(known.ids[kind]) == without_zeros(person.ids[kind]) for kind in shared)


def _same_numbers_and_name(known: Person, person: Person) -> bool:
    return _same_numbers(known, person) and could_be_one_person(known.name, person.name)


def _same_numbers_and_ids_hidden(known: Person, person: Person) -> bool:
    were_hidden = bool(known.ids) and not known.has_typed_id
    return _same_numbers(known, person) and (were_hidden or not person.has_typed_id)


def _natural_id(person: Person, taken: set[str], mailboxes: Counter[str]) -> str:
    """The id that the student would type."""
    mailbox = person.mailbox if mailboxes[person.mailbox.casefold()] == 1 else ""
    choices = [person.ids.get("login"), mailbox, person.ids.get("email"), person.ids.get("sis")]
    names = [safe_id(choice) for choice in choices if choice]
    names.append(safe_id("_".join([person.name, *person.ids.values()])))
    return next((name for name in names if name not in taken), names[0])


def _updated(known: Person, person: Person) -> Person:
    ids = dict(known.ids)
    for kind, value in person.ids.items():
        # A spreadsheet may have dropped the zeros that an earlier sheet had.
        if ids.get(kind, "").lstrip("0") != value:
            ids[kind] = value
    named = person if person.name else known
    return replace(named, ids=ids, sections=person.sections or known.sections)
