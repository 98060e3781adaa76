"""What the desk's pages are given, and what they give back."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from residgrade.course import Course
from residlab.errors import InputError

if TYPE_CHECKING:
    from residgrade.desk.commands import Command
    from residgrade.desk.marking import OpenQuestion


@dataclass
class Memory:
    """What lasts from one request to the next. Nothing is lost with it."""

    commands: dict[str, "Command"] = field(default_factory=dict)  # the last, by assignment
    # By assignment, question and section.
    questions: dict[tuple[str, str, str], "OpenQuestion"] = field(default_factory=dict)


@dataclass
class Visit:
    root: Path
    memory: Memory
    base: str  # the desk's address, with any prefix
    who: str
    xsrf: str
    fields: dict[str, Any]  # from the address, a form or a JSON body
    uploads: dict[str, tuple[str, bytes]]  # by field: a file's name and content

    def __post_init__(self) -> None:
        # Noted before anything is read, so that a page which may be out of date keeps watching.
        self.running = {name for name, one in self.memory.commands.items() if one.status is None}

    @cached_property
    def course(self) -> Course:
        """Opened afresh, so that an edit to the configuration counts at once."""
        return Course.open(self.root)

    @property
    def course_name(self) -> str:
        return self.root.resolve().name

    @cached_property
    def assignment(self) -> str:
        return self.course.find_assignment(self["assignment"])

    def __getitem__(self, name: str) -> str:
        if not (value := self.get(name)):
            raise InputError(f"Give the {name}.")
        return value

    def get(self, name: str) -> str:
        return str(self.fields.get(name) or "")

    def url(self, page: str = "", **fields: object) -> str:
        given = {name: value for name, value in fields.items() if value}
        query = urlencode(given, errors="replace")
        return f"{self.base}/{page}" + (f"?{query}" if query else "")


@dataclass(frozen=True)
class File:
    name: str
    content: bytes
    shown_as: str = ""  # a MIME type. With none, it is only saved.
