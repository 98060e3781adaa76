"""Times import, export, insights and status on simulated classes of 300 and 3,000.

    python tests/benchmarks/term.py [--sizes 300 3000] [--keep DIR]

Each figure is a whole `residgrade` command in a new process, start-up included. The class hands in
the `counts` assignment through Canvas. Grading is not what is measured, so only 30 notebooks are
run: every other student hands in one of those, and is given a copy of its rows in the gradebook.
"""

import argparse
import base64
import json
import os
import random
import shutil
import sys
import tempfile
import time
import uuid
import zipfile
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sql

sys.path.insert(0, str(Path(__file__).parents[1]))
from residgrade.course import Course, scaffold
from residgrade.demo.simulated import SimulatedClass
from residgrade.gradebook import records
from residgrade.gradebook.arrivals import Arrival
from residgrade.gradebook.ledger import load_results
from residgrade.gradebook.tables import COMMENTS, GRADES, NOTEBOOKS, SUBMISSIONS
from support.lms import Canvas, Pupil, read_sheet, write_sheet
from support.notebooks import run

DISTINCT = 30
TARGET_SECONDS, TARGET_GROWTH = 1.2, 10
FIGURE_BYTES = 60_000  # stands in for the plots that a notebook is saved with


def timed(root, *arguments):
    started, before = time.perf_counter(), os.times()
    run(root, "residgrade", *arguments)
    after = os.times()
    return time.perf_counter() - started, sum(after[2:4]) - sum(before[2:4])


def write_download(course, pupils, path):
    chance, simulated = random.Random(0), SimulatedClass(course, "counts")
    notebooks = []
    for _ in range(DISTINCT):
        notebook = simulated.notebook(chance.betavariate(5, 2))
        notebook["metadata"]["figure"] = base64.b64encode(chance.randbytes(FIGURE_BYTES)).decode()
        notebooks.append(json.dumps(notebook, indent=1))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for pupil in pupils:
            name = Canvas().path(pupil, chance.choice(["counts.ipynb", "counts (1)-1.ipynb"]))
            archive.writestr(name, notebooks[pupil.number % DISTINCT])


def grade(course, pupils):
    models = [pupil.login for pupil in pupils[:DISTINCT]]
    run(course.root, "residgrade", "grade", "counts", *(f"--student={login}" for login in models))
    with course.gradebook() as gradebook:
        session = gradebook.db
        essays = sql.update(GRADES).where(GRADES.c.auto_score.is_(None))
        session.execute(essays.values(manual_score=1, needs_manual_grade=False))
        for position, model in enumerate(models):
            twins = [pupil.login for pupil in pupils[position + DISTINCT :: DISTINCT]]
            copy_rows(course, session, model, twins)
        session.commit()


def copy_rows(course, session, model, twins):
    def copy(table, column, original, parents):
        """Gives each copied row's id, with the ids of its copies."""
        made = {}
        for row in session.execute(sql.select(table).where(table.c[column] == original)).all():
            copies = [{**row._mapping, "id": uuid.uuid4().hex, column: one} for one in parents]
            if copies:
                session.execute(sql.insert(table), copies)
            made[row.id] = [one["id"] for one in copies]
        return made.items()

    for submission, submissions in copy(SUBMISSIONS, "student_id", model, twins):
        for notebook, notebooks in copy(NOTEBOOKS, "assignment_id", submission, submissions):
            copy(GRADES, "notebook_id", notebook, notebooks)
            copy(COMMENTS, "notebook_id", notebook, notebooks)
    record = records.load(session, "counts", [model])[model]
    for twin in twins:
        arrival, _ = Arrival.read(course, twin, "counts")
        records.save(session, "counts", twin, replace(record, arrival=arrival))


def measure(released, root, size):
    shutil.copytree(released, root)
    course = Course.open(root)
    pupils = [Pupil(n, f"Given{n}", f"Simulated{n}", f"sim{n:04}") for n in range(size)]
    write_download(course, pupils, root / "submissions.zip")
    titles = ["Counts (7000)", *(f"Quiz {n} ({7000 + n})" for n in range(1, 20))]
    with course.gradebook() as gradebook:
        points = gradebook.find_assignment("counts").max_score
    write_sheet(root / "gradebook.csv", Canvas().sheet(pupils, points, titles))

    take = ("import", "counts", "submissions.zip", "--roster", "gradebook.csv")
    times = {"import": timed(root, *take), "import again": timed(root, *take)}
    grade(course, pupils)
    times["export"] = timed(root, "export", "counts", "--to", "canvas", "-o", "upload.csv")
    times["export to csv"] = timed(root, "export", "counts", "-o", "grades.csv")
    times["insights"] = timed(root, "insights", "counts")
    times["status"] = timed(root, "status")

    expected = {one.student: f"{one.score:.2f}" for one in load_results(course, "counts")}
    assert len(expected) == size and Canvas().grades(read_sheet(root / "upload.csv")) == expected
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", type=int, nargs="+", default=[300, 3000])
    parser.add_argument("--keep", type=Path, help="a new folder to leave the courses in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        released = scaffold.init(folder / "released").root
        run(released, "residgrade", "release", "counts", "--no-proof")
        print(f"{'Students':>8}  {'Command':<14}{'Wall s':>8}{'CPU s':>8}  Target")
        usual = {}
        for size in options.sizes:
            for command, (wall, cpu) in measure(released, folder / str(size), size).items():
                usual |= {command: wall} if size == 300 else {}
                target = f"under {TARGET_SECONDS} s" if size == 300 else ""
                if size == 3000 and usual:
                    target = f"at most {TARGET_GROWTH} times 300's: {wall / usual[command]:.1f}"
                print(f"{size:>8}  {command:<14}{wall:>8.2f}{cpu:>8.2f}  {target}", flush=True)


if __name__ == "__main__":
    main()
