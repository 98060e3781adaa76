"""Running rebuilt notebooks, unless exactly the same code has been run before."""

import base64
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from itertools import takewhile
from pathlib import Path

from residgrade.common.files import digest, write_atomically
from residgrade.common.notebooks import Json
from residgrade.common.reasons import Held, Reason
from residgrade.course.assignment.notebook import with_points
from residgrade.course.assignment.spec import AssignmentSpec
from residgrade.grading.submission.repair import Cell, Rebuilt
from residgrade.runner import Job, Outcome, RunFailure, Runner, Script

Run = Callable[[Job], Outcome]


def execute(
    notebooks: Sequence[Rebuilt],
    files: dict[str, bytes],
    run: Run,
    memo: Path | None = None,
    conditions: str = "",
) -> tuple[dict[str, bytes], bool]:
    """Fill in the cells' outputs. Gives the files that the code wrote, and whether it ran.

    The outputs are kept in ``memo``. They hold reduced answers and no judgement, so they serve
    again after a key or a weight has changed.
    """
    notebooks = [notebook for notebook in notebooks if notebook.handed_in]
    job = Job([_script(notebook) for notebook in notebooks], files)
    key = digest([asdict(script) for script in job.scripts], files, conditions)
    found = _recall(memo, key)
    result = found or {"key": key, **_run(job, run)}
    if memo and not found:
        write_atomically(memo, json.dumps(result).encode())
    for notebook, runs in zip(notebooks, result["scripts"], strict=True):
        for cell, (outputs, stopped) in zip(_code(notebook), runs, strict=True):
            cell.outputs, cell.stopped = outputs, stopped
    written = {name: base64.b64decode(data) for name, data in result["written"].items()}
    return written, not found


def sharing_given_cells(runner: Runner, spec: AssignmentSpec) -> Run:
    """Tells the runner how much of each job is the release's own, which it may then run once."""
    code = [cell for cell in spec.notebooks[0].cells if cell.cell_type == "code"]
    given = list(takewhile(lambda cell: not cell.is_answer and not cell.is_test, code))
    files = spec.all_files

    def run(job: Job) -> Outcome:
        if not job.scripts or job.files != files:
            return runner.run(job)
        same = (
            cell.full_source == source
            for cell, source in zip(given, job.scripts[0].cells, strict=False)
        )
        return runner.run(replace(job, given=sum(takewhile(bool, same))))

    return run


def _code(notebook: Rebuilt) -> list[Cell]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def _script(notebook: Rebuilt) -> Script:
    sources = [
        with_points(cell.source, 1) if cell.origin and cell.origin.question else cell.code
        for cell in _code(notebook)
    ]
    return Script(sources, notebook.original.kernel_name, notebook.original.language)


def _run(job: Job, run: Run) -> Json:
    try:
        outcome = run(job)
    except RunFailure as failure:
        raise Held(Reason.NOT_RUN, f"it could not be run: {failure}") from failure
    for cells in outcome.scripts:
        if unreached := [cell for cell in cells if not cell.ran]:
            what = f"{len(unreached)} of its cells were never run: {unreached[0].stopped}"
            raise Held(Reason.NOT_RUN, what)
    return {
        "scripts": [[(cell.outputs, cell.stopped) for cell in cells] for cells in outcome.scripts],
        "written": {
            name: base64.b64encode(data).decode() for name, data in outcome.written.items()
        },
    }


def _recall(memo: Path | None, key: str) -> Json | None:
    if memo is None or not memo.exists():
        return None
    result: Json = json.loads(memo.read_bytes())
    return result if result["key"] == key else None
