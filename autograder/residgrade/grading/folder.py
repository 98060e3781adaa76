"""Which files a student's code finds beside it, and which are kept with the graded notebook."""

from pathlib import Path

from residgrade.assignment.blueprint import Blueprint
from residgrade.grading.inert import inert_name
from residgrade.notebooks import notebook_text
from residgrade.submission.intake import RECEIPTS, Submission

LONGEST_PATH = 250  # bytes


def working_files(
    blueprint: Blueprint, submission: Submission, graded: dict[str, str]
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
    if len(blueprint.sheets) > 1:  # one notebook may run another
        for sheet in blueprint.sheets:
            data = submission.files.get(graded.get(sheet.name, ""))
            if data is None:
                data = notebook_text([cell.node for cell in sheet.cells], sheet.metadata).encode()
            own[f"{sheet.name}.ipynb"] = data
    return _overlay(blueprint.editable_files | own, blueprint.files)


def kept_files(blueprint: Blueprint, files: dict[str, bytes]) -> dict[str, bytes]:
    """What goes beside the graded notebook. Nothing may pose as that notebook or as a receipt."""
    reserved = dict.fromkeys(
        [*RECEIPTS, *(f"{sheet.name}.ipynb" for sheet in blueprint.sheets)], b""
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
