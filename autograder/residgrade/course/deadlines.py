"""Reading dates and extensions, in the course's time zone."""

import re
import warnings
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from dateutil import parser, tz

from residlab.errors import InputError

# Only abbreviations with one meaning. CST, IST or BST are understood when the course is there.
HOURS_FROM_UTC = {
    "UTC": 0, "GMT": 0, "Z": 0, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11, "NZST": 12,
    "NZDT": 13,
}  # fmt: skip
DURATION = re.compile(r"\+?\s*(\d{1,5}(?:\.\d+)?)\s*(minute|hour|day|week)s?", re.IGNORECASE)


def parse_time(text: str, zone: ZoneInfo) -> datetime:
    """Read a moment in the zone it states, or else in the course's zone.

    A date alone means the end of that day.
    """
    written, _, place = text.strip().rpartition(" ")
    if "/" in place and place in available_timezones():
        return parse_time(written, ZoneInfo(place))
    # dateutil reads "UTC-4" as POSIX does, four hours ahead.
    text = re.sub(r"\b(?:UTC|GMT)\s*(?=[+-]\d)", "", text.strip())
    year_first = bool(re.match(r"\d{4}", text))
    readings = {
        _parse(text, zone, default=datetime(year, month, day), dayfirst=dayfirst and not year_first)
        for year, month, day, dayfirst in [(2000, 1, 1, False), (2004, 3, 3, True)]
    }
    if len(readings) > 1:
        raise InputError(f"{text!r} could be more than one date. Write it as 2027-01-31 23:59.")
    moment = readings.pop()
    if _parse(text, zone, default=datetime(2000, 1, 1, 1)).hour != moment.hour:
        moment = moment.replace(hour=23, minute=59, second=59)
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _parse(text: str, zone: ZoneInfo, default: datetime, dayfirst: bool = False) -> datetime:
    def find_zone(name: str | None, offset: int | None) -> tzinfo | None:
        if offset is not None or name is None:
            return None if offset is None else tz.tzoffset(name, offset)
        year = datetime.now(UTC).year
        seasons = [datetime(year, month, 15, tzinfo=zone) for month in (1, 7)]
        known = {key: timedelta(hours=hours) for key, hours in HOURS_FROM_UTC.items()}
        known |= {str(season.tzname()): season.utcoffset() or timedelta() for season in seasons}
        if name not in known:
            raise ValueError(f"the zone {name} is unknown or has several meanings; use +0100 or so")
        return tz.tzoffset(name, known[name])

    try:
        with warnings.catch_warnings(action="ignore"):
            return parser.parse(text.upper(), default=default, dayfirst=dayfirst, tzinfos=find_zone)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{text[:80]!r} is not a date and time: {str(error)[:120]}") from error


def extended_due(due: datetime, extension: str, zone: ZoneInfo) -> datetime:
    """An extension is a length of time, as in "2 days", or the new date itself."""
    if duration := DURATION.fullmatch(extension.strip()):
        # Added on the wall clock, so "2 days" ends at the same hour across a clock change.
        return due + timedelta(**{f"{duration[2].lower()}s": float(duration[1])})
    return parse_time(extension, zone)
