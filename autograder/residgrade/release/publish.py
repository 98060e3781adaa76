"""The steps of a release, in an order that leaves nothing behind when one of them fails."""

import re
from pathlib import Path

import nbformat

from residgrade.common.files import write_folder
from residgrade.common.notebooks import Json
from residgrade.course import Course
from residgrade.course.secret import (
    SAMPLE,
    SECRET_FILE,
    cases_mark,
    cases_of,
    make_secret,
    read_secret,
    released_metadata,
    released_seal,
    require_secret,
    seal,
)
from residgrade.gradebook.mirror import update_mirror
from residgrade.grading.execute import Run
from residgrade.grading.master_check import remember_proved
from residgrade.grading.preprocessors import CoursePreprocessors
from residgrade.release.generate import GeneratedAssignment, keys_to_release
from residgrade.release.hosted import add_ready_cell
from residgrade.release.leaks import find_leaks
from residgrade.release.options import Options
from residgrade.release.proof import Proof, prove
from residgrade.release.store import store_cells
from residlab.errors import InputError
from residlab.questions.keys import Keys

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
    keys = keys_to_release(course, assignment)
    secret = _secret(course, assignment, options.sample) if keys.personal else None
    metadata = _release_metadata(course, keys, secret)
    generated = GeneratedAssignment(course, masters, keys, secret)
    notebooks, files, proof = generated.notebooks, generated.spec.all_files, Proof()
    if metadata:
        for notebook in notebooks:
            notebook.released.metadata["residgrade"] = metadata
    if options.prove:
        proof = prove(generated, CoursePreprocessors(course, assignment), run)
        if faults := [*find_leaks(notebooks, files), *proof.faults]:
            raise InputError("\n  ".join([f"{assignment} was not released.", *faults]))
    files |= {
        f"{notebook.name}.ipynb": _students_copy(notebook.released, secret)
        for notebook in notebooks
    }
    if not options.database:
        write_folder(course.release(assignment), files)
        remember_proved(course, assignment, proof.passed)
        return proof.unproved
    with course.gradebook() as gradebook:
        store_cells(gradebook, assignment, notebooks, options)
        write_folder(course.release(assignment), files)
        gradebook.db.commit()
    remember_proved(course, assignment, proof.passed)
    try:
        update_mirror(course, assignment)
    except InputError as error:
        raise InputError(
            f"{assignment} was released, but its deadline was not set. {error}"
        ) from error
    return proof.unproved


def _refuse_copies(masters: list[Path]) -> None:
    for path in masters:
        original = path.with_stem(COPY_SUFFIX.sub("", path.stem) or path.stem)
        if original != path and original in masters:
            raise InputError(
                f"{path.name} looks like a copy of {original.name}, and would be released and "
                "graded beside it. Move it out of the folder, or give it a name of its own."
            )


def _secret(course: Course, assignment: str, sample: bool) -> bytes:
    if earlier := released_seal(course, assignment):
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


def _release_metadata(course: Course, keys: Keys, secret: bytes | None) -> Json:
    """What a released notebook says of its format and its cases."""
    name = keys.assignment
    metadata: Json = {}
    if keys.own and keys.released.format > 1:
        metadata["format"] = keys.released.format
    if not secret:
        return metadata
    cases = cases_mark(keys.cases(secret))
    earlier = set(map(cases_of, released_metadata(course, name)))
    if released_seal(course, name) and cases not in earlier:
        raise InputError(
            f"keys/{name}.py now draws other cases, or offers other sentences, than those in "
            f"release/{name}. If no student has them yet, delete that folder and release again."
        )
    return metadata | {"seal": seal(secret), "cases": cases}


def _students_copy(notebook: nbformat.NotebookNode, secret: bytes | None) -> bytes:
    add_ready_cell(notebook)
    if secret == SAMPLE:
        notebook.cells.insert(0, nbformat.v4.new_markdown_cell(SAMPLE_NOTICE, id="sample-notice"))
    return f"{nbformat.writes(notebook)}\n".encode()
