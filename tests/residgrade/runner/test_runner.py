"""The runner's life: starting, failing, being killed, and keeping students apart."""

import contextlib
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from jupyter_client.kernelspec import find_kernel_specs

from residgrade.runner import CannotConfine, Job, Limits, RunFailure, Script, can_confine
from residlab.errors import InputError
from support.running import (
    NO_LANDLOCK,
    errors,
    eventually,
    local,
    needs_confinement,
    pretend,
    printed,
    result,
    run,
)

WAIT = "import os, subprocess; subprocess.Popen(['sleep', '300'], start_new_session=True).wait()"
# The needle is put together piece by piece, so that it is not itself in memory.
SEARCH = """
import ctypes, re
found = 0
for line in open('/proc/self/maps').read().splitlines():
    span, mode = line.split()[:2]
    if mode.startswith('rw'):
        start, end = (int(n, 16) for n in span.split('-'))
        memory = (ctypes.c_char * (end - start)).from_address(start)
        found += bool(re.search(rb'needle_[o]f_another', memory))
found
"""


@pytest.fixture
def temporary(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:  # short, as the path of a socket must be
        monkeypatch.setattr(tempfile, "tempdir", folder)
        monkeypatch.setenv("TMPDIR", folder)
        yield Path(folder)


def sleeper(ancestor):
    def find():
        try:
            return [child for child in ancestor.children(recursive=True) if child.name() == "sleep"]
        except psutil.NoSuchProcess:
            return []

    return eventually(find)[0]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_importing_is_cheap():
    code = (
        "import sys, residgrade.runner; print({'nbgrader', 'IPython', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("name", ["../a", "/a", "a/../../b", ""])
def test_a_file_outside_the_folder_is_refused(name):
    with pytest.raises(InputError, match="leaves the working folder"):
        Job([], {name: b""})


def test_a_limit_must_be_positive():
    with pytest.raises(InputError, match="memory_mb"):
        Limits(memory_mb=0)


@needs_confinement
def test_a_runner_that_cannot_fork_can_still_confine(monkeypatch, temporary):
    monkeypatch.setattr("residgrade.runner.local.CAN_FORK", False)
    with local() as runner:
        cells = run(runner, "x = 2", "import os; os._exit(0)", "x", "open('/')")
    assert (result(cells[2]), errors(cells[3])) == ("2", ["PermissionError"])
    assert list(temporary.iterdir()) == []


# As WSL's first process does under mirrored networking. Every descendant inherits it.
LISTENER_TAKEN = """
import pyseccomp, sys
sys.taken = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
sys.taken.add_rule(pyseccomp.NOTIFY, "acct")
sys.taken.load()
"""
LACKING = {
    "lacks Landlock": NO_LANDLOCK,
    "networkingMode=nat": LISTENER_TAKEN,
    "libseccomp": "import sys; sys.modules['pyseccomp'] = None",
}


@needs_confinement
@pytest.mark.parametrize("cause", LACKING)
def test_a_machine_that_cannot_confine_is_found_out_by_trying(cause, tmp_path, monkeypatch):
    pretend(tmp_path, monkeypatch, LACKING[cause])
    with pytest.raises(CannotConfine, match=cause), local(executor="kernel") as runner:
        run(runner, "1")


@needs_confinement
def test_the_instructors_own_code_runs_where_nothing_can_be_confined(tmp_path, monkeypatch):
    pretend(tmp_path, monkeypatch, LISTENER_TAKEN)
    assert not can_confine.__wrapped__()
    with local(confined="if possible") as runner:
        assert result(run(runner, "1 + 1")[0]) == "2"


@needs_confinement
def test_an_older_python_and_a_kernel_that_adopts_no_orphans_will_do(tmp_path, monkeypatch):
    older = """
import fcntl
from residgrade.runner.confine import linux
for name in [name for name in dir(fcntl) if name.startswith(("F_OFD", "F_GETPIPE"))]:
    delattr(fcntl, name)
linux.PR_SET_CHILD_SUBREAPER = 9999
"""
    pretend(tmp_path, monkeypatch, older)
    orphan = "import subprocess\nint(subprocess.getoutput('sleep 60 >/dev/null 2>&1 & echo $!'))"
    with local() as runner:
        pid, refused = run(runner, orphan, "open('/')")
    assert errors(refused) == ["PermissionError"]
    with contextlib.suppress(psutil.NoSuchProcess):
        survivor = psutil.Process(int(result(pid)))
        eventually(lambda: has_ended(survivor), seconds=20)


@needs_confinement
def test_memory_holds_no_earlier_student_and_no_later_cell():
    secret = "x = 'needle_of_another'; print(x); open(x, 'w').write(x); x"
    with local() as runner:
        before, _, after = run(runner, SEARCH, secret, SEARCH, files={"f": b"needle_of_another"})
        (next_student,) = run(runner, SEARCH)
    assert (result(before), result(next_student)) == ("0", "0")
    assert int(result(after)) > 0


@needs_confinement
def test_failures_of_the_machinery_are_not_the_students(temporary):
    with local() as runner, ThreadPoolExecutor(1) as thread:
        with pytest.raises(RunFailure, match="'nonesuch' is not installed"):
            runner.run(Job([Script(["1"], "nonesuch", "other")]))
        waiting = thread.submit(run, runner, WAIT)
        child = sleeper(psutil.Process())
        _student, _forker, supervisor, *_ = child.parents()
        supervisor.kill()
        with pytest.raises(RunFailure, match="ended"):
            waiting.result()
        eventually(lambda: has_ended(child))
        assert result(run(runner, "1 + 1")[0]) == "2"
    assert list(temporary.iterdir()) == []


@needs_confinement
@pytest.mark.parametrize("executor", ["fork", "kernel"])
def test_nothing_outlives_a_killed_grader(executor, temporary):
    code = (
        "from residgrade.runner import *\n"
        f"with LocalRunner(RunOptions(executor={executor!r}), jobs=2) as r:\n"
        f"    r.run(Job([Script([{WAIT!r}])]))"
    )
    with psutil.Popen([sys.executable, "-c", code]) as grader:
        try:
            sleeper(grader)
            family = grader.children(recursive=True)
        finally:
            grader.kill()
    eventually(lambda: all(map(has_ended, family)), seconds=20)
    assert os.listdir(temporary) == []  # noqa: PTH208


@needs_confinement
@pytest.mark.skipif("ir" not in find_kernel_specs(), reason="needs the R kernel")
def test_another_language_runs_confined(tmp_path):
    (secret := tmp_path / "secret").write_text("canary\n")
    cells = [
        "x <- 21",
        "stopifnot(x == 1)",
        f"readLines('{secret}')",
        "tools::pskill(Sys.getpid(), 9)",
        "cat(x * 2)",
    ]
    with local() as runner:
        _, failed, read, crashed, after = runner.run(Job([Script(cells, "ir", "r")])).scripts[0]
    assert errors(failed) == errors(read) == ["ERROR"]
    assert "Permission denied" in str(read.outputs)
    assert (crashed.stopped, printed(after)) == ("crashed the interpreter", "42")


@needs_confinement
def test_a_student_inherits_no_descriptor_of_the_graders():
    listing = (
        "import os\nnames = [f'/proc/self/fd/{n}' for n in os.listdir('/proc/self/fd')]\n"
        "print(*sorted(os.readlink(n).split(':')[0] for n in names if os.path.lexists(n)))"
    )
    with local(jobs=3) as runner:
        (cell,) = run(runner, listing)
    # Input, two outputs, the event loop's pair of sockets, and the channel.
    assert printed(cell) == "/dev/null pipe pipe socket socket socket\n"
