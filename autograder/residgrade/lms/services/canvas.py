"""Canvas: ``quillada_LATE_1101_90001_hw1.ipynb``, and the Gradebook's export."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, ClassVar

from residgrade.lms.service import GradeColumn, Service, Upload

if TYPE_CHECKING:
    from residgrade.lms.sheet import GradeSheet


class Canvas(Service):
    name, title, key_kind = "canvas", "Canvas", "canvas"
    pattern = re.compile(
        r"(?P<prefix>(?:(?P<early>(?:LATE|late)_)?anon_(?P<anonymous>[A-Za-z0-9]{5})"
        r"|(?:(?!LATE_)(?P<name>[^/ .]*?)_)?(?P<late>(?:LATE|late)_)?(?P<user>[0-9]+))"
        r"_(?:(?P<serial>[0-9]{1,18})_|(?=(?:text|link)\.html$)))(?P<file>[^/]+)$"
    )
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

    def upload(self, match: re.Match[str]) -> Upload:
        return Upload(
            key=match["user"] or match["anonymous"],
            name=match["name"] or "",
            file=match["file"],
            late=bool(match["late"] or match["early"]),
            serial=int(match["serial"] or 0),
            anonymous=bool(match["anonymous"]),
            feedback=match["prefix"] if match["serial"] else "",
        )

    def is_student(self, sheet: GradeSheet, row: list[str]) -> bool:
        return [sheet.cell(row, role) for role in ("name", "last", "first")] not in (
            ["Student, Test", "", ""],
            ["", "Student", "Test"],
        )

    def in_order(self, sheet: GradeSheet, positions: list[int]) -> list[int]:
        first = [sheet.columns[role] for role in self.headers if role in sheet.columns]
        return list(dict.fromkeys([*first, *positions]))

    def grade_columns(self, sheet: GradeSheet) -> list[GradeColumn]:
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
