"""The process that takes jobs from the grader, one at a time, and watches them run."""

import contextlib
import os
import pickle
import queue
import threading
from functools import partial
from typing import IO, TYPE_CHECKING

from residgrade.run.cells import ScriptRun
from residgrade.run.folder import JobFolder
from residgrade.run.interpreter import Interpreter
from residgrade.run.kernel import KernelInterpreter
from residgrade.run.machine import Machine, is_this_python
from residgrade.run.model import CannotConfine, Job, Outcome, RunFailure, Script

if TYPE_CHECKING:
    from residgrade.run.forked import Forker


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
    while job := jobs.get():
        try:
            _reply(replies, _run(job, machine, forker, abandoned))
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


def _run(
    job: Job, machine: Machine, forker: "Forker | None", abandoned: threading.Event
) -> Outcome:
    limits = machine.options.limits
    owner = machine.sandbox.account
    scripts = []
    with JobFolder(
        machine.scratch / str(os.getpid()), job.files, limits, machine.fonts, owner
    ) as folder:
        for script in job.scripts:
            start = partial(_start, script, machine, forker, folder)
            scripts.append(ScriptRun(start, folder, limits, abandoned).run(script.cells))
            folder.save()
        return Outcome(scripts, folder.written())


def _start(
    script: Script, machine: Machine, forker: "Forker | None", folder: JobFolder
) -> Interpreter:
    if machine.options.executor == "fork" and forker and script.language.lower() == "python":
        return forker.start(folder)
    spec = machine.kernel(script.kernel_name or "python3")
    if forker and is_this_python(spec) and not spec.env:
        return forker.start(folder)
    return KernelInterpreter(spec, machine, folder, spare=[forker.pid] if forker else [])
