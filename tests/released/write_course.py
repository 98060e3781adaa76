"""Writes course.zip, a simulated course in mid-term, and scores.json, what it then showed.

Run it with version 0.1.0 (commit 81e40e0) installed, and that commit's tests/ on PYTHONPATH.
"""

import json
import shutil
import tempfile
import zipfile
from pathlib import Path

from residgrade.course import Course, scaffold
from residgrade.demo.simulated import SimulatedClass
from residlab.locations import ROOT
from support.lms import ADA, BO, CY, Canvas, write_sheet, write_zip
from support.notebooks import Work, give_mark, hand_in, master_cells, results, run, write_master

HERE, PERSONAL = Path(__file__).parent, "hw1-bands"
DEADLINES = """
c.Deadlines.timezone = "America/New_York"
c.Deadlines.due = {"hw": "2026-10-01 12:00"}
c.Deadlines.extensions = {"hw": {"extended": "2 days"}}
c.Deadlines.penalty_per_day = 0.25
"""

with tempfile.TemporaryDirectory() as scratch:
    root = scaffold.init(Path(scratch, "course"), ROOT).root
    for path in [*root.glob("source/*"), *root.glob("keys/*.py")]:
        if path.stem != PERSONAL:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    write_master(root, master_cells())
    with (root / "nbgrader_config.py").open("a") as config:
        config.write(DEADLINES)
    course = Course.open(root)
    for name in ("hw", PERSONAL):
        run(root, "residgrade", "release", name)

    solved, canvas = Work(course).solved(), Canvas()
    files = {canvas.path(one, late=one is CY): solved.bytes() for one in (ADA, BO, CY)}
    write_zip(Path(scratch, "download.zip"), files)
    write_sheet(Path(scratch, "sheet.csv"), canvas.sheet([ADA, BO, CY]))
    run(root, "residgrade", "import", "hw", "../download.zip", "--roster", "../sheet.csv")
    for student in ("late", "extended"):
        solved.hand_in(student, timestamp="2026-10-02 09:00")
    solved.hand_in("rewrote")
    hand_in(course, "truncated", {"hw.ipynb": solved.bytes()[:900]})
    solved.hand_in("twice", "a.ipynb")
    Work(course).solved(total="total = 1").hand_in("twice", "b.ipynb")
    Work(course).solved(total="total = 1").strip().hand_in("repaired", "hw (1).ipynb")
    answers = SimulatedClass(course, PERSONAL).solutions
    typed_ids = {ADA.login: ADA.sis, BO.login: "typo", CY.login: "other", "late": ""}
    for student, typed in typed_ids.items():
        identity = {"student_id": f"student_id = {typed!r}"}
        Work(course, PERSONAL).write(**answers | identity).hand_in(student)
    run(root, "residgrade", "grade", "hw")
    run(root, "residgrade", "grade", PERSONAL, "--accept", BO.login)
    for student in (ADA.login, CY.login, "late", "extended", "rewrote", "repaired"):
        give_mark(course, student, 1.5, "Say why.")
    Work(course).solved(essay="On reflection, rounding.").hand_in("rewrote")
    run(root, "residgrade", "grade", "hw")
    run(root, "residgrade", "export", "hw", "--to", "canvas")

    shown = {
        name: {
            student: [one.status, one.score, one.score_so_far, one.late_penalty]
            for student, one in results(course, name).items()
        }
        for name in ("hw", PERSONAL)
    }
    (HERE / "scores.json").write_text(json.dumps(shown, indent=1) + "\n")
    with zipfile.ZipFile(HERE / "course.zip", "w", zipfile.ZIP_LZMA) as archive:
        for path in sorted(root.rglob("*")):
            if path.is_file() and not {"runs", "__pycache__"} & set(path.parts):
                archive.write(path, path.relative_to(root))
