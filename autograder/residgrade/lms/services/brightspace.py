"""Brightspace: ``3101-7001 - Ada Quill - Oct 1, 2026 1022 AM/hw1.ipynb``, and the grade export."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, ClassVar

from residgrade.lms.service import GradeColumn, Service, Upload

if TYPE_CHECKING:
    from residgrade.lms.sheet import GradeSheet

_COLUMN = re.compile(r"(.*) Points Grade(?: *<(?:.*?MaxPoints: *([\d.,]+))?.*>)?", re.I | re.DOTALL)


class Brightspace(Service):
    name, title, key_kind = "brightspace", "Brightspace", "brightspace"
    pattern = re.compile(
        r"(?P<folder>(?P<user>[0-9]+)(?:-(?P<assignment>[0-9]+))? - (?P<name>[^/]+?) ?- "
        r"(?P<time>[^/\- ][^/\-]{0,30}?\b20\d\d\b[^/\-]{1,20}?))(?:/| - )(?P<file>.+)",
        re.DOTALL,
    )
    match_names = True
    own_files = ("index.html",)
    headers: ClassVar = {
        "sis": ("OrgDefinedId", "Org Defined ID"),
        "login": ("Username",),
        "last": ("Last Name",),
        "first": ("First Name",),
        "email": ("Email",),
        "end": ("End-of-Line Indicator",),
    }
    signatures = (("end",),)
    sheet_help = "Grades > Export, with Points grade, Last Name and First Name ticked"
    upload_help = "Grades > Import"
    feedback_help = "the assignment's Add Feedback Files"

    def upload(self, match: re.Match[str]) -> Upload:
        return Upload(
            key=match["user"],
            name=match["name"],
            file=match["file"],
            time=match["time"],
            assignment=match["assignment"] or "",
            feedback=f"{match['folder']}/",
        )

    def clean_id(self, role: str, cell: str) -> str:
        return cell.removeprefix("#")

    def is_student(self, sheet: GradeSheet, row: list[str]) -> bool:
        return "end" not in sheet.columns or any(cell.strip().startswith("#") for cell in row)

    def in_order(self, sheet: GradeSheet, positions: list[int]) -> list[int]:
        return sorted(positions, key=lambda at: at == sheet.columns.get("end"))

    def grade_columns(self, sheet: GradeSheet) -> list[GradeColumn]:
        matches = enumerate(map(_COLUMN.fullmatch, sheet.header))
        return [GradeColumn(at, match[1], match[2] or "") for at, match in matches if match]
