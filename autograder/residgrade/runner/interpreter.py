"""What the two executors have in common: a student's process that runs one cell at a time."""

import contextlib
import json
import os
import signal
import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

from residgrade.runner import processes
from residgrade.runner.model import MB, Json

if TYPE_CHECKING:
    from residgrade.runner.confine.broker import Broker

# A Jupyter message's type and content. "execute_reply" comes last, and ends the cell.
Message = tuple[str, Json]
MESSAGE_BYTES = 128 * MB
_DECODER = json.JSONDecoder(parse_constant=str)  # NaN is not JSON, so it stays text


class Crashed(Exception):
    """The student's process ended, or no longer speaks the protocol."""


class Interpreter(ABC):
    pid = 0  # until it has started
    broker: "Broker | None" = None

    def __init__(self, spare: Collection[int]) -> None:
        """``spare`` holds the runner's own processes below this one, and may change."""
        self._spare = spare

    @abstractmethod
    def send(self, code: str) -> None:
        """Start a cell, without waiting on the student's process."""

    @abstractmethod
    def receive(self, seconds: float) -> Iterator[Message]:
        """Some messages, or none after ``seconds``. Their content is not to be trusted."""

    @abstractmethod
    def interrupt(self) -> None: ...

    def pids(self) -> list[int]:
        """The student's processes: all that descend from this one, but for our own."""
        return [pid for pid in processes.descendants() if pid not in self._spare]

    def close(self) -> None:
        self._end_processes()
        if self.broker:
            self.broker.close()

    def _end_processes(self) -> None:
        # With no broker, no process can start a new group, so the killing cannot be outrun.
        if self.broker:
            self.broker.pause()
        processes.end_descendants(through=self._spare)
        if sys.platform != "win32" and self.pid:
            # Where orphans cannot be adopted, a dead interpreter's children are no longer our own.
            with contextlib.suppress(OSError):
                os.killpg(self.pid, signal.SIGKILL)


def parse(text: bytes | bytearray) -> Any:
    """JSON from a student's process, or None."""
    with contextlib.suppress(ValueError, RecursionError):
        return _DECODER.decode(text.decode(errors="replace"))
    return None
