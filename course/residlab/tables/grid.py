"""A file's table as text cells, with the dialect needed to write it back."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median_high

from residlab.errors import InputError
from residlab.tables import workbook
from residlab.tables.numbers import is_number

MAX_BYTES = 100_000_000
_SAMPLE_ROWS = 200
_SEPARATORS = ("\t", ";", ",", "|")  # a tie goes to the first: commas also stand inside numbers
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n|\n|\r)', re.IGNORECASE)
_NO_CELLS = re.compile(r"|```\w*")  # nothing, or the fence around a table that was pasted
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"

Line = tuple[int, list[str]]


@dataclass(frozen=True)
class Dialect:
    """How a table was saved. ``sheet`` is set for a workbook, where the rest does not apply."""

    separator: str = ","
    encoding: str = "utf-8"
    byte_order_mark: bool = False
    newline: str = "\r\n"
    quote_all: bool = False
    sheet: str | None = None


@dataclass(frozen=True)
class Grid:
    """Cells as they were typed. Empty rows are left out, and rows are as long as the header."""

    header: list[str]
    rows: list[list[str]]
    line_numbers: list[int]
    title_rows: list[list[str]]
    dialect: Dialect


def read_grid(path: str | Path, *, sheet: str | None = None) -> Grid:
    """Read a CSV, TSV or xlsx file of up to 100 MB. Its content decides which, not its name."""
    with Path(path).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    try:
        if len(content) > MAX_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_BYTES // 10**6} MB.")
        if content.startswith(_OLD_EXCEL):
            raise InputError("it is an old or encrypted Excel file. Save it as xlsx or CSV.")
        if content.startswith(b"PK\x03\x04"):
            name, rows = workbook.read_sheet(content, sheet)
            return _grid(enumerate(rows, 1), Dialect(sheet=name))
        return _grid(*_read_text(content))
    except InputError as error:
        raise InputError(f"Cannot read {Path(path).name}: {error}") from error


def to_bytes(rows: list[list[str]], dialect: Dialect) -> bytes:
    """A text file that holds ``rows``, header included, in the given dialect."""
    text = io.StringIO(newline="")
    if dialect.byte_order_mark:
        text.write("\ufeff")
    csv.writer(
        text,
        delimiter=dialect.separator,
        lineterminator=dialect.newline,
        quoting=csv.QUOTE_ALL if dialect.quote_all else csv.QUOTE_MINIMAL,
    ).writerows(rows)
    return text.getvalue().encode(dialect.encoding)


def _read_text(content: bytes) -> tuple[Iterator[Line], Dialect]:
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if "\0" in text:
        raise InputError("it is not a CSV, TSV or xlsx file.")
    stated = _SEPARATOR_LINE.match(text)
    if stated:
        text = "\n" + text[stated.end() :]  # the blank line keeps line numbers true
    separator = stated[1] if stated else max(_SEPARATORS, key=lambda s: _regularity(text, s))
    if not stated and not _regularity(text, separator):
        separator = ","
    newline = re.search(r"\r\n|\n|\r", text[1:] if stated else text)
    quoted_line = rf'^"[^"\n]*"(?:{re.escape(separator)}"[^"\n]*")+\r?$'
    dialect = Dialect(
        separator=separator,
        encoding=decoded.original_encoding or "utf-8",
        byte_order_mark=decoded.detector.sniffed_encoding is not None,
        newline=newline[0] if newline else "\r\n",
        quote_all=len(re.findall(quoted_line, text[:20_000], re.MULTILINE)) > 1,
    )
    return _lines(text, separator), dialect


def _regularity(text: str, separator: str) -> int:
    """How many of the first rows this separator splits into one and the same number of cells."""
    start = io.StringIO(text[:100_000], newline="")
    rows = islice(csv.reader(start, delimiter=separator, skipinitialspace=True), _SAMPLE_ROWS)
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _lines(text: str, separator: str) -> Iterator[Line]:
    # An open quote swallows all later rows. It shows by swallowing this last line too.
    source = io.StringIO(text + "\n\0", newline="")
    reader = csv.reader(source, delimiter=separator, skipinitialspace=f'{separator} "' in text)
    number = 1
    try:
        for row in reader:
            if row == ["\0"]:
                return
            if row and row[-1].endswith("\0"):
                break
            yield number, row
            number = reader.line_num + 1
    except csv.Error:
        pass
    raise InputError(f"line {number} opens a quotation mark that never closes, or is too long.")


def _grid(lines: Iterator[Line], dialect: Dialect) -> Grid:
    numbers, rows = [], []
    for number, row in lines:
        if not _NO_CELLS.fullmatch("".join(row).strip()):
            numbers.append(number)
            rows.append(row)
    if not rows:
        raise InputError("it is empty.")
    start = _header_position(rows[:_SAMPLE_ROWS])
    header, body, numbers = rows[start], rows[start + 1 :], numbers[start + 1 :]
    width = len(header)
    if width * len(body) > workbook.MAX_CELLS:
        raise InputError(f"it has more than {workbook.MAX_CELLS:,} cells.")
    for number, row in zip(numbers, body, strict=True):
        if len(row) != width:
            if _filled(row[width:]):
                raise InputError(
                    f"line {number} has {len(row)} cells, but the header has {width}. Name every "
                    f"column, and quote any cell that holds {dialect.separator!r}."
                )
            row[:] = row[:width] + [""] * (width - len(row))
    return Grid(header, body, numbers, rows[:start], dialect)


def _filled(row: list[str]) -> list[str]:
    return [text for cell in row if (text := cell.strip())]


def _header_position(rows: list[list[str]]) -> int:
    """The header is the first row as full as a usual one. Titles and notes above it are short."""
    cells = [_filled(row) for row in rows]
    usual = median_high(map(len, cells[len(cells) // 2 :]))
    position = next(index for index, row in enumerate(cells) if len(row) >= usual)
    numeric = [is_number(cell) for cell in cells[position]]
    if any(numeric) and position > 0 and 2 * len(cells[position - 1]) >= usual:
        position -= 1  # that was data, under a header with a gap, as above R's row names
    elif all(numeric):
        raise InputError("its first row holds numbers. Put the names of the columns above it.")
    return position
