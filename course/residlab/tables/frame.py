"""Text cells made into columns of numbers, dates and categories."""

import difflib
import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from residlab.errors import InputError
from residlab.tables.dates import is_date, to_dates
from residlab.tables.grid import Grid, read_grid
from residlab.tables.numbers import decimal_mark, is_number, to_number

_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "<na>"})
# Among labels these could be real categories.
_MISSING_NUMBER = _MISSING | {".", "-", "–", "—", "--", "?", "none", "missing", "n.a."}
_SPREADSHEET_ERROR = re.compile(r"#(?:DIV/0|VALUE|REF|NUM|NULL|SPILL)!|#NAME\?")
_TRUTH = {"false": 0.0, "true": 1.0}
_TOTALS = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})
_QUANTITY = re.compile(r"[$€£]\s?-?[\d.,]+|-?[\d.,]+\s?(?:[%$€£]|[^\W\d]{1,5})")
_MOST_DOSES = 12  # "10 mg" and "20 mg" are categories, but dozens of such values are numbers


def read_table(
    path: str | Path,
    *,
    needed: Collection[str] | None = None,
    groups: Collection[str] = (),
    labels: Collection[str] = (),
    decimal: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx file as people really save it.

    Parameters
    ----------
    path : str or pathlib.Path
        The file, of up to 100 MB. Its content decides its format, not its name.
    needed : collection of str, optional
        Columns to find in any letter case, which take the spelling asked for. An unclear cell in
        one is an error, and any other unclear column is left out. By default all are needed.
    groups : collection of str, optional
        Columns that are categories even if they look like numbers.
    labels : collection of str, optional
        The same, where categories may also differ by letter case alone.
    decimal : {".", ","}, optional
        The decimal mark, for numbers such as 1.234 that read both ways.
    sheet : str, optional
        The sheet, if a workbook holds several tables.

    Returns
    -------
    pandas.DataFrame
        Numbers, dates and categories, indexed by the file's line numbers.

    Examples
    --------
    >>> from pathlib import Path
    >>> from residlab.tables import read_table
    >>> _ = Path("doses.csv").write_text("dead;dose\\n3;0,5\\n7;1,5\\n")
    >>> read_table("doses.csv")["dose"].tolist()
    [0.5, 1.5]
    """
    grid = read_grid(path, sheet=sheet)
    try:
        _check_rows(grid)
        names = _names(grid.header, needed or ())
        usual_mark = decimal_mark(chain.from_iterable(grid.rows[:1000]))
        columns: dict[str, Any] = {}
        for position, name in names.items():
            try:
                column = _Column(name, grid, position)
                if name in groups or name in labels:
                    columns[name] = column.categories(any_case=name in labels)
                else:
                    columns[name] = column.values(decimal, usual_mark)
            except InputError:
                if needed is None or name in needed:
                    raise
    except InputError as error:
        raise InputError(f"{Path(path).name}: {error}") from error
    return pd.DataFrame(columns, index=pd.Index(grid.line_numbers, name="line"))


def _tidy(text: str) -> str:
    return text.strip() if text.isascii() else unicodedata.normalize("NFC", text.strip())


def _key(name: str) -> str:
    return re.sub(r"[\s_.]+", " ", _tidy(name).casefold())


def _check_rows(grid: Grid) -> None:
    if not grid.rows:
        raise InputError("there are no rows under the header.")
    for position, cell in enumerate(grid.rows[-1]):
        is_total = cell.strip(" :").casefold() in _TOTALS
        if is_total and sum(row[position] == cell for row in grid.rows) == 1:
            raise InputError(
                f"line {grid.line_numbers[-1]} ({cell.strip()!r}) looks like a summary of the "
                "rows above, not an observation. Delete it."
            )


def _names(header: list[str], needed: Collection[str]) -> dict[int, str]:
    """Each usable column's name, by position. A needed one takes the spelling asked for."""
    names = {position: name for position, cell in enumerate(header) if (name := _tidy(cell))}
    found = dict(names)
    for wanted in needed:
        exact = [at for at, name in found.items() if name == wanted]
        alike = [at for at, name in found.items() if _key(name) == _key(wanted)]
        matches = exact or [at for at in alike if found[at] not in needed]
        if not matches:
            close = difflib.get_close_matches(_key(wanted), map(_key, found.values()), 1, 0.5)
            guess = [f"Did you mean {name!r}? " for name in found.values() if _key(name) in close]
            listing = ", ".join(list(found.values())[:30]) + (", ..." if len(found) > 30 else "")
            raise InputError(
                f"there is no column {wanted!r}. {''.join(guess[:1])}The columns are {listing}."
            )
        if len(matches) > 1:
            raise InputError(f"{len(matches)} columns are called {wanted!r}. Rename all but one.")
        names[matches[0]] = wanted
    repeated = pd.Index(names.values()).duplicated(keep=False)
    if repeated.any() and not needed:
        name = list(names.values())[repeated.argmax()]
        raise InputError(f"several columns are called {name!r}. Rename all but one.")
    return {
        at: name for (at, name), twice in zip(names.items(), repeated, strict=True) if not twice
    }


def _why_no_date(text: str) -> str:
    cause = "could have the day or the month first" if is_date(text) else "is not a clear date"
    return f"{cause}. Write dates as 2024-12-31."


class _Column:
    """One column, worked on through its distinct values."""

    def __init__(self, name: str, grid: Grid, position: int) -> None:
        self.name, self.grid = name, grid
        cells = np.array([row[position] for row in grid.rows], dtype=object)
        self.codes, distinct = pd.factorize(cells)
        self.texts = [_tidy(text) for text in distinct]

    def values(self, decimal: str | None, usual_mark: str | None) -> Any:
        """The decimal mark is the user's, or else this column's, or else the file's usual one."""
        if (decimal or decimal_mark(self.texts[:100])) == ".":
            with suppress(ValueError):
                return self._plain_numbers()
        present = [text for text in self.texts if text.casefold() not in _MISSING_NUMBER]
        if present and all(text.casefold() in _TRUTH for text in present):
            return self._spread([_TRUTH.get(text.casefold()) for text in self.texts])
        sample = present[:50]
        if sum(map(is_date, sample)) > len(sample) / 2:
            return self._dates()
        mark = decimal or decimal_mark(present) or usual_mark
        numbers = [to_number(text, mark or ".") for text in self.texts]
        unread = np.array(
            [
                number is None and text.casefold() not in _MISSING_NUMBER
                for text, number in zip(self.texts, numbers, strict=True)
            ]
        )
        if not unread.any():
            if mark is None:
                self._refuse_two_readings(present)
            return self._spread(numbers)
        numeric = np.array([is_number(text) for text in self.texts])
        mostly_numbers = numeric[self.codes].sum() >= unread[self.codes].sum()
        has_units = len(present) > _MOST_DOSES and all(map(_QUANTITY.fullmatch, present))
        if mostly_numbers or has_units:
            raise self._error(
                self.texts[unread.argmax()],
                "is not a plain number, in a column of numbers. Correct the cell or leave it "
                f"empty; if the column holds categories, write factor({self.name}).",
            )
        return self.categories(any_case=False)

    def categories(self, *, any_case: bool) -> "pd.Categorical[str]":
        present = [text for text in dict.fromkeys(self.texts) if text.casefold() not in _MISSING]
        if error := next(filter(_SPREADSHEET_ERROR.fullmatch, present), None):
            raise self._error(error, "is a spreadsheet's error, not a category. Correct the cell.")
        spellings: dict[str, str] = {}
        for text in () if any_case else present:
            key = unicodedata.normalize("NFKC", text).casefold().rstrip(".")
            if (first := spellings.setdefault(key, text)) != text:
                raise self._error(
                    text,
                    f"differs from {first!r} only in letter case or form. Spell them alike, or "
                    f"write factor({self.name}) if they are different categories.",
                )
        if all(to_number(text) is not None for text in present):
            levels = sorted(present, key=lambda text: to_number(text) or 0)
        else:
            levels = sorted(present, key=lambda text: (text.casefold(), text.swapcase()))  # as R
        codes = pd.Index(levels, dtype=object).get_indexer(pd.Index(self.texts, dtype=object))
        return pd.Categorical.from_codes(codes[self.codes], pd.Index(levels))

    def _plain_numbers(self) -> Any:
        """The usual large column, read several times faster than cell by cell."""
        if re.search(r"[^-+.\deE]", "".join(text for text in self.texts if text != "NA")):
            raise ValueError
        return self._spread([None if text in ("", "NA") else float(text) for text in self.texts])

    def _dates(self) -> Any:
        dates = to_dates(self.texts)
        for text, unread in zip(self.texts, dates.isna(), strict=True):
            # To order rows by, 2024 or 2024-03 will do. Among days, it is a slip.
            is_partial = len(text) < len("2024-03-31") and not is_date(text)
            if (unread or is_partial) and text.casefold() not in _MISSING_NUMBER:
                raise self._error(text, _why_no_date(text))
        return dates.to_numpy()[self.codes]

    def _refuse_two_readings(self, present: list[str]) -> None:
        dialect = self.grid.dialect
        point_is_usual = dialect.separator == "," or dialect.sheet is not None
        for text in present:
            if "," in text or ("." in text and not point_is_usual):
                raise self._error(
                    text,
                    f"could be {to_number(text, '.'):g} or {to_number(text, ','):g}. "
                    "Give the decimal mark: --decimal . or --decimal ,",
                )

    def _spread(self, numbers: list[float | None]) -> np.ndarray:
        values = np.array(numbers, dtype=float)
        whole = bool(np.all((values == np.round(values)) & (np.abs(values) < 2**53)))
        return (values.astype(np.int64) if whole else values)[self.codes]

    def _error(self, text: str, problem: str) -> InputError:
        row = int(np.argmax(self.codes == self.texts.index(text)))
        line = self.grid.line_numbers[row]
        return InputError(f"line {line}, column {self.name!r}: {text[:40]!r} {problem}")
