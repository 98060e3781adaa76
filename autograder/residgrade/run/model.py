"""The plain data that goes into a runner and comes out of it."""

from dataclasses import asdict, dataclass, field
from pathlib import PurePath
from typing import Any, Self

from residlab.errors import InputError

WARNING_MIME = "application/vnd.residlab.warning+json"
MB = 2**20

Json = dict[str, Any]


class CannotConfine(InputError):
    """This system cannot keep student code away from the grader's files."""

    @classmethod
    def because(cls, reason: object) -> Self:
        return cls(
            f"Student code cannot be confined here: {reason}. Grade on Linux 5.13 or later with "
            "Landlock and libseccomp (a virtual machine will do), or send the work to such a "
            "machine with --scheduler. If you trust every submission with your files, pass "
            "--unconfined (c.Grading.confined = False in nbgrader_config.py)."
        )


class RunFailure(Exception):
    """The machinery failed, not the student's code. Hold the work instead of scoring it."""


@dataclass(frozen=True)
class Limits:
    cell_seconds: float = 30  # time spent waiting for a free core is not counted
    notebook_seconds: float = 300
    memory_mb: int = 2048  # all of a notebook's processes together
    processes: int = 128  # threads count too
    disk_mb: int = 256  # beyond the files that the job starts with
    output_kb: int = 2048  # kept of one cell; a notebook keeps ten times as much

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not value > 0:
                raise InputError(f"The limit {name} must be above zero, not {value}.")


@dataclass(frozen=True)
class Script:
    """One notebook's code cells."""

    cells: list[str]
    kernel_name: str = "python3"
    language: str = "python"


@dataclass(frozen=True)
class Job:
    """Scripts to run in order, each in a fresh process, in a folder that starts with ``files``."""

    scripts: list[Script]
    files: dict[str, bytes] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in self.files:
            path = PurePath(name)
            if path.anchor or not path.parts or ".." in path.parts or "\0" in name:
                raise InputError(f"The file name {name!r} leaves the working folder.")


@dataclass(frozen=True)
class CellRun:
    """What one cell did. A stopped cell's outputs always hold an error."""

    outputs: list[Json]  # valid nbformat v4
    stopped: str | None = None  # completes "This cell ...", as in "ran for more than 30 s"
    ran: bool = True  # False if the cell got no fair run, so its outputs prove nothing


@dataclass(frozen=True)
class Outcome:
    scripts: list[list[CellRun]]
    written: dict[str, bytes]  # regular files that the code made or changed
