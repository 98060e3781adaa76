"""Build the zip: two scripts, this package, and a course of one assignment and no students."""

import io
import json
import os
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path

from traitlets.config import Config

from residgrade.common.files import require_replaceable, write_atomically
from residgrade.course import CONFIG_FILE, Course
from residgrade.course.assignment.spec import AssignmentSpec
from residgrade.course.roster import known_ids
from residgrade.course.secret import SECRET_FILE
from residgrade.gradescope import report
from residgrade.grading.master_check import proved_file
from residgrade.grading.preload import imported_modules, names_imported
from residgrade.grading.setup import Setup
from residgrade.runner.remote import installing
from residlab.errors import InputError

SCRIPTS = ("setup.sh", "run_autograder")
MEMORY_MB = 400  # leaves the grader its share of Gradescope's default 768 MB
# The options that bear on a score. The rest name places and people on the instructor's machine.
CARRIED = {
    "Autograde": ("exclude_overwriting",),
    "CourseDirectory": ("ignore", "max_dir_size"),
    "Execute": ("kernel_name",),
    "ExecutePreprocessor": ("kernel_name",),
    "InstantiateTests": ("autotest_delimiter",),
}


def build(course: Course, assignment: str, destination: Path, minutes: float = 10) -> Path:
    """Write the zip. It holds the keys, so only its owner may read it.

    ``minutes`` is the autograder's timeout, as set in Gradescope.
    """
    require_replaceable(destination, ".zip")
    with course.lock():
        setup = Setup(course, assignment)
        _require_portable(setup)
        spec = setup.spec
        keys = dict(_key_files(course, assignment))
        imported = imported_modules(course.source(assignment).glob("*.ipynb"))
        for name, data in (keys | spec.all_files).items():
            imported += (
                names_imported(data.decode(errors="replace")) if name.endswith(".py") else []
            )
        libraries = course.grading.libraries
        ids = known_ids(course).values() if spec.keys.personal else ()
        entries = {
            **{name: files(__package__).joinpath(name).read_bytes() for name in SCRIPTS},
            **installing.wheel(),
            "requirements.txt": installing.requirements(imported, libraries).encode(),
            "python-version": installing.PYTHON.encode(),
            "minutes.json": json.dumps(minutes).encode(),
            "unfinished.json": json.dumps(report.not_graded(report.UNFINISHED)).encode(),
            "ids.json": json.dumps(sorted(map(sorted, ids))).encode(),
            **{f"course/{name}": data for name, data in _small_course(course, spec)},
            **{f"course/{name}": data for name, data in keys.items()},
        }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in entries.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, so that the modes count
            entry.external_attr = (0o100700 if name in SCRIPTS else 0o100600) << 16
            content = data.replace(b"\r\n", b"\n") if name in SCRIPTS else data
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    write_atomically(destination, packed.getvalue(), mode=0o600)
    return destination


def _require_portable(setup: Setup) -> None:
    """Refuse an assignment that Gradescope would grade differently from this machine."""
    languages = {original.language for original in setup.spec.notebooks}
    obstacles = [f"a kernel for {language}" for language in languages - {"python"}]
    steps = setup.preprocessors.before + setup.preprocessors.after
    obstacles += [f"the preprocessor {type(step).__name__}" for step in steps]
    if setup.course.grading.readable:
        obstacles.append("the folders in c.Grading.readable (put data beside the master instead)")
    if obstacles:
        raise InputError(f"The zip cannot carry what grading needs here: {'; '.join(obstacles)}.")


def _small_course(course: Course, spec: AssignmentSpec) -> Iterator[tuple[str, bytes]]:
    name = spec.assignment
    contents = {f"release/{name}/{file}": data for file, data in spec.all_files.items()}
    for step, folder in (("source", course.source(name)), ("release", course.release(name))):
        for path in folder.glob("*.ipynb"):
            contents[f"{step}/{name}/{path.name}"] = path.read_bytes()
    contents |= {f"source/{name}/{file}": data for file, data in spec.solved_files.items()}
    if spec.keys.personal:
        contents[SECRET_FILE] = (course.root / SECRET_FILE).read_bytes()
    if (proved := proved_file(course, name)).exists():
        contents[proved.relative_to(course.root).as_posix()] = proved.read_bytes()
    contents[CONFIG_FILE] = _configuration(course).encode()
    yield from contents.items()
    with tempfile.TemporaryDirectory() as temporary:
        # With no configuration, since even the user's own may name the real gradebook.
        _copy_assignment(course, Course(Path(temporary), Config()), name)
        yield "gradebook.db", Path(temporary, "gradebook.db").read_bytes()


def _key_files(course: Course, assignment: str) -> Iterator[tuple[str, bytes]]:
    """A key may read or import anything in its folder. Other assignments' own files stay home."""
    others = set(course.assignments()) - {assignment}
    left_out = others | {f"{name}.py" for name in others}
    keys = course.root / "keys"
    for parent, folders, names in os.walk(keys, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
        for path in (Path(parent, name) for name in names):
            if path.relative_to(keys).parts[0] not in left_out and path.is_file():
                yield path.relative_to(course.root).as_posix(), path.read_bytes()


def _configuration(course: Course) -> str:
    limits = asdict(course.grading.run_limits())
    limits["memory_mb"] = course.grading.limits.get("memory_mb", MEMORY_MB)
    lines = ["c = get_config()", f"c.Grading.limits = {limits!r}"]
    for section, options in CARRIED.items():
        for option in options:
            value = course.config.get(section, {}).get(option)
            if isinstance(value, str | int | list | dict):
                lines.append(f"c.{section}.{option} = {value!r}")
    return "\n".join(lines) + "\n"


def _copy_assignment(course: Course, small: Course, name: str) -> None:
    """The tests and points, which the gradebook holds, without anything about a student."""
    with course.gradebook() as original, small.gradebook() as copy:
        copy.add_assignment(name)
        for notebook in original.find_assignment(name).notebooks:
            where = (notebook.name, name)
            copy.add_notebook(*where, kernelspec=notebook.kernelspec)
            for cell in notebook.source_cells:
                fields = ("cell_type", "locked", "source", "checksum")
                copy.add_source_cell(cell.name, *where, **{f: getattr(cell, f) for f in fields})
            for cell in notebook.solution_cells:
                copy.add_solution_cell(cell.name, *where)
            for add, cells in (
                (copy.add_grade_cell, notebook.grade_cells),
                (copy.add_task_cell, notebook.task_cells),
            ):
                for cell in cells:
                    add(cell.name, *where, max_score=cell.max_score, cell_type=cell.cell_type)
