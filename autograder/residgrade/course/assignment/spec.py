"""Everything about an assignment that is the same for every student."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING

from residgrade.common.files import digest
from residgrade.common.notebooks import Json, joined, nbgrader_metadata, read_notebook
from residgrade.course import Course
from residgrade.course.assignment.notebook import LETTERED, ReleasedNotebook, wording
from residgrade.course.assignment.side_files import editable_names, side_files
from residgrade.course.secret import cases_mark, cases_of, require_secret, seal_of
from residlab.errors import InputError

if TYPE_CHECKING:
    from residlab.questions import Keys


@dataclass(frozen=True, eq=False)
class AssignmentSpec:
    assignment: str
    notebooks: tuple[ReleasedNotebook, ...]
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
    def secret(self) -> bytes | None:
        """The secret of personal homework, once it and the keys give the released cases."""
        if not self.keys.personal:
            return None
        metadata = self.notebooks[0].metadata
        secret = require_secret(self.course, self.assignment, seal_of(metadata))
        has_same_cases = cases_mark(self.keys.cases(secret)) == cases_of(metadata)
        has_same_files = self.keys.release_files(secret).items() <= self.files.items()
        if not (has_same_cases and has_same_files):
            name = self.assignment
            raise InputError(
                f"keys/{name}.py no longer draws the cases in release/{name}, so its answers "
                "would be for other data. Undo the change to how cases are drawn, or to the "
                "sentences of a choice."
            )
        return secret

    @cached_property
    def masters(self) -> dict[str, Json]:
        """The masters that exist, by name, with the cells and solutions that come from keys."""
        from residgrade.course.assignment.master import Completion  # it imports the questions

        return Completion(self.course, _written(self), self.keys, self.secret).masters

    @cached_property
    def fingerprint(self) -> str:
        """Changes when the instructor changes a test, a weight or a key. An upgrade does not."""
        key_file = self.course.root / "keys" / f"{self.assignment}.py"
        keys = key_file.read_bytes() if key_file.exists() else b""
        marked = [
            (original.name, name, cell.full_source if cell.cell_type == "code" else "", cell.points)
            for original in self.notebooks
            for name, cell in original.named.items()
        ]
        private = side_files(self.course, key_file.with_suffix(""))
        parts = [marked, self.files, self.editable_files, keys]
        return digest(*parts, private) if private else digest(*parts)

    @cached_property
    def points(self) -> float:
        return sum(sum(original.points.values()) for original in self.notebooks)

    def has_graded_notebooks(self, student: str) -> bool:
        folder = self.course.autograded(student, self.assignment)
        return all((folder / f"{original.name}.ipynb").exists() for original in self.notebooks)

    def require_keys(self) -> None:
        """Refuse to grade with keys that do not fit the release."""
        self.require_a_key_for_each_test()
        if self.keys.own:
            _require_released(self, self.masters)

    def require_a_key_for_each_test(self) -> None:
        self._refuse_misspelt_keys()
        for original in self.notebooks:
            for cell in original.cells:
                if cell.question is not None and cell.question not in self.keys.names:
                    raise InputError(
                        f"{original.name}.ipynb, cell {cell.name}: the question {cell.question!r} "
                        f"has no key. Define it in keys/{self.assignment}.py."
                    )

    def _refuse_misspelt_keys(self) -> None:
        """The packaged key would stay in force, and the instructor's correction do nothing."""
        folder, name = self.course.root / "keys", self.assignment
        strays = {path.stem for path in folder.glob("*.py")} - {*self.course.assignments()}
        uses_packaged_keys = self.keys.names and not (folder / f"{name}.py").exists()
        if uses_packaged_keys and (near := get_close_matches(name, strays, cutoff=0.8)):
            raise InputError(f"keys/{near[0]}.py is no assignment's. Did you mean {name}.py?")
        asked = {cell.question or "" for original in self.notebooks for cell in original.cells}
        for unasked in self.keys.own - asked:
            if near := get_close_matches(unasked, asked - self.keys.own, cutoff=0.85):
                raise InputError(
                    f"keys/{name}.py: no cell checks {unasked}. Did you mean {near[0]}?"
                )


class NotReleased(InputError):
    def __init__(self, assignment: str, cause: str) -> None:
        super().__init__(f"{cause} Run `residgrade release {assignment}` first.")


def load_spec(course: Course, assignment: str) -> AssignmentSpec:
    """Join the released notebooks with the tests and points in the gradebook."""
    from nbgrader.api import MissingEntry

    originals = []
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
            original = ReleasedNotebook.build(
                notebook.name, read_notebook(path), sources, points, course.kernel
            )
            if original.named.keys() != sources.keys():
                raise NotReleased(assignment, f"{path} does not match the gradebook.")
            originals.append(original)
    released = side_files(course, course.release(assignment))
    files = released | side_files(course, course.source(assignment))
    editable = editable_names(course, assignment)
    return AssignmentSpec(
        assignment,
        tuple(originals),
        {name: data for name, data in files.items() if name not in editable},
        {name: data for name, data in released.items() if name in editable},
        course,
    )


def require_current(spec: AssignmentSpec) -> None:
    """Refuse to grade with a test or a weight that the instructor has since corrected."""
    _require_released(spec, _written(spec))


def _written(spec: AssignmentSpec) -> dict[str, Json]:
    folder = spec.course.source(spec.assignment)
    paths = {original.name: folder / f"{original.name}.ipynb" for original in spec.notebooks}
    return {name: read_notebook(path) for name, path in paths.items() if path.exists()}


def _require_released(spec: AssignmentSpec, masters: Mapping[str, Json]) -> None:
    for original in spec.notebooks:
        for node in masters[original.name]["cells"] if original.name in masters else []:
            if _marking_changed(spec.course, original, node):
                place = f"Cell {nbgrader_metadata(node).get('grade_id')} of {original.name}.ipynb"
                raise NotReleased(spec.assignment, f"{place} changed after its release.")


def _marking_changed(course: Course, original: ReleasedNotebook, node: Json) -> bool:
    """Whether a master's cell has other points, tests or lettered options than were released."""
    metadata, source = nbgrader_metadata(node), joined(node["source"])
    has_letters = LETTERED in node["metadata"].get("tags", [])
    if not (metadata.get("grade") or metadata.get("task") or has_letters):
        return False
    released = original.named.get(metadata.get("grade_id", ""))
    if released is None or released.points != metadata.get("points"):
        return True
    if course.config.InstantiateTests.get("autotest_delimiter", "AUTOTEST") in source:
        return False  # nbgrader wrote the released test from it, so the two always differ
    return (released.is_test or has_letters) and wording(source) != wording(released.full_source)
