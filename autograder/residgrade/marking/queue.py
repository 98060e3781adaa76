"""Which answer a marker gets next: one that nobody else has, and like the one before."""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import pairwise

import numpy as np
import sqlalchemy as sql
from scipy import sparse

from residgrade.common.wording import some
from residgrade.course import Course
from residgrade.course.roster import sections
from residgrade.gradebook import tables
from residgrade.gradebook.results import StudentResult
from residgrade.gradebook.tables import CLAIMS, GRADES, NOTEBOOKS, SUBMISSIONS
from residgrade.marking.answers import read_answer
from residgrade.marking.marks import Markbook, MarkedAnswer
from residlab.errors import InputError

CLAIM_SECONDS = 120  # a marker's page renews its claims while it is open


class Queue:
    """One question's answers, by nbgrader's id of their grade."""

    def __init__(self, markbook: Markbook, results: Collection[StudentResult]) -> None:
        self.markbook, self.session = markbook, markbook.session
        markable = {result.folder for result in results if is_markable(result)}
        query = sql.select(GRADES.c.id, SUBMISSIONS.c.student_id).select_from(
            GRADES.join(NOTEBOOKS).join(SUBMISSIONS)
        )
        rows = self.session.execute(query.where(GRADES.c.cell_id == markbook.question.grade_cell))
        # The ids are random, so their order gives away no name.
        self.students: dict[str, str] = {
            grade: student for grade, student in sorted(rows) if student in markable
        }
        self.blank: set[str] = set()
        self.is_closed = False  # a newer queue has taken its place
        self._nearness: Nearness | None = None
        self._read: dict[str, str] = {}  # each answer's fingerprint when it was read
        self._same: dict[str, set[str]] = {}

    def read_all(self) -> None:
        """Until this has run, answers come in no special order, and none is known to be blank."""
        ledger, question, texts = self.markbook.ledger, self.markbook.question, {}
        twins = defaultdict(set)
        answers = self.markbook.answers(self.students.values())
        self._read = {answer.grade: answer.fingerprint for answer in answers}
        self.session.remove()
        for grade, student in self.students.items():
            if self.is_closed:
                return
            try:
                answer = read_answer(ledger, question, student)
            except (InputError, OSError):
                continue  # its marker will be told
            texts[grade] = answer.text
            if not answer.has_pictures:
                twins[tuple(answer.text.split()), answer.printed].add(grade)
            if answer.is_blank:
                self.blank = self.blank | {grade}  # a new set, as other threads read the old
        self._nearness = Nearness(texts)
        self._same = {grade: same for same in twins.values() for grade in same}

    def is_as_read(self, answer: MarkedAnswer) -> bool:
        """What is known of its text does not hold for an answer that was handed in since."""
        return self._read.get(answer.grade) == answer.fingerprint

    def twins(self, answer: MarkedAnswer) -> set[str]:
        """The other answers that were word for word the same."""
        if not self.is_as_read(answer):
            return set()
        return self._same.get(answer.grade, set()) - {answer.grade}

    def waiting(self) -> list[str]:
        cell = self.markbook.question.grade_cell
        unscored = GRADES.c.manual_score.is_(None) & GRADES.c.auto_score.is_(None)
        outdated = GRADES.c.manual_score.is_not(None) & GRADES.c.needs_manual_grade
        query = sql.select(GRADES.c.id).where(GRADES.c.cell_id == cell, unscored | outdated)
        return sorted(self.students.keys() & self.session.scalars(query))

    def neighbour(self, grade: str | None, step: int) -> str | None:
        """The answer so many places on, marked or not. After the last comes the first."""
        grades = list(self.students)
        if grade not in grades:
            return grades[0] if grades else None
        return grades[(grades.index(grade) + step) % len(grades)]

    def claim(self, marker: str, after: str | None, passed: Collection[str]) -> str | None:
        """Call it within the markbook's `changing`. ``passed`` are those not to offer again."""
        taken = self.claimed_by_others(marker) | {*passed, after}
        free = [grade for grade in self.waiting() if grade not in taken]
        if not free:
            return None
        grade = self._nearness.nearest(after, free) if self._nearness else free[0]
        self.hold(marker, [grade, after] if after else [grade])
        return grade

    def hold(self, marker: str, grades: Collection[str]) -> None:
        """Keep these answers from other markers for a while, and let go of any others."""
        now = time.time()
        over = (CLAIMS.c.marker == marker) | (CLAIMS.c.until < now)
        self.session.execute(sql.delete(CLAIMS).where(over))
        for grade in {*grades} - self.claimed_by_others(marker):
            tables.put(self.session, CLAIMS, grade=grade, marker=marker, until=now + CLAIM_SECONDS)

    def claimed_by_others(self, marker: str) -> set[str]:
        others = CLAIMS.c.marker != marker, CLAIMS.c.until > time.time()
        return set(self.session.scalars(sql.select(CLAIMS.c.grade).where(*others)))


def is_markable(result: StudentResult) -> bool:
    return result.graded and not result.override


def in_section(
    course: Course, results: list[StudentResult], section: str | None
) -> list[StudentResult]:
    if not section:
        return results
    known = sections(course)
    wanted = section.strip().casefold()
    members = {who for who, own in known.items() if wanted in map(str.casefold, own)}
    if not members:
        names = some(sorted({name for own in known.values() for name in own})) or "none"
        raise InputError(f"No student is in a section {section!r}. The roster's sections: {names}.")
    return [result for result in results if result.student in members]


class Nearness:
    """The cosine similarity of texts, over words and word pairs, weighted by their rarity."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._rows = {key: row for row, key in enumerate(texts)}
        columns: dict[object, int] = {}
        entries = []
        for row, text in enumerate(texts.values()):
            words = re.findall(r"\w+", text.casefold())
            for term in dict.fromkeys([*words, *pairwise(words)]):  # each once, in a fixed order
                entries.append((row, columns.setdefault(term, len(columns))))
        rows, terms = np.array(entries, dtype=int).reshape(-1, 2).T
        weights = np.log1p(len(texts) / np.bincount(terms)[terms])
        lengths = np.sqrt(np.bincount(rows, weights**2))
        shape = len(texts), len(columns)
        self._vectors = sparse.csr_array((weights / lengths[rows], (rows, terms)), shape=shape)

    def nearest(self, key: str | None, among: list[str]) -> str:
        if key is None or key not in self._rows:
            return among[0]
        similarity = self._vectors @ self._vectors[[self._rows[key]]].toarray().ravel()
        return max(
            among, key=lambda other: similarity[self._rows[other]] if other in self._rows else -1
        )
