"""Running the master first, so that a fault of this machine or of a key costs no student marks."""

import re
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath

from residgrade.common.notebooks import Json, is_failure, joined, nbgrader_metadata, notebook_text
from residgrade.common.reasons import Held
from residgrade.common.wording import some
from residgrade.course.assignment.notebook import ReleasedNotebook
from residgrade.course.assignment.side_files import side_files
from residgrade.course.assignment.spec import AssignmentSpec
from residgrade.grading.execute import Run, execute
from residgrade.grading.judge import Judge
from residgrade.grading.submission.repair import Cell, Rebuilt
from residlab.errors import InputError

# Errors that come of where the code runs, and not of what it says.
SURROUNDINGS = re.compile(r"Permission|NotFound|Import|Memory|^OSError|Connection|URL|gaierror")
WAYS_FORWARD = (
    "Students' code would meet the same, so nothing was graded. Install what is missing, put data "
    "beside the master or name its folder in c.Grading.readable, or raise c.Grading.limits. "
    "There is no network while grading."
)


def filled(original: ReleasedNotebook, master: Json | None) -> Rebuilt:
    """The released notebook with its hidden tests, and with the master's solutions if given."""
    solutions = {
        marks.get("grade_id"): joined(cell["source"])
        for cell in (master["cells"] if master else [])
        if (marks := nbgrader_metadata(cell)).get("solution")
    }
    cells = [
        Cell(cell.cell_type, solutions.get(cell.name, cell.full_source), cell)
        for cell in original.cells
    ]
    return Rebuilt(original, cells, [])


def master_files(spec: AssignmentSpec, notebooks: Sequence[Rebuilt]) -> dict[str, bytes]:
    """The working folder of a master, in which one notebook may run another."""
    return spec.all_files | {
        f"{notebook.original.name}.ipynb": notebook_text(
            [cell.origin.node | {"source": cell.source} for cell in notebook.cells if cell.origin],
            notebook.original.metadata,
        ).encode()
        for notebook in notebooks
    }


class MasterCheck:
    """Runs the master once. A run with nothing to grade never pays for it."""

    def __init__(self, spec: AssignmentSpec, judge: Judge, run: Run) -> None:
        self.spec, self.judge, self.run = spec, judge, run
        self._once = threading.Lock()

    def require(self) -> None:
        with self._once:
            if self._obstacle:
                raise InputError(self._obstacle)

    @cached_property
    def _obstacle(self) -> str | None:
        masters, originals = self.spec.masters, self.spec.notebooks
        notebooks = [filled(one, masters[one.name]) for one in originals if one.name in masters]
        try:
            files = master_files(self.spec, notebooks) | self.spec.solved_files
            execute(notebooks, files, self.run)
        except Held as held:
            return f"The master cannot be graded here: {held}. Nothing was graded."
        obstacles = (_obstacle_in(notebook, self.spec) for notebook in notebooks)
        return next(filter(None, obstacles), None) or self._lost_marks(notebooks)

    def _lost_marks(self, notebooks: list[Rebuilt]) -> str | None:
        """A key or a data file can be edited without a release, and so without its proof."""
        course, name = self.spec.course, self.spec.assignment
        released = side_files(course, course.release(name))
        edited = [file for file, data in self.spec.files.items() if released.get(file) != data]
        try:
            marks = self.judge.mark(notebooks, "instructor", None)
        except Held as held:
            return f"The master cannot be graded: {held}. Nothing was graded."
        for notebook in notebooks:
            for cell in notebook.original.cells:
                mark = marks[notebook.original.name].get(cell.name or "")
                if not cell.is_test or mark is None or mark.score == cell.points:
                    continue
                lost = f"The master earns {mark.score:g} of {cell.points:g} on {cell.name}"
                if "answer" in mark.reason:
                    return (
                        f"{lost}: {mark.reason['message']} Nothing was graded. "
                        f"Mend keys/{name}.py or the master, so that they agree."
                    )
                if edited:
                    return (
                        f"{lost}, and {some(edited)} changed after the release. Nothing was "
                        "graded. Undo that change, or mend the master and release again."
                    )
        return None


def _obstacle_in(notebook: Rebuilt, spec: AssignmentSpec) -> str | None:
    # A module that students write may lack, in the master, what its tests import from it.
    unwritten = [f"from '{PurePosixPath(name).stem}'" for name in spec.editable_files]
    obstacle = None
    for number, cell in enumerate(notebook.cells, 1):
        assert cell.origin is not None
        errors = [
            f"raised {output['ename']}: {output['evalue'][:200]}"
            for output in cell.errors
            if SURROUNDINGS.search(output["ename"])
            and not any(module in output["evalue"] for module in unwritten)
        ]
        if not obstacle and (what := cell.stopped or next(iter(errors), None)):
            place = (
                f"cell {cell.origin.name or number} of the master {notebook.original.name}.ipynb"
            )
            obstacle = f"Here, {place} {what}. {WAYS_FORWARD}"
        if obstacle and cell.origin.is_test and _fails(cell):
            return obstacle
    return None


def _fails(cell: Cell) -> bool:
    """One of our checks never raises, so only the judge could tell that it was unharmed."""
    return bool(cell.origin and cell.origin.question) or any(map(is_failure, cell.outputs))
