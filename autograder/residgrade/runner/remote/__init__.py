"""The runner on another machine: one worker, behind any transport that carries bytes.

    RemoteRunner -> Transport (a command, or Dask) -> Worker -> LocalRunner

Jobs carry their files, so no disk is shared, and nothing but jobs and options is sent.
"""

from typing import Protocol, Self

from residgrade.runner.model import Job, Outcome, RunOptions
from residgrade.runner.remote import messages


class Transport(Protocol):
    """Carries a greeting to each ``Worker`` that it starts, and then requests and replies."""

    def open(self, greeting: bytes) -> None: ...

    def capacity(self) -> int:
        """How many requests can be answered at once."""

    def exchange(self, request: bytes, largest: int) -> bytes:
        """The reply, of at most ``largest`` bytes. Safe to call from many threads.

        Raises ``RunFailure`` if this request was lost, and ``InputError`` if no worker is left.
        """

    def close(self) -> None: ...


class RemoteRunner:
    """A ``Runner``. Without ``jobs``, it runs as many at once as the worker has cores."""

    def __init__(self, transport: Transport, options: RunOptions, jobs: int | None = None) -> None:
        self._transport, self._limits = transport, options.limits
        self._greeting = messages.write_greeting(options, jobs)
        self._sent: set[str] = set()

    def __enter__(self) -> Self:
        self._transport.open(self._greeting)
        return self

    def __exit__(self, *_: object) -> None:
        self._transport.close()

    @property
    def jobs(self) -> int:
        return self._transport.capacity()

    def run(self, job: Job) -> Outcome:
        try:
            return self._ask(job, self._sent)
        except messages.MissingFiles:  # a new worker, or one that had no room to keep them
            return self._ask(job, sent=set())

    def _ask(self, job: Job, sent: set[str]) -> Outcome:
        largest = messages.largest_reply(job, self._limits)
        reply = self._transport.exchange(messages.write_job(job, sent), largest)
        return messages.read_outcome(reply, job)
