"""The warm process. It starts clean, imports the libraries, and never sees a job.

    grader -> launcher -> supervisor (one for each job at a time; holds the job)
                            -> forker (holds no job) -> student's shell
                                                     -> template (given cells) -> student's shell
                            -> student's kernel

Each process ends when the line to its parent closes, and the launcher cleans up last.
"""

import os
import pickle
import socket
import sys
import tempfile
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

from residgrade.runner import processes, supervisor
from residgrade.runner.environment import home_environment
from residgrade.runner.folder import remove
from residgrade.runner.machine import Machine
from residgrade.runner.model import CannotConfine, RunFailure

if TYPE_CHECKING:
    from residgrade.runner.shell import Shell


def main() -> None:
    options, places, slots = pickle.load(sys.stdin.buffer)
    lines = [socket.socket(fileno=int(number)) for number in sys.argv[1:]]
    processes.adopt_orphans()
    scratch = None
    try:
        try:
            scratch = Path(tempfile.mkdtemp(prefix="residgrade-", dir=places.temporary))
            _move_home(scratch / "home")
            machine = Machine.prepare(options, places, scratch)
            shell = _warm_up(machine)
        except Exception as error:
            failure = RunFailure(f"could not prepare to run code: {error}")
            _refuse(lines, error if isinstance(error, CannotConfine) else failure)
        else:
            if lines:
                _watch(lines, slots, partial(_supervise, machine, shell))
            else:
                machine.sandbox.take_slot(*slots)
                supervisor.serve(machine, None, sys.stdin.buffer, sys.stdout.buffer)
    finally:
        if scratch:
            os.chdir(scratch.parent)
            remove(scratch)


def _move_home(home: Path) -> None:
    home.mkdir()
    os.chdir(home)
    os.environ.update(home_environment(home))


def _warm_up(machine: Machine) -> "Shell | None":
    if machine.options.executor == "kernel":
        return None
    from residgrade.runner.warmup import warm_shell

    return warm_shell(machine)


def _refuse(lines: list[socket.socket], error: Exception) -> None:
    """Answer each line's first job with the reason why nothing can run."""
    streams: list[tuple[IO[bytes], IO[bytes]]]
    streams = [(line.makefile("rb"), line.makefile("wb")) for line in lines]
    supervisor.refuse(streams or [(sys.stdin.buffer, sys.stdout.buffer)], error)


def _watch(
    lines: list[socket.socket], slots: list[int], supervise: Callable[[socket.socket, int], None]
) -> None:
    """Fork a supervisor for each line, and end whatever one of them leaves behind."""
    supervisors = set()
    while lines:
        with lines.pop() as line:
            if pid := os.fork():
                supervisors.add(pid)
                continue
            try:
                for other in lines:
                    other.close()
                supervise(line, slots[len(lines)])
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(0)
    while supervisors:
        supervisors.discard(os.wait()[0])
        processes.end_descendants(spare=supervisors)


def _supervise(machine: Machine, shell: "Shell | None", line: socket.socket, slot: int) -> None:
    from residgrade.runner.forked import Forker

    processes.adopt_orphans()
    machine.sandbox.take_slot(slot)
    forker = Forker(machine, shell, close=line) if shell else None
    supervisor.serve(machine, forker, line.makefile("rb"), line.makefile("wb"))


if __name__ == "__main__":
    main()
    os._exit(0)  # unloading the libraries would keep the grader waiting
