"""Written answers as a spreadsheet for an assistant, and the marks that come back in it."""

import getpass
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from residgrade.common.files import digest, write_atomically
from residgrade.common.wording import number, read_number, some
from residgrade.course import Course
from residgrade.course.roster import sections
from residgrade.gradebook.decisions import set_from
from residgrade.gradebook.ledger import Ledger, open_ledger
from residgrade.gradebook.mirror import mirror
from residgrade.gradebook.results import StudentResult
from residgrade.gradebook.spreadsheet import escape_formula
from residgrade.marking.answers import WrittenAnswer, personal_version, read_answer
from residgrade.marking.marks import Markbook, MarkedAnswer, quoted
from residgrade.marking.questions import written_questions
from residgrade.marking.queue import is_markable
from residlab.errors import InputError
from residlab.tables.grid import Dialect, read_grid, to_bytes

WIDTHS = {
    "student": 14, "question": 16, "points": 7, "answer": 80, "mark": 7, "comment": 40,
    "context": 40, "guide": 60, "key": 12,
}  # fmt: skip
# Which grade a row is for, and fingerprints of its answer, points, mark and comment when written.
KEY = re.compile(r"k([0-9a-f]{32})-([0-9a-f]{8})-([0-9a-f]{8})-([0-9a-f]{8})")
LONGEST_CELL = 32_000  # characters; Excel's limit is 32,767
CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_marks(course: Course, assignment: str, output: Path, section: str | None = None) -> int:
    """Write a row for each written answer, and give their number."""
    if output.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"Call the file {output.stem}.xlsx or {output.stem}.csv.")
    with open_ledger(course, assignment) as ledger:
        if output.exists():
            _require_taken_in(ledger, output)
        results = in_section(course, list(ledger.results()), section)
        folders = {result.folder for result in results if is_markable(result)}
        rows = [row for book in _markbooks(ledger) for row in _rows(book, folders)]
    if not rows:
        raise InputError(
            f"{assignment} has no graded written answers. `residgrade status` says why."
        )
    if output.suffix.lower() == ".xlsx":
        data = _workbook(rows)
    else:
        table = [list(WIDTHS), *([escape_formula(cell) for cell in row] for row in rows)]
        data = to_bytes(table, Dialect(byte_order_mark=True))
    write_atomically(output, data)
    return len(rows)


def in_section(
    course: Course, results: list[StudentResult], section: str | None
) -> list[StudentResult]:
    if not section:
        return results
    known = sections(course)
    wanted = section.strip().casefold()
    members = {who for who, own in known.items() if wanted in map(str.casefold, own)}
    if not members:
        names = some(sorted({name for own in known.values() for name in own})) or "none"
        raise InputError(f"No student is in a section {section!r}. The roster's sections: {names}.")
    return [result for result in results if result.student in members]


def _markbooks(ledger: Ledger) -> list[Markbook]:
    return [Markbook(ledger, question) for question in written_questions(ledger)]


def _rows(book: Markbook, folders: set[str]) -> Iterator[list[str]]:
    question = book.question
    rubric = "\n".join(f"({item.points:+g}) {item.text}" for item in book.rubric())
    guide = "\n\n".join(
        filter(None, [*(cell.source for cell in question.prompt), question.note, rubric])
    )
    for marked in book.answers(folders):
        answer = read_answer(book.ledger, question, marked.student)
        cells = [marked.student, question.label, number(question.points), answer.text]
        cells += [number(_shown_mark(marked)), marked.comment]
        cells += ["\n".join(_context(book.ledger, marked, answer)), guide]
        key = "-".join([f"k{marked.grade}", *_fingerprints(book, marked)])
        yield [*(CONTROL.sub(" ", _cut(cell)) for cell in cells), key]


def _cut(text: str) -> str:
    return (
        text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]} … (the rest is on the desk)"
    )


def _context(ledger: Ledger, marked: MarkedAnswer, answer: WrittenAnswer) -> Iterator[str]:
    if marked.earlier_mark is not None:
        yield f"An earlier answer had the mark {marked.earlier_mark:g}."
    if answer.has_pictures:
        yield "The answer has a picture, which only the desk and Formgrader show."
    if answer.printed:
        yield f"Its code printed:\n{answer.printed[:2000]}"
    if version := personal_version(ledger, marked.student):
        yield from (
            f"Truth of this student's {pool}: {truth}" for pool, truth in version.truths.items()
        )


def _workbook(rows: list[list[str]]) -> bytes:
    import openpyxl
    from openpyxl.styles import Alignment, Font

    book = openpyxl.Workbook()
    sheet, wrapped, top = (
        book.active,
        Alignment(wrap_text=True, vertical="top"),
        Alignment(vertical="top"),
    )
    sheet.title, sheet.freeze_panes = "marks", "A2"
    for column, (name, width) in enumerate(WIDTHS.items(), 1):
        heading = sheet.cell(1, column, name)
        heading.font, sheet.column_dimensions[heading.column_letter].width = Font(bold=True), width
        for line, row in enumerate(rows, 2):
            text, is_number = row[column - 1], name in ("points", "mark")
            cell = sheet.cell(line, column, (float(text) if is_number else text) if text else None)
            cell.alignment = wrapped if name in ("answer", "comment", "context") else top
            if text and not is_number:
                cell.data_type = "s"  # never a formula
    sheet.auto_filter.ref = sheet.dimensions
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def _shown_mark(marked: MarkedAnswer) -> float | None:
    return None if marked.waits else marked.automatic if marked.mark is None else marked.mark


def _fingerprints(book: Markbook, marked: MarkedAnswer) -> list[str]:
    answer = digest(marked.fingerprint, book.question.points)[:8]
    return [answer, _of_mark(_shown_mark(marked)), _of_comment(marked.comment)]


def _of_mark(mark: float | None) -> str:
    return digest(number(mark))[:8]


def _of_comment(comment: str) -> str:
    return digest(comment.split())[:8]


@dataclass(frozen=True)
class Row:
    line: int
    student: str
    key: re.Match[str] | None
    mark: str
    comment: str


@dataclass
class MarksTakenIn:
    saved: int = 0
    unchanged: int = 0
    refused: dict[int, str] = field(default_factory=dict)  # the cause, by the row's number

    def describe(self) -> Iterator[str]:
        yield f"Saved {self.saved} rows. {self.unchanged} held nothing new."
        if self.refused:
            yield f"Refused {len(self.refused)}. Mend them and try again, or write a new file."
            yield from (f"  Row {line}: {cause}" for line, cause in sorted(self.refused.items()))


def read_marks(course: Course, assignment: str, path: Path, who: str | None = None) -> MarksTakenIn:
    """Save every row that can be saved. An empty cell changes nothing."""
    rows, outcome = _read_rows(path), MarksTakenIn()
    with course.lock(), open_ledger(course, assignment) as ledger:
        results = {one.folder: one for one in ledger.results() if one.student == one.folder}
        by_grade = defaultdict(list)
        for row in rows:
            by_grade[row.key[1] if row.key else ""].append(row)
        earlier = set_from(ledger.session, assignment, {row.key[0] for row in rows if row.key})
        for book in _markbooks(ledger):
            with book.changing():
                for marked in book.answers(results):
                    same = by_grade.pop(marked.grade, [])
                    for row in same:
                        try:
                            change = _change(
                                book,
                                marked,
                                _rebased(row, marked, earlier),
                                results[marked.student],
                                same,
                            )
                        except InputError as error:
                            outcome.refused[row.line] = (
                                f"{marked.student}, {book.question.label}: {error}"
                            )
                            continue
                        if change:
                            source = replace(marked, fingerprint=row.key[0] if row.key else "")
                            book.save(
                                source, *change, who or getpass.getuser(), f"from {path.name}"
                            )
                        outcome.saved += bool(change)
                        outcome.unchanged += not change
        for row in (
            row
            for strays in by_grade.values()
            for row in strays
            if row.key or row.mark or row.comment
        ):
            cause = (
                f"it is for no answer that counts in {assignment}"
                if row.key
                else "its key is missing or was edited"
            )
            outcome.refused[row.line] = f"{row.student[:40]}: {cause}"
        mirror(ledger)
    return outcome


def _read_rows(path: Path) -> list[Row]:
    grid = read_grid(path)
    header = [name.strip().casefold() for name in grid.header]
    for name in ("mark", "comment", "key"):
        if header.count(name) != 1:
            raise InputError(
                f"{path.name} needs one column named {name!r}, and has {header.count(name)}. "
                "It must be a file that `residgrade marks -o` wrote."
            )
    rows = []
    # An answer may take many lines of a CSV file, and is still one row in a spreadsheet.
    numbers = grid.line_numbers if grid.dialect.sheet else count(len(grid.title_rows) + 2)
    for line, cells in zip(numbers, grid.rows, strict=False):
        row = dict(zip(header, map(str.strip, cells), strict=True))
        comment = row["comment"].replace("\r\n", "\n")
        if comment.startswith("'") and escape_formula(comment[1:]) == comment:
            comment = comment[1:]
        rows.append(
            Row(
                line,
                row.get("student", ""),
                KEY.fullmatch(row["key"].lower()),
                row["mark"],
                comment,
            )
        )
    return rows


def _rebased(row: Row, marked: MarkedAnswer, earlier: dict[str, set[str]]) -> Row:
    """What this very row saved before is no one else's change, so the assistant can correct it."""
    assert row.key is not None
    own = earlier.get(row.key[0], set())
    mark = _of_mark(marked.mark) if number(marked.mark) in own else row.key[3]
    comment = _of_comment(marked.comment) if quoted(marked.comment) in own else row.key[4]
    return replace(row, key=KEY.fullmatch(f"k{row.key[1]}-{row.key[2]}-{mark}-{comment}"))


def _edits(row: Row) -> tuple[float | None, str | None]:
    """The mark and the comment, each only if the assistant changed it."""
    assert row.key is not None
    mark = read_number(row.mark)
    if row.mark and mark is None:
        raise InputError(f"the mark {row.mark[:40]!r} is not a number")
    is_new_comment = row.comment and _of_comment(row.comment) != row.key[4]
    return None if _of_mark(mark) == row.key[3] else mark, row.comment if is_new_comment else None


def _change(
    book: Markbook, marked: MarkedAnswer, row: Row, result: StudentResult, same: list[Row]
) -> tuple[float | None, str] | None:
    assert row.key is not None
    mark, comment = _edits(row)
    if mark is None and comment is None:
        return None
    if len({edits for other in same if (edits := _edits(other)) != (None, None)}) > 1:
        raise InputError("another row has a different mark or comment for this answer")
    answer_now, mark_now, comment_now = _fingerprints(book, marked)
    if not result.graded or answer_now != row.key[2]:
        raise InputError("the answer, or its points, changed after the sheet was written")
    mark = None if _of_mark(mark) == mark_now else mark
    comment = None if comment and _of_comment(comment) == comment_now else comment
    if mark is not None and mark_now != row.key[3]:
        now = number(_shown_mark(marked)) or "nothing"
        raise InputError(f"its mark was changed to {now} after the sheet was written")
    if comment is not None and comment_now != row.key[4]:
        raise InputError("its comment was changed after the sheet was written")
    if mark is None and comment is None:
        return None
    book.check(mark, comment or "")
    return marked.mark if mark is None else mark, comment or marked.comment


def _require_taken_in(ledger: Ledger, output: Path) -> None:
    """Writing over an assistant's marks, before they were taken in, would lose them."""
    try:
        rows = {row.key[1]: row for row in _read_rows(output) if row.key}
        edited = {
            grade: edits for grade, row in rows.items() if (edits := _edits(row)) != (None, None)
        }
    except InputError as error:
        raise InputError(f"{output} exists, and would be lost. Choose another name.") from error
    for book in _markbooks(ledger) if edited else []:
        for marked in book.answers(ledger.submissions):
            mark, comment = edited.get(marked.grade, (None, None))
            if mark in (None, marked.mark) and comment in (None, marked.comment):
                edited.pop(marked.grade, None)
    if edited:
        raise InputError(
            f"{output} holds {len(edited)} marks or comments that are not in the gradebook. "
            "Take them in with --from, or choose another name."
        )
