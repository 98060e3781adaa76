"""The transport over a command's standard input and output, as with ssh: both of its ends.

The worker starts with a line of its own, since a login script may print first. Then each message
is a frame: a number that pairs a reply with its request, a length, and that many bytes.
"""

import contextlib
import itertools
import os
import queue
import shlex
import struct
import subprocess
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import PurePath
from typing import IO

from residgrade.runner.model import MB, RunFailure
from residgrade.runner.remote import messages
from residgrade.runner.remote.worker import Worker
from residlab.errors import InputError

FIRST_LINE = b"residgrade worker\n"
HEADER = struct.Struct("!QQ")
PATIENCE_SECONDS = 90  # of silence, which is time enough to type a password
_HEARTBEAT, _HEARTBEAT_SECONDS = 0, 5  # an empty frame of this number, so often
_CLOSING_SECONDS = 10
_SAID_BYTES = 600


def worker_command(via: str) -> list[str]:
    """The command that starts a worker, from one that reaches its machine."""
    reader = shlex.shlex(via, posix=True)
    reader.whitespace_split, reader.commenters = True, ""
    if os.name == "nt":
        reader.escape = ""
    try:
        words = list(reader)
    except ValueError as error:
        raise InputError(f"The command {via!r} cannot be read: {error}.") from None
    if not words:
        raise InputError("The command that reaches the worker is empty.")
    if words[-1].rpartition("/")[2] == "residgrade":
        return [*words, "worker"]
    if PurePath(words[0]).stem.lower() == "wsl":
        # Only a login shell has pip's and pipx's folder on its PATH.
        return [*words, "--exec", "bash", "-lc", "exec residgrade worker"]
    return [*words, "residgrade", "worker"]


class CommandTransport:
    """A ``Transport``. After the connection drops, the next request runs the command again."""

    def __init__(self, command: Sequence[str]) -> None:
        self._command = command
        self._lock = threading.Lock()

    def open(self, greeting: bytes) -> None:
        self._greeting, self._closed = greeting, False
        self._connection = _Connection(self._command, greeting)

    def capacity(self) -> int:
        return self._connection.welcomed()

    def exchange(self, request: bytes, largest: int) -> bytes:
        with self._lock:
            self._connection.welcomed()
            if self._connection.lost and not self._closed:
                self._connection.close()
                self._connection = _Connection(self._command, self._greeting)
            connection = self._connection
        connection.welcomed()
        return connection.wait_for(connection.send(request, largest))

    def close(self) -> None:
        self._closed = True
        self._connection.close()


class _Connection:
    """One run of the command. Threads do its reading and writing, as either may block for ever."""

    def __init__(self, command: Sequence[str], greeting: bytes) -> None:
        self._name = shlex.join(command)
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=os.environ | {"WSL_UTF8": "1"},  # or wsl words its errors in UTF-16
            )
        except OSError as error:
            raise InputError(f"Could not run `{self._name}`: {error.strerror}.") from None
        self.lost: str | None = None
        self._said = b""
        self._heard = time.monotonic()
        self._numbers = itertools.count(_HEARTBEAT + 1)
        self._waiting: dict[int, tuple[Future[bytes], int]] = {}
        self._unsent: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._welcome = self.send(greeting, MB)
        self._noting = threading.Thread(target=self._note_errors, daemon=True)
        self._noting.start()
        for work in (self._write, self._read):
            threading.Thread(target=work, daemon=True).start()

    def welcomed(self) -> int:
        """How many jobs the worker runs at once, as soon as it has said."""
        try:
            return messages.read_welcome(self.wait_for(self._welcome))
        except RunFailure as failure:
            raise InputError(
                f"`{self._name}` gave no worker: {failure}. Check that this command works in a "
                "terminal, and that residlab is installed there (`residgrade recipe DIR` writes "
                "what to install). If residgrade is not on the PATH there, end the command that "
                "you give with its full path. What was graded before is kept."
            ) from None

    def send(self, request: bytes, largest: int) -> Future[bytes]:
        reply: Future[bytes] = Future()
        with self._lock:
            if self.lost:
                raise RunFailure(self.lost)
            number = next(self._numbers)
            self._waiting[number] = reply, largest
        self._unsent.put(HEADER.pack(number, len(request)) + request)
        return reply

    def wait_for(self, reply: Future[bytes]) -> bytes:
        while not wait([reply], timeout=min(1, PATIENCE_SECONDS)).done:
            if time.monotonic() - self._heard > PATIENCE_SECONDS:
                self._process.kill()
                self._lose(f"the connection was silent for {PATIENCE_SECONDS:g} s")
        return reply.result()

    def close(self) -> None:
        self._lose("the connection was closed")
        try:
            self._process.wait(_CLOSING_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _lose(self, cause: str) -> None:
        said = messages.harmless(self._said.decode(errors="replace"))
        with self._lock:
            self.lost = self.lost or cause + (f" ({said})" if said else "")
            while self._waiting:
                reply, _ = self._waiting.popitem()[1]
                reply.set_exception(RunFailure(self.lost))
        self._unsent.put(None)

    def _write(self) -> None:
        assert self._process.stdin
        # Closing the worker's input is what ends it. If it has ended, the reader says so.
        with contextlib.suppress(OSError), self._process.stdin as requests:
            while frame := self._unsent.get():
                requests.write(frame)
                requests.flush()

    def _note_errors(self) -> None:
        assert self._process.stderr
        with self._process.stderr as errors:
            while line := errors.readline(_SAID_BYTES):
                self._said = (self._said + line)[-_SAID_BYTES:]

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as replies:
            try:
                self._skip_to_first_line(replies)
                while True:
                    self._read_frame(replies)
            except (EOFError, OSError):
                self._noting.join(1)  # for its last words
                self._lose("the connection ended")
            except ValueError as error:
                self._process.kill()
                self._lose(str(error))

    def _skip_to_first_line(self, replies: IO[bytes]) -> None:
        for _ in range(1000):
            if (line := replies.readline(4096)).endswith(FIRST_LINE):
                self._said = b""
                return
            if not line:
                raise EOFError
            self._said = (self._said + line)[-_SAID_BYTES:]
        raise ValueError("what answered is not a worker")

    def _read_frame(self, replies: IO[bytes]) -> None:
        number, size = HEADER.unpack(self._take(replies, HEADER.size))
        if (number, size) == (_HEARTBEAT, 0):
            return
        reply, largest = self._waiting.get(number, (None, 0))
        if reply is None or size > largest:
            raise ValueError("the worker sent a reply that was not asked for, or was too large")
        data = self._take(replies, size)
        with self._lock:
            if self._waiting.pop(number, None):
                reply.set_result(data)

    def _take(self, replies: IO[bytes], size: int) -> bytes:
        """In pieces, so that a large reply on a slow line does not count as silence."""
        data = bytearray()
        while len(data) < size:
            if not (piece := replies.read(min(size - len(data), 65536))):
                raise EOFError
            self._heard = time.monotonic()
            data += piece
        return bytes(data)


def serve(requests: IO[bytes], replies: IO[bytes], container: bool = False) -> None:
    """The worker's end. It lasts until the grader's end closes, and leaves nothing behind."""
    writing, ended = threading.Lock(), threading.Event()

    def receive() -> tuple[int, bytes]:
        if len(header := requests.read(HEADER.size)) == HEADER.size:
            number, size = HEADER.unpack(header)
            if len(request := requests.read(size)) == size:
                return number, request
        raise EOFError

    def send(number: int, reply: bytes) -> None:
        with writing, contextlib.suppress(OSError):  # the grader has gone, as `receive` will find
            replies.write(HEADER.pack(number, len(reply)) + reply)
            replies.flush()

    def beat() -> None:
        while not ended.wait(_HEARTBEAT_SECONDS):
            send(_HEARTBEAT, b"")

    def answer(number: int, request: bytes) -> None:
        reply = worker.answer(request)
        if not ended.is_set():  # or a half-closed line would fail one job after another
            send(number, reply)

    replies.write(FIRST_LINE)
    replies.flush()
    with contextlib.suppress(EOFError), contextlib.ExitStack() as closing:
        number, greeting = receive()
        try:
            worker = Worker(greeting, container=container)
        except InputError as refusal:
            send(number, messages.write_error(refusal))
            return
        # One thread more than jobs, so that a job is ready whenever a core falls free.
        threads = closing.enter_context(ThreadPoolExecutor(worker.jobs + 1))
        closing.callback(worker.close)
        closing.callback(ended.set)
        threading.Thread(target=beat, daemon=True).start()
        send(number, messages.write_welcome(worker.jobs))
        while True:
            threads.submit(answer, *receive())
