"""The stored scores, marks and comments of some submissions, as a result for each question.

A large class has 60,000 of these, so whatever is the same for everyone is worked out once.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import sqlalchemy as sql

from residgrade.common.reasons import NotGraded, Reason
from residgrade.course.assignment.notebook import ReleasedNotebook
from residgrade.course.assignment.titles import titles
from residgrade.gradebook import records, rubrics
from residgrade.gradebook.records import Record
from residgrade.gradebook.results import QuestionResult
from residgrade.gradebook.tables import COMMENTS, GRADES, NOTEBOOKS, Layout, Session

REWRITTEN = "The answer changed after it was marked, and waits to be marked again."


class ScoredCell(NamedTuple):
    name: str
    points: float
    is_manual: bool
    title: str
    id: str  # nbgrader's
    comment_cells: list[str]  # the ids of the cells whose comments are shown with it


def scored_cells(original: ReleasedNotebook, layout: Layout) -> list[ScoredCell]:
    """A comment on an answer belongs with the test that follows it, or else with the last."""
    graded, commented = layout.graded[original.name], layout.commented[original.name]
    title_of, cells, pending = titles(original), [], []
    for name, cell in original.named.items():
        if name in commented:
            pending.append(commented[name])
        if cell.points is not None:
            is_manual = not cell.is_test
            cells.append(
                ScoredCell(name, cell.points, is_manual, title_of[name], graded[name], pending)
            )
            pending = []
    if cells:
        cells[-1].comment_cells.extend(pending)
    return cells


class StoredScores:
    def __init__(
        self,
        session: Session,
        layout: Layout,
        cells: Mapping[str, list[ScoredCell]],
        submissions: Mapping[str, str],
    ) -> None:
        """``cells`` is by notebook. ``submissions`` has nbgrader's id of each folder's."""
        self._layout, self._cells, self._submissions = layout, cells, submissions
        execute = session.connection().execute
        notebooks = sql.select(*NOTEBOOKS.c["assignment_id", "notebook_id", "id"]).where(
            NOTEBOOKS.c.assignment_id.in_(submissions.values())
        )
        self._notebooks = {(submission, of): id for submission, of, id in execute(notebooks).all()}
        every_cell = [cell for own in cells.values() for cell in own]
        graded = [cell.id for cell in every_cell]
        commented = [id for cell in every_cell for id in cell.comment_cells]

        def ours(table: sql.Table, ids: list[str]) -> sql.ColumnElement[bool]:
            # Naming the cells lets the database use nbgrader's index, which starts with the cell.
            return table.c.cell_id.in_(ids) & table.c.notebook_id.in_(self._notebooks.values())

        # Each of these is by submitted notebook, and then by cell.
        self._automatic: defaultdict[str, dict[str, float | None]] = defaultdict(dict)
        self._by_hand: defaultdict[str, dict[str, Any]] = defaultdict(dict)  # whole rows
        self._comments: defaultdict[str, dict[str, str]] = defaultdict(dict)

        automatic = GRADES.c["notebook_id", "cell_id", "auto_score"]
        by_hand = GRADES.c["manual_score", "extra_credit", "needs_manual_grade", "id"]
        for row in execute(sql.select(*automatic, *by_hand).where(ours(GRADES, graded))).all():
            notebook, cell, score, mark, extra_credit, _, _ = row
            self._automatic[notebook][cell] = score
            if mark is not None or extra_credit:
                self._by_hand[notebook][cell] = row
        comments = sql.select(*COMMENTS.c["notebook_id", "cell_id", "manual_comment"]).where(
            ours(COMMENTS, commented), COMMENTS.c.manual_comment != ""
        )
        for notebook, cell, text in execute(comments):
            self._comments[notebook][cell] = text
        self._rubrics = rubrics.load_items(session, graded)
        self._ticks = rubrics.load_ticks(session, ours(GRADES, list(self._rubrics)))

    def questions(self, folder: str, name: str, record: Record | None) -> list[QuestionResult]:
        """Those of the named notebook."""
        place = self._submissions.get(folder), self._layout.notebook_ids[name]
        if (notebook := self._notebooks.get(place)) is None:
            raise NotGraded(Reason.NEW_MARKING, f"{name} is new")
        explanations = record.explanations.get(name, {}) if record else {}
        outdated = record.outdated.get(name, {}) if record else {}
        automatic, by_hand = self._automatic[notebook], self._by_hand[notebook]
        comments = self._comments[notebook]
        questions = []
        for cell, points, is_manual, title, id, comment_cells in self._cells[name]:
            said = explanations.get(cell, {}).get
            question = QuestionResult(
                name,
                cell,
                points,
                automatic.get(id),
                is_manual,
                said("title") or title,
                said("message", ""),
                said("mistake"),
                said("lesson"),
                said("answer"),
            )
            if id in by_hand:
                self._apply_mark(question, by_hand[id], outdated.get(cell))
            if comments:
                question.comment = "\n\n".join(filter(None, map(comments.get, comment_cells)))
            questions.append(question)
        return questions

    def _apply_mark(self, question: QuestionResult, grade: Any, earlier_mark: float | None) -> None:
        automatic, mark, extra = grade.auto_score, grade.manual_score, grade.extra_credit or 0.0
        if mark is None:
            question.score = None if automatic is None else automatic + extra
        elif records.is_outdated(grade, earlier_mark):
            question.score, question.message, question.rewritten = None, REWRITTEN, True
        else:
            question.score = mark + extra
            if automatic not in (None, mark):
                question.message = "Your marker set this score."
                question.mistake = question.lesson = question.answer = None
            if ticks := self._ticks.get(grade.id):
                rubric = self._rubrics.get(grade.cell_id, [])
                question.rubric = tuple(item for item in rubric if item.id in ticks.offered)
                question.ticked = ticks.items
