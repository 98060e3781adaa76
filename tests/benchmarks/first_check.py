"""The time of a first check, and of judging. Usage: python tests/benchmarks/first_check.py"""

import json
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import matplotlib
import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

from residlab.questions import load_keys, simulated_answers

ROOT = Path(__file__).resolve().parents[2]
RUNS = 5
FIRST_CHECK = """
import time
start = time.perf_counter()
import residlab as rl
rl.check("claims_deviance", [-1.414, -0.707, 0, 1.414], points=2)
print("seconds", time.perf_counter() - start)
"""


def in_python():
    return subprocess.run([sys.executable, "-c", FIRST_CHECK], capture_output=True).stdout.decode()


def in_a_kernel():
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(FIRST_CHECK)])
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    NotebookClient(notebook, manager).execute(cleanup_kc=True)
    return "".join(output.get("text", "") for output in notebook.cells[0].outputs)


def judging_times(assignment):
    """Milliseconds to judge each question, at its slowest known mistake."""
    keys = load_keys(ROOT, assignment).keys_for(None, "")
    for name, mistakes in simulated_answers(assignment).items():
        times = []
        for code in mistakes.values():
            exec(code, variables := {})
            reduced = json.loads(json.dumps(keys[name].form.reduce(variables[name])))
            keys[name].judge(reduced)
            start = time.process_time()
            for _ in range(50):
                keys[name].judge(reduced)
            times.append((time.process_time() - start) / 50 * 1000)
        yield max(times), name


def class_time(assignment, students=300):
    """Seconds to judge a class that gets every answer wrong, once the cases are drawn."""
    keys, secret = load_keys(ROOT, assignment), b"benchmark"
    start = time.process_time()
    keys.cases(secret)
    drawn = time.process_time()
    for student in map(str, range(students)):
        answers = {
            name: key.form.reduce(next(iter(key.known_mistakes.values()), None))
            for name, key in keys.keys_for(secret, student).items()
        }
        keys.judge(answers, secret=secret, student_id=student)
    return drawn - start, time.process_time() - drawn


if __name__ == "__main__":
    matplotlib.use("agg")
    for place, run in [("a new Python", in_python), ("a new kernel", in_a_kernel)]:
        seconds = [float(re.search(r"seconds (\S+)", run())[1]) for _ in range(RUNS)]
        print(f"Import and first check in {place}: {statistics.median(seconds):.2f} s (target 0.5)")
    times = sorted([*judging_times("counts"), *judging_times("mixed")])
    print(
        f"Judging a question: median {times[len(times) // 2][0]:.2f} ms, "
        f"slowest {times[-1][0]:.2f} ms ({times[-1][1]}; target 1)"
    )
    for assignment in sorted(path.stem for path in ROOT.glob("keys/*.py")):
        drawing, judging = class_time(assignment)
        print(f"{assignment}: {drawing:.1f} s to draw the cases, {judging:.1f} s to judge 300")
