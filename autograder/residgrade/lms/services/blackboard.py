"""Blackboard: ``Homework 1_aquill_attempt_2026-10-01-10-22-00_hw1.ipynb``, and the Grade Center."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import ClassVar

from residgrade.lms.inbound.archive import Entry
from residgrade.lms.services.base import Clues, GradeColumn, ParsedName, Service, SheetCells

_RECEIPT = re.compile(r"\ufeff?[^:\n]{1,20}: *([^\n]{0,200})\(([^()\n]+)\)\s*\n")
_COLUMN = re.compile(r"(.*) \[[^\[\]:]+: *(.*?)\] *\|(\d+)", re.DOTALL)


class BlackboardService(Service):
    name, title, key_kind = "blackboard", "Blackboard", "login"
    pattern = re.compile(
        r"(?P<who>[^/]+?_[^/]+?)_[^\W\d_]+"  # "attempt", which is translated
        r"_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>[^/]+))$"
    )
    headers: ClassVar = {
        "last": ("Last Name",),
        "first": ("First Name",),
        "login": ("Username",),
        "sis": ("Student ID",),
        "section": ("Child Course ID",),
    }
    not_uploaded = ("section",)
    separators = ",\t"
    sheet_help = "Grade Center > Work Offline > Download"
    upload_help = "Grade Center > Work Offline > Upload"
    excuse_help = "the cell's menu in the Grade Center > Exempt Grade"

    def parse_names(self, entries: Mapping[str, Entry], clues: Clues) -> dict[str, ParsedName]:
        matches = {path: match for path in entries if (match := self.pattern.match(path))}
        receipts = {}  # title_username -> name, username
        for path, match in matches.items():
            if not match["file"]:
                line = _RECEIPT.match(entries[path].read().decode(errors="replace"))
                if line and match["who"].endswith(f"_{line[2]}"):
                    receipts[match["who"]] = line[1].strip(), line[2]
        titles = {who.removesuffix(login) for who, (_, login) in receipts.items()}
        usual = titles.pop() if len(titles) == 1 else None
        usual = usual or _title({match["who"] for match in matches.values()}, clues)
        parsed = {}
        for path, match in matches.items():
            who = match["who"]
            if usual and who.startswith(usual):
                guess = who.removeprefix(usual)
            else:
                guess = who.rpartition("_")[2]
            name, login = receipts.get(who, ("", guess))
            title = who.removesuffix(login).removesuffix("_")
            parsed[path] = ParsedName(login, name, match["file"], match["time"], assignment=title)
        return parsed

    def grade_columns(self, sheet: SheetCells) -> list[GradeColumn]:
        columns = []
        for at, header in enumerate(sheet.header):
            if match := _COLUMN.fullmatch(header):
                points, _, display = match[2].partition(" ")
                if points[:1].isdigit():  # a calculated column has "up to 100"
                    numeric = display.lower() in ("", "score")
                    columns.append(GradeColumn(at, match[1], points, match[3], numeric))
        return columns


def _title(labels: Iterable[str], clues: Clues) -> str | None:
    """The start that all share. Titles and usernames may both hold underscores."""
    labels = list(labels)
    shared = os.path.commonprefix(labels)  # noqa: RUF071
    starts = [shared[: at + 1] for at, letter in enumerate(shared) if letter == "_"]

    def students(start: str) -> int:
        return sum(clues.is_student(label.removeprefix(start)) for label in labels)

    # The shortest that leaves the most known usernames. With none known, the longest.
    if any(map(students, starts)):
        return max(starts, key=students)
    return starts[-1] if starts else None
