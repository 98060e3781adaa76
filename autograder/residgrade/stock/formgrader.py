"""Makes Formgrader agree with us on which work is graded, and log what its markers change.

nbgrader has no setting or hook for either, so three of its methods are wrapped. In a course that
does not call `use_residgrade`, the wrappers change nothing.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial, wraps
from typing import Any

import sqlalchemy as sql
from nbgrader.api import Comment, Grade
from nbgrader.apps.api import NbGraderAPI
from nbgrader.server_extensions.formgrader.apihandlers import CommentHandler, GradeHandler
from tornado import web

from residgrade.common.accounts import signed_in_name
from residgrade.common.reasons import Reason
from residgrade.stock import GRADE
from residlab.errors import InputError

# Autograding settles none of these, so the work stays open for marking.
HELD_AFTER_GRADING = (
    Reason.LATE_WITHOUT_TIME,
    Reason.RESUBMITTED_AFTER_OVERRIDE,
    Reason.REWEIGHTED_AFTER_OVERRIDE,
)


@cache
def adapt_formgrader() -> None:
    NbGraderAPI.get_autograded_students = _only_current(NbGraderAPI.get_autograded_students)
    GradeHandler.put = _logged(GradeHandler.put)
    CommentHandler.put = _logged(CommentHandler.put)


def _uses_residgrade(part: Any) -> bool:
    return bool(part.config.Autograde.get("exporter_class") == GRADE)


def _only_current(stock: Callable[[Any, str], set[str]]) -> Callable[[Any, str], set[str]]:
    """Formgrader looks only at timestamps, so it would show an old score over a new maximum."""

    @wraps(stock)
    def get_autograded_students(api: Any, assignment_id: str) -> set[str]:
        # Imported here, as students' commands read the configuration too.
        from residgrade.gradebook.ledger import load_results
        from residgrade.stock.selection import course_of

        students = stock(api, assignment_id)
        if students and _uses_residgrade(api):
            with suppress(InputError):  # the buttons will name it
                results = load_results(course_of(api, api.coursedir.root), assignment_id)
                students -= {
                    one.student
                    for one in results
                    if one.reason and one.reason not in HELD_AFTER_GRADING
                }
        return students

    return get_autograded_students


def _logged(stock: Callable[[Any, str], None]) -> Callable[..., object]:
    """The log's entries join Formgrader's transaction, so an edit is never saved without them."""

    @wraps(stock)
    @web.authenticated
    def put(handler: Any, grade_id: str) -> None:
        if not _uses_residgrade(handler.api):
            return stock(handler, grade_id)
        session = handler.gradebook.db()
        session.expire_all()  # Formgrader keeps one session, and the desk may have marked since
        sql.event.listen(session, "before_flush", log_edits := partial(_log_edits, handler))
        try:
            return stock(handler, grade_id)
        finally:
            sql.event.remove(session, "before_flush", log_edits)

    return put


def _log_edits(handler: Any, session: Any, *_: object) -> None:
    from residgrade.gradebook.decisions import Part, Source, log, mark_edit
    from residgrade.gradebook.tables import DECISIONS

    columns = {
        Grade: {"manual_score": Part.MARK, "extra_credit": Part.EXTRA_CREDIT},
        Comment: {"manual_comment": Part.COMMENT},
    }
    source = Source(signed_in_name(handler), "in Formgrader")
    DECISIONS.create(session.connection(), checkfirst=True)
    for row in session.dirty:
        for column, part in columns[type(row)].items():
            before, after = _change(row, column)
            if part is Part.COMMENT:
                before, after = before or None, after or None
            elif after is not None:
                after = float(after)  # the page sends its numbers as text
            # Resolve lets a mark stand for an answer that was rewritten.
            is_resolved = part is Part.MARK and _change(row, "needs_manual_grade") == (True, False)
            if before != after or (is_resolved and after is not None):
                edit = mark_edit(row.student.id, _label(row), part, before, after, source)
                log(session, row.assignment.name, edit)


def _change(row: Any, column: str) -> tuple[Any, Any]:
    """Its value in the database, and the one that is about to be written."""
    now = getattr(row, column)
    return next(iter(sql.inspect(row).attrs[column].history.deleted), now), now


def _label(row: Any) -> str:
    has_several = len(row.assignment.notebooks) > 1
    return f"{row.notebook.name}/{row.name}" if has_several else str(row.name)
