"""What grading found, as plain data for summaries, feedback, exports and insights."""

import marshal
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from enum import StrEnum
from operator import attrgetter

from residgrade.common.files import digest
from residgrade.common.reasons import Reason


class Status(StrEnum):
    GRADED = "graded"
    REPAIRED = "graded after repair"
    OVERRIDDEN = "set by hand"
    EXCUSED = "excused"
    HELD = "held"
    UNGRADED = "not graded yet"
    MISSING = "missing"


@dataclass(frozen=True)
class RubricItem:
    id: str
    points: float
    text: str
    lesson: str = ""  # the section that teaches it


@dataclass(slots=True)
class QuestionResult:
    notebook: str
    name: str  # nbgrader's grade id
    points: float
    score: float | None  # None while it waits for a person
    manual: bool = False
    title: str = ""
    message: str = ""  # the reason for the score, written for the student
    mistake: str | None = None  # the name of a known mistake
    lesson: str | None = None  # the section that helps, as "01-bands#Heading text"
    answer: str | None = None  # a short form of the answer, for this course's question kinds
    comment: str = ""  # the marker's
    rubric: tuple[RubricItem, ...] = ()  # empty unless it was marked with one
    ticked: tuple[str, ...] = ()  # the ids of the items that it has
    rewritten: bool = False  # its mark is for an earlier answer

    @property
    def missed(self) -> list[RubricItem]:
        """The rubric's items that cost marks: credit not given, and deductions made."""
        if not self.rubric or self.score is None or self.score >= self.points:
            return []
        return [item for item in self.rubric if (item.points > 0) != (item.id in self.ticked)]


_ALL_BUT_RUBRIC = attrgetter(*(one.name for one in fields(QuestionResult) if one.name != "rubric"))


@dataclass(frozen=True)
class Override:
    score: float | None  # None when the student is excused
    why: str  # for staff


@dataclass
class StudentResult:
    student: str
    status: Status
    points: float
    first_name: str = ""
    last_name: str = ""
    notes: tuple[str, ...] = ()  # what was repaired, or why the work is held
    questions: tuple[QuestionResult, ...] = ()  # empty unless graded
    submitted: datetime | None = None  # in the course's time zone
    due: datetime | None = None  # for this student
    seconds_late: float = 0.0  # 0 within the grace period
    penalties: dict[str, float] = field(default_factory=dict)  # for lateness, by notebook
    reason: Reason | None = None  # why it is held, or not graded yet
    subjects: tuple[str, ...] = ()  # the files or libraries that the reason is about
    override: Override | None = None
    folder: str = ""  # the id under which the work lies: another member's, if it is a group's
    group: tuple[str, ...] = ()  # all its members
    work: str = ""  # a fingerprint of the student's files
    flagged_late: bool = False  # by the LMS

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()

    @property
    def fingerprint(self) -> str:
        """By this a feedback page shows which result it was written for."""
        about_student = repr(replace(self, questions=()))
        rubrics = repr([(one.name, one.rubric) for one in self.questions if one.rubric])
        # Far quicker than repr. In version 2, the bytes depend on nothing but the values.
        questions = marshal.dumps(list(map(_ALL_BUT_RUBRIC, self.questions)), 2)
        return digest(about_student, rubrics, questions)[:24]

    @property
    def graded(self) -> bool:
        """Whether there is a graded notebook. A score set by hand may have one, or not."""
        return self.status in (Status.GRADED, Status.REPAIRED) or bool(self.questions)

    @property
    def late_penalty(self) -> float:
        return sum(self.penalties.values(), 0.0)

    @property
    def unmarked(self) -> tuple[str, ...]:
        """The questions that the score waits for."""
        if self.override:
            return ()
        return tuple([question.name for question in self.questions if question.score is None])

    @property
    def score_so_far(self) -> float:
        if self.override:
            return self.override.score or 0.0
        earned = sum([question.score or 0.0 for question in self.questions])
        return max(0.0, earned - self.late_penalty)

    @property
    def score(self) -> float | None:
        """The final score, or None when there is none. Never a stand-in zero."""
        if self.override:
            return self.override.score
        return self.score_so_far if self.graded and not self.unmarked else None
