"""Noticing personal homework that was done on other cases than the ones now released."""

import json
from collections.abc import Iterable
from contextlib import suppress

from residgrade.common.reasons import Held, Reason
from residgrade.course.assignment.spec import AssignmentSpec
from residgrade.course.secret import cases_mark, cases_of
from residgrade.course.submissions import Submission
from residgrade.grading.submission.parse import parse_cells
from residlab.questions.cases import DRAW, file_name


def require_released_cases(
    spec: AssignmentSpec, submission: Submission, notebooks: Iterable[str]
) -> None:
    """Metadata and the cell of cases may be gone, so only a mark that differs counts against it."""
    marks: set[str | None] = set()
    unreadable = suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError)
    for path in notebooks:
        cells = parse_cells(submission.files[path])
        marks.update(mark for cell in cells for mark in DRAW.findall(cell.source))
        with unreadable:
            marks.add(cases_of(json.loads(submission.files[path])["metadata"]))
    with unreadable:
        marks.add(cases_mark(submission.files[file_name(spec.assignment)]))
    if marks - {None, cases_of(spec.notebooks[0].metadata)}:
        raise Held(
            Reason.OTHER_CASES,
            "it was done on other cases than the released ones: a sample, or an older draw",
        )
