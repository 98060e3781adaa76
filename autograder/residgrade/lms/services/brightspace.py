"""Brightspace: ``3101-7001 - Ada Quill - Oct 1, 2026 1022 AM/hw1.ipynb``, and the grade export."""

import re
from typing import ClassVar

from residgrade.lms.services.base import GradeColumn, ParsedName, Service, SheetCells

_COLUMN = re.compile(r"(.*) Points Grade(?: *<(?:.*?MaxPoints: *([\d.,]+))?.*>)?", re.I | re.DOTALL)


class BrightspaceService(Service):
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
        "section": ("Sections", "Section Membership", "Section"),
        "end": ("End-of-Line Indicator",),
    }
    signatures = (("end",),)
    not_uploaded = ("section",)
    sheet_help = "Grades > Export, with Points grade, Last Name and First Name ticked"
    upload_help = "Grades > Import"
    feedback_help = "the assignment's Add Feedback Files"
    excuse_help = "Grades > the item's Enter Grades > Exempt"

    def parse_name(self, match: re.Match[str]) -> ParsedName:
        return ParsedName(
            key=match["user"],
            name=match["name"],
            file=match["file"],
            time=match["time"],
            assignment=match["assignment"] or "",
            feedback=f"{match['folder']}/",
        )

    def clean_id(self, role: str, cell: str) -> str:
        return cell.removeprefix("#")

    def is_student(self, sheet: SheetCells, row: list[str]) -> bool:
        return "end" not in sheet.columns or any(cell.strip().startswith("#") for cell in row)

    def in_order(self, sheet: SheetCells, positions: list[int]) -> list[int]:
        return sorted(positions, key=lambda at: at == sheet.columns.get("end"))

    def grade_columns(self, sheet: SheetCells) -> list[GradeColumn]:
        matches = enumerate(map(_COLUMN.fullmatch, sheet.header))
        return [GradeColumn(at, match[1], match[2] or "") for at, match in matches if match]
