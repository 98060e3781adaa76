"""No LMS: a folder or a notebook for each student, and any class list as the roster."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from residgrade.lms.service import Clues, Service, Upload

if TYPE_CHECKING:
    from residgrade.lms.inbound.archive import Entry


class Folder(Service):
    name, title, key_kind = "folder", "a plain folder", "folder"
    match_names = True
    headers: ClassVar = {
        "login": ("Username", "Login", "User", "NetID", "ID"),
        "sis": ("Student ID", "Student number", "ID number", "SIS ID", "ID"),
        "email": ("Email", "Email address"),
        "first": ("First name", "Given name", "First"),
        "last": ("Last name", "Surname", "Family name", "Last"),
        "name": ("Name", "Full name", "Student", "Student name"),
    }

    def uploads(self, entries: Mapping[str, Entry], clues: Clues) -> dict[str, Upload]:
        uploads = {}
        for path in entries:
            owner, _, file = path.partition("/")
            if not file:
                owner, file = _owner_of_file(path, clues), path
            within, slash, _ = file.partition("/")  # nbgrader's own STUDENT/ASSIGNMENT/
            if owner and not (slash and within != clues.assignment and within in clues.assignments):
                uploads[path] = Upload(owner, "", file)
        return uploads


def _owner_of_file(name: str, clues: Clues) -> str:
    """The student in ``aquill.ipynb``, ``aquill_hw1.ipynb`` or ``hw1-aquill (1).ipynb``."""
    stem, _, extension = name.rpartition(".")
    stem = re.sub(r" ?\(\d+\)$", "", stem)
    if clues.is_student(stem):
        return stem
    titles = [clues.assignment, *(notebook.removesuffix(".ipynb") for notebook in clues.notebooks)]
    title = "|".join(map(re.escape, sorted(titles, key=len, reverse=True)))
    owner = re.sub(rf"^(?:{title})(?:[ _.-]+|$)|[ _.-]+(?:{title})$", "", stem, flags=re.IGNORECASE)
    is_copy = owner != stem and re.fullmatch(r"\d{1,2}|copy ?\d*", owner, re.IGNORECASE)
    is_work = extension.lower() in ("ipynb", "zip") and not is_copy
    return owner if is_work or clues.is_student(owner) else ""
