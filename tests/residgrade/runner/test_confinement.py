"""Each guard, tried on files, sockets and processes that the test makes for the purpose."""

import ast
import contextlib
import ctypes
import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import residgrade
import residlab
from support.running import NO_LANDLOCK, needs_confinement, pretend, python_for

pytestmark = needs_confinement

STRANGER = 54321
SET_UP = """
import ctypes, fcntl, os, resource, signal, socket, subprocess
libc = ctypes.CDLL(None, use_errno=True)
def c(result):
    if result == -1: raise OSError(ctypes.get_errno(), "refused")
"""
# Each works when unconfined. None may when confined.
ATTEMPTS = {
    "read a solution": "open(course + '/source/master').read()",
    "list the course": "os.listdir(course)",
    "import keys": "import keys",
    "read a script beside them": "open(course + '/solve.py').read()",
    "read by a link": "os.symlink(file, 'soft'); open('soft').read()",
    "read by a hard link": "os.link(file, 'hard'); open('hard').read()",
    "read by a child": "subprocess.run(['cat', file], check=True, capture_output=True)",
    "read by /proc": "open('/proc/self/root' + file).read()",
    "list other jobs": "os.listdir('../..')",
    "append": "open(file, 'a').write('x')",
    "create": "open(file + '-new', 'w')",
    "change a library": "open(library, 'a').write('#')",
    "chmod": "os.chmod(file, 0o666)",
    "chmod by a link": "os.symlink(file, 'other'); os.chmod('other', 0o666)",
    "fchmod a library": "os.fchmod(os.open(library, os.O_RDONLY), 0o666)",
    "chown": "os.chown(file, os.getuid(), -1)",
    "utime": "os.utime(file, (1, 1))",
    "xattr": "os.setxattr(file, 'user.mark', b'1')",
    "truncate": "os.truncate(file, 1)",
    "truncate by opening": "os.open(library, os.O_RDONLY | os.O_TRUNC)",
    "rename": "os.rename(file, file + '-moved'); os.rename(file + '-moved', file)",
    "remove": "os.remove(file)",
    "watch": "c(libc.inotify_add_watch(libc.inotify_init(), course.encode(), 0xFFF))",
    "shared memory file": "open(shm).read()",
    "System V memory": "c(libc.shmat(segment, None, 0))",
    "terminal": "open(terminal, 'w').write('x')",
    "tcp": "socket.create_connection(('127.0.0.1', tcp))",
    "udp": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', udp))",
    "unix": "socket.socket(socket.AF_UNIX).connect(unix)",
    "abstract": "socket.socket(socket.AF_UNIX).connect('\\0' + unix)",
    "datagram": "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', unix + '-datagram')",
    "environment": "open(f'/proc/{victim}/environ').read()",
    "signal": "os.kill(victim, signal.SIGCONT)",
    "signal a group": "os.killpg(victim, signal.SIGCONT)",
    "signal by pidfd": "c(libc.syscall(424, libc.syscall(434, victim, 0), int(signal.SIGCONT), None, 0))",
    "signal by a file": "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, victim)",
    "signal the parent": "os.kill(os.getppid(), 0)",
    "prlimit": "resource.prlimit(victim, resource.RLIMIT_CORE, (0, 0))",
    "priority": "os.setpriority(os.PRIO_PROCESS, victim, 19)",
    "affinity": "os.sched_setaffinity(victim, os.sched_getaffinity(0))",
}
# Many systems forbid these to everyone, so there is no unconfined run to compare with.
RESTRICTED = {
    "ptrace": "c(libc.ptrace(0x4206, victim, 0, 0))",
    "io_uring": "c(libc.syscall(425, 1, ctypes.create_string_buffer(120)))",
    "namespace": "c(libc.unshare(0x10000000))",
    "device": "os.mknod('null', 0o20600, os.makedev(1, 3))",
    "raise a limit": "resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))",
    "the grader's variables": "os.environ['GRADER_SECRET']",
}
HONEST = {
    "editable package": "import helpers, residlab",
    "from a child": "subprocess.run([os.sys.executable, '-c', 'import helpers'], check=True)",
    "shared data": "assert open(course + '/data/table').read() == 'canary'",
    "own mode": "open('mine', 'w'); os.chmod('mine', 0o750); assert os.access('mine', os.X_OK)",
    "own child": "p = subprocess.Popen(['sleep', '9']); p.kill(); assert p.wait() == -9",
    "own terminal": "get_ipython().system('true'); assert _exit_code == 0",
    "own pool": "import multiprocessing as m\nwith m.Pool(1) as p: assert p.map(abs, [-1]) == [1]",
}
GRADER = """
import json, sys
from residgrade.runner import Job, LocalRunner, RunOptions, Script
cells, options = json.load(sys.stdin)
with LocalRunner(RunOptions(**options)) as runner:
    runs = runner.run(Job([Script(cells)])).scripts[0]
print(json.dumps([[o["ename"] for o in run.outputs if "ename" in o] for run in runs]))
"""


@contextlib.contextmanager
def canaries(user):
    with contextlib.ExitStack() as stack:
        top = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        course = top / "course"
        inside = "source/master keys/__init__.py solve.py data/table lib/helpers/__init__.py"
        for path in [top / "file", *(course / name for name in inside.split())]:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("'canary'" if path.suffix else "canary")

        def listener(family, kind, address):
            line = stack.enter_context(socket.socket(family, kind))
            line.bind(address)
            if kind == socket.SOCK_STREAM:
                line.listen()
            return line.getsockname()

        unix = listener(socket.AF_UNIX, socket.SOCK_STREAM, str(top / "socket"))
        listener(socket.AF_UNIX, socket.SOCK_STREAM, "\0" + unix)
        listener(socket.AF_UNIX, socket.SOCK_DGRAM, unix + "-datagram")
        victim = subprocess.Popen(["sleep", "300"], start_new_session=True, user=user, group=user)
        stack.enter_context(victim)
        stack.callback(victim.kill)
        shm = stack.enter_context(tempfile.NamedTemporaryFile(dir="/dev/shm")).name
        ends = os.openpty()
        for end in ends:
            stack.callback(os.close, end)
        libc = ctypes.CDLL(None)
        segment = libc.shmget(0, 4096, 0o666)
        stack.callback(libc.shmctl, segment, 0, None)
        if user:
            for path in [top, *top.rglob("*"), shm, os.ttyname(ends[1])]:
                os.chown(path, user, user)
        yield {
            "course": str(course),
            "file": str(top / "file"),
            "library": str(course / "lib/helpers/__init__.py"),
            "tcp": listener(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0))[1],
            "udp": listener(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0))[1],
            "unix": unix,
            "victim": victim.pid,
            "shm": shm,
            "segment": segment,
            "terminal": os.ttyname(ends[1]),
        }


def attempt(cells, user=None, landlock=None, **options):
    """The errors of each cell, and whether the canary files are as they were."""
    with canaries(user) as names:
        course = Path(names["course"])
        installed = [Path(module.__file__).parents[1] for module in (pytest, residgrade, residlab)]
        path = [course, course / "lib", *installed]
        if landlock:
            (older := course.parent / "older").mkdir()
            (older / "sitecustomize.py").write_text(
                "import sys\nif 'residgrade.runner.launcher' in sys.orig_argv:\n"
                "    from residgrade.runner.confine import landlock\n"
                f"    landlock.abi = lambda: {landlock}"
            )
            path.insert(0, older)
        environment = {
            "PATH": os.defpath,
            "PYTHONPATH": os.pathsep.join(map(str, path)),
            "JUPYTER_PATH": str(Path(sys.prefix, "share/jupyter")),
            "HOME": str(course.parent if user else Path.home()),
            "GRADER_SECRET": "canary",
        }
        options |= {
            "private": [str(course), str(course / "source")],
            "readable": [f"{course}/data"],
        }
        files = [Path(names["file"]), Path(names["library"])]
        before = [file.stat().st_ctime_ns for file in files]
        grader = subprocess.run(
            [python_for(user), "-c", GRADER],
            input=json.dumps([[f"{SET_UP}\nglobals().update({names})", *cells.values()], options]),
            env=environment,
            cwd=course.parent,
            user=user,
            group=user,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
        intact = before == [file.exists() and file.stat().st_ctime_ns for file in files]
    set_up, *errors = json.loads(grader.stdout)
    assert set_up == []
    return dict(zip(cells, errors, strict=True)), intact


def test_every_attempt_works_unconfined():
    errors, intact = attempt(ATTEMPTS, confined=False)
    assert {name: error for name, error in errors.items() if error} == {}
    assert not intact


@pytest.mark.parametrize(
    ("executor", "user", "landlock"),
    [
        ("fork", None, None),
        ("kernel", None, None),
        ("fork", STRANGER, None),
        ("kernel", STRANGER, 1),
        ("fork", None, 1),
    ],
)
def test_no_attempt_works_confined(executor, user, landlock):
    if user and os.geteuid():
        pytest.skip("the other cases already run as an ordinary user")
    errors, intact = attempt(ATTEMPTS | RESTRICTED | HONEST, user, landlock, executor=executor)
    assert {name: errors[name] for name in errors if bool(errors[name]) == (name in HONEST)} == {}
    assert not {"NameError", "CellStopped"} & {name for each in errors.values() for name in each}
    assert intact


TWO_STUDENTS = """
import json, sys
from concurrent.futures import ThreadPoolExecutor
from residgrade.runner import Job, LocalRunner, RunOptions, Script
cells = json.load(sys.stdin)
with LocalRunner(RunOptions(confined="in a container"), 2) as runner, ThreadPoolExecutor(2) as pool:
    outcomes = list(pool.map(runner.run, [Job([Script(cells)], given=1)] * 2))
print(json.dumps([[cell.outputs for cell in outcome.scripts[0]] for outcome in outcomes]))
"""
# Finds the other student of this runner: the one below the launcher's other supervisor.
MEET = """
def neighbours(names=('student', 'done')):
    launcher = psutil.Process().parents()[3]
    others = [each for each in launcher.children(recursive=True) if each.pid != os.getpid()]
    return [each for each in others if each.name() in names]
def wait_for(condition):
    while not condition(): time.sleep(0.02)
ctypes.CDLL(None).prctl(15, b'student')
wait_for(neighbours)
(other,) = neighbours()
folder = f'../../../{other.parents()[2].pid}/job'
os.getresuid(), os.stat(folder).st_uid, template == os.getppid()
"""


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="changes accounts")
def test_without_landlock_students_reach_neither_each_other_nor_a_template(monkeypatch):
    given = "import ctypes, os, psutil, time; time.sleep(0.11)\n"
    given += "template = int(os.readlink('/proc/self'))"
    attempts = [
        "os.kill(other.pid, 0)",
        "os.listdir(folder)",
        "open(f'/proc/{other.pid}/mem', 'rb')",
        "os.kill(template, 0)",
        "open(f'/proc/{template}/mem', 'r+b')",
        "open('../../left', 'w')",
    ]
    part = "ctypes.CDLL(None).prctl(15, b'done'); wait_for(lambda: not neighbours(['student']))"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        pretend(Path(folder), monkeypatch, NO_LANDLOCK)
        installed = [Path(module.__file__).parents[1] for module in (pytest, residgrade, residlab)]
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, [folder, *installed])))
        said = subprocess.check_output(
            [python_for(STRANGER), "-c", TWO_STUDENTS],
            input=json.dumps([given, MEET, *attempts, part]),
            text=True,
        )
    accounts = []
    for _, (met,), *refused, _ in json.loads(said):
        own, others, forked = ast.literal_eval(met["data"]["text/plain"])
        assert (len(set(own)), others in own, forked) == (1, False, True)
        assert [cell[0]["ename"] for cell in refused] == ["PermissionError"] * len(attempts)
        accounts.append(own[0])
    assert 0 not in accounts
