"""What grading found, as plain data for summaries, feedback, exports and insights."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from urllib.parse import quote

from residgrade.reasons import Reason


class Status(StrEnum):
    GRADED = "graded"
    REPAIRED = "graded after repair"
    HELD = "held"
    UNGRADED = "not graded yet"
    MISSING = "missing"


@dataclass(frozen=True)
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
    comment: str = ""  # from Formgrader


@dataclass(frozen=True)
class StudentResult:
    student: str
    status: Status
    points: float
    first_name: str = ""
    last_name: str = ""
    notes: tuple[str, ...] = ()  # what was repaired, or why the work is held
    questions: tuple[QuestionResult, ...] = ()  # empty unless graded
    submitted: datetime | None = None  # in the course's time zone
    seconds_late: float = 0.0
    late_penalty: float = 0.0
    reason: Reason | None = None  # why it is held, or not graded yet
    subjects: tuple[str, ...] = ()  # the files or libraries that the reason is about

    @property
    def graded(self) -> bool:
        return self.status in (Status.GRADED, Status.REPAIRED)

    @property
    def unmarked(self) -> tuple[str, ...]:
        """The questions that wait for a person."""
        return tuple(question.name for question in self.questions if question.score is None)

    @property
    def score_so_far(self) -> float:
        return max(
            0.0, sum(question.score or 0.0 for question in self.questions) - self.late_penalty
        )

    @property
    def score(self) -> float | None:
        """The final score, or None when there is none yet. Never a stand-in zero."""
        return self.score_so_far if self.graded and not self.unmarked else None


def lesson_address(template: str, lesson: str) -> str:
    """Where a question's ``lesson`` can be read. Jupyter's anchors have hyphens for spaces."""
    name, _, section = lesson.partition("#")
    return template.format(lesson=quote(name), section=quote(section.replace(" ", "-")))
