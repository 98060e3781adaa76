"""The runner on this machine: hand each job to a supervisor process and wait for the outcome."""

import contextlib
import pickle
import queue
import socket
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import IO, Self

from residgrade.runner.environment import Places, clean_environment
from residgrade.runner.model import CannotConfine, Job, Outcome, RunFailure, RunOptions
from residlab.errors import InputError

# Windows has no fork, and macOS's system libraries do not survive one.
CAN_FORK = sys.platform == "linux"


@cache
def can_confine() -> bool:
    """Whether a process can be confined on this machine, found by confining one."""
    try:
        with LocalRunner(RunOptions(executor="kernel")) as runner:
            runner.run(Job([]))
    except CannotConfine:
        return False
    return True


@dataclass
class _Slot:
    """The line to one supervisor. Both ends are ours, so it carries pickles."""

    requests: IO[bytes]
    replies: IO[bytes]
    connection: socket.socket | None = None

    def ask(self, job: Job) -> Outcome | Exception:
        pickle.dump(job, self.requests)
        self.requests.flush()
        reply: Outcome | Exception = pickle.load(self.replies)
        return reply

    def close(self) -> None:
        if self.connection:
            with contextlib.suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)
            self.connection.close()
        for stream in (self.requests, self.replies):
            with contextlib.suppress(OSError):
                stream.close()


class LocalRunner:
    """A ``Runner`` with one supervisor, in a numbered slot, for each of ``jobs`` jobs at once."""

    def __init__(self, options: RunOptions, jobs: int = 1) -> None:
        if options.executor == "fork" and not CAN_FORK:
            raise InputError("The fork executor needs Linux. Use auto or kernel.")
        if jobs < 1:
            raise InputError(f"The number of jobs must be at least 1, not {jobs}.")
        self.jobs = jobs
        self._options = options if CAN_FORK else replace(options, executor="kernel")
        self._places = Places.find()
        self._idle: queue.SimpleQueue[tuple[int, _Slot | None]] = queue.SimpleQueue()
        self._slots: list[_Slot] = []
        self._launchers: list[subprocess.Popen[bytes]] = []
        self._open = False

    def __enter__(self) -> Self:
        self._open = True
        every = list(range(self.jobs))
        # One launcher forks all the supervisors. Without fork, each is a launcher of its own.
        groups = [every] if CAN_FORK else [[number] for number in every]
        for numbers in groups:
            for numbered in zip(numbers, self._launch(numbers), strict=True):
                self._idle.put(numbered)
        return self

    def __exit__(self, *_: object) -> None:
        self._open = False
        for slot in self._slots:
            slot.close()
        for launcher in self._launchers:
            launcher.wait()

    def run(self, job: Job) -> Outcome:
        if not self._open:
            raise RunFailure("the runner is not open")
        number, slot = self._idle.get()
        usable = None
        try:
            slot = slot or self._replacement(number)
            reply = slot.ask(job)
            usable = None if isinstance(reply, Exception) else slot
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
            raise RunFailure(f"the process that supervises student code ended ({error})") from None
        finally:
            # After any failure the next job gets fresh processes.
            if slot and not usable:
                slot.close()
            self._idle.put((number, usable))
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _replacement(self, number: int) -> _Slot:
        if not self._open:
            raise RunFailure("the runner was closed")
        return self._launch([number])[0]

    def _launch(self, numbers: Sequence[int]) -> list[_Slot]:
        pairs = [socket.socketpair() for _ in numbers if CAN_FORK]
        descriptors = [theirs.fileno() for _, theirs in pairs]
        # A session of its own lets it clean up after the grader's whole group is killed.
        launcher = subprocess.Popen(
            [sys.executable, "-P", "-m", "residgrade.runner.launcher", *map(str, descriptors)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL if pairs else subprocess.PIPE,
            env=clean_environment(),
            pass_fds=descriptors,
            start_new_session=True,
        )
        self._launchers.append(launcher)
        assert launcher.stdin
        pickle.dump((self._options, self._places, numbers), launcher.stdin)
        launcher.stdin.flush()
        if launcher.stdout:
            slots = [_Slot(launcher.stdin, launcher.stdout)]
        else:
            launcher.stdin.close()
            slots = [_Slot(ours.makefile("wb"), ours.makefile("rb"), ours) for ours, _ in pairs]
        for _, theirs in pairs:
            theirs.close()
        self._slots += slots
        return slots
