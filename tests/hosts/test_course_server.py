"""A shared server: an instructor and two students, each under an account of their own."""

import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from residgrade.course import Course
from residgrade.demo.simulated import SimulatedClass
from support.running import eventually, needs_confinement, python_for

pytestmark = needs_confinement
NAMES = ("lp", "news", "games")  # accounts that most systems have, and few use
TOKEN = "only-for-this-test"


class Account:
    def __init__(self, name, server):
        self.name, self.home, self.python = name, server / name, server / "python/bin/python"
        self.home.mkdir(mode=0o700)
        shutil.chown(self.home, name, name)
        variables = {"HOME": str(self.home), "USER": name, "LANG": "C.UTF-8"}
        variables |= {"PATH": f"{self.python.parent}:{os.defpath}", "OPENBLAS_NUM_THREADS": "1"}
        # With the strictest umask, nothing is shared by luck.
        self.options = {"user": name, "group": name, "extra_groups": [], "umask": 0o077}
        self.options |= {"cwd": self.home, "env": variables, "stdin": subprocess.DEVNULL}

    def run(self, command):
        done = subprocess.run(
            [self.python, "-m", *command.split()], capture_output=True, text=True, **self.options
        )
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    def can_read(self, path):
        program = "ls" if path.is_dir() else "cat"
        return not subprocess.run([program, path], capture_output=True, **self.options).returncode

    @contextmanager
    def jupyter(self):
        """Serves this account's folder as JupyterHub would. Gives a function that asks it."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        prefix = f"/user/{self.name}/"
        options = [f"--port={port}", f"--ServerApp.base_url={prefix}", "--ip=127.0.0.1"]
        options += ["--no-browser", "--port-retries=0", f"--IdentityProvider.token={TOKEN}"]

        def ask(path, **form):
            address, data = f"http://127.0.0.1:{port}{prefix}{path}", urlencode(form).encode()
            request = Request(address, data or None, {"Authorization": f"token {TOKEN}"})
            with build_opener(ProxyHandler({})).open(request, timeout=120) as reply:
                return reply.read().decode()

        def answers():
            assert server.poll() is None
            with suppress(OSError):
                return ask("api/status")

        with subprocess.Popen(
            [self.python, "-m", "jupyterlab", *options], **self.options
        ) as server:
            try:
                eventually(answers, 120)
                yield ask
            finally:
                server.terminate()


@pytest.fixture
def server():
    """A folder that all can enter, with an exchange, and this Python as all can run it."""
    import pwd

    if os.geteuid() or not set(NAMES) <= {account.pw_name for account in pwd.getpwall()}:
        pytest.skip(f"needs root, and the accounts {', '.join(NAMES)}")
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        python = folder / "python"
        subprocess.run([python_for(NAMES[0]), "-m", "venv", "--without-pip", python], check=True)
        (next(python.glob("lib/*/site-packages")) / "ours.pth").write_text(
            f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
        )
        (python / "share").symlink_to(Path(sys.prefix, "share"))
        shutil.copytree(Path(sys.prefix, "etc"), python / "etc")
        (python / "bin/alembic").write_text(f'#!/bin/sh\nexec {python}/bin/python -m alembic "$@"')
        (python / "bin/alembic").chmod(0o755)
        (folder / "exchange").mkdir()
        (folder / "exchange").chmod(0o777)
        (python / "etc/jupyter/nbgrader_config.py").write_text(
            f"c.Exchange.root = '{folder}/exchange'\nc.CourseDirectory.course_id = 'residlab'"
        )
        # An editable install leaves this to the installer, which may be older than the desk.
        shutil.copy(
            Path(__file__).parents[2] / "autograder/jupyter_server_config.json",
            python / "etc/jupyter/jupyter_server_config.d/residgrade.json",
        )
        yield folder


def test_from_the_release_to_each_students_own_feedback(server):
    teacher, ada, bo = (Account(name, server) for name in NAMES)
    teacher.run("residgrade init course")
    root = teacher.options["cwd"] = teacher.home / "course"
    with (root / "nbgrader_config.py").open("a") as config:
        config.write(f"c.Exchange.root = '{server}/exchange'\n")
    teacher.run("residgrade release counts --no-proof")
    teacher.run("nbgrader release_assignment counts")
    simulated = SimulatedClass(Course.open(root), "counts")
    which = {"course_id": "residlab", "assignment_id": "counts"}

    # One student types commands. The other presses the buttons of the Assignment List.
    with bo.jupyter() as ask:
        ada.run("nbgrader fetch_assignment counts")
        (ada.home / "counts/counts.ipynb").write_text(json.dumps(simulated.notebook(1, 1)))
        ada.run("nbgrader submit counts")
        ask("assignments/fetch", **which)
        assert json.loads(ask("assignments/submit", **which))["success"]
        with pytest.raises(HTTPError, match="400"):  # a student has no course to show
            ask("desk/")

        teacher.run("nbgrader collect counts")
        assert "2 graded" in teacher.run("residgrade grade counts")
        teacher.run("residgrade feedback counts")
        teacher.run("nbgrader release_feedback counts")
        ada.run("nbgrader fetch_feedback counts")
        ask("assignments/fetch_feedback", **which)

    (adas,), (bos,) = (list(one.home.glob("counts/feedback/*/counts.html")) for one in (ada, bo))
    assert bo.name not in adas.read_text()
    assert ada.name not in bos.read_text()
    assert bo.can_read(bos)
    shared = server / "exchange/residlab"
    assert not any(
        map(bo.can_read, [root / "course.secret", shared / "inbound", shared / "feedback"])
    )

    with teacher.jupyter() as ask:
        assert f"/user/{teacher.name}/desk/" in ask("desk/")
        students = ask("desk/students?assignment=counts")
        assert all(one.name in students for one in (ada, bo))
        scores = json.loads(ask("formgrader/api/submissions/counts"))
    earned = {row["student"]: row["code_score"] / row["max_code_score"] for row in scores}
    assert earned == {ada.name: 1, bo.name: 0}
