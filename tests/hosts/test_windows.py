"""A term on Windows, with the names and habits that trouble it. Output is in a code page."""

import csv
import json
import os
import re
import socket
import subprocess
import sys
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest
import websocket

from residgrade.common.files import write_folder
from residgrade.course import Course
from residgrade.demo.simulated import SimulatedClass
from residlab.errors import InputError
from support.desk import TOKEN, Desk
from support.lms import ADA, Canvas, Pupil, write_sheet, write_zip
from support.notebooks import Work, results, scores
from support.running import eventually

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
LUCJA, CON, LONG = (
    Pupil(2, "Łucja", "王", "łucja"),
    Pupil(3, "Con", "Aux", "con"),
    Pupil(4, "Max", "Path", "max."),
)
MAX_PATH = 259  # which Wine does not enforce
VIA = os.environ.get("RESIDGRADE_TEST_VIA")  # a command that reaches Linux, such as wsl


def run(folder, *command, status=0):
    done = subprocess.run(
        [sys.executable, "-X", "utf8=0", "-m", *command], cwd=folder, capture_output=True
    )
    said = (done.stdout + done.stderr).decode(errors="replace")
    assert (done.returncode, "Traceback" in said) == (status, False), said
    return said


def fetch(address, data=None):
    with build_opener(ProxyHandler({})).open(address, data, timeout=300) as reply:
        return reply.read().decode()


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    home = tmp_path_factory.mktemp("term")
    run(home, "residgrade", "init", "OneDrive - Łódź")
    with ((root := home / "OneDrive - Łódź") / "nbgrader_config.py").open("a") as config:
        config.write("c.Grading.limits = {'cell_seconds': 200}  # Wine imports slowly\n")
    run(root, "residgrade", "release", "counts")
    course = Course.open(root)
    solutions = SimulatedClass(course, "counts").solutions
    # Colab would read this file as UTF-8, and so must the grader.
    printing = "import sys; print(open('Ü.csv').read(), 'ran on', sys.platform)"
    work = Work(course, "counts").write(**solutions).add(printing, "setup").bytes()
    canvas, pupils = Canvas(), (ADA, LUCJA, CON, LONG)
    files = {canvas.path(pupil, "counts.ipynb"): work for pupil in pupils[:3]}
    files[canvas.path(LONG, f"{'my homework ' * 16}.ipynb")] = work
    files |= {canvas.path(ADA, name): b"1" for name in ("nul.txt", "what?.csv", "a:b.csv")}
    files |= {canvas.path(pupil, "Ü.csv"): "μ → 王".encode() for pupil in pupils}
    write_zip(root / "download.zip", files)
    write_sheet(root / "sheet.csv", canvas.sheet(pupils, points=34))
    run(root, "residgrade", "import", "counts", "download.zip", "--roster", "sheet.csv")
    run(root, "residgrade", "grade", "counts", "--unconfined")
    run(root, "residgrade", "feedback", "counts")
    return course


def test_start_serves_the_lessons_with_a_kernel(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def ask(path, data=None):
        with suppress(OSError):  # until it listens
            return fetch(f"http://127.0.0.1:{port}/{path}?token={TOKEN}", data)

    command = [sys.executable, "-m", "residlab", "start", "Łódź", "--no-browser", f"--port={port}"]
    server = psutil.Popen(command, cwd=tmp_path, env=os.environ | {"JUPYTER_TOKEN": TOKEN})
    try:
        assert "jupyterlab-manager" in eventually(lambda: ask("lab"), 300)  # which draws widgets
        assert json.loads(ask("api/contents/01-bands.ipynb"))["content"]["cells"]
        kernel = json.loads(ask("api/kernels", b"{}"))["id"]
        # The server calls on a kernel once a page connects to it.
        channels = f"ws://127.0.0.1:{port}/api/kernels/{kernel}/channels?token={TOKEN}"
        with socket.create_connection(("127.0.0.1", port)) as line:
            websocket.create_connection(channels, socket=line)  # Wine refuses its socket options
            eventually(lambda: '"idle"' in ask(f"api/kernels/{kernel}"), 300)
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()


def test_every_student_earns_the_automatic_points_and_gets_a_page(course):
    found = results(course, "counts")
    assert len(found) == 4
    for student, result in found.items():
        assert all(each.score == each.points for each in result.questions if not each.manual)
        page = (course.feedback(student, "counts") / "counts.html").read_text("utf-8")
        assert "μ → 王 ran on win32" in page


def test_paths_leave_room_for_a_deep_course_folder(course):
    longest = max((str(path.relative_to(course.root)) for path in course.root.rglob("*")), key=len)
    assert len(longest) + 100 <= MAX_PATH, longest


@pytest.mark.skipif(not VIA, reason="needs RESIDGRADE_TEST_VIA")
def test_grading_on_linux_gives_the_same_scores(course):
    def table():
        return {student: scores(result) for student, result in results(course, "counts").items()}

    here = table()
    run(course.root, "residgrade", "grade", "counts", "--force", "--via", VIA)
    assert table() == here
    graded = (course.autograded("łucja", "counts") / "counts.ipynb").read_text("utf-8")
    assert "ran on linux" in graded


def test_a_file_open_in_excel_is_named_and_kept(course):
    export = ("residgrade", "export", "counts", "--to", "canvas", "-o", "upload.csv")
    run(course.root, "residgrade", "set", "counts", "łucja", "20", "--reason", "an oral test")
    run(course.root, *export)
    with (course.root / "upload.csv").open(encoding="utf-8-sig") as held:
        said = run(course.root, *export, status=1)
        assert any(row[0] == "王, Łucja" and row[5] for row in csv.reader(held))
    assert re.search(r"upload\.csv.* open in another program", said), said


def test_read_only_copies_are_replaced_and_removed_unless_they_are_open(tmp_path):
    write_folder(tmp_path, {"kept": b"old", "withdrawn": b"old"}, 0o444)
    write_folder(tmp_path, {"kept": b"new"}, 0o444)
    with (tmp_path / "kept").open(), pytest.raises(InputError, match="open in another program"):
        write_folder(tmp_path, {"kept": b"newer"}, 0o444)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"kept": b"new"}


def test_the_desk_shows_each_page(course):
    with Desk(course.root) as desk:

        def page(name):
            return fetch(f"{desk.url}/{name}?assignment=counts&token={TOKEN}")

        assert "Łucja" in page("students")
        assert all("counts" in page(name) for name in ("", "needs", "mark", "likeness", "insights"))


def test_the_report_reads_what_excel_saves(tmp_path):
    rows = "".join(f"{n % 5};{n / 10}\r\n".replace(".", ",") for n in range(40))
    (tmp_path / "Łódź.csv").write_bytes(f"y;größe\r\n{rows}".encode("cp1252"))
    report = ("residlab", "report", "Łódź.csv", "y ~ größe", "--family", "poisson")
    run(tmp_path, *report)
    assert "größe" in (tmp_path / "Łódź-report.html").read_text("utf-8")
