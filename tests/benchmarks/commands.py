"""The commands that no other benchmark times, start-up included.

python tests/benchmarks/commands.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import residlab as rl
from residlab.locations import ROOT


def timed(folder, *command, target=""):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", *command], cwd=folder, check=True, capture_output=True)
    seconds = time.perf_counter() - start
    print(f"{seconds:6.2f} s  {' '.join(command)}  {target and f'(target {target})'}", flush=True)


with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    for program in ("residlab", "residgrade"):
        timed(folder, program, "--help", target="0.3 s")
    timed(folder, "residlab", "start", "--no-open")
    timed(folder, "residlab", "html")
    for rows in (300, 100_000):
        data = rl.simulate(rows, clusters=rows // 10, cluster_sd=0.5, seed=1).data
        data.to_csv(folder / f"{rows}.csv", index=False)
        for formula in ("y ~ x", "y ~ x + (1 | cluster)"):
            timed(folder, "residlab", "report", f"{rows}.csv", formula, "--family", "poisson")
    timed(folder, "residgrade", "demo")
    timed(folder, "residgrade", "init", "course", "--from", str(ROOT))
    for name in ("counts", "hw1-bands", "capstone"):
        timed(folder / "course", "residgrade", "release", name)
    timed(folder / "course", "residgrade", "gradescope", "counts")
