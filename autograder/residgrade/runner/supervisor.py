"""The process that takes jobs from the grader, one at a time, and watches them run."""

import contextlib
import os
import pickle
import queue
import threading
from collections.abc import Callable
from functools import partial
from typing import IO, TYPE_CHECKING

from jupyter_client.kernelspec import KernelSpec

from residgrade.runner import processes
from residgrade.runner.cells import ScriptRun
from residgrade.runner.folder import JobFolder
from residgrade.runner.interpreter import Interpreter
from residgrade.runner.kernel import KernelInterpreter
from residgrade.runner.machine import Machine, is_this_python
from residgrade.runner.model import CannotConfine, CellRun, Job, Outcome, RunFailure, Script

if TYPE_CHECKING:
    from residgrade.runner.forked import Forker


def serve(
    machine: Machine, forker: "Forker | None", requests: IO[bytes], replies: IO[bytes]
) -> None:
    jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
    abandoned = threading.Event()

    def listen() -> None:
        try:
            with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
                while True:
                    jobs.put(pickle.load(requests))
        finally:
            abandoned.set()
            jobs.put(None)

    threading.Thread(target=listen, daemon=True).start()
    run = _Jobs(machine, forker, abandoned).run
    while job := jobs.get():
        try:
            _reply(replies, run(job))
        except (RunFailure, CannotConfine) as error:
            _reply(replies, error)
        except Exception as error:
            _reply(replies, RunFailure(f"could not run the code: {type(error).__name__}: {error}"))


def refuse(lines: list[tuple[IO[bytes], IO[bytes]]], error: Exception) -> None:
    def answer(requests: IO[bytes], replies: IO[bytes]) -> None:
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.load(requests)
            _reply(replies, error)

    threads = [threading.Thread(target=answer, args=line) for line in lines]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def _reply(replies: IO[bytes], reply: Outcome | Exception) -> None:
    with contextlib.suppress(OSError):  # the grader has gone, and the listener knows
        pickle.dump(reply, replies)
        replies.flush()


class _Jobs:
    """Runs jobs one after another, each in a new folder at the same path."""

    def __init__(
        self, machine: Machine, forker: "Forker | None", abandoned: threading.Event
    ) -> None:
        self._machine, self._forker, self._abandoned = machine, forker, abandoned
        self._root = machine.scratch / str(os.getpid()) / "job"
        self._shared_starts = None
        # A template outlasts its forks, so it must be certain that none of their processes does.
        if forker and processes.adopt_orphans():
            from residgrade.runner.sharing import SharedStarts

            self._shared_starts = SharedStarts(forker, self._root, abandoned)

    def run(self, job: Job) -> Outcome:
        self._root.parent.mkdir(exist_ok=True)
        self._root.parent.chmod(0o711)
        shared = None
        if self._shared_starts and job.given and self._can_fork(job.scripts[0]):
            shared = self._shared_starts.find(job)
        snapshot = shared.snapshot if shared else None
        limits, scripts = self._machine.options.limits, list[list[CellRun]]()
        with self._machine.job_folder(self._root, job.files, snapshot) as folder:
            for script in job.scripts:
                start: Callable[[], Interpreter] = partial(self._start, script, folder)
                head_start = None
                if shared and not scripts:
                    start = partial(shared.template.start, folder)
                    head_start = shared.head_start
                run = ScriptRun(start, folder, limits, self._abandoned, head_start)
                scripts.append(run.run(script.cells))
                folder.save()
            return Outcome(scripts, folder.written())

    def _can_fork(self, script: Script) -> bool:
        if self._machine.options.executor == "fork" and script.language.lower() == "python":
            return True
        spec = self._kernel(script)
        return is_this_python(spec) and not spec.env

    def _kernel(self, script: Script) -> KernelSpec:
        return self._machine.kernel(script.kernel_name or "python3")

    def _start(self, script: Script, folder: JobFolder) -> Interpreter:
        if self._forker and self._can_fork(script):
            return self._forker.start(folder)
        spare = self._forker.spare if self._forker else ()
        return KernelInterpreter(self._kernel(script), self._machine, folder, spare)
