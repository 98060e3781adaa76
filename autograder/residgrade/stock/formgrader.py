"""Makes Formgrader's lists agree with ours on which work is graded."""

from contextlib import suppress
from functools import cache, wraps
from typing import Any

from nbgrader.apps.api import NbGraderAPI

from residgrade.common.reasons import Action
from residgrade.stock import GRADE
from residlab.errors import InputError


@cache
def hide_outdated_scores() -> None:
    """Formgrader looks only at timestamps, so it would show an old score over a new maximum.

    nbgrader has no setting for this, so its method is wrapped.
    """
    stock = NbGraderAPI.get_autograded_students

    @wraps(stock)
    def get_autograded_students(api: Any, assignment_id: str) -> set[str]:
        # Imported here, as students' commands read the configuration too.
        from residgrade.gradebook.ledger import load_results
        from residgrade.stock.selection import course_of

        students: set[str] = stock(api, assignment_id)
        if students and api.config.Autograde.get("exporter_class") == GRADE:
            with suppress(InputError):  # the buttons will name it
                results = load_results(course_of(api, api.coursedir.root), assignment_id)
                students -= {
                    one.student
                    for one in results
                    if one.reason and not {Action.EXTEND, Action.DECIDE} & {*one.reason.actions}
                }
        return students

    NbGraderAPI.get_autograded_students = get_autograded_students
