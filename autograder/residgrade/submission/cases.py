"""Noticing personal homework that was done on other cases than the ones now released."""

import json
from collections.abc import Iterable
from contextlib import suppress

from residgrade.assignment.blueprint import Blueprint
from residgrade.course.secret import cases_mark, cases_of
from residgrade.reasons import Held, Reason
from residgrade.submission.intake import Submission
from residlab.questions.cases import file_name


def require_released_cases(
    blueprint: Blueprint, submission: Submission, notebooks: Iterable[str]
) -> None:
    """An editor may drop a notebook's metadata, so only a mark that differs counts against it."""
    marks = set()
    unreadable = suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError)
    for path in notebooks:
        with unreadable:
            marks.add(cases_of(json.loads(submission.files[path])["metadata"]))
    with unreadable:
        marks.add(cases_mark(submission.files[file_name(blueprint.assignment)]))
    if marks - {None, cases_of(blueprint.sheets[0].metadata)}:
        raise Held(
            Reason.OTHER_CASES,
            "it was done on other cases than the released ones: a sample, or an older draw",
        )
