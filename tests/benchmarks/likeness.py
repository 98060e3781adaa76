"""How many simulated copies `residgrade likeness` finds, how many false pairs, and how fast.

    python tests/benchmarks/likeness.py [--sizes 10 30 300 3000] [--students 3000]

Each line pools as many classes as make up --students. The classes come from
tests/support/copying.py, with seeds from 1000 up; the constants were set on seeds below 100.
The targets are 90% of renamed and reordered copies, and under one false pair in 300 students.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from residgrade.course import scaffold
from residgrade.course.assignment.spec import load_spec
from residgrade.marking.likeness import stored_likeness
from residgrade.marking.likeness.cases import find_borrowed
from residgrade.marking.likeness.pairs import find_pairs
from support import copying
from support.notebooks import run

ROOT = Path(__file__).parents[2]
PERSONAL = "hw1-bands"
DISGUISES = {
    "renamed and reordered": {},
    "also reworded": {"disguise": copying.also_reworded},
    "prose only": {"disguise": copying.only("markdown")},
    "code only": {"disguise": copying.only("code")},
    "rings of three": {"ring": 3},
}


def report(size, kind, outcomes):
    """Each outcome is one class's listed pairs, and its true ones."""
    found = sum(len(listed & true) for listed, true in outcomes)
    copies = sum(len(true) for _, true in outcomes)
    false = sum(len(listed - true) for listed, true in outcomes) * 300 / (size * len(outcomes))
    print(f"{size:>8}  {kind:<28}{found / copies:>6.0%} of {copies:<5}{false:>14.2f}", flush=True)


def passages(size, seed, options):
    work, true = copying.simulated_class(size, seed, **options)
    return {(pair.first, pair.second) for pair in find_pairs(work, copying.released())[0]}, true


def cases(spec, size, seed, share):
    keys, secret = spec.keys, spec.secret
    answers, sources = copying.simulated_answers(keys, secret, size, seed, share)
    listed = {
        (one.student, sources[one.student] if sources.get(one.student) in one.also else one.source)
        for one in find_borrowed(keys, secret, {name: name for name in answers}, answers)
    }
    return listed, set(sources.items())


def command(course, size):
    """The whole command in a new process, on the released notebook with each student's cells added."""
    notebook = json.loads((course.release(PERSONAL) / f"{PERSONAL}.ipynb").read_bytes())
    for student, cells in copying.simulated_class(size, 1000)[0].items():
        own = [{"cell_type": cell.cell_type, "source": cell.source} for cell in cells]
        folder = course.submitted(student, PERSONAL)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{PERSONAL}.ipynb").write_text(json.dumps({"cells": notebook["cells"] + own}))
    before = sum(os.times()[2:4])
    run(course.root, "residgrade", "likeness", PERSONAL)
    cpu, started = sum(os.times()[2:4]) - before, time.process_time()
    pairs = len(stored_likeness(course, PERSONAL).pairs)
    stored = time.process_time() - started
    print(f"{size} students, {pairs} pairs: {cpu:.1f} CPU s; {stored:.2f} s to read it again")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 30, 300, 3000])
    parser.add_argument("--students", type=int, default=3000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        course = scaffold.init(Path(scratch).resolve() / "course")
        shutil.copytree(ROOT / "source" / PERSONAL, course.source(PERSONAL))
        shutil.copytree(ROOT / "keys", course.root / "keys", dirs_exist_ok=True)
        run(course.root, "residgrade", "release", PERSONAL, "--no-proof")
        spec = load_spec(course, PERSONAL)
        print(f"{'Students':>8}  {'Copies':<28}{'Found':<15}{'False in 300':>14}")
        for size in options.sizes:
            seeds = range(1000, 1000 + max(options.students // size, 1))
            for kind, disguise in DISGUISES.items():
                report(size, kind, [passages(size, seed, disguise) for seed in seeds])
            for kind, share in {"another's numbers": 1, "half of another's numbers": 0.5}.items():
                report(size, kind, [cases(spec, size, seed, share) for seed in seeds])
        for size in sorted(size for size in options.sizes if size >= 300):
            command(course, size)


if __name__ == "__main__":
    main()
