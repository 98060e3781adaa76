"""residgrade beside stock nbgrader, through their commands, start-up included.

python tests/benchmarks/grading.py [counts] [asserts] [scale] [--students N]
"""

import argparse
import os
import random
import shutil
import statistics
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))
os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])

from residgrade.common.files import write_folder
from residgrade.course import scaffold
from residgrade.demo.simulated import SimulatedClass
from residgrade.release import release
from support.notebooks import Work, answer, check, configure, hidden, marked, results, write_master

SETUP = """import ipywidgets as widgets
import matplotlib.pyplot as plt
import numpy as np
import sympy as sp
from scipy import integrate, optimize, stats

rng = np.random.default_rng(1)
x = np.linspace(0, 2, 200)
y = rng.poisson(np.exp(0.5 + x))"""
# Right code, wrong code, and the test.
PROBLEMS = [
    ("mean = y.mean()", "mean = y.sum()", "assert abs(mean - sum(y) / 200) < 1e-9"),
    ("tail = stats.poisson.sf(4, 2)", "tail = stats.poisson.cdf(4, 2)", "assert abs(tail - 0.05265) < 1e-4"),
    ("area = integrate.quad(np.exp, 0, 1)[0]", "area = 1", "assert np.isclose(area, np.e - 1)"),
    (
        "def loss(b):\n    eta = b[0] + b[1] * x\n    return np.sum(np.exp(eta) - y * eta)\nb = optimize.minimize(loss, [0, 0]).x",
        "b = np.polyfit(x, y, 1)",
        "assert abs(b[1] - 1) < 0.2",
    ),
    ("r = (y - np.exp(0.5 + x)) / np.exp(0.25 + x / 2)", "r = y - np.exp(0.5 + x)", "assert 0.8 < r.std() < 1.2"),
    ("t = sp.Symbol('t', positive=True)\nlim = sp.limit(t * sp.log(t), t, 0)", "t = sp.Symbol('t')\nlim = sp.nan", "assert lim == 0"),
    ("slope = sp.diff(t * sp.log(t) - t, t)", "slope = 1 / t", "assert sp.simplify(slope - sp.log(t)) == 0"),
    (
        "fig, ax = plt.subplots()\nax.scatter(x, r)\nax.set(xlabel='x', ylabel='residual');",
        "fig, ax = plt.subplots()\nax.scatter(x, y);",
        "assert ax.get_xlabel() and len(ax.collections) == 1",
    ),
    (
        "fig, ax = plt.subplots()\nax.hist(y, bins=12)\nax.set(title='Counts');",
        "fig, ax = plt.subplots()\nax.hist(y);",
        "assert len(ax.patches) == 12",
    ),
    ("slider = widgets.FloatSlider(2, min=0.1, max=9)\nslider", "slider = widgets.FloatSlider()\nslider", "assert slider.value == 2"),
    ("p = stats.chi2.sf(np.sum(r**2), 198)", "p = 2", "assert 0 <= p <= 1"),
    ("def zeros(mu):\n    return np.exp(-mu)", "def zeros(mu):\n    return mu", "assert np.isclose(zeros(1), 0.36788)"),
    ("quartiles = np.percentile(y, [25, 50, 75])", "quartiles = np.percentile(y, [0.25, 0.5])", "assert quartiles[1] == np.median(y)"),
    ("root = optimize.brentq(lambda m: np.exp(-m) - 0.5, 0, 5)", "root = 0.5", "assert np.isclose(root, np.log(2))"),
]  # fmt: skip


def counts_course(root, students):
    course = scaffold.init(root)
    release(course, "counts")
    for student, files in SimulatedClass(course, "counts").submissions(students, mishaps=False):
        write_folder(course.submitted(student, "counts"), files)
    return course


def ordinary_course(root, students):
    cells = [marked("markdown", "title", "# Counts, by hand"), marked("code", "setup", SETUP)]
    for number, (right, _, test) in enumerate(PROBLEMS):
        cells.append(
            marked("markdown", f"ask{number}", f"## Problem {number + 1}\n\nWith $\\mu = 2$.")
        )
        cells += [answer(f"a{number}", right), check(f"t{number}", hidden(test), 1)]
    write_master(root, cells)
    course = configure(root)
    release(course, "hw")
    chance = random.Random(0)
    for student in range(students):
        answers = {
            f"a{number}": f"# {student}\n{problem[chance.random() < 0.25]}"
            for number, problem in enumerate(PROBLEMS)
        }
        Work(course).write(**answers).hand_in(f"s{student:03}")
    return course


def timed(root, *command, cores=None):
    """Seconds, and the peak resident megabytes of the command's own process."""
    pin = ["taskset", "-c", cores] if cores else []
    with tempfile.TemporaryFile() as log:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen([*pin, *command], cwd=root, stdout=log, stderr=log)
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        seconds = time.perf_counter() - start
        log.seek(0)
        if process.returncode:
            sys.exit(log.read().decode()[-3000:])
    return seconds, peak / 1e6


def report(work, ours, stock, target):
    print(
        f"{work}: {ours:.1f} s against {stock:.1f} s, {stock / ours:.1f} times (target {target})",
        flush=True,
    )


def twin(course, name, stock=False):
    root = shutil.copytree(course.root, course.root.with_name(f"{course.root.name}-{name}"))
    return configure(root) if stock else type(course).open(root)


def compare_scores(ours, stock, assignment):
    def table(course):
        found = results(course, assignment).items()
        return {
            (who, q.name): round(q.score, 6)
            for who, r in found
            for q in r.questions
            if not q.manual
        }

    mine, theirs = table(ours), table(stock)
    different = [key for key in theirs if mine.get(key) != theirs[key]]
    print(f"  {len(different)} of {len(theirs)} scores differ from stock's {different[:5] or ''}")


def median_time(course, assignment, cores):
    """Runs of a few seconds vary by a tenth, so five are made, each on a fresh copy."""
    copies = [twin(course, f"{cores}-{run}") for run in range(5)]
    return statistics.median(
        timed(copy.root, "residgrade", "grade", assignment, cores=cores)[0] for copy in copies
    )


def counts(folder, students):
    course = counts_course(folder / "counts", students)
    stock = twin(course, "stock", stock=True)
    baseline, _ = timed(stock.root, "nbgrader", "autograde", "counts")
    report("counts, two cores", median_time(course, "counts", "0,1"), baseline, 35)
    report("counts, one core", median_time(course, "counts", "0"), baseline, 10)
    timed(course.root, "residgrade", "grade", "counts")
    compare_scores(course, stock, "counts")
    baseline, _ = timed(stock.root, "nbgrader", "generate_feedback", "counts")
    report("feedback pages", timed(course.root, "residgrade", "feedback", "counts")[0], baseline, 4)


def asserts(folder, students):
    course = ordinary_course(folder / "ordinary", students)
    stock = twin(course, "stock", stock=True)
    baseline, _ = timed(stock.root, "nbgrader", "autograde", "hw")
    report(
        "assert-based, two cores",
        timed(course.root, "residgrade", "grade", "hw", cores="0,1")[0],
        baseline,
        12,
    )
    compare_scores(course, stock, "hw")


def scale(folder):
    each = {}
    for students in (300, 3000):
        course = counts_course(folder / f"class-{students}", students)
        grading, memory = timed(course.root, "residgrade", "grade", "counts")
        feedback, _ = timed(course.root, "residgrade", "feedback", "counts")
        again, _ = timed(course.root, "residgrade", "grade", "counts")
        each[students] = grading / students
        print(
            f"{students} submissions: graded in {grading:.1f} s, feedback in {feedback:.1f} s "
            f"(target for 300: 60 s together); grader's peak {memory:.0f} MB; unchanged rerun {again:.1f} s",
            flush=True,
        )
    print(f"time a submission at 3,000 over that at 300: {each[3000] / each[300]:.2f} (target 1.2)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["counts", "asserts", "scale"])
    parser.add_argument("--students", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "counts" in options.parts:
            counts(Path(scratch), options.students)
        if "asserts" in options.parts:
            asserts(Path(scratch), options.students)
        if "scale" in options.parts:
            scale(Path(scratch))
