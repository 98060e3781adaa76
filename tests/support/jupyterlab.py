"""Start JupyterLab on a folder, and work it in Chromium as a student would."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

PATIENCE_MS = 120_000
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    # Keep every cell in the page, so that a test can find one without scrolling to it.
    "notebook-extension/tracker": {"windowingMode": "none"},
}


def quick_module(name):
    """As `python -m NAME`, less the 1.4 s in which jsonschema builds a grammar that is never used."""
    code = "import sys, runpy; sys.modules['rfc3987_syntax'] = None"
    return [sys.executable, "-c", f"{code}; runpy.run_module({name!r}, run_name='__main__')"]


class NoBrowser(Exception):
    pass


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        found = filter(None, map(shutil.which, (*BROWSERS, playwright.chromium.executable_path)))
        if not (path := next(found, None)):
            raise NoBrowser(
                "No browser found: install Chromium or run `playwright install chromium`"
            )
        with playwright.chromium.launch(executable_path=path, args=OFFLINE) as browser:
            yield browser


class Lab:
    def __init__(self, page, url, token):
        self.page, self.url, self.token = page, url, token
        page.set_default_timeout(PATIENCE_MS)

    def visit(self, path):
        """Go to a path of the server, such as ``formgrader``."""
        self.page.goto(f"{self.url}{path}{'&' if '?' in path else '?'}token={self.token}")

    def open(self, notebook):
        """Open a notebook alone, and wait for its kernel."""
        self.visit(f"lab/tree/{notebook}?reset")
        self.wait_for(notebook)

    def open_beside(self, notebook):
        """The same in the page that is already open, which is much quicker than a new visit."""
        self.command("docmanager:open", path=notebook)
        self.wait_for(notebook)

    def wait_for(self, notebook):
        self.page.wait_for_function(
            """name => {
                const panel = window.jupyterapp?.shell.currentWidget;
                return panel?.context?.path === name && panel.isRevealed
                    && panel.sessionContext.kernelDisplayStatus === "idle";
            }""",
            arg=notebook,
        )

    def command(self, name, **arguments):
        """Run one of JupyterLab's commands, as its menus do, and wait for it to finish."""
        self.page.evaluate(
            "async ([name, args]) => { await window.jupyterapp.commands.execute(name, args) }",
            [name, arguments],
        )

    def run_all(self):
        self.command("notebook:run-all-cells")


@contextmanager
def jupyterlab(page, folder, environment=None):
    """Serve ``folder`` on this machine only, apart from the user's own Jupyter settings."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        home, token = Path(scratch), secrets.token_hex(16)
        for plugin, values in SETTINGS.items():
            file = home / "config/lab/user-settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
            file.parent.mkdir(parents=True)
            file.write_text(json.dumps(values))
        variables = {
            "JUPYTER_CONFIG_DIR": str(home / "config"),
            "JUPYTER_DATA_DIR": str(home / "data"),
            "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
            "IPYTHONDIR": str(home / "ipython"),
            "JUPYTER_TOKEN": token,
        }
        # An older Jupyter Server, given port 0, does not say which port it took.
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        options = [
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            f"--port={port}",
            "--expose-app-in-browser",
            "--LabApp.extension_manager=readonly",
        ]
        with (home / "log").open("w") as log:
            server = subprocess.Popen(
                [*quick_module("jupyterlab"), *options],
                cwd=folder,
                env=os.environ | variables | (environment or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            yield Lab(page, _address(server, home), token)
        finally:
            server.terminate()
            try:
                server.wait(timeout=30)
            finally:
                server.kill()


def _address(server, home):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while server.poll() is None and time.monotonic() < deadline:
        # The server writes this page once its address file is complete.
        if any((home / "runtime").glob("jpserver-*-open.html")):
            (info,) = (home / "runtime").glob("jpserver-*.json")
            return json.loads(info.read_text())["url"]
        time.sleep(0.1)
    raise RuntimeError(f"JupyterLab did not start:\n{(home / 'log').read_text()}")
