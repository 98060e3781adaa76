"""The stored scores, marks and comments of some submissions, as a result for each question."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import sqlalchemy as sql

from residgrade.course.assignment.notebook import ReleasedNotebook
from residgrade.course.assignment.spec import AssignmentSpec
from residgrade.course.assignment.titles import titles
from residgrade.gradebook import records, rubrics
from residgrade.gradebook.records import Record
from residgrade.gradebook.results import QuestionResult
from residgrade.gradebook.tables import COMMENTS, GRADES, NOTEBOOKS, Layout, Session

REWRITTEN = "The answer changed after it was marked, and waits to be marked again."


class StoredGrade(NamedTuple):
    id: str
    auto_score: float | None
    manual_score: float | None
    extra_credit: float | None
    needs_manual_grade: bool


class StoredMarks:
    def __init__(
        self, session: Session, spec: AssignmentSpec, layout: Layout, submissions: Mapping[str, str]
    ) -> None:
        """``submissions`` has nbgrader's id of each folder's submission."""
        self.layout, self._submissions = layout, submissions
        self._titles = {original: titles(original) for original in spec.notebooks}
        of_these = NOTEBOOKS.c.assignment_id.in_(submissions.values())
        self._notebooks = {
            (row.assignment_id, row.notebook_id): row.id
            for row in session.execute(sql.select(NOTEBOOKS).where(of_these))
        }

        def among(table: sql.Table, cells: dict[str, dict[str, str]]) -> tuple[Any, Any]:
            # Naming the cells lets the database use nbgrader's index, which starts with the cell.
            ids = [id for by_name in cells.values() for id in by_name.values()]
            return table.c.cell_id.in_(ids), table.c.notebook_id.in_(self._notebooks.values())

        grades = sql.select(GRADES.c.notebook_id, GRADES.c.cell_id, *GRADES.c[StoredGrade._fields])
        rows = session.connection().execute(grades.where(*among(GRADES, layout.graded))).all()
        self._grades = {row[:2]: row[2:] for row in rows}
        comments = sql.select(COMMENTS.c.notebook_id, COMMENTS.c.cell_id, COMMENTS.c.manual_comment)
        comments = comments.where(
            *among(COMMENTS, layout.commented), COMMENTS.c.manual_comment != ""
        )
        self._comments = {
            (notebook, cell): text for notebook, cell, text in session.execute(comments)
        }
        cells = [id for by_name in layout.graded.values() for id in by_name.values()]
        self._rubrics = rubrics.load_items(session, cells)
        marked = GRADES.c.cell_id.in_(self._rubrics), among(GRADES, {})[1]
        self._ticks = rubrics.load_ticks(session, *marked) if self._rubrics else {}

    def notebook_id(self, folder: str, notebook: str) -> str | None:
        place = self._submissions.get(folder), self.layout.notebook_ids[notebook]
        return self._notebooks.get(place)

    def questions(
        self, folder: str, original: ReleasedNotebook, record: Record | None
    ) -> list[QuestionResult] | None:
        """None if this notebook was never graded."""
        notebook = self.notebook_id(folder, original.name)
        if notebook is None:
            return None
        graded, commented = self.layout.graded[original.name], self.layout.commented[original.name]
        explanations = record.explanations.get(original.name, {}) if record else {}
        outdated = record.outdated.get(original.name, {}) if record else {}
        questions = []
        remarks = []  # a comment on an answer cell belongs with the test that follows it
        for name, cell in original.named.items():
            if comment := self._comments.get((notebook, commented.get(name))):
                remarks.append(comment)
            if cell.points is None:
                continue
            said: dict[str, Any] = explanations.get(name, {})
            question = QuestionResult(
                original.name, name, cell.points, None, not cell.is_test, **said
            )
            question.title = question.title or self._titles[original][name]
            if grade := self._grades.get((notebook, graded[name])):
                self._score(question, graded[name], StoredGrade._make(grade), outdated.get(name))
            question.comment, remarks = "\n\n".join(remarks), []
            questions.append(question)
        if remarks and questions:
            questions[-1].comment = "\n\n".join([questions[-1].comment, *remarks]).strip()
        return questions

    def _score(
        self, question: QuestionResult, cell: str, grade: StoredGrade, earlier_mark: float | None
    ) -> None:
        automatic, mark, extra = grade.auto_score, grade.manual_score, grade.extra_credit or 0.0
        if mark is None:
            question.score = None if automatic is None else automatic + extra
        elif records.is_outdated(grade, earlier_mark):
            question.message, question.rewritten = REWRITTEN, True
        else:
            question.score = mark + extra
            if automatic not in (None, mark):
                question.message = "Your marker set this score."
                question.mistake = question.lesson = question.answer = None
            if ticks := self._ticks.get(grade.id):
                question.rubric = tuple(
                    one for one in self._rubrics[cell] if one.id in ticks.offered
                )
                question.ticked = ticks.items
