"""A bad cell loses its own work and no other's."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from residgrade.runner import Job, Limits, Script
from support.running import errors, local, needs_confinement, printed, result, run

pytestmark = needs_confinement

LIMITS = Limits(cell_seconds=20, memory_mb=300, processes=30, disk_mb=4, output_kb=64)
BEFORE = "import os, subprocess, time\nx = 1\nopen('log', 'a').write('once')"
AFTER = "x, open('log').read(), os.listdir()"
INTACT = "(1, 'once', ['log'])"
STUBBORN = "while True:\n    try:\n        while True: time.sleep(1)\n    except: pass"
HOG = "import time; a = b'x' * 150 * 2**20; time.sleep(30)"

FATAL = {
    "exit": ("os._exit(0)", "crashed the interpreter"),
    "segfault": ("import ctypes; ctypes.string_at(0)", "crashed the interpreter"),
    "exit leaving a child": ("if os.fork(): os._exit(0)\ntime.sleep(60)", "crashed"),
    "memory": ("a = []\nwhile True: a.append(b'x' * 10**7)", "300 MB of memory"),
    "untouched memory": ("a = []\nwhile True: a.append(bytes(10**7))", "300 MB of memory"),
    "memory in children": (
        f"[p.wait() for p in [subprocess.Popen(['python', '-c', {HOG!r}]) for _ in range(3)]]",
        "300 MB of memory",
    ),
    "one file": ("f = open('big', 'w')\nwhile True: f.write('x' * 9999)", "4 MB of files"),
    "many files": ("for n in range(10**5): open(f'f{n}', 'w').close()", "4 MB of files"),
    "nameless files": (
        "import tempfile\nfs = [tempfile.TemporaryFile() for _ in range(9)]\n"
        "for f in fs: f.write(bytes(2**20))\ntime.sleep(5)",
        "4 MB of files",
    ),
    "doubling processes": (
        "os.system('f() { [ $1 = 0 ] && exec sleep 60; f $(($1-1)) & f $(($1-1)) & wait; }; f 7')",
        "30 processes",
    ),
    "processes": (
        "for _ in range(200): subprocess.Popen(['sleep', '60'], start_new_session=True)",
        "30 processes",
    ),
}
# Each replay costs a real kernel a second, and the two executors share the supervising code.
CASES = [("fork", name) for name in FATAL] + [("kernel", "exit"), ("kernel", "memory")]


@pytest.fixture(scope="module")
def runners():
    with local(LIMITS, executor="fork") as fork, local(LIMITS, executor="kernel") as kernel:
        yield {"fork": fork, "kernel": kernel}


@pytest.mark.parametrize(("executor", "name"), CASES)
def test_only_the_bad_cell_is_lost(runners, executor, name):
    code, reason = FATAL[name]
    spoil = "x = 2; open('spoilt', 'w').close()\n"
    before, bad, after = run(runners[executor], BEFORE, spoil + code, AFTER)
    assert (result(before), before.stopped) == ("4", None)
    assert reason in bad.stopped
    assert bad.ran
    assert bad.outputs[0]["ename"] == "CellStopped"
    assert result(after) == INTACT


def test_one_huge_allocation_is_an_ordinary_error(runners):
    refused, after = run(runners["fork"], "y = 5\nbytearray(10**11)", "y")
    assert (errors(refused), result(after)) == (["MemoryError"], "5")


@pytest.mark.parametrize("executor", ["fork", "kernel"])
def test_endless_loops(executor):
    swallowing = "try:\n    while True: pass\nexcept KeyboardInterrupt: pass\n1.0"
    with local(Limits(cell_seconds=0.4, output_kb=64), executor=executor) as runner:
        _, *loops, after = run(runner, BEFORE, "while True: print(x)", swallowing, STUBBORN, AFTER)
    assert [loop.stopped for loop in loops] == ["ran for more than 0.4 s"] * 3
    assert all(loop.outputs[0]["output_type"] == "error" for loop in loops)
    assert 0 < len(printed(loops[0])) < 66_000
    assert result(after) == INTACT


def test_cells_past_the_notebooks_time_are_marked_as_not_run():
    loop = "import time; time.sleep(9)"
    with local(Limits(cell_seconds=0.4, notebook_seconds=0.7)) as runner:
        cells = run(runner, loop, loop, "1")
    assert [cell.ran for cell in cells] == [True, False, False]
    assert "0.7 s" in cells[2].stopped


def test_a_replay_is_not_charged():
    crash = "import os; os._exit(0)"
    with local(Limits(notebook_seconds=1)) as runner:
        cells = run(runner, "import time; time.sleep(0.35); x = 1", crash, crash, crash, "x")
    assert result(cells[-1]) == "1"


def test_a_cell_is_not_blamed_for_what_an_earlier_one_left_running(runners):
    lurking = "import subprocess\nsubprocess.Popen('until [ -e go ]; do sleep 0.05; done;"
    lurking += " for n in 1 2 3; do head -c 3000000 /dev/zero > $n; done', shell=True)"
    pause = "import time; time.sleep(0.1)"
    *_, innocent = run(runners["fork"], lurking, pause, "open('go', 'w'); time.sleep(9)")
    assert not innocent.ran


def test_waiting_for_a_core_is_not_charged():
    core = min(os.sched_getaffinity(0))
    work = (
        f"import os, time\nos.sched_setaffinity(0, [{core}])\nstart = time.monotonic()\n"
        "while time.monotonic() < start + 0.8: pass\n'finished'"
    )
    spin = f"import os\nos.sched_setaffinity(0, [{core}])\nprint(flush=True)\nwhile True: pass"
    with local(Limits(cell_seconds=0.5), jobs=4) as runner, ThreadPoolExecutor(4) as threads:
        run(runner, "1")
        with subprocess.Popen([sys.executable, "-c", spin], stdout=subprocess.PIPE) as load:
            try:
                load.stdout.readline()
                cells = list(threads.map(lambda _: run(runner, work)[0], range(4)))
            finally:
                load.kill()
    assert [cell.stopped for cell in cells] == [None] * 4


@pytest.mark.parametrize("executor", ["fork", "kernel"])
def test_a_daemon_and_the_folder_end_with_the_job(runners, executor):
    daemon = "import os, subprocess\n"
    daemon += (
        "int(subprocess.check_output('setsid sleep 60 >/dev/null 2>&1 & echo $!', shell=True))"
    )
    deep = "os.makedirs('a/b', 0o100)\nfor _ in range(300): os.mkdir('d' * 20); os.chdir('d' * 20)"
    pid, folder, _ = run(runners[executor], daemon, "print(os.getcwd(), end='')", deep)
    assert not psutil.pid_exists(int(result(pid)))
    assert not os.path.lexists(printed(folder))


def test_scripts_share_files_but_not_variables(runners, tmp_path):
    (outside := tmp_path / "outside").write_text("secret")
    first = [
        "import os\nx = 1\nopen('data/changed', 'a').write('+')\nopen('new', 'w').write('n')\n"
        f"os.symlink({str(outside)!r}, 'link'); os.symlink({str(tmp_path)!r}, 'folder')\n"
        "os.mkfifo('pipe')"
    ]
    second = ["x", "import os; os._exit(0)", "open('new').read()"]
    files = {"data/changed": b"c", "same": b"s"}
    outcome = runners["fork"].run(Job([Script(first), Script(second)], files))
    assert errors(outcome.scripts[1][0]) == ["NameError"]
    assert result(outcome.scripts[1][2]) == "'n'"
    assert outcome.written == {"data/changed": b"c+", "new": b"n"}
