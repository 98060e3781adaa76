"""What a runner is, and the plain data that goes into it and comes out of it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import PurePath
from typing import Any, Literal, Protocol, Self, get_args

from residlab.errors import InputError

WARNING_MIME = "application/vnd.residlab.warning+json"
MB = 2**20

Json = dict[str, Any]
Executor = Literal["auto", "fork", "kernel"]
# "in a container" lets a spare account stand in for Landlock. That needs root, and protects only
# what file modes protect. "if possible" is for the instructor's own code.
Confined = bool | Literal["in a container", "if possible"]


class CannotConfine(InputError):
    """This system cannot keep student code away from the grader's files."""

    def __str__(self) -> str:
        return f"Student code cannot be confined here: {self.args[0]}."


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
class RunOptions:
    """How all of a runner's jobs are run. Paths are those of the machine that runs them."""

    limits: Limits = field(default_factory=Limits)
    executor: Executor = "auto"
    confined: Confined = True
    # Unreadable even where it overlaps the libraries: the course folder, and each secret place.
    private: Sequence[str] = ()
    readable: Sequence[str] = ()  # further places that students may read, such as shared data
    preload: Sequence[str] = ()  # modules, or attributes of lazy modules, to import once for all

    def __post_init__(self) -> None:
        if self.executor not in get_args(Executor):
            raise InputError(f"The executor must be auto, fork or kernel, not {self.executor!r}.")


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
    # So many of the first script's cells, and all the files, are the instructor's. Those cells may
    # be run once for many jobs, so never count in anything that a student could have written.
    given: int = 0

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


class Runner(Protocol):
    """Runs jobs, here or elsewhere. Entering returns while its processes still warm up."""

    @property
    def jobs(self) -> int:
        """How many run at once."""

    def run(self, job: Job) -> Outcome:
        """Run one job and wait for it. Safe to call from many threads.

        ``RunFailure`` concerns this job. After an ``InputError``, no other would fare better.
        """

    def __enter__(self) -> Self: ...

    def __exit__(self, *_: object) -> None: ...
