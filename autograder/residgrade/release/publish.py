"""The steps of a release, in an order that leaves nothing behind when one of them fails."""

import re
from pathlib import Path

import nbformat

from residgrade.assignment.blueprint import Blueprint
from residgrade.assignment.master import Completion
from residgrade.assignment.side_files import editable_names, side_files
from residgrade.course import Course
from residgrade.course.secret import (
    SAMPLE,
    SECRET_FILE,
    cases_mark,
    cases_of,
    make_secret,
    read_secret,
    require_secret,
    seal,
    seal_of,
)
from residgrade.files import write_folder
from residgrade.grading.execute import Run
from residgrade.grading.extras import Extras
from residgrade.grading.judge import Judge
from residgrade.notebooks import Json, read_notebook
from residgrade.release import Options
from residgrade.release.generate import Draft, generate, read_master, without_solutions
from residgrade.release.leaks import find_leaks
from residgrade.release.proof import prove
from residgrade.release.store import store_cells
from residlab.errors import InputError
from residlab.questions.keys import Keys, Released, load_keys

COPY_SUFFIX = re.compile(r"(?:[ _-]+copy ?\d*| ?\(\d+\))$", re.IGNORECASE)
SAMPLE_NOTICE = (
    "> **Sample only.** The cases in this notebook come from a public secret, so anyone can "
    "work out their answers. Instructors: run `residgrade release` to draw your class's own."
)


def publish(
    course: Course, assignment: str, masters: list[Path], options: Options, run: Run
) -> list[str]:
    """Gives what the proof had to leave out."""
    _refuse_copies(masters)
    keys = load_keys(course.root, assignment, course.release(assignment))
    if not _keeps_its_format(course, keys):
        keys.released = Released(keys.released.cases)
    secret = _secret(course, assignment, options.sample) if keys.personal else None
    marks = _marks(course, keys, secret)
    completion = Completion(
        course, {path.stem: read_master(path) for path in masters}, keys, secret
    )
    if completion.tested:
        keys.require_one_form(secret)
    drafts = [generate(course, assignment, path, completion.masters[path.stem]) for path in masters]
    for draft in drafts if marks else []:
        draft.released.metadata["residgrade"] = marks
    files = side_files(course, course.source(assignment))
    sheets = tuple(draft.sheet() for draft in drafts)
    editable = {
        name: without_solutions(course, name, files.pop(name), sheets[0].language)
        for name in editable_names(course, assignment)
        if name in files
    }
    files |= keys.release_files(secret) if secret else {}
    blueprint = Blueprint(assignment, sheets, files, editable, course)
    blueprint.require_a_key_for_each_test()
    files, unproved = blueprint.all_files, []
    if options.prove:
        judge, extras = Judge(keys, secret), Extras(course, assignment)
        proof = prove(blueprint, drafts, judge, extras, run, must_run=bool(completion.answered))
        if faults := [*find_leaks(drafts, files), *proof.faults]:
            raise InputError("\n  ".join([f"{assignment} was not released.", *faults]))
        unproved = proof.unproved
    files |= {f"{draft.name}.ipynb": _students_copy(draft, secret) for draft in drafts}
    if not options.database:
        write_folder(course.release(assignment), files)
        return unproved
    with course.gradebook() as gradebook:
        store_cells(gradebook, assignment, drafts, options)
        write_folder(course.release(assignment), files)
        gradebook.db.commit()
    return unproved


def _refuse_copies(masters: list[Path]) -> None:
    for path in masters:
        original = path.with_stem(COPY_SUFFIX.sub("", path.stem) or path.stem)
        if original != path and original in masters:
            raise InputError(
                f"{path.name} looks like a copy of {original.name}, and would be released and "
                "graded beside it. Move it out of the folder, or give it a name of its own."
            )


def _released_metadata(course: Course, assignment: str) -> list[Json]:
    return [read_notebook(path)["metadata"] for path in course.release(assignment).glob("*.ipynb")]


def _released_seal(course: Course, assignment: str) -> str | None:
    """The seal of an earlier release to a real class."""
    seals = set(map(seal_of, _released_metadata(course, assignment))) - {None, seal(SAMPLE)}
    return seals.pop() if seals else None


def _secret(course: Course, assignment: str, sample: bool) -> bytes:
    if earlier := _released_seal(course, assignment):
        if sample:
            raise InputError(
                f"release/{assignment} holds a class's cases; a sample would replace them."
            )
        return require_secret(course, assignment, earlier)
    if sample:
        return SAMPLE
    if secret := read_secret(course):
        return secret
    if course.submitters(assignment):
        raise InputError(
            f"{SECRET_FILE} is gone, and a new one would not draw the cases that students have "
            "handed in work on. Restore it."
        )
    return make_secret(course)


def _keeps_its_format(course: Course, keys: Keys) -> bool:
    """Whether students may have the earlier release, whose cases and marks must then stand."""
    return bool(_released_seal(course, keys.assignment) or course.submitters(keys.assignment))


def _marks(course: Course, keys: Keys, secret: bytes | None) -> Json:
    """What a released notebook says of its format and its cases."""
    name = keys.assignment
    marks: Json = {"format": keys.released.format} if keys.own and keys.released.format > 1 else {}
    if not secret:
        return marks
    mark = cases_mark(keys.cases(secret))
    earlier = {cases_of(metadata) for metadata in _released_metadata(course, name)}
    if _released_seal(course, name) and mark not in earlier:
        raise InputError(
            f"keys/{name}.py now draws other cases, or offers other sentences, than those in "
            f"release/{name}. If no student has them yet, delete that folder and release again."
        )
    return marks | {"seal": seal(secret), "cases": mark}


def _students_copy(draft: Draft, secret: bytes | None) -> bytes:
    notebook = draft.released
    if secret == SAMPLE:
        notebook.cells.insert(0, nbformat.v4.new_markdown_cell(SAMPLE_NOTICE, id="sample-notice"))
    return f"{nbformat.writes(notebook)}\n".encode()
