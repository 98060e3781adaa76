"""Reading and saving one question's marks. They go to nbgrader's tables, as Formgrader's do.

No lock is held while a person thinks. Instead, each save names the version that its marker saw, and
is refused if the answer or its mark has changed since.
"""

import secrets
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sql

from residgrade.common.files import digest
from residgrade.gradebook import records, rubrics, tables
from residgrade.gradebook.decisions import Part, Source, log, mark_edit
from residgrade.gradebook.ledger import Ledger
from residgrade.gradebook.results import RubricItem
from residgrade.gradebook.rubrics import Ticks
from residgrade.gradebook.tables import (
    COMMENTS,
    GRADES,
    NOTEBOOKS,
    SUBMISSIONS,
    TICKS,
)
from residgrade.marking.questions import WrittenQuestion
from residlab.errors import InputError

LONGEST_COMMENT = 10_000  # characters
LONGEST_ITEM = 500
MOST_ITEMS = 50


@dataclass(frozen=True)
class MarkedAnswer:
    grade: str  # nbgrader's ids
    notebook: str
    student: str
    fingerprint: str  # of the answer
    mark: float | None  # None until a person has marked this very answer
    comment: str
    ticks: Ticks | None  # None unless the mark was made with the rubric
    automatic: float | None  # a blank answer has 0
    earlier_mark: float | None  # for an answer that has since changed

    @property
    def version(self) -> str:
        mark = vars(self.ticks) if self.ticks else self.mark  # an edit to the rubric is no conflict
        return digest(self.fingerprint, mark, self.comment)[:16]

    @property
    def waits(self) -> bool:
        return self.earlier_mark is not None or (self.mark is None and self.automatic is None)

    @property
    def score(self) -> float | None:
        if self.waits:
            return None
        return self.automatic if self.mark is None else self.mark


@dataclass(frozen=True)
class NewMark:
    answer: MarkedAnswer  # as read within the transaction that saves this
    mark: float | Ticks | None  # None takes a mark back
    comment: str


class Markbook:
    def __init__(self, ledger: Ledger, question: WrittenQuestion) -> None:
        self.ledger, self.question, self.session = ledger, question, ledger.session

    def answers(self, students: Collection[str]) -> list[MarkedAnswer]:
        """Those of the submissions under these ids."""
        question, session = self.question, self.session
        its_comment = (COMMENTS.c.notebook_id == GRADES.c.notebook_id) & (
            COMMENTS.c.cell_id == question.comment_cell
        )
        query = (
            sql.select(GRADES, SUBMISSIONS.c.student_id, SUBMISSIONS.c.timestamp)
            .add_columns(COMMENTS.c.manual_comment)
            .select_from(SUBMISSIONS.join(NOTEBOOKS).join(GRADES).outerjoin(COMMENTS, its_comment))
            .where(SUBMISSIONS.c.assignment_id == self.ledger.layout.assignment_id)
            .where(SUBMISSIONS.c.student_id.in_(students), GRADES.c.cell_id == question.grade_cell)
        )
        rows = session.execute(query.order_by(SUBMISSIONS.c.student_id)).all()
        found = records.load(session, self.ledger.assignment, students)
        ticks = rubrics.load_ticks(session, TICKS.c.grade.in_([row.id for row in rows]))
        return [self._answer(row, found.get(row.student_id), ticks.get(row.id)) for row in rows]

    def _answer(self, row: Any, record: records.Record | None, ticks: Ticks | None) -> MarkedAnswer:
        notebook, name = self.question.original.name, self.question.name
        earlier = record.outdated.get(notebook, {}).get(name) if record else None
        outdated = records.is_outdated(row, earlier)
        fingerprint = record.answers.get(notebook, {}).get(name) if record else None
        return MarkedAnswer(
            row.id,
            row.notebook_id,
            row.student_id,
            # Of work that stock nbgrader graded, all we know is when it was handed in.
            fingerprint=fingerprint or digest(row.id, str(row.timestamp))[:16],
            mark=None if outdated else row.manual_score,
            comment=row.manual_comment or "",
            ticks=None if outdated else ticks,
            automatic=row.auto_score,
            earlier_mark=earlier if outdated else None,
        )

    def rubric(self) -> list[RubricItem]:
        """The master's, until a mark rests on it. From then on it is the stored one."""
        cell = self.question.grade_cell
        return rubrics.load_items(self.session, [cell]).get(cell, list(self.question.rubric))

    def master_has_changed(self) -> bool:
        """Whether the master has an item that the stored rubric never had."""
        stored = rubrics.every_id(self.session, self.question.grade_cell)
        current = {(item.points, item.text) for item in self.rubric()}
        return any(
            item.id not in stored and (item.points, item.text) not in current
            for item in self.question.rubric
        )

    @contextmanager
    def changing(self) -> Iterator[None]:
        """One transaction. Its first write shuts out other writers, so what it reads stays true."""
        if not tables.exists(self.session, tables.CLAIMS):
            tables.create_ours(self.session)
        cells = tables.TASK_CELLS if self.question.is_task else tables.GRADE_CELLS
        points = self.question.points
        same_question = sql.update(cells).filter_by(id=self.question.grade_cell, max_score=points)
        try:
            if not self.session.execute(same_question.values(max_score=points)).rowcount:
                raise InputError(
                    "The question was released again, with other points. Start afresh."
                )
            yield
            self.session.commit()
        finally:
            self.session.rollback()

    def save(self, marks: Sequence[NewMark], source: Source) -> None:
        """Call it within `changing`."""
        uses_rubric = any(isinstance(new.mark, Ticks) for new in marks)
        rubric = self._store_rubric() if uses_rubric else []
        for new in marks:
            answer, mark, ticks = new.answer, new.mark, None
            if isinstance(mark, Ticks):
                ticks = mark.within(rubric)
                mark = ticks.mark(rubric, self.question.points)
            self._check(None if mark == answer.mark else mark, new.comment)
            if ticks or mark != answer.mark:
                self._save_mark(answer, mark, ticks, source)
            if new.comment != answer.comment and self.question.comment_cell:
                self._save_comment(answer, new.comment, source)

    def _check(self, mark: float | None, comment: str) -> None:
        if mark is not None and not 0 <= mark <= self.question.points:
            raise InputError(f"the mark {mark:g} is not between 0 and {self.question.points:g}")
        if len(comment) > LONGEST_COMMENT:
            raise InputError(f"a comment may have {LONGEST_COMMENT:,} characters")

    def _save_mark(
        self, answer: MarkedAnswer, mark: float | None, ticks: Ticks | None, source: Source
    ) -> None:
        waits = mark is None and answer.automatic is None
        grade = sql.update(GRADES).filter_by(id=answer.grade)
        self.session.execute(grade.values(manual_score=mark, needs_manual_grade=waits))
        if ticks:
            rubrics.save_ticks(self.session, self.question.grade_cell, answer.grade, ticks, mark)
        else:
            self.session.execute(sql.delete(TICKS).filter_by(grade=answer.grade))
        if mark != answer.mark:
            before = answer.mark if answer.earlier_mark is None else answer.earlier_mark
            edit = mark_edit(answer.student, self.question.label, Part.MARK, before, mark, source)
            log(self.session, self.ledger.assignment, edit)

    def _save_comment(self, answer: MarkedAnswer, comment: str, source: Source) -> None:
        place = {"notebook_id": answer.notebook, "cell_id": self.question.comment_cell}
        update = sql.update(COMMENTS).filter_by(**place).values(manual_comment=comment or None)
        self.session.execute(update)
        before, after = answer.comment or None, comment or None
        edit = mark_edit(answer.student, self.question.label, Part.COMMENT, before, after, source)
        log(self.session, self.ledger.assignment, edit)

    def edit_rubric(self, old: RubricItem | None, new: RubricItem | None, who: str) -> int:
        """Add, change or remove an item, within `changing`. Gives how many marks that changed."""
        rubric, cell = self._store_rubric(), self.question.grade_cell
        if old and old not in rubric:
            raise InputError("Someone else has just changed that item.")
        if new and not (new.text.strip() and len(new.text) <= LONGEST_ITEM):
            raise InputError(f"An item needs a text, of at most {LONGEST_ITEM} characters.")
        if new and not abs(new.points) <= self.question.points:
            raise InputError(f"An item may give or take at most {self.question.points:g} points.")
        if old:
            rubrics.change_item(self.session, cell, old.id, new)
            return 0 if new and new.points == old.points else self._rescore(old.id, who)
        if new and len(rubric) >= MOST_ITEMS:
            raise InputError(f"A rubric may have {MOST_ITEMS} items.")
        if new:
            rubrics.add_items(self.session, cell, [replace(new, id=secrets.token_hex(6))])
        return 0

    def _rescore(self, item: str, who: str) -> int:
        rubric, source, changed = self.rubric(), Source(who, "a rubric item was edited"), 0
        # Read afresh, as work may have been graded and marked since the ledger was opened.
        students = sql.select(SUBMISSIONS.c.student_id).filter_by(
            assignment_id=self.ledger.layout.assignment_id
        )
        for answer in self.answers(self.session.scalars(students).all()):
            if answer.ticks and item in answer.ticks.items:
                mark = answer.ticks.mark(rubric, self.question.points)
                self._save_mark(answer, mark, answer.ticks, source)
                changed += mark != answer.mark
        return changed

    def _store_rubric(self) -> list[RubricItem]:
        """Gives the rubric, which from now on no edit to the master changes."""
        cell = self.question.grade_cell
        if not rubrics.every_id(self.session, cell):
            rubrics.add_items(self.session, cell, self.question.rubric)
        return self.rubric()
