"""The fork executor: each notebook runs in a fresh copy of the warm shell."""

import codecs
import contextlib
import json
import os
import select
import signal
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import psutil

from residgrade.run.confine import apply_limits
from residgrade.run.folder import JobFolder
from residgrade.run.interpreter import MESSAGE_BYTES, Crashed, Interpreter, Message, parse
from residgrade.run.machine import Machine
from residgrade.run.model import MB, CannotConfine, RunFailure
from residgrade.run.shell import Shell


class Forker:
    """A copy of the warm process, made before any job arrives, that does nothing but fork.

    The supervisor cannot fork students itself: they would inherit other students' code.
    """

    def __init__(self, machine: Machine, shell: Shell, close: socket.socket) -> None:
        self._site = machine
        self._line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.pid = os.fork()
        if not self.pid:
            try:
                os.close(close.detach())
                self._line.close()
                _fork_on_request(theirs, machine, shell)
            finally:
                os._exit(0)
        theirs.close()

    def start(self, folder: JobFolder) -> "ForkedInterpreter":
        interpreter = ForkedInterpreter(spare=[self.pid])
        try:
            interpreter.open(self._line, self._site, folder)
        except BaseException:
            interpreter.close()
            raise
        return interpreter


def _fork_on_request(line: socket.socket, machine: Machine, shell: Shell) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # children are reaped as they end
    reserved = psutil.Process().memory_info().data
    while True:
        root, descriptors, _, _ = socket.recv_fds(line, 4096, 3)
        if not root:
            return
        if not os.fork():
            line.close()
            _become_student(Path(os.fsdecode(root)), descriptors, machine, shell, reserved)
        for descriptor in descriptors:
            os.close(descriptor)


def _become_student(
    root: Path, descriptors: list[int], machine: Machine, shell: Shell, reserved: int
) -> NoReturn:
    try:
        channel = socket.socket(fileno=descriptors[0])
        channel.set_inheritable(False)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.setsid()
        for number, descriptor in enumerate([os.open(os.devnull, os.O_RDONLY), *descriptors[1:]]):
            os.dup2(descriptor, number)
            os.close(descriptor)
        apply_limits(machine.options.limits, reserved)
        machine.sandbox.enter(root, channel)
        shell.serve(channel, root)
    finally:
        os._exit(0)


class ForkedInterpreter(Interpreter):
    """Cells go out and messages come back as lines of JSON. Two pipes carry low-level output."""

    def open(self, forker: socket.socket, machine: Machine, folder: JobFolder) -> None:
        self._channel, theirs = socket.socketpair()
        pipes = {"stdout": os.pipe(), "stderr": os.pipe()}
        decoder = codecs.getincrementaldecoder("utf-8")
        self._raw = {ends[0]: (name, decoder("replace")) for name, ends in pipes.items()}
        self._unsent, self._unread = bytearray(), bytearray()
        writers = [writer for _, writer in pipes.values()]
        try:
            socket.send_fds(forker, [os.fsencode(folder.root)], [theirs.fileno(), *writers])
            theirs.close()
            self.broker = machine.sandbox.attend(self._channel, folder.root, self.pids)
            self.pid = int(self._channel.recv(64))
        except CannotConfine:
            raise
        except (OSError, ValueError):
            raise RunFailure("the warm process could not start a copy of itself") from None
        finally:
            for writer in writers:
                os.close(writer)
        self._poll = select.poll()
        for descriptor in (self._channel.fileno(), *self._raw):
            os.set_blocking(descriptor, False)
            self._poll.register(descriptor, select.POLLIN)

    def send(self, code: str) -> None:
        self._unsent += json.dumps(code).encode() + b"\n"

    def receive(self, seconds: float) -> Iterator[Message]:
        try:
            with contextlib.suppress(BlockingIOError):
                if self._unsent:
                    del self._unsent[: self._channel.send(self._unsent)]
            ready = dict(self._poll.poll(1 if self._unsent else seconds * 1000))
            data = self._channel.recv(MB // 4) if self._channel.fileno() in ready else None
        except OSError:
            raise Crashed from None
        # What was written at low level before these messages were sent is in the pipes by now.
        yield from self._low_level()
        if data:
            yield from self._messages(data)
        elif data == b"" or not psutil.pid_exists(self.pid):  # a child may hold the channel open
            raise Crashed

    def _low_level(self) -> Iterator[Message]:
        for descriptor, (name, decoder) in self._raw.items():
            with contextlib.suppress(BlockingIOError, KeyError):
                if data := os.read(descriptor, MB):
                    yield "stream", {"name": name, "text": decoder.decode(data)}
                else:
                    self._poll.unregister(descriptor)

    def _messages(self, data: bytes) -> Iterator[Message]:
        self._unread += data
        if len(self._unread) > MESSAGE_BYTES:
            raise Crashed
        if b"\n" in data:
            *lines, self._unread = self._unread.split(b"\n")
            for line in filter(None, lines):
                match parse(line):
                    case [str(kind), dict(content)]:
                        yield kind, content

    def interrupt(self) -> None:
        with contextlib.suppress(OSError):
            os.killpg(self.pid, signal.SIGINT)

    def close(self) -> None:
        super().close()
        self._channel.close()
        for descriptor in self._raw:
            os.close(descriptor)
