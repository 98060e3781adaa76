"""The student's side of the fork executor: ipykernel's own kernel and shell, without ZeroMQ."""

import asyncio
import contextlib
import io
import json
import logging
import os
import re
import selectors
import signal
import site
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ipykernel.ipkernel import IPythonKernel
from ipykernel.kernelapp import IPKernelApp
from jupyter_client.session import Session, json_packer
from traitlets.config import Config

from residgrade.runner import tuning
from residgrade.runner.environment import home_environment
from residgrade.runner.folder import work_and_home
from residgrade.runner.model import MB, Json
from residgrade.runner.randomness import reseed

_MAYBE_MAGIC = re.compile(r"[%!?]|^\s*[,;/]", re.MULTILINE)  # IPython's escape characters


class _Wire:
    """Sends messages to the supervisor, in order with what was printed."""

    def __init__(self) -> None:
        self.channel: socket.socket | None = None
        self.capturing: set[str] = set()
        self._lock = threading.RLock()
        self._name, self._size = "stdout", 0
        self._printed: list[str] = []

    def print(self, name: str, text: str) -> None:
        with self._lock:
            if name != self._name or self._size > 8192:
                self.flush()
            self._name = name
            self._printed.append(text)
            self._size += len(text)

    def flush(self) -> None:
        with self._lock:
            text, self._printed, self._size = "".join(self._printed), [], 0
            for start in range(0, len(text), MB):
                content = {"name": self._name, "text": text[start : start + MB]}
                self._write(json.dumps(["stream", content]).encode())

    def send(self, kind: str, content: Json) -> None:
        if kind.startswith("comm"):
            # Of all widget traffic, only an Output widget's capturing changes a cell's outputs.
            match kind, content:
                case "comm_msg", {"comm_id": widget, "data": {"state": {"msg_id": request}}}:
                    (self.capturing.add if request else self.capturing.discard)(widget)
                case _:
                    return
        with self._lock:
            self.flush()
            self._write(json_packer([kind, content]))

    def disconnect(self) -> None:
        self.channel, self._lock = None, threading.RLock()

    def _write(self, line: bytes) -> None:
        if self.channel:
            # The first newline ends a message that an interrupt cut short.
            self.channel.sendall(b"\n" + line + b"\n")


class _Stream(io.TextIOBase):
    encoding = "UTF-8"

    def __init__(self, wire: _Wire, name: str, descriptor: int) -> None:
        self._wire, self.name, self._descriptor = wire, name, descriptor

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text)}")
        if self._wire.channel:
            self._wire.print(self.name, text)
        else:
            os.write(self._descriptor, text.encode(errors="replace"))
        return len(text)

    def flush(self) -> None:
        self._wire.flush()

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor


class _WireSession(Session):
    wire: _Wire

    def send(self, stream: Any, msg_or_type: Any, content: Any = None, *_: Any, **__: Any) -> None:
        if isinstance(msg_or_type, str):
            self.wire.send(msg_or_type, content or {})
        else:
            self.wire.send(msg_or_type["msg_type"], msg_or_type["content"])


class Shell:
    def __init__(self, confined: bool) -> None:
        self.wire = _WireSession.wire = _Wire()
        config = Config({"HistoryManager": {"enabled": False}})
        # The debugger takes longer to import than all the rest.
        sys.modules["debugpy"] = None  # type: ignore[assignment]
        try:
            self._kernel: Any = IPythonKernel.instance(
                session=_WireSession(),
                config=config,
                log=logging.Logger("kernel", logging.CRITICAL),
            )
        finally:
            del sys.modules["debugpy"]
        self._kernel.shell_channel_thread = SimpleNamespace(parent_thread=threading.main_thread())
        IPKernelApp.instance().kernel = self._kernel  # where %matplotlib looks for it
        self.ipython: Any = self._kernel.shell
        # Libraries that keep a reference to these streams must get the ones that students use.
        sys.stdout, sys.stderr = _Stream(self.wire, "stdout", 1), _Stream(self.wire, "stderr", 2)
        tuning.tune(self.ipython, confined)
        _skip_needless_parsing(self.ipython)

    def run(self, loop: asyncio.AbstractEventLoop, code: str, history: bool = True) -> Json:
        """Run a cell inside a running event loop, as a kernel does."""
        kernel = self._kernel

        async def execute() -> Json:
            kernel.set_parent([], kernel.session.msg("execute_request"), "shell")
            signal.signal(signal.SIGINT, signal.default_int_handler)
            try:
                reply: Json = await kernel.do_execute(code, False, store_history=history)
            except BaseException as error:
                reply = {"status": "error", "ename": type(error).__name__}
            finally:
                signal.signal(signal.SIGINT, signal.SIG_IGN)
            return reply

        self.wire.capturing.clear()
        reply = loop.run_until_complete(execute())
        return {key: reply.get(key) for key in ("status", "ename", "evalue", "traceback")}

    def move_in(self, root: Path) -> None:
        """In a fresh fork of the warm process: take up a job's folder."""
        _move_in(*work_and_home(root))
        self.ipython.user_ns["_dh"][:] = [Path.cwd()]
        self.ipython.home_dir = os.environ["HOME"]
        reseed()
        os.register_at_fork(after_in_child=self.wire.disconnect)
        # Unlike epoll, poll keeps nothing in the kernel that a template's forks would share.
        self.loop = asyncio.SelectorEventLoop(selectors.PollSelector())

    def serve(self, channel: socket.socket, report: Callable[[], Json] = dict) -> None:
        """Run each cell as it arrives, until the channel ends. ``report`` adds to each reply."""
        self.wire.channel = channel
        asyncio.set_event_loop(self.loop)
        pid = os.getpid()
        channel.sendall(b"%d" % pid)
        with channel.makefile("rb") as lines:
            for line in lines:
                reply = self.run(self.loop, json.loads(line))
                if os.getpid() != pid:  # the cell forked, and this is the copy
                    os._exit(0)
                self.wire.send("execute_reply", reply | report())
        self.wire.disconnect()


def _skip_needless_parsing(ipython: Any) -> None:
    """A kernel tokenises each cell twice for magics, and compiles it twice to find an await."""
    transformer = ipython.input_transformer_manager
    replace_magics, is_async = transformer.do_token_transforms, ipython.should_run_async

    def do_token_transforms(lines: list[str]) -> Any:
        return replace_magics(lines) if _MAYBE_MAGIC.search("".join(lines)) else lines

    def should_run_async(raw_cell: str, **parsed: Any) -> Any:
        return ("await" in raw_cell or "async" in raw_cell) and is_async(raw_cell, **parsed)

    transformer.do_token_transforms = do_token_transforms
    ipython.should_run_async = should_run_async


def _move_in(work: Path, home: Path) -> None:
    os.chdir(work)
    os.environ.update(home_environment(home))
    tempfile.tempdir = str(home)
    sys.dont_write_bytecode = True
    # As in a kernel, the working folder comes after the standard library and before packages.
    packages = {*site.getsitepackages(), site.getusersitepackages()}
    sys.path.insert(next((i for i, entry in enumerate(sys.path) if entry in packages), 0), "")
    local = {path.stem for path in work.iterdir() if _is_module(path)} - sys.stdlib_module_names
    if local & sys.modules.keys():
        for name in [name for name in sys.modules if name.partition(".")[0] in local]:
            del sys.modules[name]
    if matplotlib := sys.modules.get("matplotlib"):
        matplotlib.get_configdir = matplotlib.get_cachedir = lambda: str(home)  # type: ignore[attr-defined]


def _is_module(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return path.suffix == ".py" or (path / "__init__.py").exists()
    return False
