"""The one reader of columns of dates, which as text would sort alphabetically."""

import re
from typing import Any

import pandas as pd

_TIME = r"(?:[ T,]+\d\d?:\d\d.*)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = re.compile(rf"\d{{4}}([-/.])\d\d?\1\d\d?{_TIME}")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(?:\d\d){{1,2}}{_TIME}")
_NAMED = re.compile(rf"(?:\d\d?[- ]{_MONTH}|{_MONTH} \d\d?),?[- ](?:\d\d){{1,2}}{_TIME}", re.I)


def is_date(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in (_YEAR_FIRST, _YEAR_LAST, _NAMED))


def to_dates(texts: list[str]) -> "pd.Series[pd.Timestamp]":
    """NaT for what is no date, or could be read with either the day or the month first.

    The column settles that: one 31/12/2024 makes 01/02/2024 the first of February.
    """
    cells = pd.Series(texts, dtype=object)
    dates = _parse(cells, format="ISO8601")
    others = cells[dates.isna()]
    others = others[[is_date(text) for text in others]]
    matches = {at: match for at, text in others.items() if (match := _YEAR_LAST.fullmatch(text))}
    day_first = any(int(match[1]) > 12 or match[2] == "." for match in matches.values())
    month_first = any(int(match[3]) > 12 for match in matches.values())
    year_last = others.index.isin(matches)
    dates = dates.fillna(_parse(others[~year_last], format="mixed"))
    if day_first == month_first:
        return dates
    return dates.fillna(_parse(others[year_last], format="mixed", dayfirst=day_first))


def _parse(cells: "pd.Series[Any]", **rule: Any) -> "pd.Series[pd.Timestamp]":
    dates = pd.to_datetime(cells, utc=True, errors="coerce", **rule)
    return dates.dt.tz_localize(None).dt.as_unit("us")
