"""Columns of dates, which would otherwise become categories in alphabetical order."""

import re

import pandas as pd

_TIME = r"(?:[ T,]+\d\d?:\d\d.*)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = re.compile(rf"\d{{4}}([-/.])\d\d?\1\d\d?{_TIME}")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(?:\d\d){{1,2}}{_TIME}")
_NAMED = re.compile(rf"(?:\d\d?[- ]{_MONTH}|{_MONTH} \d\d?),?[- ](?:\d\d){{1,2}}{_TIME}", re.I)


def is_date(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in (_YEAR_FIRST, _YEAR_LAST, _NAMED))


def to_dates(texts: list[str]) -> "pd.Series[pd.Timestamp]":
    """NaT for what is no date, or could be read with either the day or the month first."""
    matches = [match for text in texts if (match := _YEAR_LAST.fullmatch(text))]
    day_first = any(int(match[1]) > 12 or match[2] == "." for match in matches)
    month_first = any(int(match[3]) > 12 for match in matches)
    cells = pd.Series([text if is_date(text) else None for text in texts], dtype=object)
    year_last = cells.str.fullmatch(_YEAR_LAST.pattern).eq(True)

    def read(chosen: "pd.Series[bool]", day_first: bool) -> "pd.Series[pd.Timestamp]":
        return pd.to_datetime(
            cells.where(chosen), format="mixed", dayfirst=day_first, utc=True, errors="coerce"
        ).dt.tz_localize(None)

    return read(year_last & (day_first != month_first), day_first).where(
        year_last, read(~year_last, False)
    )
