"""Work that is unusually alike. It is evidence for a person, and never changes a grade."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from residgrade.common.files import digest, write_atomically
from residgrade.common.reasons import Held
from residgrade.common.wording import some
from residgrade.course import Course
from residgrade.course.assignment.spec import AssignmentSpec
from residgrade.course.groups import groups
from residgrade.course.names import is_notebook
from residgrade.course.submissions import read_submission
from residgrade.gradebook import records
from residgrade.gradebook.ledger import Ledger, open_ledger
from residgrade.grading.submission.parse import MOST_SOURCE, Unreadable, parse_cells
from residgrade.marking.likeness.alignment import Excerpt, SharedCells
from residgrade.marking.likeness.cases import Borrowed, find_borrowed
from residgrade.marking.likeness.pairs import Pair, find_pairs
from residgrade.marking.likeness.shingles import MOST_TOKENS, largest_ring
from residgrade.marking.likeness.tokens import WrittenCell
from residlab.locations import LESSONS
from residlab.terminal import Progress

_FORMAT = 1  # of the stored result, which is safe to delete


@dataclass(frozen=True)
class Likeness:
    assignment: str
    compared: int  # submissions; a group has one
    pairs: list[Pair]  # the most alike first
    borrowed: list[Borrowed]
    unread: dict[str, str]  # student -> why their work, or some of it, was not compared


def find_likeness(course: Course, assignment: str, progress: Progress | None = None) -> Likeness:
    """Compare every submission with every other, graded or not. The result is also stored."""
    fingerprint = _fingerprint(course, assignment)
    with open_ledger(course, assignment) as ledger:
        spec = ledger.spec
        folders = sorted(one for one in ledger.submitters if ledger.folder_of(one) == one)
        borrowed = _borrowed(ledger, folders) if spec.keys.personal else []
    work, unread = {}, {}
    for done, student in enumerate(folders, 1):
        try:
            files = read_submission(course, student, assignment).files
        except Held as held:
            unread[student] = str(held)
            continue
        if cells := [cell for name, data in files.items() for cell in _cells(name, data)]:
            work[student] = cells
        else:
            unread[student] = "it holds no readable notebook"
        if progress:
            progress(done, len(folders))
    # Students with the same personal case have the same numbers, and a copier changes them.
    pairs, cut_short = find_pairs(work, list(_given(spec)), not spec.keys.personal)
    unread |= dict.fromkeys(cut_short, f"cells past {MOST_TOKENS:,} words or tokens were left out")
    found = Likeness(assignment, len(work), pairs, borrowed, unread)
    stored = json.dumps({"fingerprint": fingerprint, "found": found}, default=vars)
    write_atomically(_path(course, assignment), stored.encode())
    return found


def stored_likeness(course: Course, assignment: str) -> Likeness | None:
    """What `find_likeness` last found, unless a submission, grade or group has changed since."""
    try:
        stored = json.loads(_path(course, assignment).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    if stored["fingerprint"] != _fingerprint(course, assignment):
        return None
    found = stored["found"]
    pairs = [
        Pair(**pair | {"passages": list(map(_shared_cells, pair["passages"]))})
        for pair in found["pairs"]
    ]
    borrowed = [
        Borrowed(**one | {"answers": list(map(tuple, one["answers"]))}) for one in found["borrowed"]
    ]
    return Likeness(**found | {"pairs": pairs, "borrowed": borrowed})


def describe(found: Likeness) -> Iterator[str]:
    count = len(found.pairs)
    share = "1 pair shares" if count == 1 else f"{count or 'no'} pairs share"
    yield f"{found.assignment}: {share} unusual code or prose, of {found.compared} submissions."
    for pair in found.pairs:
        cells = "1 cell" if len(pair.passages) == 1 else f"{len(pair.passages)} cells"
        yield f"  {pair.first} and {pair.second}: {pair.score:.0f} bits, in {cells}"
        for shared in pair.passages[:2]:
            longest = max((text for text, is_shared in shared.first.pieces if is_shared), key=len)
            yield f"    {_shortened(longest)}"
    if found.borrowed:
        yield "Wrong answers that are right for another student's case:"
    for one in found.borrowed:
        yield f"  {one.student}'s fit the case of {' or '.join([one.source, *one.also][:4])}:"
        yield from (f"    {title}: {answer}" for title, answer in one.answers)
    for reason in sorted(set(found.unread.values())):
        students = [student for student, own in found.unread.items() if own == reason]
        yield f"Not compared, as {reason}: {some(students)}"
    yield f"Text that more than {largest_ring(found.compared)} students share counts as common."
    if found.pairs or found.borrowed:
        yield "This is evidence, not a verdict. `residgrade desk` shows each pair side by side."


def _shortened(text: str, most: int = 90) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def _cells(name: str, data: bytes) -> list[WrittenCell]:
    if name.lower().endswith((".py", ".r")):
        return [WrittenCell(name, 1, "code", data[:MOST_SOURCE].decode(errors="replace"))]
    try:
        cells = parse_cells(data) if is_notebook(name) else []
    except Unreadable:
        return []
    return [
        WrittenCell(name, number, cell.cell_type, cell.source)
        for number, cell in enumerate(cells, 1)
    ]


def _given(spec: AssignmentSpec) -> Iterator[WrittenCell]:
    """What anyone may have: the lessons, all that was released, and the plain way to solve it."""
    course = spec.course
    for folder in [LESSONS, *map(course.release, course.assignments())]:
        for path in sorted(folder.glob("*.ipynb")):
            yield from _cells(path.name, path.read_bytes())
    for name, data in (spec.all_files | spec.solved_files).items():
        yield from _cells(name, data)
    for name, master in spec.masters.items():
        cells = _cells(f"{name}.ipynb", json.dumps(master).encode())
        yield from (cell for cell in cells if cell.cell_type == "code")


def _borrowed(ledger: Ledger, folders: list[str]) -> list[Borrowed]:
    spec = ledger.spec
    stored = records.load(ledger.session, ledger.assignment, folders)
    # The source may have handed in nothing, or be waiting to be graded.
    worked_under = {one: one for one in ledger.students if ledger.folder_of(one) == one}
    worked_under |= {one: record.worked_under or one for one, record in stored.items()}
    question_of = {
        (original.name, name): cell.question
        for original in spec.notebooks
        for name, cell in original.named.items()
    }
    answers = {
        result.student: {
            question: one
            for one in result.questions
            if (question := question_of[one.notebook, one.name])
        }
        for result in ledger.results(folders)
    }
    return find_borrowed(spec.keys, spec.secret, worked_under, answers)


def _fingerprint(course: Course, assignment: str) -> str:
    """From sizes and times alone, so that a page can ask it of a large class."""
    students = course.submitters(assignment)
    folders = [course.release(assignment), *(course.submitted(one, assignment) for one in students)]
    stamps = [
        (path.name, status.st_size, status.st_mtime_ns)
        for folder in folders
        for path in sorted(folder.glob("*"))
        for status in [path.lstat()]
    ]
    copies = (course.autograded(one, assignment) for one in students)
    graded = [folder.exists() and folder.stat().st_mtime_ns for folder in copies]
    return digest(_FORMAT, students, stamps, graded, groups(course, assignment))


def _shared_cells(stored: dict[str, Any]) -> SharedCells:
    first, second = (
        Excerpt(**stored[side] | {"pieces": list(map(tuple, stored[side]["pieces"]))})
        for side in ("first", "second")
    )
    return SharedCells(first, second, stored["bits"])


def _path(course: Course, assignment: str) -> Path:
    return course.state / "likeness" / f"{assignment}.json"
