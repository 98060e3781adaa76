"""What the runner asks of a sandbox, and the choice of one. ``confine/`` has those for Linux."""

import socket
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from residgrade.runner.model import CannotConfine, RunOptions

if TYPE_CHECKING:
    from residgrade.runner.confine.broker import Broker


class Sandbox:
    """Worked out once in the warm process, then entered by each student's process.

    This one confines nothing, and serves on every system.
    """

    confines = False
    account: int | None = None  # who must own the job's files, if not the grader

    def take_slot(self, number: int) -> None:
        """In a supervisor, before any job. No two that run at once have the same number."""

    def enter(
        self, root: Path, line: socket.socket, readable: Iterable[Path] = (), template: bool = False
    ) -> None:
        """Confine this process, which must have one thread, and tell the supervisor on ``line``.

        A ``template`` keeps just the rights that its forks will need to confine themselves.
        """

    def park(self) -> None:
        """In a template, after its cells: get out of the reach of its forks."""

    def enter_fork(self, root: Path) -> None:
        """In a template's fork: give up all that a process which entered alone would not have."""

    def attend(
        self, line: socket.socket, root: Path, pids: Callable[[], list[int]]
    ) -> "Broker | None":
        """In the supervisor: learn that the process is confined, and answer its brokered calls."""
        return None


def choose_sandbox(options: RunOptions, scratch: Path) -> Sandbox:
    """The first sandbox that the options allow and that a process can really enter here."""
    if not options.confined:
        return Sandbox()
    try:
        if sys.platform != "linux":
            raise CannotConfine("this system is not Linux")
        from residgrade.runner.confine import working_sandbox

        return working_sandbox(options, scratch)
    except CannotConfine:
        if options.confined == "if possible":
            return Sandbox()
        raise
