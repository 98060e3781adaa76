"""Running the given cells once, instead of once for each student.

A template runs them, confined, and never receives a student's code or files. Each student gets a
fork of it, its outputs, and a fresh copy of its folder at the same path. Where that might differ
from a full run, fewer cells are shared, or none.
"""

import re
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

from residgrade.runner.cells import HeadStart, ScriptRun
from residgrade.runner.folder import JobFolder, Snapshot, remove
from residgrade.runner.forked import Forker, TemplateInterpreter
from residgrade.runner.model import Job, RunFailure

# Students may edit a given cell that is not locked, and then have fewer in common with the release.
_MOST_KEPT = 3
_WORTH_SHARING_SECONDS = 0.1
# Code that notes the time or its own process. Libraries do so all the time, to no effect.
_OF_THIS_RUN = re.compile(
    r"""\b(time|now|today|Process)\s*\( | ["'](now|today)["'] | \bfrom\s+time\s+import\b.*\bas\b
    | \b(time_ns|utcnow|perf_counter|monotonic|process_time|default_timer|getpid|call_later)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class SharedStart:
    template: TemplateInterpreter
    head_start: HeadStart
    snapshot: Snapshot


class SharedStarts:
    """One supervisor's."""

    def __init__(self, forker: Forker, root: Path, abandoned: threading.Event) -> None:
        self._forker, self._machine = forker, forker.machine
        self._root, self._abandoned = root, abandoned
        self._files: dict[str, bytes] | None = None
        self._known: dict[tuple[str, ...], SharedStart | None] = {}  # the last used at the end
        self._numbers = count()

    def find(self, job: Job) -> SharedStart | None:
        """Where this job can start from, made now if it is the first to need it."""
        if job.files != self._files:
            self._keep(0)
            self._files = job.files
        cells = tuple(job.scripts[0].cells[: job.given])
        if cells in self._known:
            self._known[cells] = self._known.pop(cells)
        else:
            self._keep(_MOST_KEPT - 1)
            self._known[cells] = self._make(_timeless(cells, job.files), job.files)
        return self._known[cells]

    def _keep(self, most: int) -> None:
        while len(self._known) > most:
            if shared := self._known.pop(next(iter(self._known))):
                shared.template.close()
                remove(shared.snapshot.path)

    def _make(self, cells: list[str], files: dict[str, bytes]) -> SharedStart | None:
        if not any(map(str.strip, cells)):
            return None
        limits = self._machine.options.limits
        with self._machine.job_folder(self._root, files) as folder, ExitStack() as unless_kept:
            template = self._forker.start_template(folder)
            unless_kept.callback(template.close)
            run = ScriptRun(lambda: template, folder, limits, self._abandoned)
            forkable = _run_while_they_succeed(run, template, folder, cells)
            if forkable == len(cells):
                if shared := self._park(template, run.head_start(), folder):
                    unless_kept.pop_all()
                return shared
        return self._make(cells[:forkable], files)

    def _park(
        self, template: TemplateInterpreter, head_start: HeadStart, folder: JobFolder
    ) -> SharedStart | None:
        if head_start.seconds < _WORTH_SHARING_SECONDS:
            return None
        copy = self._machine.scratch / f"{self._root.parent.name}-{next(self._numbers)}"
        try:
            snapshot = folder.snapshot(copy)
            template.park()
            template.start(folder).close()
        except (OSError, RunFailure):  # the cells made a file unreadable, or took away os.fork
            return None
        return SharedStart(template, head_start, snapshot)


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
