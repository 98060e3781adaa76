"""Copying due dates and late penalties into nbgrader's tables, for nbgrader's own tools.

Only commands that hold the course's lock do this, and no score is ever read from the copy.
"""

import sqlalchemy as sql

from residgrade.course import CONFIG_FILE, Course
from residgrade.gradebook import tables
from residgrade.gradebook.ledger import Ledger, open_ledger
from residgrade.gradebook.results import StudentResult
from residgrade.gradebook.schedule import store_due_date
from residgrade.gradebook.tables import NOTEBOOKS, SUBMISSIONS
from residlab.errors import InputError


def final_results(course: Course, assignment: str) -> list[StudentResult]:
    """The results, for grades that leave the course. An extension for nobody stops them."""
    with course.lock(), open_ledger(course, assignment) as ledger:
        if ledger.schedule.unknown:
            raise InputError(
                f"Nothing was exported, as {CONFIG_FILE} gives an extension on {assignment} that "
                f"would be lost. {' '.join(ledger.schedule.unknown.values())}"
            )
        mirror(ledger)
        return list(ledger.results())


def update_mirror(course: Course, assignment: str) -> None:
    with course.lock(), open_ledger(course, assignment) as ledger:
        mirror(ledger)


def mirror(ledger: Ledger) -> None:
    session, layout = ledger.session, ledger.layout
    could_be_late = list(ledger.submissions) if ledger.policy.is_active else []
    penalties = {
        (result.student, layout.notebook_ids[notebook]): penalty
        for result in ledger.results(could_be_late)
        for notebook, penalty in result.penalties.items()
    }
    of_assignment = SUBMISSIONS.c.assignment_id == layout.assignment_id
    stored = sql.select(NOTEBOOKS, SUBMISSIONS.c.student_id).join(SUBMISSIONS).where(of_assignment)
    changes = []
    for row in session.execute(stored):
        penalty = penalties.get((row.student_id, row.notebook_id))
        if penalty != row.late_submission_penalty:
            changes.append({"row": row.id, "late_submission_penalty": penalty})
    tables.create_ours(session)
    store_due_date(session, ledger.assignment, ledger.schedule)
    if changes:
        session.execute(
            sql.update(NOTEBOOKS).where(NOTEBOOKS.c.id == sql.bindparam("row")), changes
        )
    session.commit()
