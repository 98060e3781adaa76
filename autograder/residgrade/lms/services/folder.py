"""No LMS: a folder or a notebook for each student, and any class list as the roster."""

import re
from collections.abc import Mapping
from typing import ClassVar

from residgrade.lms.inbound.archive import Entry
from residgrade.lms.services.base import Clues, ParsedName, Service


class FolderService(Service):
    name, title, key_kind = "folder", "a plain folder", "folder"
    match_names = True
    headers: ClassVar = {
        "login": ("Username", "Login", "User", "NetID", "ID"),
        "sis": ("Student ID", "Student number", "ID number", "SIS ID", "ID"),
        "email": ("Email", "Email address"),
        "first": ("First name", "Given name", "First"),
        "last": ("Last name", "Surname", "Family name", "Last"),
        "name": ("Name", "Full name", "Student", "Student name"),
        "section": ("Section", "Sections", "Lab section", "Tutorial"),
    }

    def parse_names(self, entries: Mapping[str, Entry], clues: Clues) -> dict[str, ParsedName]:
        parsed = {}
        for path in entries:
            owner, _, file = path.partition("/")
            if not file:
                owner, file = _owner_of_file(path, clues), path
            within, slash, _ = file.partition("/")  # nbgrader's own STUDENT/ASSIGNMENT/
            if owner and not (slash and within != clues.assignment and within in clues.assignments):
                parsed[path] = ParsedName(owner, "", file)
        return parsed


class GroupList(FolderService):
    """A class list that says who is in which group, as Canvas's export of a group set does.

    No roster is read as one, since its "Group" is as likely a tutorial's.
    """

    title = "Canvas"  # whose numbers its "key" column has
    headers: ClassVar = {
        "key": ("canvas_user_id",),
        "login": ("login_id", *FolderService.headers["login"], "Student"),
        "sis": ("user_id", *FolderService.headers["sis"]),
        "email": FolderService.headers["email"],
        "group": ("group_name", "Group", "Team", "Team name"),
    }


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
