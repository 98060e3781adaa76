"""Running the master first, so that a fault of this machine is not a class of zeros."""

import re
import threading
from functools import cached_property

from residgrade.assignment.blueprint import Blueprint
from residgrade.assignment.sheet import Sheet
from residgrade.grading.execute import Run, execute
from residgrade.notebooks import (
    Json,
    is_failure,
    joined,
    marks_of,
    read_notebook,
)
from residgrade.run import Job, Outcome
from residgrade.submission.held import Held
from residgrade.submission.repair import Cell, Rebuilt
from residlab.errors import InputError

# Errors that come of where the code runs, and not of what it says.
SURROUNDINGS = re.compile(r"Permission|NotFound|Import|Memory|^OSError|Connection|URL|gaierror")
WAYS_FORWARD = (
    "Students' code would meet the same, so nothing was graded. Install what is missing, put data "
    "beside the master or name its folder in c.Grading.readable, or raise c.Grading.limits. "
    "There is no network while grading."
)


def filled(sheet: Sheet, master: Json | None) -> Rebuilt:
    """The released notebook with its hidden tests, and with the master's solutions if given."""
    solutions = {
        marks.get("grade_id"): joined(cell["source"])
        for cell in (master["cells"] if master else [])
        if (marks := marks_of(cell)).get("solution")
    }
    cells = [
        Cell(cell.cell_type, solutions.get(cell.name, cell.full_source), cell)
        for cell in sheet.cells
    ]
    return Rebuilt(sheet, cells, [])


class Rehearsed:
    """Runs jobs, but first the master, once. A run with nothing to execute never pays for it."""

    def __init__(self, blueprint: Blueprint, run: Run) -> None:
        self.blueprint, self.run = blueprint, run
        self._once = threading.Lock()

    def __call__(self, job: Job) -> Outcome:
        self.rehearse()
        return self.run(job)

    def rehearse(self) -> None:
        with self._once:
            if self._obstacle:
                raise InputError(self._obstacle)

    @cached_property
    def _obstacle(self) -> str | None:
        folder = self.blueprint.course.source(self.blueprint.assignment)
        paths = {sheet: folder / f"{sheet.name}.ipynb" for sheet in self.blueprint.sheets}
        notebooks = [
            filled(sheet, read_notebook(path)) for sheet, path in paths.items() if path.exists()
        ]
        try:
            execute(notebooks, self.blueprint.all_files, self.run)
        except Held as held:
            return f"The master cannot be graded here: {held}. Nothing was graded."
        return next(filter(None, map(_obstacle_in, notebooks)), None)


def _obstacle_in(notebook: Rebuilt) -> str | None:
    obstacle = None
    for number, cell in enumerate(notebook.cells, 1):
        assert cell.origin is not None
        errors = [
            f"raised {output['ename']}: {output['evalue'][:200]}"
            for output in cell.outputs
            if SURROUNDINGS.search(output.get("ename", ""))
        ]
        if not obstacle and (what := cell.stopped or next(iter(errors), None)):
            place = f"cell {cell.origin.name or number} of the master {notebook.sheet.name}.ipynb"
            obstacle = f"Here, {place} {what}. {WAYS_FORWARD}"
        if obstacle and cell.origin.is_test and _fails(cell):
            return obstacle
    return None


def _fails(cell: Cell) -> bool:
    """One of our checks never raises, so only the judge could tell that it was unharmed."""
    return bool(cell.origin and cell.origin.question) or any(map(is_failure, cell.outputs))
