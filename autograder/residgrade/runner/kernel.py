"""The kernel executor: a real Jupyter kernel, for other languages and systems without fork."""

import contextlib
import os
import secrets
import signal
import socket
import string
import subprocess
import sys
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import zmq
from jupyter_client.connect import write_connection_file
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.launcher import launch_kernel
from jupyter_client.session import Session as Signer

from residgrade.runner import tuning
from residgrade.runner.environment import home_environment
from residgrade.runner.folder import JobFolder
from residgrade.runner.interpreter import MESSAGE_BYTES, Crashed, Interpreter, Message, parse
from residgrade.runner.machine import Machine, is_this_python
from residgrade.runner.model import Json, RunFailure

_START_SECONDS = 120
_CHANNELS = {"shell": zmq.DEALER, "control": zmq.DEALER, "iopub": zmq.SUB}


class KernelInterpreter(Interpreter):
    """jupyter_client's own client would reconnect to, and buffer without limit for, a student."""

    def __init__(
        self, spec: KernelSpec, machine: Machine, folder: JobFolder, spare: Collection[int]
    ) -> None:
        super().__init__(spare)
        self._spec = spec
        self._signer = Signer(key=secrets.token_hex().encode(), username="grader")
        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self._log = folder.home / "kernel.log"
        try:
            self._connect(self._launch(machine, folder))
            self._greet(confined=machine.sandbox.confines)
        except BaseException as error:
            self.close()
            if isinstance(error, Crashed | OSError | subprocess.SubprocessError):
                said = self._log.read_text(errors="replace")[-500:].strip() or error
                raise RunFailure(f"the kernel {spec.display_name} did not start: {said}") from None
            raise

    def _launch(self, machine: Machine, folder: JobFolder) -> Json:
        local: Json = {"ip": "127.0.0.1"}
        if machine.sandbox.confines:
            local = {"transport": "ipc", "ip": str(folder.root / "k")}
        file, connection = write_connection_file(
            str(folder.home / "kernel.json"), key=self._signer.key, **local
        )
        spec = self._spec
        command = [
            word.replace("{connection_file}", file).replace("{resource_dir}", spec.resource_dir)
            for word in spec.argv
        ]
        if is_this_python(spec):
            command[0] = sys.executable
        if "ipykernel_launcher" in command:
            command.append("--HistoryManager.enabled=False")
        environment = os.environ | home_environment(folder.home)
        for name, value in spec.env.items():
            environment[name] = string.Template(value).safe_substitute(environment)
        self._deadline = time.monotonic() + _START_SECONDS
        ours, theirs = socket.socketpair()
        options: Json = {"env": environment, "cwd": str(folder.work)}
        if sys.platform == "linux":
            options["preexec_fn"] = lambda: _restrict(machine, folder, command, spec, theirs)
        with ours, theirs, self._log.open("wb") as log:
            if sys.platform != "win32" and machine.sandbox.account:
                os.chown(file, machine.sandbox.account, machine.sandbox.account)
            self._process = launch_kernel(
                command, stdout=log.fileno(), stderr=log.fileno(), **options
            )
            self.pid = self._process.pid
            self.broker = machine.sandbox.attend(ours, folder.root, self.pids)
        return dict(connection)

    def _connect(self, connection: Json) -> None:
        self._sockets: dict[str, zmq.Socket[bytes]] = {}
        self._poller = zmq.Poller()
        for channel, kind in _CHANNELS.items():
            line = self._sockets[channel] = self._context.socket(kind)
            line.maxmsgsize, line.rcvhwm = MESSAGE_BYTES, 100
            if kind == zmq.SUB:
                line.subscribe(b"")
            if channel != "control":
                self._poller.register(line, zmq.POLLIN)
            address, port = connection["ip"], connection[f"{channel}_port"]
            if connection["transport"] == "tcp":
                line.connect(f"tcp://{address}:{port}")
                continue
            # Connect once, before any student code can put a link in the socket's place.
            while not _listening(f"{address}-{port}"):
                self._require_progress()
                time.sleep(0.01)
            line.reconnect_ivl = -1
            line.connect(f"ipc://{address}-{port}")

    def _greet(self, confined: bool) -> None:
        # Output is lost until the subscription takes effect, so ask until some arrives.
        self._ask("kernel_info_request", {})
        while not self._sockets["iopub"].poll(100):
            self._require_progress()
            self._ask("kernel_info_request", {})
        if self._spec.language.lower() == "python":
            source = Path(tuning.__file__).read_text(encoding="utf-8")
            source += f"\nfrom IPython import get_ipython\ntune(get_ipython(), {confined})"
            self.send(f"exec({source!r}, {{}})", silent=True)
        else:
            self._ask("kernel_info_request", {})
        while not (reply := dict(self.receive(0.1)).get("execute_reply")):
            self._require_progress()
        if reply.get("status") == "error":
            raise RunFailure(f"could not set up the kernel: {reply.get('evalue')}")

    def _require_progress(self) -> None:
        if self._process.poll() is not None or time.monotonic() > self._deadline:
            raise Crashed

    def _ask(self, kind: str, content: Json) -> None:
        self._request = self._post("shell", kind, content)
        self._reply: Json | None = None
        self._idle = False

    def _post(self, channel: str, kind: str, content: Json) -> str:
        message = self._signer.msg(kind, content)
        try:
            self._sockets[channel].send_multipart(self._signer.serialize(message), zmq.NOBLOCK)
        except zmq.ZMQError:
            raise Crashed from None
        return str(message["header"]["msg_id"])

    def send(self, code: str, silent: bool = False) -> None:
        fixed = {"user_expressions": {}, "allow_stdin": False, "stop_on_error": False}
        code = code.encode(errors="replace").decode()
        request = {"code": code, "silent": silent, "store_history": not silent}
        self._ask("execute_request", request | fixed)

    def receive(self, seconds: float) -> Iterator[Message]:
        ready = dict(self._poller.poll(int(seconds * 1000)))
        if not ready and self._process.poll() is not None:
            raise Crashed
        for line in ready:
            match _unpack(line.recv_multipart()):
                case [{"msg_type": str(kind)}, {"msg_id": self._request}, _, dict(content)]:
                    if line is self._sockets["shell"]:
                        self._reply = {"status": "ok"} | content
                    elif kind == "status":
                        self._idle = content.get("execution_state") == "idle"
                    elif kind != "execute_reply":
                        yield kind, content
        if self._reply and self._idle:
            yield "execute_reply", self._reply

    def interrupt(self) -> None:
        if self._spec.interrupt_mode == "message":
            self._post("control", "interrupt_request", {})
        elif sys.platform == "win32":
            from jupyter_client.win_interrupt import send_interrupt

            send_interrupt(self._process.win32_interrupt_event)
        else:
            with contextlib.suppress(OSError):
                os.killpg(self.pid, signal.SIGINT)

    def close(self) -> None:
        super().close()
        self._context.destroy(linger=0)


def _restrict(
    machine: Machine, folder: JobFolder, command: list[str], spec: KernelSpec, line: socket.socket
) -> None:
    from residgrade.runner.confine import apply_limits
    from residgrade.runner.confine.readable import of_kernel

    apply_limits(machine.options.limits)
    machine.sandbox.enter(folder.root, line, of_kernel(command[0], Path(spec.resource_dir)))


def _listening(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(path) == 0


def _unpack(frames: list[bytes]) -> list[Any]:
    """The header, parent, metadata and content. The student knows the key, so it proves nothing."""
    start = frames.index(b"<IDS|MSG>") + 2 if b"<IDS|MSG>" in frames else len(frames)
    return [parse(frame) for frame in frames[start : start + 4]]
