"""Everything about an assignment that is the same for every student."""

from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING

from residgrade.assignment.sheet import Sheet, wording
from residgrade.assignment.side_files import editable_names, side_files
from residgrade.course import Course
from residgrade.files import digest
from residgrade.notebooks import joined, marks_of, read_notebook
from residlab.errors import InputError

if TYPE_CHECKING:
    from residlab.questions import Keys


@dataclass(frozen=True, eq=False)
class Blueprint:
    assignment: str
    sheets: tuple[Sheet, ...]
    files: dict[str, bytes]  # laid over the student's files, as nbgrader does
    editable_files: dict[str, bytes]  # as released; used only where the student hands in none
    course: Course

    @property
    def all_files(self) -> dict[str, bytes]:
        return self.editable_files | self.files

    @cached_property
    def solved_files(self) -> dict[str, bytes]:
        """The master's versions of the editable files, with any solutions in them."""
        folder = self.course.source(self.assignment)
        paths = {name: folder / name for name in self.editable_files}
        return {name: path.read_bytes() for name, path in paths.items() if path.is_file()}

    @cached_property
    def keys(self) -> "Keys":
        from residlab.questions import load_keys  # slow, and reading results needs no key

        return load_keys(self.course.root, self.assignment, self.course.release(self.assignment))

    @cached_property
    def fingerprint(self) -> str:
        """Changes when the instructor changes a test, a weight or a key. An upgrade does not."""
        key_file = self.course.root / "keys" / f"{self.assignment}.py"
        keys = key_file.read_bytes() if key_file.exists() else b""
        marked = [
            (sheet.name, name, cell.full_source if cell.cell_type == "code" else "", cell.points)
            for sheet in self.sheets
            for name, cell in sheet.named.items()
        ]
        return digest(marked, self.files, self.editable_files, keys)

    @cached_property
    def points(self) -> float:
        return sum(sum(sheet.points.values()) for sheet in self.sheets)

    def has_graded_notebooks(self, student: str) -> bool:
        folder = self.course.autograded(student, self.assignment)
        return all((folder / f"{sheet.name}.ipynb").exists() for sheet in self.sheets)

    def require_keys(self) -> None:
        self._refuse_misspelt_keys()
        for sheet in self.sheets:
            for cell in sheet.cells:
                if cell.question is not None and cell.question not in self.keys.names:
                    raise InputError(
                        f"{sheet.name}.ipynb, cell {cell.name}: the question {cell.question!r} "
                        f"has no key. Define it in keys/{self.assignment}.py."
                    )

    def _refuse_misspelt_keys(self) -> None:
        """The packaged key would stay in force, and the instructor's correction do nothing."""
        folder, name = self.course.root / "keys", self.assignment
        strays = {path.stem for path in folder.glob("*.py")} - {*self.course.assignments()}
        if self.keys.names and not (folder / f"{name}.py").exists():
            for near in get_close_matches(name, strays, cutoff=0.8):
                raise InputError(f"keys/{near}.py is no assignment's. Did you mean {name}.py?")
        asked = {cell.question or "" for sheet in self.sheets for cell in sheet.cells}
        for unasked in self.keys.own - asked:
            for near in get_close_matches(unasked, asked - self.keys.own, cutoff=0.85):
                raise InputError(f"keys/{name}.py: no cell checks {unasked}. Did you mean {near}?")


class NotReleased(InputError):
    def __init__(self, assignment: str, cause: str) -> None:
        super().__init__(f"{cause} Run `residgrade release {assignment}` first.")


def load_blueprint(course: Course, assignment: str) -> Blueprint:
    """Join the released notebooks with the tests and points in the gradebook."""
    from nbgrader.api import MissingEntry

    sheets = []
    with course.gradebook() as gradebook:
        try:
            notebooks = gradebook.find_assignment(assignment).notebooks
        except MissingEntry:
            notebooks = []
        if not notebooks:
            raise NotReleased(assignment, f"The gradebook does not know {assignment} yet.")
        for notebook in notebooks:
            path = course.release(assignment) / f"{notebook.name}.ipynb"
            if not path.exists():
                raise NotReleased(assignment, f"{path} is missing.")
            sources = {cell.name: cell.source for cell in notebook.source_cells}
            graded = [*notebook.grade_cells, *notebook.task_cells]
            points = {cell.name: cell.max_score for cell in graded}
            sheet = Sheet.build(notebook.name, read_notebook(path), sources, points, course.kernel)
            if sheet.named.keys() != sources.keys():
                raise NotReleased(assignment, f"{path} does not match the gradebook.")
            sheets.append(sheet)
    released = side_files(course, course.release(assignment))
    files = released | side_files(course, course.source(assignment))
    editable = editable_names(course, assignment)
    return Blueprint(
        assignment,
        tuple(sheets),
        {name: data for name, data in files.items() if name not in editable},
        {name: data for name, data in released.items() if name in editable},
        course,
    )


def require_current(blueprint: Blueprint) -> None:
    """Refuse to grade with a test or a weight that the instructor has since corrected."""
    course = blueprint.course
    generated = course.config.InstantiateTests.get("autotest_delimiter", "AUTOTEST")
    for sheet in blueprint.sheets:
        path = course.source(blueprint.assignment) / f"{sheet.name}.ipynb"
        for node in read_notebook(path)["cells"] if path.exists() else []:
            marks, source = marks_of(node), joined(node["source"])
            if not (marks.get("grade") or marks.get("task")):
                continue
            cell = sheet.named.get(marks.get("grade_id", ""))
            if (
                cell is None
                or cell.points != marks.get("points")
                or (
                    cell.is_test
                    and generated not in source
                    and wording(source) != wording(cell.full_source)
                )
            ):
                cause = f"Cell {marks.get('grade_id')} of {path.name} changed after its release."
                raise NotReleased(blueprint.assignment, cause)
