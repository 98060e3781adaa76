"""Moodle: ``Ada Quill_501_assignsubmission_file/hw1.ipynb``, and the grading worksheet."""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING, ClassVar

from residgrade.lms.service import GradeColumn, Service, Upload

if TYPE_CHECKING:
    from residgrade.lms.sheet import GradeSheet


class Moodle(Service):
    name, title, key_kind = "moodle", "Moodle", "moodle"
    pattern = re.compile(
        r"(?P<name>[^/]*?)_(?P<user>[0-9]+)_assignsubmission_[a-z]+(?:_?/|_)(?P<file>.+)", re.DOTALL
    )
    per_assignment = match_names = True
    headers: ClassVar = {
        "key": ("Identifier", "ID"),
        "name": ("Full name", "Vollständiger Name"),
        "email": ("Email address", "E-Mail-Adresse"),
        "login": ("Username", "Anmeldename"),
        "sis": ("ID number", "ID-Nummer"),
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
    feedback_help = "Upload multiple feedback files in a zip"

    def upload(self, match: re.Match[str]) -> Upload:
        blind = re.fullmatch(r"(Participant|Teilnehmer\W?in)\s*\d*", match["name"])
        folder = f"{match['name'].replace('_', ' ')}_{match['user']}_assignsubmission_file/"
        return Upload(match["user"], "" if blind else match["name"], match["file"], feedback=folder)

    def clean_id(self, role: str, cell: str) -> str:
        return re.sub(r"^\D+", "", cell) if role == "key" else cell

    def is_locked(self, sheet: GradeSheet, row: list[str]) -> bool:
        return sheet.cell(row, "editable").lower() in ("no", "nein")

    def grade_columns(self, sheet: GradeSheet) -> list[GradeColumn]:
        if not sheet.columns.keys() >= {"key", "grade", "graded"}:
            return []
        at = sheet.columns["grade"]
        maxima = Counter(filter(None, (sheet.cell(row, "maximum") for row in sheet.rows)))
        points = max(maxima, key=maxima.__getitem__, default="")
        return [
            GradeColumn(at, sheet.header[at], points, takes_points="scale" not in sheet.columns)
        ]
