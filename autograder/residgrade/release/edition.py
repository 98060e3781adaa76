"""An assignment as today's masters and keys would release it. Nothing here writes to the course."""

from pathlib import Path

from residgrade.course import Course
from residgrade.course.assignment.master import Completion
from residgrade.course.assignment.side_files import editable_names, side_files
from residgrade.course.assignment.spec import AssignmentSpec
from residgrade.course.secret import released_seal
from residgrade.release.generate import generate, read_master, without_solutions
from residlab.questions.keys import Keys, Released, load_keys


def keys_to_release(course: Course, assignment: str) -> Keys:
    """Where students may have an earlier release, its format stands, and with it their marks."""
    is_in_use = released_seal(course, assignment) or course.submitters(assignment)
    keys = load_keys(course.root, assignment, course.release(assignment))
    if not is_in_use:
        keys.released = Released(keys.released.cases)
    return keys


class Edition:
    """The masters are solved for ``student``. What is released is the same for everyone."""

    def __init__(
        self,
        course: Course,
        paths: list[Path],
        keys: Keys,
        secret: bytes | None,
        student: str = "instructor",
    ) -> None:
        self.keys, self.secret, assignment = keys, secret, keys.assignment
        written = {path.stem: read_master(path) for path in paths}
        completion = Completion(course, written, keys, secret, student)
        completion.require_places()
        self.bare_answers = completion.bare_answers
        if completion.tested:
            keys.require_one_form(secret)
        self.drafts = [
            generate(course, assignment, path, completion.masters[path.stem]) for path in paths
        ]
        originals = tuple(draft.original() for draft in self.drafts)
        files = side_files(course, course.source(assignment))
        editable = {
            name: without_solutions(course, name, files.pop(name), originals[0].language)
            for name in editable_names(course, assignment)
            if name in files
        }
        files |= keys.release_files(secret) if secret else {}
        self.spec = AssignmentSpec(assignment, originals, files, editable, course)
        self.spec.require_a_key_for_each_test()
