"""How much time, memory and disk a student's processes use, measured from outside them."""

import contextlib
import os
import stat
import time

import psutil

from residgrade.runner.folder import JobFolder
from residgrade.runner.interpreter import Interpreter
from residgrade.runner.model import MB, Limits
from residgrade.runner.processes import GONE, listing, of_threads, read

# Files can be kept alive where no listing shows them, so the bytes written have a cap too.
_REWRITES = 8


class Meter:
    """A template's fork is charged for the memory that they share, and the bytes written before."""

    def __init__(
        self,
        interpreter: Interpreter,
        folder: JobFolder,
        limits: Limits,
        template: int,
        written: int,
    ) -> None:
        self._template, self._written_before = template, written
        self._interpreter, self._folder, self._limits = interpreter, folder, limits
        self._schedules: dict[str, tuple[float, float]] = {}
        self._running = self._queued = 0.0
        self.tasks = 0
        self.start_cell()

    def start_cell(self) -> None:
        self._started = time.monotonic()
        self._running = self._queued = 0.0

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def charged(self) -> float:
        """The cell's time, less its wait for a core. Crowding out one's own threads is no help."""
        elapsed = self.elapsed
        return min(elapsed, max(elapsed - self._queued, self._running))

    def breach(self) -> str | None:
        """Take a reading, and say which cap is exceeded, if any."""
        limits = self._limits
        pids = self._interpreter.pids()
        self.tasks = len(pids)
        if self.tasks <= limits.processes:
            self.tasks, resident = self._read(pids)
        if self.tasks > limits.processes:
            return f"started more than {limits.processes} processes or threads"
        memory = limits.memory_mb * MB
        if resident > memory and _shared_out(pids) + _lent(self._template) > memory:
            return too_much_memory(limits)
        rewritten = self.written(pids) > _REWRITES * limits.disk_mb * MB
        if rewritten or self._folder.is_full(_unlinked(pids)):
            return f"wrote more than {limits.disk_mb} MB of files"
        return None

    def written(self, pids: list[int]) -> int:
        return self._written_before + _written(pids)

    def reserved(self) -> int:
        """The private memory that the main process has asked for, touched or not."""
        with contextlib.suppress(*GONE):
            return int(getattr(psutil.Process(self._interpreter.pid).memory_info(), "data", 0))
        return 0

    def _read(self, pids: list[int]) -> tuple[int, int]:
        tasks = resident = 0
        schedules = {}
        for pid in pids:
            threads = dict(of_threads(pid, "schedstat"))
            with contextlib.suppress(*GONE):
                process = psutil.Process(pid)
                tasks += len(threads) or process.num_threads()
                resident += process.memory_info().rss
            for thread, text in threads.items():
                if text:
                    running, queued = (int(field) / 1e9 for field in text.split()[:2])
                    before = self._schedules.get(thread, (0.0, 0.0))
                    self._running += running - before[0]
                    self._queued += queued - before[1]
                    schedules[thread] = (running, queued)
        self._schedules = schedules
        return tasks, resident


def too_much_memory(limits: Limits) -> str:
    return f"needed more than {limits.memory_mb} MB of memory"


def _shared_out(pids: list[int]) -> int:
    """Memory in use, with a page that several forks share counted once. Slow."""
    total = 0
    for pid in pids:
        with contextlib.suppress(*GONE):
            process = psutil.Process(pid)
            size = process.memory_info().rss
            with contextlib.suppress(psutil.AccessDenied):
                size = getattr(process.memory_full_info(), "pss", size)
            total += size
    return total


def _lent(template: int) -> int:
    """The template's part of the pages that it still shares, which its fork's total leaves out."""
    if template:
        with contextlib.suppress(*GONE):
            memory = psutil.Process(template).memory_full_info()
            return int(memory.pss - memory.uss)
    return 0


def _unlinked(pids: list[int]) -> int:
    """The size of files that are open but have no name."""
    sizes = {}
    for pid in pids:
        for descriptor in listing(f"/proc/{pid}/fd"):
            with contextlib.suppress(OSError):
                status = os.stat(f"/proc/{pid}/fd/{descriptor}")  # noqa: PTH116
                if stat.S_ISREG(status.st_mode) and not status.st_nlink:
                    sizes[status.st_ino] = status.st_size
    return sum(sizes.values())


def _written(pids: list[int]) -> int:
    total = 0
    for pid in pids:
        fields = read(f"/proc/{pid}/io").split()
        counts = dict(zip(fields[::2], map(int, fields[1::2]), strict=True))
        total += counts.get(b"write_bytes:", 0) - counts.get(b"cancelled_write_bytes:", 0)
    return total
