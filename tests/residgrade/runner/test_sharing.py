"""Given cells that run once give what a full run gives, and carry nothing between students."""

import platform
from dataclasses import replace

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from residgrade.course.assignment.spec import load_spec
from residgrade.grading.execute import sharing_given_cells
from residgrade.runner import Job, Limits, Script
from support.running import errors, local, needs_confinement, result

pytestmark = needs_confinement

LIMITS = Limits(memory_mb=400, disk_mb=4, output_kb=8)
FILES = {"data/in.txt": b"given", "helper.py": b"LOADED = []"}
# Slow enough to be worth sharing. It learns its process in a way that the runner does not look for.
FIRST = (
    "import asyncio, os, random, signal, sys, time, numpy as np, helper\ntime.sleep(0.11)\n"
    "ran_in = [int(os.readlink('/proc/self'))]"
)
MARK = "ran_in += [int(os.readlink('/proc/self'))]"
SHARED = "sum(pid != os.getpid() for pid in ran_in)"

# Given code, and what a student then runs.
EXACT = {
    "seeded": ("random.seed(1); np.random.seed(2); np.random.normal(); random.random()", "random.random(), np.random.normal()"),
    "own generator": ("rng = np.random.default_rng(3); rng.random()", "rng.random()"),
    "legacy generator": ("old = np.random.RandomState(3); old.rand()", "old.rand()"),
    "kept seed": ("from random import seed; seed(4)", "seed(5); random.random()"),
    "files": (
        "os.makedirs('a/empty'); open('a/f', 'w').write('x'); os.chmod('a/f', 0o640); os.utime('a/f', (5, 7))\n"
        "os.symlink('a/f', 'l'); os.remove('data/in.txt'); open(os.path.expanduser('~/rc'), 'w').write('h')",
        "open('l', 'a').write('y'); os.chmod('l', 0o600)\n"
        "open('a/f').read(), sorted(os.listdir('a')), os.listdir('data'), open(os.environ['HOME'] + '/rc').read()",
    ),
    "times and modes": ("open('t', 'w').close(); os.chmod('t', 0o640); os.utime('t', (5, 7))", "os.stat('t').st_mtime, os.stat('t').st_mode"),
    "absolute path": ("here = os.getcwd(); os.chdir('data')", "open(here + '/new', 'w').write(os.path.relpath('.', here))"),
    "state": ("seen = []; os.environ['X'] = '1'", "seen.append(1); helper.LOADED.append(1); os.environ['X'] += '1'; seen, helper.LOADED, os.getenv('X')"),
    "history": ("6 * 7", "_, len(In), sorted(Out), get_ipython().execution_count"),
    "outputs": ("print('a' * 9000); shown = display('old', display_id='d')", "shown.update('new')"),
    "low level": ("os.write(2, b'low');", "os.write(1, b'own');"),
    "library file": ("source = open(os.__file__, 'rb', buffering=0); source.read(9)", "source.read(9)"),
    "event loop": ("loop = asyncio.get_running_loop()", "await loop.run_in_executor(None, abs, -1), loop is asyncio.get_running_loop()"),
    "handler": ("signal.signal(signal.SIGUSR1, lambda *_: print('got')); None", "os.kill(os.getpid(), signal.SIGUSR1); time.sleep(0.01)"),
    "stack": ("import inspect", "len(inspect.stack()), len(os.listdir('/proc/self/fd')) < 12, os.nice(0)"),
    "crash": ("n = [0]; open('log', 'w').write('g')", "n[0] += 1; open('log', 'a').write('s'); os._exit(0)"),
}  # fmt: skip
# After any of these, a fork would not be the same as another run.
NOT_FORKABLE = {
    "unseeded draw": "x = np.random.rand()",
    "draw, then seed": "x = random.random(); random.seed(1)",
    "unseeded generator": "rng = np.random.default_rng()",
    "unseeded, used once": "x = np.random.default_rng().random()",
    "unseeded, legacy": "x = [np.random.RandomState().rand() for _ in range(3)]",
    "another unseeded generator": "rng = random.Random()",
    "seeded by the system": "np.random.seed(1); random.seed()",
    "uuid": "import uuid; name = uuid.uuid4()",
    "clock": "started = time.time()",
    "thread": "import threading; threading.Thread(target=time.sleep, args=[60]).start()",
    "child": "import subprocess; child = subprocess.Popen(['sleep', '60'])",
    "open file": "log = open('log', 'w')",
    "open data": "data = open('data/in.txt')",
    "pipe": "ends = os.pipe()",
    "shared memory": "import mmap; memory = mmap.mmap(-1, 10)",
    "timer": "signal.alarm(600)",
    "task": "task = asyncio.create_task(asyncio.sleep(60))",
    "hard link": "os.link('helper.py', 'twin')",
    "error": "1 / 0",
}


@pytest.fixture(scope="module")
def runner():
    with local(LIMITS, preload=["numpy"]) as runner:
        yield runner


def job(given, own):
    return Job([Script([*given, *own])], FILES, len(given))


def run(runner, given, *own):
    return runner.run(job(given, own)).scripts[0][len(given) :]


@settings(max_examples=4)
@given(st.lists(st.sampled_from(sorted(EXACT)), min_size=1, unique=True))
def test_any_mixture_of_cells_gives_what_a_full_run_gives(runner, names):
    assert_exact(runner, [name for name in names if name != "absolute path"])


@pytest.mark.parametrize("names", [[n for n in EXACT if n != "absolute path"], ["absolute path"]])
def test_every_student_gets_what_a_full_run_gives(runner, names):
    assert_exact(runner, names)


def assert_exact(runner, names):
    given, own = ([EXACT[name][part] for name in names] for part in (0, 1))
    shared = job([FIRST, *given], [*own, "open('/')", "n, open('log').read()", SHARED])
    full = runner.run(replace(shared, given=0))
    assert result(full.scripts[0].pop()) == "0"
    for _ in range(2):
        outcome = runner.run(shared)
        assert result(outcome.scripts[0].pop()) == "1"
        assert outcome == full


@pytest.mark.parametrize("name", NOT_FORKABLE)
def test_sharing_stops_before_a_cell_that_a_fork_would_not_repeat(runner, name):
    (count,) = run(runner, [FIRST, f"{MARK}\n{NOT_FORKABLE[name]}", MARK], SHARED)
    assert result(count) == "1"


def test_cells_that_take_forking_away_run_in_full(runner):
    (count,) = run(runner, [FIRST, "del os.fork"], SHARED)
    assert result(count) == "0"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names a system call by its number")
def test_a_sibling_that_a_student_starts_ends_with_the_job(runner):
    clone_parent = "import ctypes\npid = ctypes.CDLL(None).syscall(56, 0x8000 | 17, 0, 0, 0, 0)"
    _, pid = run(
        runner, [FIRST], f"{clone_parent}\nif not pid: os.execlp('sleep', 'sleep', '60')", "pid"
    )
    assert int(result(pid)) > 0
    assert not psutil.pid_exists(int(result(pid)))


def test_a_thread_that_has_ended_is_no_obstacle(runner):
    start = "import threading; thread = threading.Thread(target=time.sleep, args=[0.05]); thread.start()"
    (count,) = run(runner, [FIRST, start, f"thread.join(); time.sleep(0.05); {MARK}"], SHARED)
    assert result(count) == "2"


def test_unseeded_generators_still_differ_between_students(runner):
    draws = [run(runner, [FIRST], "random.random()", "np.random.rand()", SHARED) for _ in range(2)]
    assert [result(a) == result(b) for a, b in zip(*draws, strict=True)] == [False, False, True]


def test_the_given_cells_count_against_the_limits(runner):
    data = "a = b'x' * 250 * 2**20; open('f', 'wb').write(bytes(3 * 2**20))"
    more = "open('g', 'wb').write(bytes(2 * 2**20)); time.sleep(0.2)"
    child = "os.system('python -c \"import time; a = b\\'x\\' * 200 * 2**20; time.sleep(9)\"')"
    disk, memory, count = run(runner, [FIRST, data], more, child, SHARED)
    assert ("4 MB of files" in disk.stopped, "400 MB" in memory.stopped) == (True, True)
    assert result(count) == "1"
    with local(Limits(notebook_seconds=1)) as hurried:
        cells = run(hurried, ["import time; time.sleep(0.6)"], "time.sleep(0.6)")
    assert not cells[0].ran


PRYING = [
    "os.kill(os.getppid(), 0)",
    "open(f'/proc/{os.getppid()}/mem', 'r+b')",
    "open(f'/proc/{os.getppid()}/environ')",
    "os.listdir('../..')",
    "open('../../left', 'w')",
    "os.listdir('../../..')",
]


def test_a_fork_cannot_reach_its_template_or_leave_anything_behind(runner):
    *refused, count = run(runner, [FIRST], *PRYING, "os.listdir('/proc')", SHARED)
    assert [errors(cell) for cell in refused] == [["PermissionError"]] * (len(PRYING) + 1)
    assert result(count) == "1"


def test_only_the_releases_own_cells_and_files_are_offered_for_sharing(new_course):
    class Recording:
        run = staticmethod(lambda job: job.given)

    spec = load_spec(new_course(), "hw")
    setup, stub = (cell.source for cell in spec.notebooks[0].cells[1:3])
    offered = sharing_given_cells(Recording, spec)
    assert offered(Job([Script([setup, stub])])) == 1
    assert offered(Job([Script([setup + "\nlimit = 1"])])) == 0
    assert offered(Job([Script(["x = 1", setup])])) == 0
    assert offered(Job([Script([setup])], {"math.py": b""})) == 0
