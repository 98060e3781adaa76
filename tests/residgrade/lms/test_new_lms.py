"""An LMS of a shape that none of the four has is still one small definition."""

import re
from datetime import timedelta
from typing import ClassVar

from residgrade.lms.services import SERVICES
from residgrade.lms.services.base import GradeColumn, ParsedName, Service
from support.lms import WHEN


class Imagined(Service):
    """Names its folders by login, and has a sheet, with times, for each assignment."""

    name, title, key_kind = "imagined", "Imagined", "login"
    pattern = re.compile(r"(?P<name>[^/]+)\((?P<login>\w+)\)/(?P<file>.+)")
    per_assignment = True
    headers: ClassVar = {"login": ("Display ID",), "grade": ("Mark",), "submitted": ("Handed in",)}
    sheet_help = upload_help = "its menu"

    def parse_name(self, match):
        return ParsedName(match["login"], match["name"], match["file"])

    def grade_columns(self, sheet):
        return [GradeColumn(sheet.columns["grade"], "Mark")] if "grade" in sheet.columns else []


def test_work_and_times_come_in_and_grades_go_out(scored, monkeypatch):
    monkeypatch.setitem(SERVICES, "imagined", Imagined())
    header, later = ["Display ID", "Mark", "Handed in"], WHEN + timedelta(hours=1)
    files = {"Quill, Ada(aquill)/hw.ipynb": b"8", "Marsh, Bo(bmarsh)/hw.ipynb": b"5"}
    scored.take(files, [header, ["aquill", "", WHEN], ["bmarsh", "", later]])
    assert scored.submitted()["bmarsh/hw/timestamp.txt"] == b"2026-10-01 15:22:00.000000 UTC"
    scored.export(Imagined)
    assert [row[:2] for row in scored.uploaded()[1:]] == [["aquill", "8.00"], ["bmarsh", "5.00"]]
