"""The cells of an xlsx workbook, as text."""

import datetime
import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from residlab.errors import InputError

MAX_UNPACKED_BYTES = 200_000_000
MAX_CELLS = 20_000_000


def read_sheet(content: bytes, sheet: str | None) -> tuple[str, list[list[str]]]:
    """The name and rows of the given sheet, or else of the only visible sheet with a table."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                limit = MAX_UNPACKED_BYTES // 10**6
                raise InputError(f"it unpacks to over {limit} MB. Save the sheet as CSV.")
        # openpyxl warns of styles and extensions, which do not change a cell's value.
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            chosen = _choose(book.worksheets, sheet)
            return chosen.title, list(_rows(chosen))
    except InputError:
        raise
    except Exception as error:  # a damaged workbook fails in as many ways as it has parts
        raise InputError("it is not a readable xlsx workbook. Save it as xlsx or CSV.") from error


def write_sheet(rows: list[list[str]], sheet: str) -> bytes:
    """A workbook of one sheet, in which every cell is text and none a formula."""
    import openpyxl

    book = openpyxl.Workbook()
    book.active.title = sheet
    for line, row in enumerate(rows, 1):
        for column, text in enumerate(row, 1):
            if text:
                book.active.cell(line, column, text).data_type = "s"
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def _choose(sheets: list[Any], name: str | None) -> Any:
    if name is not None:
        for sheet in sheets:
            if sheet.title.casefold() == name.casefold():
                return sheet
        titles = ", ".join(repr(sheet.title) for sheet in sheets)
        raise InputError(f"it has no sheet {name!r}. Its sheets are {titles}.")
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    tables = [sheet for sheet in visible if _holds_a_table(sheet)] or [
        sheet for sheet in visible if any(map(any, _rows(sheet)))
    ]
    if len(tables) > 1:
        titles = ", ".join(repr(sheet.title) for sheet in tables)
        raise InputError(f"several sheets hold a table ({titles}). Choose a sheet.")
    return (tables or sheets)[0]


def _holds_a_table(sheet: Any) -> bool:
    wide = (row for row in _rows(sheet) if sum(map(bool, row)) > 1)
    return bool(next(wide, None) and next(wide, None))


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # the stated size is often wrong
    cells = 0
    for row in sheet.iter_rows(values_only=True):
        cells += len(row) + 1
        if cells > MAX_CELLS:
            raise InputError(f"it has more than {MAX_CELLS:,} cells.")
        yield [_text(value) for value in row]


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return "" if value is None else str(value)
