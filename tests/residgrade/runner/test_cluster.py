"""Grading on a real Dask cluster, on loopback."""

import socket
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from residgrade.grading import grade
from residgrade.runner import Job, RunFailure, RunOptions, Script
from residgrade.runner.remote import RemoteRunner
from residgrade.runner.remote.cluster import DaskTransport
from residlab.errors import InputError
from support.notebooks import Work, results, scores
from support.running import errors, eventually, needs_confinement, result

distributed = pytest.importorskip("distributed")
pytestmark = needs_confinement


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        yield cluster


def on_dask(address):
    return RemoteRunner(DaskTransport(address), RunOptions())


def workers(cluster):
    return [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]


def test_files_travel_with_the_job_and_the_scheduler_is_out_of_reach(cluster):
    port = int(cluster.scheduler_address.rpartition(":")[2])
    cells = [
        "open('out', 'w').write(open('in').read() * 2)",
        f"import socket; socket.create_connection(('127.0.0.1', {port}))",
    ]
    with on_dask(cluster.scheduler_address) as runner:
        assert runner.jobs == 2
        outcome = runner.run(Job([Script(cells)], {"in": b"ab"}))
        with pytest.raises(RunFailure, match="not installed"):
            runner.run(Job([Script(["1"], "nonesuch", "other")]))
    copied, connected = outcome.scripts[0]
    assert (result(copied), outcome.written) == ("4", {"out": b"abab"})
    assert errors(connected) == ["PermissionError"]
    assert [worker.children() for worker in workers(cluster)] == [[], []]


def test_given_cells_run_once_on_each_worker(cluster):
    given = "import os, time; time.sleep(0.11); ran_in = os.readlink('/proc/self')"
    with on_dask(cluster.scheduler_address) as runner:
        outcomes = [runner.run(Job([Script([given, "ran_in"])], given=1)) for _ in range(3)]
    assert len({result(outcome.scripts[0][1]) for outcome in outcomes}) <= 2


def test_a_worker_killed_in_mid_run_changes_no_score(cluster, new_course):
    course = new_course()
    slow = "import subprocess; subprocess.run(['sleep', '1'])\ntotal = 5050"
    Work(course).solved(total=slow).hand_in("slow")
    Work(course).solved(total="total = 0").hand_in("wrong")
    Work(course).solved(square="import os; os._exit(1)").hand_in("crash")

    def busy_worker():
        for worker in workers(cluster):
            try:
                if any(child.name() == "sleep" for child in worker.children(recursive=True)):
                    return worker
            except psutil.NoSuchProcess:
                continue
        return None

    with ThreadPoolExecutor(1) as thread:
        grading = thread.submit(grade, course, "hw", scheduler=cluster.scheduler_address)
        eventually(busy_worker).kill()
        assert grading.result().held == 0
    assert {student: scores(found) for student, found in results(course).items()} == {
        "slow": {"test_square": 5, "test_total": 5, "essay": None},
        "wrong": {"test_square": 5, "test_total": 0, "essay": None},
        "crash": {"test_square": 0, "test_total": 5, "essay": None},
    }


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr("residgrade.runner.remote.cluster.PATIENCE_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=address), on_dask(address):
            pass


def test_a_malformed_address_is_refused_at_once():
    with (
        pytest.raises(InputError, match="unknown address scheme"),
        on_dask("htp://127.0.0.1:1"),
    ):
        pass
