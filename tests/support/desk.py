"""Starts `residgrade desk` on a course, on this machine only."""

import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

TOKEN = "only-for-this-test"


class Desk:
    def __init__(self, root, prefix="/"):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.root, self.prefix = root, prefix
        self.url = f"http://127.0.0.1:{self.port}{prefix}desk"

    def start(self):
        options = [f"--port={self.port}", f"--ServerApp.base_url={self.prefix}", "--ip=127.0.0.1"]
        options += ["--no-browser", f"--IdentityProvider.token={TOKEN}", "--port-retries=0"]
        options.append(f"--ServerApp.cookie_secret_file={self._scratch.name}/cookie")
        command = [sys.executable, "-m", "residgrade", "desk", *options]
        with open(f"{self._scratch.name}/log", "a") as log:  # noqa: PTH123
            self.server = subprocess.Popen(
                command, cwd=self.root, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        deadline = time.monotonic() + 120
        while self.server.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.1)
        raise RuntimeError(f"The desk did not start:\n{self.log()}")

    def log(self):
        with open(f"{self._scratch.name}/log") as log:  # noqa: PTH123
            return log.read()

    def kill(self):
        self.server.kill()
        self.server.wait()

    def sign_in(self, page, path=""):
        page.goto(f"{self.url}/{path}{'&' if '?' in path else '?'}token={TOKEN}")

    def __enter__(self):
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._scratch.cleanup()
