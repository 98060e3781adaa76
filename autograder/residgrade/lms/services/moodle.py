"""Moodle: ``Ada Quill_501_assignsubmission_file/hw1.ipynb``, and the grading worksheet."""

import re
from collections import Counter
from typing import ClassVar

from residgrade.course.names import safe_file_name
from residgrade.lms.services.base import GradeColumn, ParsedName, Service, SheetCells

# Moodle joins the parts of a status with " - ".
_DRAFTS = ("draft (not submitted)", "entwurf (nicht abgegeben)")
_EXTENSION = re.compile(
    r"(?:Extension granted until|Verlängertes Abgabeende bis|Erweiterung der Abgabe möglich bis)"
    r": *(.*?)(?: -|$)",
    re.IGNORECASE,
)


class MoodleService(Service):
    name, title, key_kind = "moodle", "Moodle", "moodle"
    pattern = re.compile(
        # From 4.1, a group's files carry its own name and number, and the default group's none.
        r"(?P<name>[^/]*?)(?:_(?P<user>[0-9]+))?_assignsubmission_[a-z]+(?:_?/|_)(?P<file>.+)",
        re.DOTALL,
    )
    per_assignment = match_names = True
    headers: ClassVar = {
        "key": ("Identifier", "ID"),
        "name": ("Full name", "Vollständiger Name"),
        "email": ("Email address", "E-Mail-Adresse"),
        "login": ("Username", "Anmeldename"),
        "sis": ("ID number", "ID-Nummer"),
        "status": ("Status",),
        "group": ("Group", "Gruppe"),
        "due": ("Due date", "Fälligkeitsdatum", "Abgabetermin"),
        "grade": ("Grade", "Bewertung"),
        "maximum": ("Maximum Grade", "Bestwertung"),
        "scale": ("Scale", "Skala"),
        "editable": ("Grade can be changed", "Bewertung kann geändert werden"),
        "submitted": ("Last modified (submission)", "Zuletzt geändert (Abgabe)"),
        "graded": ("Last modified (grade)", "Zuletzt geändert (Bewertung)"),
        "text": ("Online text", "Texteingabe online"),
        "comment": ("Feedback comments", "Feedback als Kommentar"),
    }
    sheet_help = "the assignment's Download grading worksheet"
    upload_help = "the assignment's Upload grading worksheet"
    feedback_help = "Upload multiple feedback files in a zip, after the worksheet"
    excuse_help = "Grades > Single view > Exclude"
    correction_help = (
        "Moodle skips a grade that is newer than the worksheet. Export again with a new worksheet "
        "as --roster, or tick 'Allow updating records that have been modified more recently'."
    )

    def parse_name(self, match: re.Match[str]) -> ParsedName:
        blind = re.fullmatch(r"(Participant|Teilnehmer\W?in)\s*\d*", match["name"])
        return ParsedName(match["user"] or "default", "" if blind else match["name"], match["file"])

    def feedback_prefix(self, key: str, name: str) -> str:
        # The number must follow the first underscore. Up to 4.0, the last one is needed too.
        name = safe_file_name(name or "Participant").replace("_", " ")
        return f"{name}_{key}_assignsubmission_file_/"

    def clean_id(self, role: str, cell: str) -> str:
        return re.sub(r"^\D+", "", cell) if role == "key" else cell

    def is_locked(self, sheet: SheetCells, row: list[str]) -> bool:
        return sheet.cell(row, "editable").lower() in ("no", "nein")

    def is_draft(self, sheet: SheetCells, row: list[str]) -> bool:
        return " ".join(sheet.cell(row, "status").lower().split()).startswith(_DRAFTS)

    def extension(self, sheet: SheetCells, row: list[str]) -> str:
        granted = _EXTENSION.search(" ".join(sheet.cell(row, "status").split()))
        return granted[1] if granted else ""

    def grade_columns(self, sheet: SheetCells) -> list[GradeColumn]:
        if not sheet.columns.keys() >= {"key", "grade", "graded"}:
            return []
        at = sheet.columns["grade"]
        maxima = Counter(filter(None, (sheet.cell(row, "maximum") for row in sheet.rows)))
        points = max(maxima, key=maxima.__getitem__, default="")
        return [
            GradeColumn(at, sheet.header[at], points, takes_points="scale" not in sheet.columns)
        ]
