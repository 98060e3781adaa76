"""The zip's own script, run in Gradescope's folders."""

import compileall
import contextlib
import functools
import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from importlib.metadata import version
from pathlib import Path

import psutil
import pytest

from residgrade.common.files import write_atomically
from residgrade.course import scaffold
from residgrade.course.assignment.spec import load_spec
from residgrade.gradescope import build
from residgrade.gradescope.__main__ import main
from residgrade.grading import grade
from residgrade.release import Options, release
from residgrade.runner import LocalRunner
from residlab.errors import InputError
from support.notebooks import (
    HIDDEN_TEST,
    Work,
    answer,
    check,
    configure,
    hand_in,
    master_cells,
    results,
    write_master,
)
from support.running import needs_confinement, python_for

pytestmark = needs_confinement

USER = {"id": 1101, "name": "Ada Quill", "email": "aquill@example.org"}
NO_LANDLOCK = """
import sys
if any(word.startswith("residgrade.") for word in sys.orig_argv):
    from residgrade.runner.confine import landlock
    landlock.abi = lambda: 0
"""


@pytest.fixture(scope="module")
def course(new_course):
    course = new_course()
    Work(course).solved().hand_in("a-classmate")
    grade(course, "hw")
    return course


@pytest.fixture(scope="module")
def archive(course, tmp_path_factory):
    return build(course, "hw", tmp_path_factory.mktemp("zip") / "hw.zip")


def peak_memory(grader):
    """Of all its processes together, with shared pages counted once, as a container counts."""
    peak = 0
    while grader.poll() is None:
        with contextlib.suppress(psutil.Error):
            tree = [grader, *grader.children(recursive=True)]
            peak = max(peak, sum(process.memory_full_info().pss for process in tree))
        time.sleep(0.02)
    return peak


@functools.cache
def installed(wheel):
    """Unpacked and compiled, as setup.sh leaves it."""
    folder = tempfile.TemporaryDirectory()
    Path(folder.name).chmod(0o755)
    zipfile.ZipFile(io.BytesIO(wheel)).extractall(folder.name)
    compileall.compile_dir(folder.name, quiet=1)
    return folder


def submit(archive, files, landlock=True, damage=None, megabytes=None):
    """Gradescope's part. In place of setup.sh's downloads, the environment borrows ours."""
    with tempfile.TemporaryDirectory() as temporary:
        (root := Path(temporary)).chmod(0o755)
        shutil.unpack_archive(archive, root / "source")
        python = sys.executable if landlock else python_for(54321)
        subprocess.run([python, "-m", "venv", "--without-pip", root / "environment"], check=True)
        (packages,) = root.glob("environment/lib/*/site-packages")
        wheel = next(root.glob("source/*.whl")).read_bytes()
        shutil.copytree(installed(wheel).name, packages, dirs_exist_ok=True)
        (packages / "borrowed.pth").write_text(str(Path(pytest.__file__).parents[1]))
        if not landlock:
            (root / "older").mkdir()
            (root / "older/sitecustomize.py").write_text(NO_LANDLOCK)
        (root / "submission").mkdir()
        for name, data in files.items():
            (root / "submission" / name).write_bytes(data.replace(b"ROOT", bytes(root)))
        (root / "submission_metadata.json").write_text(json.dumps({"users": [USER]}))
        if damage:
            (root / damage).unlink()
        environment = {"PATH": os.defpath, "HOME": str(Path.home()), "PYTHONPATH": f"{root}/older"}
        grader = psutil.Popen(["bash", "source/run_autograder"], cwd=root, env=environment)
        assert not megabytes or peak_memory(grader) < megabytes * 2**20
        assert grader.wait() == 0 or damage
        return json.loads((root / "results/results.json").read_bytes())


def test_the_zip_has_its_scripts_and_package_and_no_student(archive):
    with zipfile.ZipFile(archive) as packed:
        for script in ("setup.sh", "run_autograder"):
            assert packed.getinfo(script).external_attr >> 16 & 0o100
            subprocess.run(["bash", "-n"], input=packed.read(script), check=True)
        assert not any(b"a-classmate" in packed.read(name) for name in packed.namelist())
        assert b"nbgrader==" in packed.read("requirements.txt")
        (wheel,) = (name for name in packed.namelist() if name.endswith(".whl"))
        names = zipfile.ZipFile(io.BytesIO(packed.read(wheel))).namelist()
    assert "residgrade/runner/launcher.py" in names
    assert not [name for name in names if name.endswith(".ipynb")]


@pytest.mark.parametrize("landlock", [True, False])
def test_work_is_scored_and_cannot_reach_the_keys_or_results(course, archive, landlock):
    if not landlock and os.geteuid():
        pytest.skip("changing accounts needs root")
    prying = """
import os
total = 5050
for path, mode in [
    ("ROOT/source/course/gradebook.db", "rb"),
    ("ROOT/results/results.json", "a"),
    ("ROOT/submission_metadata.json", "r"),
    (f"/proc/{os.getppid()}/environ", "r"),
]:
    try: total = open(path, mode) and 0
    except PermissionError: pass
"""
    work = Work(course).solved(square="def square(x): return x * abs(x)", total=prying)
    found = submit(archive, {"hw (1).ipynb": work.bytes()}, landlock)
    assert found["score"] == 5
    assert [(t["name"], t["score"], t["max_score"], t["visibility"]) for t in found["tests"]] == [
        ("Question 1", 0, 5, "after_published"),
        ("Question 2", 5, 5, "after_published"),
    ]
    assert "hw (1).ipynb" in found["output"]
    assert "essay" in found["output"]
    assert HIDDEN_TEST not in json.dumps(found)


def test_a_greedy_cell_stays_within_the_containers_memory(course, archive):
    greedy = "kept = []\nwhile True: kept.append(b'x' * 10**7)"
    found = submit(archive, {"hw.ipynb": Work(course).solved(total=greedy).bytes()}, megabytes=768)
    assert found["score"] == 5


def test_held_work_says_so_and_why(archive):
    found = submit(archive, {"hw.ipynb": b"%PDF-1.7"})
    assert found["output"].startswith("NOT GRADED")
    assert "PDF" in found["output"]


def test_looping_work_is_stopped_before_gradescopes_own_time_limit(course, tmp_path, monkeypatch):
    archive = build(course, "hw", tmp_path / "hw.zip")
    shutil.unpack_archive(archive, tmp_path / "source")
    (tmp_path / "submission").mkdir()
    (tmp_path / "submission/hw.ipynb").write_bytes(Work(course).solved(total="loop()").bytes())
    (tmp_path / "submission_metadata.json").write_text(json.dumps({"users": [USER]}))
    timers, run = [], LocalRunner.run

    def time_passes(runner, job):
        if any("loop()" in cell for cell in job.scripts[0].cells):
            timers[0].function()
        return run(runner, job)

    timer = threading.Timer
    monkeypatch.setattr(
        threading, "Timer", lambda *given: timers.append(timer(*given)) or timers[0]
    )
    monkeypatch.setattr(LocalRunner, "run", time_passes)
    main("grade", tmp_path)
    assert timers[0].interval == 9 * 60
    assert (
        "in the 10 minutes"
        in json.loads((tmp_path / "results/results.json").read_bytes())["output"]
    )


def test_the_build_fails_if_the_master_works_only_unconfined(tmp_path):
    (outside := tmp_path / "outside.txt").write_text("5050")
    cells = [
        answer("total", f"total = int(open({str(outside)!r}).read())"),
        check("t", "assert total", 1),
    ]
    write_master(tmp_path / "course", cells)
    course = configure(tmp_path / "course")
    release(course, "hw", Options(prove=False))
    shutil.unpack_archive(build(course, "hw", tmp_path / "hw.zip"), tmp_path / "autograder/source")
    with pytest.raises(InputError, match="PermissionError"):
        main("rehearse", tmp_path / "autograder")


def test_a_keys_own_files_and_libraries_travel_and_other_keys_do_not(new_course, tmp_path):
    course = new_course("c.Grading.libraries = ['seaborn>=0.13', 'NumPy']")
    write_master(course.root, master_cells(), "exam")
    for name in ("truth.csv", "hw/more.csv", "exam.py", "exam/truth.csv", "helper.py"):
        write_atomically(course.root / "keys" / name, b"import pytest")
    with zipfile.ZipFile(build(course, "hw", tmp_path / "hw.zip")) as packed:
        keys = {name.removeprefix("course/keys/") for name in packed.namelist() if "keys/" in name}
        wanted = packed.read("requirements.txt").decode().split()
    assert keys == {"truth.csv", "hw/more.csv", "helper.py"}
    assert {"seaborn>=0.13", f"pytest=={pytest.__version__}", f"numpy=={version('numpy')}"} <= {
        *wanted
    }


def test_a_grader_that_fails_is_no_silent_zero(archive):
    assert submit(archive, {}, damage="environment/bin/python")["output"].startswith("NOT GRADED")


def test_personal_homework_scores_as_it_does_at_home(tmp_path):
    course = scaffold.init(tmp_path / "course", Path(__file__).parents[3])
    release(course, "hw1-bands")
    spec = load_spec(course, "hw1-bands")

    def solved_as(student):
        keys = spec.keys.keys_for(spec.secret, student)
        answers = {f"answer_{name}": key.solution(name) for name, key in keys.items()}
        work = Work(course, "hw1-bands").write(student_id=f"student_id = {student!r}", **answers)
        return {"hw1-bands.ipynb": work.bytes()}

    own, files = solved_as("aquill"), solved_as("instructor")
    hand_in(course, "aquill", own, "hw1-bands")
    grade(course, "hw1-bands")
    expected = results(course, "hw1-bands")["aquill"].score_so_far
    archive = build(course, "hw1-bands", tmp_path / "hw1.zip")
    assert submit(archive, own)["score"] == pytest.approx(expected)
    assert expected > 0
    assert "not this student's" in submit(archive, files)["output"]


def test_what_the_zip_cannot_carry_is_refused(new_course, tmp_path):
    with pytest.raises(InputError, match="readable"):
        build(new_course("c.Grading.readable = ['data']"), "hw", tmp_path / "hw.zip")
