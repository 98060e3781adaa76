"""Grading through ssh, and with slow given cells, through the commands, start-up included.

python tests/benchmarks/runners.py [ssh] [given] [--students N]

`ssh` needs OpenSSH's server, and starts one of its own on the loopback address.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from grading import PROBLEMS, SETUP, counts_course, report, timed, twin

from residgrade.release import release
from support.notebooks import Work, answer, check, configure, hidden, marked, results, write_master
from support.ssh import ssh_server

# The loop is sized for 3.5 s on the machine of docs/performance.md.
GIVEN = """import pandas as pd
import statsmodels.formula.api as smf

claims = pd.read_csv("claims.csv")
fit = smf.poisson("n ~ age + C(region)", claims).fit(disp=0)
slopes = [
    smf.poisson("n ~ age + C(region)", claims.sample(frac=1, replace=True, random_state=rng))
    .fit(disp=0).params["age"]
    for _ in range({refits})
]
plt.hist(slopes)
fit.params"""
STOCK_STUDENTS = 4


def table(course, assignment):
    found = results(course, assignment).items()
    return {(who, q.notebook, q.name): q.score for who, r in found for q in r.questions}


def compare(one, other, assignment):
    first, second = table(one, assignment), table(other, assignment)
    print(f"  {sum(first[key] != second[key] for key in second)} of {len(second)} scores differ")


def through_ssh(folder, students):
    course = counts_course(folder / "counts", students)
    remote = twin(course, "remote")
    here, _ = timed(course.root, "residgrade", "grade", "counts")
    with ssh_server(folder) as server:
        there, _ = timed(remote.root, "residgrade", "grade", "counts", "--via", server.via)
    print(
        f"{students} of counts: {there:.1f} s through ssh, {here:.1f} s locally, "
        f"{there / here:.2f} times as long (target 1.3 at most)"
    )
    compare(course, remote, "counts")


def slow_course(root, students, refits):
    cells = [marked("code", "setup", SETUP), marked("code", "given", GIVEN.format(refits=refits))]
    for number, (right, _, test) in enumerate(PROBLEMS[:5]):
        cells += [answer(f"a{number}", right), check(f"t{number}", hidden(test), 1)]
    write_master(root, cells)
    rows = (f"{row * 7 % 5},{20 + row % 47},{'NESW'[row % 4]}" for row in range(5000))
    (root / "source/hw/claims.csv").write_text("\n".join(["n,age,region", *rows]))
    release(course := configure(root), "hw")
    for student in range(students):
        answers = {f"a{n}": f"# {student}\n{PROBLEMS[n][student >> n & 1]}" for n in range(5)}
        Work(course).write(**answers).hand_in(f"s{student:03}")
    return course


def given_cells(folder, students, refits):
    course = slow_course(folder / "slow", students, refits)
    stock = twin(course, "stock", stock=True)
    for submitted in sorted((stock.root / "submitted").iterdir())[STOCK_STUDENTS:]:
        shutil.rmtree(submitted)
    start_up, _ = timed(stock.root, "nbgrader", "autograde", "--help")
    few, _ = timed(stock.root, "nbgrader", "autograde", "hw")
    baseline = start_up + (few - start_up) * students / STOCK_STUDENTS
    ours, _ = timed(course.root, "residgrade", "grade", "hw")
    report(f"slow given cells (stock scaled from {STOCK_STUDENTS} submissions)", ours, baseline, 20)
    compare(course, stock, "hw")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["ssh", "given"])
    parser.add_argument("--students", type=int)
    parser.add_argument("--refits", type=int, default=250)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "ssh" in options.parts:
            through_ssh(Path(scratch), options.students or 300)
        if "given" in options.parts:
            given_cells(Path(scratch), options.students or 100, options.refits)
