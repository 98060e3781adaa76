"""Run one notebook's cells under the limits, so that a bad cell loses only its own work."""

import copy
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from residgrade.runner.folder import JobFolder
from residgrade.runner.interpreter import Crashed, Interpreter
from residgrade.runner.model import MB, CellRun, Limits, RunFailure
from residgrade.runner.outputs import Transcript
from residgrade.runner.usage import Meter, too_much_memory

TICK = 0.05 if sys.platform == "linux" else 0.5  # elsewhere, each reading scans every process
_TOO_QUICK_TO_MEASURE = 0.003
_GRACE_SECONDS = 1.0  # to obey an interrupt
_MOST_RESTARTS = 20
_MOST_SLOWDOWN = 50  # past this, the machine is too busy for time limits to mean anything


@dataclass(frozen=True)
class _Stop:
    reason: str
    fatal: bool = False  # the process must be replaced
    fair: bool = True


@dataclass(frozen=True)
class HeadStart:
    """What a script's first cells showed and used up, when a template ran them."""

    template: int  # its process
    transcript: Transcript
    cells: int
    seconds: float
    written: int


class ScriptRun:
    """With a ``head_start``, each interpreter that ``start`` gives has run the first cells."""

    def __init__(
        self,
        start: Callable[[], Interpreter],
        folder: JobFolder,
        limits: Limits,
        abandoned: threading.Event,
        head_start: HeadStart | None = None,
    ) -> None:
        self._start, self._folder, self._limits = start, folder, limits
        self._abandoned = abandoned
        self._before = head_start or HeadStart(0, Transcript(limits), 0, 0.0, 0)
        self._transcript = copy.deepcopy(self._before.transcript)
        self._stops: list[_Stop | None] = [None] * self._before.cells
        self._seconds_left = limits.notebook_seconds - self._before.seconds
        self._interpreter: Interpreter | None = None
        self._finished: list[str] = []
        self._restarts = 0
        self._given_up: str | None = None

    def run(self, cells: list[str]) -> list[CellRun]:
        try:
            for code in cells[self._before.cells :]:
                self.succeeds(code)
        finally:
            self.close()
        return [
            CellRun(outputs, stop.reason, stop.fair) if stop else CellRun(outputs)
            for outputs, stop in zip(self._transcript.cells(), self._stops, strict=True)
        ]

    def succeeds(self, code: str) -> bool:
        """Run the next cell, and say whether it came to its end without an error."""
        transcript = self._transcript
        transcript.start_cell()
        stop = self._cell(code, transcript) if code.strip() else None
        transcript.end_cell(stop.reason if stop else None)
        self._stops.append(stop)
        return not stop and not transcript.error

    def head_start(self) -> HeadStart:
        """The cells so far, which have all succeeded."""
        assert self._interpreter
        pid, seconds = self._interpreter.pid, self._limits.notebook_seconds - self._seconds_left
        written = self._meter.written([pid])
        return HeadStart(pid, self._transcript, len(self._stops), seconds, written)

    def _cell(self, code: str, transcript: Transcript) -> _Stop | None:
        limits = self._limits
        out_of_time = f"the notebook had used up its {limits.notebook_seconds:g} s"
        if self._seconds_left <= 0:
            self._given_up = out_of_time
        if not self._interpreter and not self._given_up:
            self._given_up = self._restore()
        if self._given_up:
            return _Stop(f"was not run, because {self._given_up}", fair=False)
        late = _Stop(f"ran for more than {limits.cell_seconds:g} s")
        if self._seconds_left < min(limits.cell_seconds, limits.notebook_seconds):
            late = _Stop(f"was cut short, because {out_of_time}", fair=False)
        stop = self._execute(code, transcript, min(limits.cell_seconds, self._seconds_left), late)
        self._seconds_left -= self._meter.charged
        if stop or transcript.error:
            self._folder.require_space()
        if stop is None:
            self._finished.append(code)
        elif stop.fatal:
            self.close()
            self._folder.reset()
            self._restarts += 1
        return stop

    def _restore(self) -> str | None:
        """Start a process and replay the cells that finished, free of charge. Say why not."""
        if self._restarts > _MOST_RESTARTS:
            return f"more than {_MOST_RESTARTS} earlier cells had to be killed"
        self._interpreter = self._start()
        self._meter = Meter(
            self._interpreter,
            self._folder,
            self._limits,
            self._before.template,
            self._before.written,
        )
        if breach := self._meter.breach():
            raise RunFailure(f"the limits are too low: before any cell, the kernel {breach}")
        self._idle_tasks = self._meter.tasks
        unseen = Transcript(self._limits)
        for code in self._finished:
            unseen.start_cell()
            seconds = 2 * self._limits.cell_seconds
            if stop := self._execute(code, unseen, seconds, _Stop("ran out of time")):
                return f"an earlier cell {stop.reason} when it was run again"
        return None

    def _execute(
        self, code: str, transcript: Transcript, seconds: float, late: _Stop
    ) -> _Stop | None:
        assert self._interpreter
        meter = self._meter
        # What an earlier cell left running may be the real cause of a breach.
        alone = meter.tasks <= self._idle_tasks
        meter.start_cell()
        try:
            self._interpreter.send(code)
            breach = self._wait(transcript, seconds)
            overran = not breach and not transcript.replied
            if overran:
                self._interpreter.interrupt()
                breach = self._wait(transcript, seconds + min(_GRACE_SECONDS, seconds))
        except Crashed:
            if meter.charged > seconds:
                return _Stop(late.reason, fatal=True, fair=late.fair)
            return _Stop("crashed the interpreter", fatal=True)
        if breach:
            suffix = "" if alone else ", together with what earlier cells left running"
            return _Stop(breach + suffix, fatal=True, fair=alone)
        if overran:
            # Children that spin on would slow, and be charged to, the cells that follow.
            clean = transcript.replied and meter.tasks <= self._idle_tasks
            return _Stop(late.reason, fatal=not clean, fair=late.fair)
        if transcript.error == "MemoryError" and meter.reserved() > self._limits.memory_mb * MB:
            return _Stop(too_much_memory(self._limits), fatal=True)
        return None

    def _wait(self, transcript: Transcript, seconds: float) -> str | None:
        """Take messages until the cell ends or has used ``seconds``. Return any breached cap."""
        assert self._interpreter
        meter = self._meter
        due = time.monotonic() + TICK
        while True:
            for kind, content in self._interpreter.receive(TICK):
                transcript.add(kind, content)
            if transcript.replied:
                return meter.breach() if meter.elapsed > _TOO_QUICK_TO_MEASURE else None
            if time.monotonic() < due:
                continue
            if self._abandoned.is_set():
                raise RunFailure("the grader has gone")
            if (breach := meter.breach()) or meter.charged > seconds:
                return breach
            if meter.elapsed > _MOST_SLOWDOWN * max(seconds, 1):
                raise RunFailure("the machine is too busy to run the code")
            due = time.monotonic() + TICK

    def close(self) -> None:
        if self._interpreter:
            self._interpreter.close()
            self._interpreter = None
