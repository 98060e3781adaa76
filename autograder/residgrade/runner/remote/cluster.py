"""The transport over a Dask cluster: both of its ends."""

import contextlib
import threading
import time
import uuid
from dataclasses import dataclass

from residgrade.runner.model import RunFailure
from residgrade.runner.remote import messages
from residgrade.runner.remote.worker import Worker
from residlab.errors import InputError

PATIENCE_SECONDS = 30  # for the scheduler to answer, and for a first or replacement worker
_IDLE_SECONDS = 60  # after which a worker takes the grader to have been killed


class DaskTransport:
    """A ``Transport``, with as many requests at once as the cluster has threads."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._name = uuid.uuid4().hex
        self._last_saw_workers = time.monotonic()

    def open(self, greeting: bytes) -> None:
        self._greeting = greeting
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

    def capacity(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def close(self) -> None:
        with contextlib.suppress(Exception):  # an unreachable worker closes its own when idle
            self._client.run(_close, self._name, on_error="ignore")
        self._client.close()

    def exchange(self, request: bytes, largest: int) -> bytes:
        """The scheduler gives the job to another worker if its first one dies."""
        try:
            key = f"residgrade-{uuid.uuid4().hex}"
            future = self._client.submit(_answer, self._name, self._greeting, request, key=key)
            while not future.done():
                try:
                    future.exception(timeout=5)
                except TimeoutError:
                    self._require_workers()
            reply = future.result()
        except Exception as error:
            raise RunFailure(f"the cluster failed ({type(error).__name__}: {error})") from error
        if not isinstance(reply, bytes) or len(reply) > largest:
            raise RunFailure("the worker's reply was malformed, or too large")
        return reply

    def _require_workers(self) -> None:
        if self._client.nthreads():
            self._last_saw_workers = time.monotonic()
        elif time.monotonic() - self._last_saw_workers > PATIENCE_SECONDS:
            raise ConnectionError("it has no workers left")


@dataclass
class _WarmWorker:
    worker: Worker
    busy: int = 0
    timer: threading.Timer | None = None


# In each of Dask's processes: one for each grader that is using it.
_warm: dict[str, _WarmWorker] = {}
_lock = threading.Lock()


def _answer(name: str, greeting: bytes, request: bytes) -> bytes:
    from distributed import get_worker

    with _lock:
        if name not in _warm:
            try:
                _warm[name] = _WarmWorker(Worker(greeting, jobs=get_worker().state.nthreads))
            except InputError as refusal:
                return messages.write_error(refusal)
        warm = _warm[name]
        warm.busy += 1
        if warm.timer:
            warm.timer.cancel()
    try:
        return warm.worker.answer(request)
    finally:
        with _lock:
            warm.busy -= 1
            if not warm.busy:
                warm.timer = threading.Timer(_IDLE_SECONDS, _close, [name, True])
                warm.timer.daemon = True
                warm.timer.start()


def _close(name: str, only_if_idle: bool = False) -> None:
    with _lock:
        warm = _warm.get(name)
        if warm is None or (only_if_idle and warm.busy):
            return
        del _warm[name]
    warm.worker.close()
