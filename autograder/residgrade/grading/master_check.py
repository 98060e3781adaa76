"""Running the master first, so that a fault of this machine or of a key costs no student marks."""

import re
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from residgrade.common.notebooks import Json, is_failure, joined, nbgrader_metadata, notebook_text
from residgrade.common.reasons import Held
from residgrade.common.wording import some
from residgrade.course import Course, state
from residgrade.course.assignment.notebook import ReleasedCell, ReleasedNotebook
from residgrade.course.assignment.side_files import side_files
from residgrade.course.assignment.spec import AssignmentSpec
from residgrade.grading.execute import Run, execute
from residgrade.grading.judge import INSTRUCTOR
from residgrade.grading.preprocessors import CoursePreprocessors
from residgrade.grading.setup import Setup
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


def run_master(
    spec: AssignmentSpec,
    notebooks: Sequence[Rebuilt],
    edited: dict[str, bytes],
    preprocessors: CoursePreprocessors,
    run: Run,
) -> None:
    """Fill in the outputs as a student's would be. ``edited`` are files that hold solutions."""
    preprocessors.apply(preprocessors.before, notebooks, INSTRUCTOR)
    execute(notebooks, _master_files(spec, notebooks) | edited, run)
    preprocessors.apply(preprocessors.after, notebooks, INSTRUCTOR)


def _master_files(spec: AssignmentSpec, notebooks: Sequence[Rebuilt]) -> dict[str, bytes]:
    """The working folder of a master, in which one notebook may run another."""
    return spec.all_files | {
        f"{notebook.original.name}.ipynb": notebook_text(
            [cell.origin.node | {"source": cell.source} for cell in notebook.cells if cell.origin],
            notebook.original.metadata,
        ).encode()
        for notebook in notebooks
    }


def proved_file(course: Course, assignment: str) -> Path:
    """Lists by notebook the tests that the master passed when it was last released."""
    return course.state / "proved" / f"{assignment}.json"


def remember_proved(course: Course, assignment: str, tests: dict[str, list[str]]) -> None:
    state.save(proved_file(course, assignment), {"tests": tests})


class MasterCheck:
    """Runs the master once. A run with nothing to grade never pays for it."""

    def __init__(self, setup: Setup, run: Run) -> None:
        self.setup, self.spec, self.run = setup, setup.spec, run
        self._once = threading.Lock()

    def require(self) -> None:
        with self._once:
            if self._obstacle:
                raise InputError(self._obstacle)

    @cached_property
    def _obstacle(self) -> str | None:
        spec, masters = self.spec, self.spec.masters
        notebooks = [
            filled(one, masters[one.name]) for one in spec.notebooks if one.name in masters
        ]
        try:
            # Not through the course's preprocessors, which may work only for a student.
            execute(notebooks, _master_files(spec, notebooks) | spec.solved_files, self.run)
        except Held as held:
            return f"The master cannot be graded here: {held}. Nothing was graded."
        obstacles = (_obstacle_in(notebook, spec) for notebook in notebooks)
        return next(filter(None, obstacles), None) or self._lost_marks(notebooks)

    def _lost_marks(self, notebooks: list[Rebuilt]) -> str | None:
        """A key, a data file or a library can change without a release, and so without a proof."""
        spec, course, name = self.spec, self.spec.course, self.spec.assignment
        released = side_files(course, course.release(name))
        edited = [file for file, data in spec.files.items() if released.get(file) != data]
        try:
            marks = self.setup.judge.mark_master(notebooks)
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
                if self._should_pass(notebook, cell):
                    return (
                        f"{lost}. {_first_error(notebook)}"
                        "Students would lose the same marks, so nothing was graded. If a library "
                        "has changed, or differs where the code runs, install the earlier version. "
                        "Otherwise mend the master, and release again."
                    )
        return None

    def _should_pass(self, notebook: Rebuilt, test: ReleasedCell) -> bool:
        """A master need not hold solutions. But it may have been proved, or fail before any."""
        spec, preprocessors = self.spec, self.setup.preprocessors
        if preprocessors.before or preprocessors.after:  # the test may need them
            return False
        path = proved_file(spec.course, spec.assignment)
        proved = state.load(path, lambda stored: dict(stored["tests"])) or {}
        was_proved = test.name in proved.get(notebook.original.name, ())
        return was_proved or (_fails_before_any_answer(notebook) and not spec.editable_files)


def _first_error(notebook: Rebuilt) -> str:
    for index, cell in enumerate(notebook.cells):
        if cell.errors:
            return f"Here, {_place(notebook, index)} {_raised(cell.errors[0])}. "
    return ""


def _place(notebook: Rebuilt, index: int) -> str:
    return f"cell {notebook.cells[index].label(index)} of the master {notebook.original.name}.ipynb"


def _raised(error: Json) -> str:
    return f"raised {error['ename']}: {error['evalue'][:200]}".rstrip(": ")


def _obstacle_in(notebook: Rebuilt, spec: AssignmentSpec) -> str | None:
    """A cell that this machine keeps from working, if a test comes to harm after it."""
    # A module that students write may lack, in the master, what its tests import from it.
    unwritten = [f"from '{PurePosixPath(name).stem}'" for name in spec.editable_files]
    obstacle = None
    for index, cell in enumerate(notebook.cells):
        errors = [
            _raised(error)
            for error in cell.errors
            if SURROUNDINGS.search(error["ename"])
            and not any(module in error["evalue"] for module in unwritten)
        ]
        if not obstacle and (what := cell.stopped or next(iter(errors), None)):
            obstacle = f"Here, {_place(notebook, index)} {what}. {WAYS_FORWARD}"
        if obstacle and cell.origin and cell.origin.is_test and _fails(cell):
            return obstacle
    return None


def _fails(cell: Cell) -> bool:
    """One of our checks never raises, so only the judge could tell that it was unharmed."""
    return bool(cell.origin and cell.origin.question) or any(map(is_failure, cell.outputs))


def _fails_before_any_answer(notebook: Rebuilt) -> bool:
    """No solution bears on those cells, so they fail for every student too."""
    for cell in notebook.cells:
        if cell.origin and (cell.origin.is_answer or cell.origin.is_test):
            break
        tags = cell.origin.node["metadata"].get("tags", []) if cell.origin else []
        if cell.errors and "raises-exception" not in tags:  # Jupyter's tag for one that is meant
            return True
    return False
