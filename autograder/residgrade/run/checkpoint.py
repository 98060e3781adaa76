"""Running the given cells once, instead of once for each student.

A checkpoint is a confined process that has run them, with their outputs and a copy of its folder.
It never receives a student's code or files. Each student gets a fork of it and a fresh copy of that
folder, at the same path. Where that might differ from a full run, fewer cells are shared, or none.
"""

import re
import shutil
import threading
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

from residgrade.run.cells import HeadStart, ScriptRun
from residgrade.run.folder import JobFolder, Snapshot, remove
from residgrade.run.forked import Forker, TemplateInterpreter
from residgrade.run.model import Job

# Students may edit a given cell that is not locked, and then have fewer in common with the release.
_MOST_CHECKPOINTS = 3
_WORTH_SHARING_SECONDS = 0.1
# Code that notes the time or its own process. Libraries do so all the time, to no effect.
_OF_THIS_RUN = re.compile(
    r"""\b(time|now|today|Process)\s*\( | ["'](now|today)["'] | \bfrom\s+time\s+import\b.*\bas\b
    | \b(time_ns|utcnow|perf_counter|monotonic|process_time|default_timer|getpid|call_later)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Checkpoint:
    template: TemplateInterpreter
    head_start: HeadStart
    snapshot: Snapshot


class Checkpoints:
    """One supervisor's."""

    def __init__(self, forker: Forker, root: Path, abandoned: threading.Event) -> None:
        self._forker, self._machine = forker, forker.machine
        self._root, self._abandoned = root, abandoned
        self._files: dict[str, bytes] | None = None
        self._known: dict[tuple[str, ...], Checkpoint | None] = {}  # the last used at the end
        self._numbers = count()

    def find(self, job: Job) -> Checkpoint | None:
        """Where this job can start from, made now if it is the first to need it."""
        if job.files != self._files:
            self._keep(0)
            self._files = job.files
        cells = tuple(job.scripts[0].cells[: job.given])
        if cells in self._known:
            self._known[cells] = self._known.pop(cells)
        else:
            self._keep(_MOST_CHECKPOINTS - 1)
            self._known[cells] = self._make(_timeless(cells, job.files), job.files)
        return self._known[cells]

    def _keep(self, most: int) -> None:
        while len(self._known) > most:
            if checkpoint := self._known.pop(next(iter(self._known))):
                checkpoint.template.close()
                remove(checkpoint.snapshot.path)

    def _make(self, cells: list[str], files: dict[str, bytes]) -> Checkpoint | None:
        if not any(map(str.strip, cells)):
            return None
        limits = self._machine.options.limits
        with self._machine.job_folder(self._root, files) as folder:
            template = self._forker.start_template(folder)
            run = ScriptRun(lambda: template, folder, limits, self._abandoned)
            try:
                forkable = _run_while_they_succeed(run, template, folder, cells)
                whole = run.head_start() if forkable == len(cells) else None
                if whole and whole.seconds >= _WORTH_SHARING_SECONDS:
                    copy = self._machine.scratch / f"{self._root.parent.name}-{next(self._numbers)}"
                    snapshot = folder.snapshot(copy)
                    template.park()
                    return Checkpoint(template, whole, snapshot)
            except (shutil.Error, PermissionError):  # a file that the cells made unreadable
                forkable = 0
            finally:
                if not template.parked:
                    template.close()
        return self._make(cells[:forkable], files) if forkable < len(cells) else None


def _run_while_they_succeed(
    run: ScriptRun, template: TemplateInterpreter, folder: JobFolder, cells: list[str]
) -> int:
    """Gives the most cells after which the process could be forked."""
    forkable = 0
    for number, code in enumerate(cells, 1):
        if not run.succeeds(code):
            break
        if template.is_forkable() and folder.can_be_copied():
            forkable = number
    return forkable


def _timeless(cells: tuple[str, ...], files: dict[str, bytes]) -> list[str]:
    """The cells before any that might note when, or in which process, it ran."""
    modules = (
        data.decode(errors="replace") for name, data in files.items() if name.endswith(".py")
    )
    if any(map(_OF_THIS_RUN.search, modules)):
        return []
    return list(takewhile(lambda code: not _OF_THIS_RUN.search(code), cells))
