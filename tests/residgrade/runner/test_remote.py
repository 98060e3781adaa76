"""A worker behind a command: a real one, and made-up ones that misbehave."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from residgrade.cli.worker import recipe
from residgrade.grading import grade
from residgrade.grading.workers import open_runner, worker_recipe
from residgrade.runner import CannotConfine, CellRun, Job, Outcome, RunFailure, RunOptions, Script
from residgrade.runner.remote import RemoteRunner, command, messages, worker
from residgrade.runner.remote.command import CommandTransport, worker_command
from residgrade.runner.remote.container import container_command
from residlab.errors import InputError
from support.notebooks import Work, results, scores
from support.running import eventually, needs_confinement, needs_linux

JOB = Job([Script(["1"])])
CELL = {"outputs": [], "stopped": None, "ran": True}
# Greets as a worker does, reads one request, and then does as it is told.
IMPOSTOR = """
import struct, sys, time
out = sys.stdout.buffer
def take():
    number, size = struct.unpack("!QQ", sys.stdin.buffer.read(16))
    sys.stdin.buffer.read(size)
    return number
def give(number, data, size=None):
    out.write(struct.pack("!QQ", number, size or len(data)) + data); out.flush()
out.write(b"Welcome to the lab!\\nresidgrade worker\\n")
give(take(), b'{"jobs": 1}')
number = take()
"""


def behind(code):
    return RemoteRunner(CommandTransport([sys.executable, "-S", "-c", code]), RunOptions())


def reply(cell=CELL, written=None):
    return json.dumps({"scripts": [[cell]], "written": written or {}}).encode()


@pytest.mark.parametrize(
    ("via", "words"),
    [
        ("ssh lab-server", "ssh|lab-server|residgrade|worker"),
        (
            "ssh -i 'my key#2' lab env/bin/residgrade",
            "ssh|-i|my key#2|lab|env/bin/residgrade|worker",
        ),
        ("wsl.exe -d Debian", "wsl.exe|-d|Debian|--exec|bash|-lc|exec residgrade worker"),
    ],
)
def test_the_workers_command(via, words):
    assert worker_command(via) == words.split("|")


@needs_confinement
def test_a_dropped_connection_holds_what_is_in_flight_and_a_rerun_finishes(new_course, tmp_path):
    (tmp_path / "slow").touch()
    sent = tmp_path / "sent"
    via = f"sh -c 'tee -a {sent} | {sys.executable} -m $0 $1'"
    course = new_course(f"c.Grading.via = {via!r}", f"c.Grading.readable = [{str(tmp_path)!r}]")
    (course.root / "course.secret").write_text("5ec2e7" * 11)
    slow = f"import os\nif os.path.exists('{tmp_path}/slow'): os.system('sleep 60')\ntotal = 5050"
    Work(course).solved(total=slow).hand_in("slow")
    for name in "tuvwxy":
        Work(course).solved(total=f"total = 0 # {name}").hand_in(name)

    def sleeper():
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):  # other tests' processes come and go
                if process.name() == "sleep":
                    return process
        return None

    with ThreadPoolExecutor(1) as thread:
        grading = thread.submit(grade, course, "hw", jobs=1)
        line = eventually(sleeper).parents()
        shell = line[line.index(psutil.Process()) - 1]
        for part in shell.children():
            part.kill()
        tally = grading.result()
    assert 1 <= tally.held <= 2
    assert tally.executed == 7 - tally.held
    assert "the connection ended" in results(course)["slow"].notes[0]
    (tmp_path / "slow").unlink()
    assert grade(course, "hw").executed == tally.held
    found = {name: scores(result)["test_total"] for name, result in results(course).items()}
    assert found == {"slow": 5} | dict.fromkeys("tuvwxy", 0)
    assert b"5ec2e7" not in sent.read_bytes()


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("sys.exit('Broken \\x1b[2Jpipe')", r"ended \(Broken \[2Jpipe\)"),
        ("give(number, b'{', size=9)", "ended"),
        ("give(number, b'', size=2**60); time.sleep(60)", "too large"),
        ("give(77, b'{}'); time.sleep(60)", "not asked for"),
        ("give(number, b'[' * 10**5)", "malformed"),
        ("import pickle; give(number, pickle.dumps(print))", "malformed"),
    ],
)
def test_a_bad_reply_fails_the_job(code, words):
    with behind(IMPOSTOR + code) as runner, pytest.raises(RunFailure, match=words):
        runner.run(JOB)


def test_a_silent_connection_is_given_up(monkeypatch):
    with behind(IMPOSTOR + "time.sleep(60)") as runner:
        assert runner.jobs == 1
        monkeypatch.setattr(command, "PATIENCE_SECONDS", 0.1)
        with pytest.raises(RunFailure, match="silent"):
            runner.run(JOB)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import sys; sys.exit('residgrade: command not found')", "command not found.*full path"),
        ("while True: print('y')", "not a worker"),
    ],
)
def test_a_command_that_gives_no_worker_stops_the_grading(code, words):
    with behind(code) as runner, pytest.raises(InputError, match=words):
        runner.run(JOB)


def test_a_worker_of_another_version_is_refused_in_words(monkeypatch):
    other = (
        "import sys; from residgrade.runner.remote import command, messages\n"
        "messages.build = lambda: '9.9'; command.serve(sys.stdin.buffer, sys.stdout.buffer)"
    )
    runner = RemoteRunner(CommandTransport([sys.executable, "-c", other]), RunOptions())
    with runner, pytest.raises(InputError, match=r"it has residlab 9\.9, and the grader has \d"):
        runner.run(JOB)


def test_a_worker_refuses_to_run_without_the_shared_data_or_in_an_open_container(
    tmp_path, monkeypatch
):
    greeting = messages.write_greeting(RunOptions(readable=[str(tmp_path / "absent")]), 1)
    with pytest.raises(InputError, match=r"absent, which c\.Grading\.readable"):
        worker.Worker(greeting)
    tmp_path.chmod(0o777)
    monkeypatch.setattr(worker, "_COMMON_FOLDERS", [tmp_path])
    with pytest.raises(InputError, match="every account"):
        worker.Worker(messages.write_greeting(RunOptions(), 1), container=True)


def test_files_that_would_leave_their_folder_are_dropped():
    names = ["../a", "/a", "a/../../b", "..\\a", "C:a", "", "a//b", "a\0", "fine/name.txt"]
    outcome = messages.read_outcome(reply(written=dict.fromkeys(names, "aGk=")), JOB)
    assert outcome.written == {"fine/name.txt": b"hi"}


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.sampled_from(["stream", "error", "stdout", "\ud800"]),
    lambda inner: st.lists(inner, max_size=2)
    | st.dictionaries(st.sampled_from([*CELL, "output_type", "name", "text", "data"]), inner),
    max_leaves=6,
)  # fmt: skip


@given(st.sampled_from(list(CELL)), JSON, st.sampled_from(["stream", "error", "execute_result"]))
def test_any_reply_gives_valid_outputs_or_a_failure(field, value, kind):
    import nbformat

    output = {"output_type": kind} | (value if isinstance(value, dict) else {})
    for cell in (value, CELL | {field: value}, CELL | {"outputs": [output]}):
        try:
            ((found,),) = messages.read_outcome(reply(cell), JOB).scripts
        except RunFailure:
            continue
        assert isinstance(found.ran, bool)
        for each in found.outputs:
            nbformat.validate(nbformat.from_dict(each), "output", version=4)
            json.dumps(each, ensure_ascii=False, allow_nan=False).encode()


def test_a_reply_for_other_cells_is_refused():
    with pytest.raises(RunFailure, match="malformed"):
        messages.read_outcome(reply(), Job([Script(["1", "2"])]))


def test_a_large_file_travels_once_and_again_for_a_new_worker():
    class Line:
        def __init__(self):
            self.kept, self.sizes = {}, []

        def exchange(self, request, largest):
            self.sizes.append(len(request))
            try:
                job = messages.read_job(request, self.kept)
            except RunFailure as missing:
                return messages.write_error(missing)
            return messages.write_outcome(Outcome([[CellRun([])]], job.files))

    job, line = Job(JOB.scripts, {"data.csv": os.urandom(10**5)}), Line()
    runner = RemoteRunner(line, RunOptions())
    for forgets in (False, True, False):
        assert runner.run(job).written == job.files
        line.kept = {} if forgets else line.kept
    assert [size > 10**5 for size in line.sizes] == [True, False, False, True]


@needs_linux
def test_the_error_offers_what_this_machine_has_before_unconfined(
    new_course, tmp_path, monkeypatch
):
    for program in ("podman", "ssh"):
        (tmp_path / program).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    course = new_course("c.Grading.executor = 'kernel'")
    offers = r'(?s)not Linux.*--via "podman".*--via "ssh HOST".*c.Grading.via.*--unconfined'
    with pytest.raises(InputError, match=offers) as refusal, open_runner(course, [], jobs=1):
        raise CannotConfine("this system is not Linux")
    assert "docker" not in str(refusal.value)


def test_a_recipe_can_be_written_twice_but_replaces_no_edited_file(
    new_course, tmp_path, monkeypatch
):
    monkeypatch.chdir(new_course().root)
    assert [CliRunner().invoke(recipe, [str(tmp_path)]).exit_code for _ in range(2)] == [0, 0]
    (tmp_path / "Dockerfile").write_text("FROM mine")
    assert "another Dockerfile" in str(CliRunner().invoke(recipe, [str(tmp_path)]).exception)
    assert (tmp_path / "Dockerfile").read_text() == "FROM mine"


@needs_linux
def test_an_image_is_built_once_and_run_with_no_mount_or_network(new_course, tmp_path):
    engine = tmp_path / "engine"
    engine.write_text(
        f"#!/bin/sh\ncd {tmp_path}; echo $1 >> log\n"
        "case $1 in image) test -d image;; build) cp -r $4 image;; esac"
    )
    engine.chmod(0o755)
    contents = worker_recipe(new_course("c.Grading.libraries = ['seaborn']"))
    first, second = (container_command(str(engine), contents) for _ in range(2))
    assert (tmp_path / "log").read_text().split() == ["image", "info", "build", "image"]
    assert first == second
    assert "--network=none" in first
    assert not [word for word in first if word.startswith(("-v", "--volume", "--mount"))]
    assert sorted(path.suffix for path in (tmp_path / "image").iterdir()) == ["", ".txt", ".whl"]
    assert "seaborn" in (tmp_path / "image/requirements.txt").read_text().split()
