"""The grader's end: hand each job to a supervisor process and wait for the outcome."""

import contextlib
import os
import pickle
import queue
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self, get_args

from jupyter_core.paths import jupyter_path
from platformdirs import user_cache_path

from residgrade.run.model import CannotConfine, Job, Limits, Outcome, RunFailure
from residgrade.run.settings import Confined, Executor, Settings, clean_environment
from residlab.errors import InputError

CAN_FORK = sys.platform == "linux"


def can_confine() -> bool:
    """Whether this machine has what confinement needs."""
    try:
        _require_support(True)
    except CannotConfine:
        return False
    return True


def _require_support(confined: Confined) -> None:
    if not CAN_FORK:
        raise CannotConfine.because("this system is not Linux")
    from residgrade.run.confine import require_support

    require_support(confined)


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


class Runner:
    """Runs up to ``jobs`` jobs at once. Entering returns while the processes still warm up.

    ``private`` lists what must stay unreadable even where it overlaps the libraries: the course
    folder, and each secret place in or outside it. ``readable`` adds places that students may
    read, such as shared data. ``preload`` names modules, or attributes of lazy modules, to import
    once for all students.
    """

    def __init__(
        self,
        limits: Limits | None = None,
        *,
        executor: Executor = "auto",
        confined: Confined = True,
        private: Iterable[str | os.PathLike[str]] = (),
        readable: Iterable[str | os.PathLike[str]] = (),
        preload: Iterable[str] = (),
        jobs: int = 1,
    ) -> None:
        if executor not in get_args(Executor):
            raise InputError(f"The executor must be auto, fork or kernel, not {executor!r}.")
        if executor == "fork" and not CAN_FORK:
            raise InputError("The fork executor needs Linux. Use auto or kernel.")
        if jobs < 1:
            raise InputError(f"The number of jobs must be at least 1, not {jobs}.")
        self.jobs = jobs
        self._settings = Settings(
            limits=limits or Limits(),
            executor=executor if CAN_FORK else "kernel",
            confined=confined,
            private=tuple(Path(path).resolve() for path in private),
            readable=tuple(Path(path).resolve() for path in readable),
            preload=tuple(preload),
            kernel_folders=tuple(jupyter_path("kernels")),
            temporary=Path(tempfile.gettempdir()).resolve(),
            cache=user_cache_path("residgrade"),
        )
        self._idle: queue.SimpleQueue[_Slot | None] = queue.SimpleQueue()
        self._slots: list[_Slot] = []
        self._launchers: list[subprocess.Popen[bytes]] = []
        self._open = False

    def __enter__(self) -> Self:
        if self._settings.confined:
            _require_support(self._settings.confined)
        self._open = True
        for count in [self.jobs] if CAN_FORK else [1] * self.jobs:
            for slot in self._launch(count):
                self._idle.put(slot)
        return self

    def __exit__(self, *_: object) -> None:
        self._open = False
        for slot in self._slots:
            slot.close()
        for launcher in self._launchers:
            launcher.wait()

    def run(self, job: Job) -> Outcome:
        """Run one job and wait for it. Safe to call from many threads."""
        if not self._open:
            raise RunFailure("the runner is not open")
        slot = self._idle.get()
        usable = None
        try:
            slot = slot or self._replacement()
            reply = slot.ask(job)
            usable = None if isinstance(reply, Exception) else slot
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
            raise RunFailure(f"the process that supervises student code ended ({error})") from None
        finally:
            # After any failure the next job gets fresh processes.
            if slot and not usable:
                slot.close()
            self._idle.put(usable)
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _replacement(self) -> _Slot:
        if not self._open:
            raise RunFailure("the runner was closed")
        return self._launch(1)[0]

    def _launch(self, count: int) -> list[_Slot]:
        pairs = [socket.socketpair() for _ in range(count if CAN_FORK else 0)]
        descriptors = [theirs.fileno() for _, theirs in pairs]
        # A session of its own lets it clean up after the grader's whole group is killed.
        launcher = subprocess.Popen(
            [sys.executable, "-P", "-m", "residgrade.run.launcher", *map(str, descriptors)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL if pairs else subprocess.PIPE,
            env=clean_environment(),
            pass_fds=descriptors,
            start_new_session=True,
        )
        self._launchers.append(launcher)
        assert launcher.stdin
        pickle.dump(self._settings, launcher.stdin)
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
