"""The one reader of dates and times: deadlines, an LMS's files, and columns of data.

dateutil does the parsing, and Babel gives the months' names in other languages. Where dateutil
would guess (a missing year, the order of day and month, a zone's abbreviation), this refuses.
"""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from dateutil import parser

from residlab.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

LANGUAGES = ("de", "fr", "es", "pt", "it", "nl", "sv", "da", "nb")  # besides English
# Only abbreviations with one meaning. CST, IST or BST are understood when the course is there.
HOURS_FROM_UTC = {
    "UTC": 0, "GMT": 0, "Z": 0, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11, "NZST": 12,
    "NZDT": 13,
}  # fmt: skip
_LONGEST = 100  # characters
_ADVICE = "Write it as 2027-01-31 23:59."

_WORD = r"[^\W\d_]+"
# The forms that give a day, a month and a year.
_YEAR_FIRST = re.compile(r"(?<!\d)(?:\d{4}[-/. ]\d\d?[-/. ]\d\d?(?!\d)|\d{8})")
_YEAR_LAST = re.compile(r"\b(\d\d?)([-/. ]|\. )(\d\d?)(?:[-/.]\d\d|\2\d{4})(?!\d)")
_MONTH_BY_NAME = re.compile(
    rf"{_WORD}.*\d{{4}}|\d{{4}}\W+{_WORD}"  # 1 Feb 2027, 2027 Feb 1
    rf"|\d\W*{_WORD}\W*\d\d|{_WORD}(?:\W+\d\d?,? |-\d\d-)\d\d"  # 1-Feb-27; Feb 1, 27; Feb-01-27
)
_CLOCK = re.compile(r"(?<![\d+-])\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M\b)?")
# Spellings that dateutil misreads or rejects, each with what it means.
_RESPELLINGS = [
    (re.compile(r"(?<=\d) ?([AP])\.? ?M\b\.?"), r" \1M"),  # it takes the M of P.M. for a zone
    (re.compile(r"^(\d{4}-\d\d-\d\d)-(\d\d)-(\d\d)-(\d\d)$"), r"\1 \2:\3:\4"),  # Blackboard's
    # Brightspace's "2026 1022 AM", since a file's name holds no colon; Danish "2026, 10.22".
    (re.compile(r"(?<=\D\d{4})[ ,]+(\d\d??) ?[._H]? ?(\d\d)(?=(?: ?[AP]M)?$)"), r" \1:\2"),
    (re.compile(r"\b(?:UTC|GMT) ?(?=[+-]\d)"), ""),  # it reads UTC-4 as POSIX does: 4 hours ahead
]
_LINKING_WORDS = {"DE", "DEL", "DEN", "A", "LAS", "À", "ÀS", "ALLE", "KL", "OM", "UM", "UHR", "UUR"}
_ENGLISH = parser.parserinfo()


class _Written(NamedTuple):
    """All that a text says of a moment."""

    moment: datetime  # with a zone only if one is stated; the month first, if it could be either
    has_clock: bool
    has_two_readings: bool  # as 01/02/2027 has
    day_first: bool | None  # the order that it shows, as 31/12/2027 does


def read_time(text: str, zone: ZoneInfo, day_first: bool | None = None) -> datetime:
    """A moment in the zone that it states, or else in this one. A date alone is that day's end.

    In the hour that a change of the clocks repeats, it is the earlier moment. ``day_first`` is
    what ``day_order`` found in the text's column.
    """
    written = _read(text, zone)
    moment = _in_order(written, written.day_first if day_first is None else day_first)
    if moment is None:
        first, second = written.moment, _swapped(written.moment)
        raise InputError(
            f"{text!r} could be more than one date: {first.day} {first:%B} or {second.day} "
            f"{second:%B %Y}. Write it with {first:%Y-%m-%d} or {second:%Y-%m-%d}."
        )
    if not written.has_clock:
        moment = moment.replace(hour=23, minute=59, second=59)
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def day_order(texts: Iterable[str]) -> bool | None:
    """Whether a column has the day before the month: one 31/12/2024 settles its 01/02/2024."""
    return _shared_order(map(_read_or_none, texts))


def is_date(text: str) -> bool:
    """Whether a cell holds a date. 20270131 is taken for a number."""
    return not text.isdecimal() and _read_or_none(text) is not None


def to_dates(texts: Sequence[str]) -> "pd.Series[pd.Timestamp]":
    """A column's dates, in UTC where they state a zone. NaT for what is not one clear date."""
    import pandas as pd  # slow, and the grader reads its dates without it

    def timestamps(cells: Sequence[Any]) -> "pd.Series[pd.Timestamp]":
        column = pd.Series(cells, dtype=object)
        dates = pd.to_datetime(column, format="ISO8601", utc=True, errors="coerce")
        return dates.dt.tz_localize(None).dt.as_unit("us").copy()  # pandas 2 gives a view

    dates = timestamps(texts)  # the usual column, read many times faster than cell by cell
    others = [_read_or_none(texts[at]) for at in dates.index[dates.isna()]]
    day_first = _shared_order(others)
    moments = [_in_order(written, day_first) if written else None for written in others]
    dates[dates.isna()] = timestamps(moments).to_numpy()
    return dates


def _shared_order(column: Iterable[_Written | None]) -> bool | None:
    orders = {written.day_first for written in column if written} - {None}
    return orders.pop() if len(orders) == 1 else None


def _in_order(written: _Written, day_first: bool | None) -> datetime | None:
    if not written.has_two_readings:
        return written.moment
    if day_first is None:
        return None
    return _swapped(written.moment) if day_first else written.moment


def _swapped(moment: datetime) -> datetime:
    return moment.replace(month=moment.day, day=moment.month)


def _read_or_none(text: str) -> _Written | None:
    try:
        return _read(text, UTC)
    except InputError:
        return None


def _read(text: str, zone: tzinfo) -> _Written:
    if len(text) > _LONGEST:
        raise InputError(f"{text[:40]!r}… is too long for a date. {_ADVICE}")
    before, _, place = text.strip().rpartition(" ")
    if re.match(r"[A-Z]\w+/", place) and place in _places():
        written = _read(before, ZoneInfo(place))
        stated = written.moment.tzinfo or ZoneInfo(place)
        return written._replace(moment=written.moment.replace(tzinfo=stated))
    plain = " ".join(text.upper().split())
    for spelling, meaning in _RESPELLINGS:
        plain = spelling.sub(meaning, plain)
    try:
        # A column has far fewer days, and times of day, than cells. So each is parsed once.
        clock = _CLOCK.search(plain)
        written = _read_day(_CLOCK.sub("00:00", plain, count=1), zone)
        if not clock:
            return written
        moment = datetime.combine(written.moment, _read_clock(clock[0]), written.moment.tzinfo)
    except (ValueError, OverflowError) as error:
        cause = str(error) if isinstance(error, InputError) else "is not a date."
        raise InputError(f"{text!r} {cause} {_ADVICE}") from error
    return written._replace(moment=moment)


@lru_cache(maxsize=20_000)
def _read_day(text: str, zone: tzinfo) -> _Written:
    year_first = _YEAR_FIRST.search(text)
    year_last = None if year_first else _YEAR_LAST.search(text)
    if not (year_first or year_last or _MONTH_BY_NAME.search(text)):
        raise InputError("does not give a day, a month and a year.")
    # dateutil takes what is missing from a default, so two defaults show what that is.
    parse = partial(parser.parse, _in_english(text), tzinfos=partial(_stated_zone, zone))
    moment, other = parse(default=datetime(2000, 1, 1)), parse(default=datetime(2004, 3, 3, 1))
    if moment.date() != other.date():
        raise InputError("does not give a day, a month and a year.")
    has_clock = moment.hour == other.hour
    if not year_last:
        return _Written(moment, has_clock, has_two_readings=False, day_first=None)
    first, separator, second = int(year_last[1]), year_last[2], int(year_last[3])
    if {first, second} != {moment.day, moment.month}:
        raise InputError("is not a date.")  # dateutil takes 45/10/12 for a day in 2045
    if max(first, second) > 12:
        return _Written(moment, has_clock, has_two_readings=False, day_first=first > 12)
    day_first = True if "." in separator else None  # those who write dots put the day first
    return _Written(moment, has_clock, has_two_readings=first != second, day_first=day_first)


@lru_cache(maxsize=20_000)
def _read_clock(text: str) -> time:
    is_iso = text[2] == ":" and text[-1].isdecimal()
    return time.fromisoformat(text) if is_iso else parser.parse(text).time()


def _stated_zone(own: tzinfo, name: str | None, offset: int | None) -> tzinfo | None:
    """For dateutil: the zone of an offset in seconds, or of an abbreviation."""
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name is None:
        return None
    for month in (1, 7):
        season = datetime(datetime.now(UTC).year, month, 15, tzinfo=own)
        if season.tzname() == name:
            return timezone(season.utcoffset() or timedelta())
    if name not in HOURS_FROM_UTC:
        raise InputError(f"has the zone {name}, which is unknown or has several meanings.")
    return timezone(timedelta(hours=HOURS_FROM_UTC[name]))


@cache
def _places() -> set[str]:
    return available_timezones()


def _in_english(text: str) -> str:
    """The text with its month in English, and without another language's weekday."""
    words = re.findall(_WORD, text)
    # Spanish "mar, 5 mar" is a Tuesday in March: two months are not English, and the last counts.
    if all(map(_is_english, words)) and sum(bool(_ENGLISH.month(word)) for word in words) < 2:
        return text
    for language in LANGUAGES:
        months, weekdays = _calendar(language)
        known = months.keys() | weekdays | _LINKING_WORDS
        named = [word for word in words if word in months]
        if named and all(word in known or _is_english(word) for word in words):
            parts = re.split(f"({_WORD})", text)
            month_at = max(at for at, part in enumerate(parts) if part in months)
            parts = ["" if part in known else part for part in parts]
            parts[month_at] = _ENGLISH.MONTHS[months[named[-1]] - 1][0]
            return "".join(parts)
    return text


def _is_english(word: str) -> bool:
    is_name = _ENGLISH.month(word) is not None or _ENGLISH.weekday(word) is not None
    return is_name or _ENGLISH.jump(word) or word in HOURS_FROM_UTC or word in ("AM", "PM")


@cache
def _calendar(language: str) -> tuple[dict[str, int], set[str]]:
    """The number of each month's name, and the words in the weekdays' names. All in capitals."""
    from babel import Locale

    locale, months, weekdays = Locale(language), {}, set()
    for width in ("wide", "abbreviated"):
        for number, name in locale.months["format"][width].items():
            months[name.upper().rstrip(".")] = number
        for name in locale.days["format"][width].values():
            weekdays.update(re.findall(_WORD, name.upper()))
    return months, weekdays
