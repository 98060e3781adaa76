"""The cells of an xlsx workbook, as text."""

import io
import zipfile
from typing import Any

from residlab.errors import InputError

MAX_UNPACKED_BYTES = 200_000_000
MAX_CELLS = 20_000_000


def read_sheet(content: bytes, sheet: str | None) -> tuple[str, list[list[str]]]:
    """The name and rows of the given sheet, or else of the only visible sheet with a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                limit = MAX_UNPACKED_BYTES // 10**6
                raise InputError(f"it unpacks to over {limit} MB. Save the sheet as CSV.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None:
            name = _named(book.sheet_names, sheet)
            return name, _rows(book, name)
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        return _only_table({name: _rows(book, name) for name in visible})
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"it is not a readable xlsx workbook ({error}). Save it as xlsx or CSV."
        ) from error


def _named(names: list[str], wanted: str) -> str:
    for name in names:
        if name.casefold() == wanted.casefold():
            return name
    raise InputError(f"it has no sheet {wanted!r}. Its sheets are {', '.join(map(repr, names))}.")


def _only_table(sheets: dict[str, list[list[str]]]) -> tuple[str, list[list[str]]]:
    tables = [name for name, rows in sheets.items() if _holds_a_table(rows)] or [
        name for name, rows in sheets.items() if any(map(any, rows))
    ]
    if not tables:
        raise InputError("it is empty.")
    if len(tables) > 1:
        titles = ", ".join(map(repr, tables))
        raise InputError(f"several sheets hold a table ({titles}). Choose a sheet.")
    return tables[0], sheets[tables[0]]


def _holds_a_table(rows: list[list[str]]) -> bool:
    wide = (row for row in rows if sum(map(bool, row)) > 1)
    return bool(next(wide, None) and next(wide, None))


def _rows(book: Any, name: str) -> list[list[str]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    last_row, last_column = sheet.end or (0, 0)
    if (last_row + 1) * (last_column + 1) > MAX_CELLS:
        raise InputError(f"it has more than {MAX_CELLS:,} cells.")
    # Empty rows at the top are kept, so that line numbers are the sheet's own.
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    return [[cell if type(cell) is str else _text(cell) for cell in row] for row in rows]


def _text(value: Any) -> str:
    if isinstance(value, float):
        return str(int(value) if value.is_integer() else value)
    return str(getattr(value, "value", value))  # an error, such as #REF!, holds its own text
