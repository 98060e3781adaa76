"""Submission times as an LMS writes them: with no zone, and in the instructor's language."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo

from residgrade.course.deadlines import parse_time
from residgrade.course.names import fold

LANGUAGES = ("en", "de", "fr", "es", "pt", "it", "nl", "sv", "da", "nb")
_CLOCK = re.compile(r"(?<!\d)(\d{1,2}?)\s?[:_h]?\s?(\d\d)(?::(\d\d))?\s*(?:([ap])\.?\s?m\.?)?$")


@cache
def read_time(text: str, zone: ZoneInfo) -> datetime:
    """The moment, in UTC. In the hour that a clock change repeats, it is the earlier one."""
    moment = None
    with suppress(ValueError):
        if re.fullmatch(r"\d{4}(-\d\d){5}", text):
            moment = datetime.strptime(text, "%Y-%m-%d-%H-%M-%S").replace(tzinfo=zone)
        else:
            moment = _with_month_name(fold(text), zone)
    return (moment or parse_time(text, zone)).astimezone(UTC)


def _with_month_name(text: str, zone: ZoneInfo) -> datetime | None:
    """Reads "Oct 1, 2026 1022 AM" and "Donnerstag, 1. Oktober 2026, 10:22" alike."""
    clock = _CLOCK.search(text.removesuffix(" uhr"))
    if not clock:
        return None
    date = text[: clock.start()]
    year, day = re.findall(r"\b\d{4}\b", date), re.findall(r"\b\d{1,2}\b", date)
    month = _month(frozenset(re.findall(r"[^\W\d]{3,}", date)))
    if len(year) != 1 or len(day) != 1 or not month:
        return None
    hour = int(clock[1]) % 12 + 12 * (clock[4] == "p") if clock[4] else int(clock[1])
    seconds = int(clock[3] or 0)
    return datetime(int(year[0]), month, int(day[0]), hour, int(clock[2]), seconds, tzinfo=zone)


def _month(words: frozenset[str]) -> int | None:
    for language in LANGUAGES:
        if months := {number for word in words if (number := _months(language).get(word))}:
            return months.pop() if len(months) == 1 else None
    return None


@cache
def _months(language: str) -> dict[str, int]:
    from babel import Locale

    names = Locale(language).months["format"]
    return {
        fold(name).strip("."): number
        for width in ("wide", "abbreviated")
        for number, name in names[width].items()
    }
