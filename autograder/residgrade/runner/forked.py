"""The fork executor: each notebook runs in a fresh copy of the warm shell."""

import codecs
import contextlib
import json
import mmap
import os
import select
import signal
import socket
from collections.abc import Iterator
from pathlib import Path

import psutil

from residgrade.runner.confine import apply_limits
from residgrade.runner.folder import JobFolder
from residgrade.runner.interpreter import MESSAGE_BYTES, Crashed, Interpreter, Message, parse
from residgrade.runner.machine import Machine
from residgrade.runner.model import CannotConfine, RunFailure
from residgrade.runner.sandbox import Sandbox
from residgrade.runner.shell import Shell
from residgrade.runner.template import Template

_READ_BYTES = 16 * mmap.PAGESIZE  # all that a pipe holds; asking for more costs more


class Forker:
    """A copy of the warm process, made before any job arrives, that does nothing but fork.

    The supervisor cannot fork students itself: they would inherit other students' code.
    """

    def __init__(self, machine: Machine, shell: Shell, close: socket.socket) -> None:
        self.machine = machine
        self._line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        if not (pid := os.fork()):
            try:
                os.close(close.detach())
                self._line.close()
                _live(theirs, machine, shell)
            finally:
                os._exit(0)
        theirs.close()
        self.spare = {pid}  # and each parked template

    def start(self, folder: JobFolder) -> "ForkedInterpreter":
        interpreter = ForkedInterpreter(self.spare, self.machine.sandbox)
        interpreter.open(self._line, folder)
        return interpreter

    def start_template(self, folder: JobFolder) -> "TemplateInterpreter":
        template = TemplateInterpreter(self.spare, self.machine.sandbox)
        with template.requests:
            template.open(self._line, folder, template.requests.fileno())
        return template


def _live(line: socket.socket, machine: Machine, shell: Shell) -> None:
    """The life of the forker. Each `_fork_on_request` returns only in the forks that it makes."""
    sandbox = machine.sandbox
    reserved = psutil.Process().memory_info().data
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # children are reaped as they end
    root, channel, requests = _fork_on_request(line, wait=False)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    apply_limits(machine.options.limits, reserved)
    sandbox.enter(root, channel, template=requests is not None)
    shell.move_in(root)
    if requests:
        template = Template(root, shell.loop)
        with channel:  # its closing tells the supervisor that this process is parked
            shell.serve(channel, template.report)
            template.freeze()
            sandbox.park()
        root, channel, _ = _fork_on_request(requests, wait=True)
        sandbox.enter_fork(root)
        template.thaw()
    shell.serve(channel)


def _fork_on_request(
    line: socket.socket, wait: bool
) -> tuple[Path, socket.socket, socket.socket | None]:
    """Gives the fork its folder, its channel and, if it is to be a template, its own such line."""
    while True:
        root, descriptors, _, _ = socket.recv_fds(line, 4096, 4)
        if not root:
            os._exit(0)
        if not os.fork():
            break
        for descriptor in descriptors:
            os.close(descriptor)
        with contextlib.suppress(ChildProcessError):
            while wait:  # for all: a student can start a sibling, with CLONE_PARENT
                os.wait()
    line.close()
    os.setsid()
    for number, descriptor in enumerate([os.open(os.devnull, os.O_RDONLY), *descriptors[:2]]):
        os.dup2(descriptor, number)
        os.close(descriptor)
    for descriptor in descriptors[2:]:
        os.set_inheritable(descriptor, False)
    channel, *requests = (socket.socket(fileno=descriptor) for descriptor in descriptors[2:])
    return Path(os.fsdecode(root)), channel, next(iter(requests), None)


class ForkedInterpreter(Interpreter):
    """Cells go out and messages come back as lines of JSON. Two pipes carry low-level output."""

    def __init__(self, spare: set[int], sandbox: Sandbox) -> None:
        super().__init__(spare)
        self._sandbox = sandbox

    def open(self, parent: socket.socket, folder: JobFolder, *more: int) -> None:
        """Ask for a fork, and wait until it is confined."""
        self._channel, theirs = socket.socketpair()
        pipes = {"stdout": os.pipe(), "stderr": os.pipe()}
        decoder = codecs.getincrementaldecoder("utf-8")
        self._raw = {ends[0]: (name, decoder("replace")) for name, ends in pipes.items()}
        self._unsent, self._unread = bytearray(), bytearray()
        writers = [writer for _, writer in pipes.values()]
        try:
            with theirs:
                given = [*writers, theirs.fileno(), *more]
                socket.send_fds(parent, [os.fsencode(folder.root)], given)
            self._attend(folder.root)
            self.pid = int(self._channel.recv(64))
        except BaseException as error:
            self.close()
            if isinstance(error, OSError | ValueError) and not isinstance(error, CannotConfine):
                raise RunFailure("the warm process could not start a copy of itself") from None
            raise
        finally:
            for writer in writers:
                os.close(writer)
        self._poll = select.poll()
        for descriptor in (self._channel.fileno(), *self._raw):
            os.set_blocking(descriptor, False)
            self._poll.register(descriptor, select.POLLIN)

    def _attend(self, root: Path) -> None:
        self.broker = self._sandbox.attend(self._channel, root, self.pids)

    def send(self, code: str) -> None:
        self._unsent += json.dumps(code).encode() + b"\n"

    def receive(self, seconds: float) -> Iterator[Message]:
        try:
            with contextlib.suppress(BlockingIOError):
                if self._unsent:
                    del self._unsent[: self._channel.send(self._unsent)]
            ready = dict(self._poll.poll(1 if self._unsent else seconds * 1000))
            data = self._channel.recv(_READ_BYTES) if self._channel.fileno() in ready else None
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
                if data := os.read(descriptor, _READ_BYTES):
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
        self._hang_up()

    def _hang_up(self) -> None:
        self._channel.close()
        while self._raw:
            os.close(self._raw.popitem()[0])


class TemplateInterpreter(ForkedInterpreter):
    """Runs the given cells as any other does. Once parked, it does nothing but fork."""

    def __init__(self, spare: set[int], sandbox: Sandbox) -> None:
        super().__init__(spare, sandbox)
        self._own = spare
        self._line, self.requests = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._reported_forkable = self._closed = False

    def receive(self, seconds: float) -> Iterator[Message]:
        for kind, content in super().receive(seconds):
            if kind == "execute_reply":
                self._reported_forkable = content.get("forkable") is True
            yield kind, content

    def is_forkable(self) -> bool:
        return self._reported_forkable and self.pids() == [self.pid]

    def park(self) -> None:
        """Wait until it has frozen, after which it no longer needs its folder."""
        self._channel.shutdown(socket.SHUT_WR)
        self._channel.setblocking(True)
        while self._channel.recv(4096):
            pass
        self._hang_up()
        if self.broker:
            self.broker.pause()
        self._own.add(self.pid)

    def start(self, folder: JobFolder) -> ForkedInterpreter:
        fork = _TemplatesFork(self._own, self._sandbox)
        fork.broker = self.broker
        fork.open(self._line, folder)
        return fork

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._own.discard(self.pid)
            self._line.close()
            super().close()


class _TemplatesFork(ForkedInterpreter):
    """It inherits the template's seccomp filter, and so borrows the template's broker."""

    def _attend(self, root: Path) -> None:
        if self.broker:
            self.broker.resume()

    def close(self) -> None:
        self._end_processes()
        self._hang_up()
