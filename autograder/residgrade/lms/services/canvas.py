"""Canvas: ``quillada_LATE_1101_90001_hw1.ipynb``, and the Gradebook's export."""

import re
from collections.abc import Mapping
from typing import ClassVar

from residgrade.course.names import words
from residgrade.lms.inbound.archive import Entry
from residgrade.lms.services.base import Clues, GradeColumn, ParsedName, Service, SheetCells

_NAME_OF_FILE = r"""(?x)
    (?P<prefix>
        (?: (?P<early>(?:LATE|late)_)? anon_ (?P<anonymous>[A-Za-z0-9]{{5}})
          | (?: (?!LATE_) (?P<name>[^/ .]*?{name_ends}) _ )?  # no name, if it has no letters
            (?P<late>(?:LATE|late)_)? (?P<user>[0-9]+)
        )
        _ (?: (?P<serial>[0-9]{{1,18}}) _ | (?=(?:text|link)\.html$) )  # typed text has no number
    )
    (?P<file>[^/]+)$
"""
# Canvas takes "_1_" out of a name, so only a name's end can pass for the user's number.
_NAME_ENDS_IN_NUMBER = re.compile(_NAME_OF_FILE.format(name_ends="_[0-9]+"))


class CanvasService(Service):
    name, title, key_kind = "canvas", "Canvas", "canvas"
    pattern = re.compile(_NAME_OF_FILE.format(name_ends=""))
    loose_names = True
    headers: ClassVar = {
        "name": ("Student",),
        "last": ("LastName",),
        "first": ("FirstName",),
        "key": ("ID",),
        "sis": ("SIS User ID",),
        "login": ("SIS Login ID",),
        "integration": ("Integration ID",),
        "account": ("Root Account",),
        "section": ("Section",),
    }
    signatures = (("key", "section", "login"), ("key", "section", "sis"))
    separators = ",;"
    sheet_help = "Grades > Export"
    upload_help = "Grades > Import"
    feedback_help = "the assignment's Re-Upload Submissions"
    excused = "EX"
    penalty_help = (
        "If the course has a late policy in Canvas too (Grades > Settings > Late Policies), Canvas "
        "deducts a second time. Keep one of the two."
    )
    groups_help = "People > the group set > Import > Download Course Roster CSV"

    def parse_names(self, entries: Mapping[str, Entry], clues: Clues) -> dict[str, ParsedName]:
        parsed = super().parse_names(entries, clues)
        for path, usual in parsed.items():
            if not usual.anonymous and (match := _NAME_ENDS_IN_NUMBER.match(path)):
                parsed[path] = self._likelier(usual, self.parse_name(match), clues)
        return parsed

    def _likelier(self, usual: ParsedName, numbered: ParsedName, clues: Clues) -> ParsedName:
        """``team_1_1101_9001_hw.ipynb`` is user 1101's for "team_1", or else user 1's."""

        def evidence(reading: ParsedName) -> tuple[bool, bool, bool]:
            listed = clues.listed_name(self.key_kind, reading.key)
            is_own_name = listed is not None and not self.names_group(reading.name, listed)
            # Groups are numbered from 1, and users far beyond.
            return is_own_name, listed is not None, len(reading.key) > 2

        return max(usual, numbered, key=evidence)

    def names_group(self, in_download: str, on_roster: str) -> bool:
        return sorted("".join(words(in_download))) != sorted("".join(words(on_roster)))

    def parse_name(self, match: re.Match[str]) -> ParsedName:
        return ParsedName(
            key=match["user"] or match["anonymous"],
            name=match["name"] or "",
            file=match["file"],
            late=bool(match["late"] or match["early"]),
            serial=int(match["serial"] or 0),
            anonymous=bool(match["anonymous"]),
            feedback=match["prefix"] if match["serial"] else "",
        )

    def is_student(self, sheet: SheetCells, row: list[str]) -> bool:
        return [sheet.cell(row, role) for role in ("name", "last", "first")] not in (
            ["Student, Test", "", ""],
            ["", "Student", "Test"],
        )

    def in_order(self, sheet: SheetCells, positions: list[int]) -> list[int]:
        first = [sheet.columns[role] for role in self.headers if role in sheet.columns]
        return list(dict.fromkeys([*first, *positions]))

    def grade_columns(self, sheet: SheetCells) -> list[GradeColumn]:
        if not sheet.columns.keys() >= {"key", "section"}:
            return []
        unowned = (row for row in sheet.rows if not sheet.cell(row, "key"))
        maxima = [row for row in unowned if "points possible" in "".join(row).lower()]
        columns = []
        for at, header in enumerate(sheet.header):
            points = maxima[0][at].strip() if maxima else ""
            match = re.fullmatch(r"(.*) \((\d+)\)", header, re.DOTALL)
            if match and "read only" not in points and not header.startswith("Override "):
                columns.append(GradeColumn(at, match[1], points, match[2]))
        return columns
