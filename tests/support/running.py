"""Short ways to run cells and read what they showed."""

import contextlib
import os
import shutil
import subprocess
import sys
import time

import pytest

from residgrade.runner import Job, Limits, LocalRunner, RunOptions, Script, can_confine

needs_confinement = pytest.mark.skipif(not can_confine(), reason="needs Landlock and libseccomp")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

NO_LANDLOCK = "from residgrade.runner.confine import landlock; landlock.abi = lambda: 0"


def local(limits=None, jobs=1, **options):
    return LocalRunner(RunOptions(limits or Limits(), **options), jobs)


def run(runner, *cells, files=None):
    return runner.run(Job([Script(list(cells))], files or {})).scripts[0]


def of_type(cell, kind):
    return [output for output in cell.outputs if output["output_type"] == kind]


def result(cell):
    """The text of the cell's value, or else all its outputs, to show why there is none."""
    values = of_type(cell, "execute_result")
    return values[-1]["data"]["text/plain"] if values else cell.outputs


def errors(cell):
    return [output["ename"] for output in of_type(cell, "error")]


def printed(cell, name="stdout"):
    return "".join(output["text"] for output in of_type(cell, "stream") if output["name"] == name)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def pretend(folder, monkeypatch, code):
    """Make the runner's own processes start with this code, as if on another kind of machine."""
    start = f"import sys\nif 'residgrade.runner.launcher' in sys.orig_argv: exec({code!r}, {{}})"
    (folder / "sitecustomize.py").write_text(start)
    monkeypatch.setenv("PYTHONPATH", str(folder))


def python_for(user):
    """An interpreter like this one that ``user`` may run, which one under /root is not."""
    name = f"python3.{sys.version_info.minor}"
    for program in filter(None, [sys.executable, shutil.which(name, path=os.defpath)]):
        with contextlib.suppress(PermissionError):
            probe = [program, "-c", f"open({pytest.__file__!r}); open({__file__!r})"]
            if not subprocess.run(probe, user=user, capture_output=True, check=False).returncode:
                return program
    return pytest.skip("no interpreter that an ordinary user can run")
