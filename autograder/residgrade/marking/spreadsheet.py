"""Written answers as a spreadsheet for an assistant, and the marks that come back in it."""

import getpass
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple, Self

from residgrade.common.files import digest, write_atomically
from residgrade.common.wording import number, read_number
from residgrade.course import Course
from residgrade.gradebook.decisions import Part, Source, saved_from_sheets
from residgrade.gradebook.ledger import Ledger, open_ledger
from residgrade.gradebook.mirror import mirror
from residgrade.gradebook.spreadsheet import escape_formula
from residgrade.marking.answers import WrittenAnswer, personal_version, read_answer
from residgrade.marking.marks import Markbook, MarkedAnswer, NewMark
from residgrade.marking.questions import written_questions
from residgrade.marking.queue import in_section, is_markable
from residlab.errors import InputError
from residlab.tables.grid import Dialect, read_grid, to_bytes

WIDTHS = {
    "student": 14, "question": 16, "points": 7, "answer": 80, "mark": 7, "comment": 40,
    "context": 40, "guide": 60, "key": 12,
}  # fmt: skip
KEY = re.compile(r"k([0-9a-f]{32})-([0-9a-f]{8})-([0-9a-f]{8})-([0-9a-f]{8})")
LONGEST_CELL = 32_000  # characters; Excel's limit is 32,767
CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


Value = float | str | None  # of a mark or a comment


class RowKey(NamedTuple):
    """Which grade a row is for, and fingerprints of what the row showed when it was written."""

    grade: str
    answer: str  # with its points
    mark: str
    comment: str

    @classmethod
    def of(cls, book: Markbook, marked: MarkedAnswer) -> Self:
        answer = digest(marked.fingerprint, book.question.points)[:8]
        return cls(marked.grade, answer, _fingerprint(marked.score), _fingerprint(marked.comment))

    def __str__(self) -> str:
        return "k" + "-".join(self)

    def shown(self, part: Part) -> str:
        return self.mark if part is Part.MARK else self.comment


def _fingerprint(value: Value) -> str:
    """It leaves out what a spreadsheet may change: spacing, and the last decimals."""
    return digest(value.split() if isinstance(value, str) else number(value))[:8]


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
        cells += [number(marked.score), marked.comment]
        cells += ["\n".join(_context(book.ledger, marked, answer)), guide]
        yield [*(CONTROL.sub(" ", _cut(cell)) for cell in cells), str(RowKey.of(book, marked))]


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
    sheet = book.active
    wrapped, top = Alignment(wrap_text=True, vertical="top"), Alignment(vertical="top")
    sheet.title, sheet.freeze_panes = "marks", "A2"
    for column, (name, width) in enumerate(WIDTHS.items(), 1):
        heading = sheet.cell(1, column, name)
        heading.font, sheet.column_dimensions[heading.column_letter].width = Font(bold=True), width
        for line, row in enumerate(rows, 2):
            text, is_number = row[column - 1], name in ("points", "mark")
            cell = sheet.cell(line, column, read_number(text) if is_number else text or None)
            cell.alignment = wrapped if name in ("answer", "comment", "context") else top
            if text and not is_number:
                cell.data_type = "s"  # never a formula
    sheet.auto_filter.ref = sheet.dimensions
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


@dataclass(frozen=True)
class Row:
    """A row that came back."""

    line: int
    student: str
    key: RowKey
    mark: str
    comment: str
    saved: dict[Part, Value]  # what was last taken in from this very row

    def entries(self) -> dict[Part, Value]:
        """What the assistant filled in."""
        mark = read_number(self.mark)
        if self.mark and mark is None:
            raise InputError(f"the mark {self.mark[:40]!r} is not a number")
        cells: dict[Part, Value] = {Part.MARK: mark, Part.COMMENT: self.comment or None}
        return {
            part: value
            for part, value in cells.items()
            if value is not None
            and (part in self.saved or _fingerprint(value) != self.key.shown(part))
        }

    def last_seen(self, part: Part) -> str:
        """What the row saved before is no one else's change, so the assistant can correct it."""
        return _fingerprint(self.saved[part]) if part in self.saved else self.key.shown(part)


NO_KEY = RowKey("", "", "", "")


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


def read_marks(course: Course, assignment: str, path: Path) -> MarksTakenIn:
    """Save every row that can be saved. An empty cell changes nothing."""
    outcome = MarksTakenIn()
    with course.lock(), open_ledger(course, assignment) as ledger:
        by_grade = defaultdict(list)
        for row in _read_rows(ledger, path):
            by_grade[row.key.grade].append(row)
        is_graded = {
            one.folder: one.graded for one in ledger.results() if one.student == one.folder
        }
        for book in _markbooks(ledger):
            with book.changing():
                for marked in book.answers(is_graded):
                    rows = by_grade.pop(marked.grade, [])
                    try:
                        is_saved = _take_in(book, marked, rows, is_graded[marked.student], path)
                    except InputError as error:
                        cause = f"{marked.student}, {book.question.label}: {error}"
                        outcome.refused |= {row.line: cause for row in rows}
                    else:
                        outcome.saved += is_saved
                        outcome.unchanged += len(rows) - is_saved
        mirror(ledger)
    for row in chain.from_iterable(by_grade.values()):
        who = row.student[:40]
        if row.key != NO_KEY:
            outcome.refused[row.line] = f"{who}: it is for no answer that counts in {assignment}"
        elif row.mark or row.comment:
            outcome.refused[row.line] = f"{who}: its key is missing or was edited"
    return outcome


def _take_in(
    book: Markbook, marked: MarkedAnswer, rows: list[Row], is_graded: bool, path: Path
) -> bool:
    """Gives whether the rows for this answer held anything new. Usually there is one row."""
    filled = [row for row in rows if row.entries()]
    if not filled:
        return False
    row, now = filled[0], RowKey.of(book, marked)
    if any(other.entries() != row.entries() for other in filled):
        raise InputError("another row has a different mark or comment for this answer")
    if not is_graded or now.answer != row.key.answer:
        raise InputError("the answer, or its points, changed after the sheet was written")
    new = {part for part, value in row.entries().items() if _fingerprint(value) != now.shown(part)}
    if Part.MARK in new and now.mark != row.last_seen(Part.MARK):
        score = number(marked.score) or "nothing"
        raise InputError(f"its mark was changed to {score} after the sheet was written")
    if Part.COMMENT in new and now.comment != row.last_seen(Part.COMMENT):
        raise InputError("its comment was changed after the sheet was written")
    mark = read_number(row.mark) if Part.MARK in new else marked.mark
    comment = row.comment if Part.COMMENT in new else marked.comment
    source = Source(getpass.getuser(), f"from {path.name}", sheet_row=str(row.key))
    book.save([NewMark(marked, mark, comment)], source)
    return bool(new)


def _read_rows(ledger: Ledger, path: Path) -> list[Row]:
    grid = read_grid(path)
    header = [name.strip().casefold() for name in grid.header]
    for name in ("mark", "comment", "key"):
        if header.count(name) != 1:
            raise InputError(
                f"{path.name} needs one column named {name!r}, and has {header.count(name)}. "
                "It must be a file that `residgrade marks -o` wrote."
            )
    saved, rows = saved_from_sheets(ledger.session, ledger.assignment), []
    # An answer may take many lines of a CSV file, and is still one row in a spreadsheet.
    numbers = grid.line_numbers if grid.dialect.sheet else count(len(grid.title_rows) + 2)
    for line, texts in zip(numbers, grid.rows, strict=False):
        cells = dict(zip(header, map(str.strip, texts), strict=True))
        comment = cells["comment"].replace("\r\n", "\n")
        if comment.startswith("'") and escape_formula(comment[1:]) == comment:
            comment = comment[1:]
        match = KEY.fullmatch(cells["key"].lower())
        key = RowKey(*match.groups()) if match else NO_KEY
        student = cells.get("student", "")
        rows.append(Row(line, student, key, cells["mark"], comment, saved.get(str(key), {})))
    return rows


def _require_taken_in(ledger: Ledger, output: Path) -> None:
    """Writing over an assistant's marks, before they were taken in, would lose them."""
    now = {
        marked.grade: RowKey.of(book, marked)
        for book in _markbooks(ledger)
        for marked in book.answers(ledger.submissions)
    }

    def would_be_lost(row: Row) -> bool:
        current = now.get(row.key.grade, NO_KEY)
        return any(
            _fingerprint(value) not in (current.shown(part), row.last_seen(part))
            for part, value in row.entries().items()
        )

    try:
        lost = sum(map(would_be_lost, _read_rows(ledger, output)))
    except InputError as error:
        raise InputError(f"{output} exists, and would be lost. Choose another name.") from error
    if lost:
        raise InputError(
            f"{output} holds {lost} marks or comments that are not in the gradebook. "
            "Take them in with --from, or choose another name."
        )
