"""Which files a student's code finds beside it, and which are kept with the graded notebook."""

from pathlib import Path

from residgrade.common.notebooks import notebook_text
from residgrade.course.assignment.spec import AssignmentSpec
from residgrade.course.submissions import RECEIPTS, Submission
from residgrade.grading.graded_copy import inert_name

LONGEST_PATH = 250  # bytes


def working_files(
    spec: AssignmentSpec, submission: Submission, graded: dict[str, str]
) -> dict[str, bytes]:
    """The student's files, placed as they lay around the notebook, under the instructor's.

    ``graded`` gives the path of each notebook that was recognised, by its released name.
    """
    first = next(iter(graded.values()))
    folder = first[: first.rfind("/") + 1]
    own = {
        name.removeprefix(folder): data
        for name, data in submission.files.items()
        if name not in graded.values()
    }
    if len(spec.notebooks) > 1:  # one notebook may run another
        for original in spec.notebooks:
            data = submission.files.get(graded.get(original.name, ""))
            if data is None:
                data = notebook_text(
                    [cell.node for cell in original.cells], original.metadata
                ).encode()
            own[f"{original.name}.ipynb"] = data
    return _overlay(spec.editable_files | own, spec.files)


def kept_files(spec: AssignmentSpec, files: dict[str, bytes]) -> dict[str, bytes]:
    """What goes beside the graded notebook. Nothing may pose as that notebook or as a receipt."""
    reserved = dict.fromkeys(
        [*RECEIPTS, *(f"{original.name}.ipynb" for original in spec.notebooks)], b""
    )
    kept = _overlay({inert_name(name): data for name, data in files.items()}, reserved)
    return {
        name: data
        for name, data in kept.items()
        if name not in reserved
        and not name.lower().endswith(".ipynb")
        and len(name.encode(errors="replace")) <= LONGEST_PATH
    }


def _overlay(lower: dict[str, bytes], upper: dict[str, bytes]) -> dict[str, bytes]:
    """Both sets of files. Where one name is both a file and a folder, the upper set wins."""
    files: dict[str, bytes] = {}
    folders: set[str] = set()
    for name, data in [*upper.items(), *lower.items()]:
        parents = {parent.as_posix() for parent in Path(name).parents}
        if name not in files and name not in folders and parents.isdisjoint(files):
            files[name] = data
            folders |= parents
    return files
