"""The same runner on a Dask cluster. Jobs carry their files, so no disk is shared."""

import contextlib
import os
import threading
import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Self

from residgrade.run.model import CannotConfine, Job, Limits, Outcome, RunFailure
from residgrade.run.runner import Runner
from residgrade.run.settings import Executor
from residlab.errors import InputError

PATIENCE_SECONDS = 30  # for the scheduler to answer, and for a first or replacement worker
_IDLE_SECONDS = 60  # after which a worker takes the grader to have been killed


class ClusterRunner:
    """As ``Runner``, with as many jobs at once as the workers have threads."""

    def __init__(
        self,
        address: str,
        limits: Limits | None = None,
        *,
        executor: Executor = "auto",
        confined: bool = True,
        private: Iterable[str | os.PathLike[str]] = (),
        readable: Iterable[str | os.PathLike[str]] = (),
        preload: Iterable[str] = (),
    ) -> None:
        self.jobs = 0
        self._address = address
        self._name = uuid.uuid4().hex
        self._options = {
            "limits": limits,
            "executor": executor,
            "confined": confined,
            "private": [os.fspath(path) for path in private],
            "readable": [os.fspath(path) for path in readable],
            "preload": list(preload),
        }
        self._last_saw_workers = time.monotonic()

    def __enter__(self) -> Self:
        try:
            from distributed import Client
            from distributed.comm.addressing import get_address_host
        except ImportError:
            raise InputError(
                "Grading on a cluster needs Dask. Install residlab with its `cluster` extra."
            ) from None
        try:
            get_address_host(self._address)  # a client given a malformed one hangs as it closes
            self._client = Client(self._address, timeout=PATIENCE_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {self._address}: {error}") from None
        try:
            self._client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
        except TimeoutError:
            self._client.close()
            raise InputError(f"The Dask cluster at {self._address} has no workers.") from None
        self.jobs = sum(self._client.nthreads().values())
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(Exception):  # an unreachable worker closes its own when idle
            self._client.run(_close, self._name, on_error="ignore")
        self._client.close()

    def run(self, job: Job) -> Outcome:
        """The scheduler gives the job to another worker if its first one dies."""
        request = _Request(self._name, version("residlab"), self._options, job)
        try:
            future = self._client.submit(request.run, key=f"residgrade-{uuid.uuid4().hex}")
            while not future.done():
                try:
                    future.exception(timeout=5)
                except TimeoutError:
                    self._require_workers()
            outcome: Outcome | Exception = future.result()
        except Exception as error:
            raise RunFailure(f"the cluster failed ({type(error).__name__}: {error})") from error
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _require_workers(self) -> None:
        if self._client.nthreads():
            self._last_saw_workers = time.monotonic()
        elif time.monotonic() - self._last_saw_workers > PATIENCE_SECONDS:
            raise ConnectionError("it has no workers left")


@dataclass
class _Kept:
    runner: Runner
    busy: int = 0
    timer: threading.Timer | None = None


# On a worker: one warm runner for each grader that is using it.
_kept: dict[str, _Kept] = {}
_lock = threading.RLock()


class _Request:
    """Not a dataclass, which Dask would search for tasks, students' cells and all."""

    def __init__(self, name: str, release: str, options: dict[str, Any], job: Job) -> None:
        self._name, self._version, self._options, self._job = name, release, options, job

    def run(self) -> Outcome | Exception:
        if (installed := version("residlab")) != self._version:
            return InputError(f"A worker has residlab {installed}, and this is {self._version}.")
        try:
            kept = self._acquire()
            try:
                return kept.runner.run(self._job)
            finally:
                self._release(kept)
        except (RunFailure, CannotConfine) as error:
            return error

    def _acquire(self) -> _Kept:
        from distributed import get_worker

        with _lock:
            if self._name not in _kept:
                runner = Runner(jobs=get_worker().state.nthreads, **self._options)
                _kept[self._name] = _Kept(runner.__enter__())
            kept = _kept[self._name]
            kept.busy += 1
            if kept.timer:
                kept.timer.cancel()
            return kept

    def _release(self, kept: _Kept) -> None:
        with _lock:
            kept.busy -= 1
            if not kept.busy:
                kept.timer = threading.Timer(_IDLE_SECONDS, _close, [self._name, True])
                kept.timer.daemon = True
                kept.timer.start()


def _close(name: str, only_if_idle: bool = False) -> None:
    with _lock:
        kept = _kept.get(name)
        if kept is None or (only_if_idle and kept.busy):
            return
        del _kept[name]
    kept.runner.__exit__()
