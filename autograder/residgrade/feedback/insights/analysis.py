"""The figures behind the page, as pure functions of a class's results."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from residgrade.gradebook.results import QuestionResult, Status, StudentResult
from residgrade.gradebook.spreadsheet import question_labels, why_no_score

MARKED_SHARE = 0.9  # blank answers score at once, so a question that mostly waits would look hard
FEWEST_TO_CORRELATE = 10
FREQUENT_SHARE = 0.05
BINS = 10
_DECIMAL = re.compile(r"(?<![\w.])-?\d+\.\d+(?:e[-+]?\d+)?")

Floats = NDArray[np.float64]


class Loss(NamedTuple):
    """An answer that lost marks."""

    student: str
    question: str  # its label
    result: QuestionResult


@dataclass(frozen=True)
class Scores:
    """Before late penalties, and without the questions that still wait for marks."""

    points: float
    students: int
    mean: float
    quartiles: list[float]
    bins: list[int]  # by tenth of the points; the last includes full marks
    without: list[str]


@dataclass(frozen=True)
class QuestionSummary:
    name: str
    title: str
    points: float
    full: int
    part: int
    none: int
    waiting: int
    mean_share: float | None  # of the points: low is difficult
    discrimination: float | None  # the correlation with the rest of the score


@dataclass(frozen=True)
class MistakeCount:
    name: str
    students: int
    questions: dict[str, int]  # how often on each
    lessons: list[str]


@dataclass(frozen=True)
class LessonSection:
    lesson: str
    students: int  # who lost marks on something that it teaches
    answers: int
    mistakes: dict[str, int]


@dataclass(frozen=True)
class WrongAnswer:
    question: str
    answer: str
    students: int
    right: int  # how many earned full marks


@dataclass(frozen=True)
class Unscored:
    """Students whose score waits for the same thing."""

    reason: str
    students: list[str]


@dataclass(frozen=True)
class Insights:
    assignment: str
    graded: int
    late: int
    missing: list[str]
    scores: Scores | None
    questions: list[QuestionSummary]
    sections: list[LessonSection]
    mistakes: list[MistakeCount]
    wrong_answers: list[WrongAnswer]
    tasks: list[Unscored]
    set_by_hand: dict[str, float]  # final scores, by student
    excused: list[str]


def analyse(assignment: str, results: Sequence[StudentResult]) -> Insights:
    graded = [one for one in results if one.graded and one.status is not Status.EXCUSED]
    labels = question_labels(graded)
    score_lists: dict[tuple[str, str], list[float | None]] = {
        key: [None] * len(graded) for key in labels
    }
    examples, losses = {}, []
    for row, student in enumerate(graded):
        for one in student.questions:
            key = one.notebook, one.name
            score_lists[key][row], examples[key] = one.score, one
            if one.score is not None and one.score < one.points:
                losses.append(Loss(student.student, labels[key], one))
    scores = {key: np.array(own, dtype=float) for key, own in score_lists.items()}  # None is NaN
    marked = [key for key in labels if _is_marked(scores[key])]
    totals = sum((scores[key] for key in marked), np.zeros(len(graded)))
    questions = [_question(labels[key], examples[key], scores[key], totals) for key in labels]
    points = sum(examples[key].points for key in marked)
    return Insights(
        assignment=assignment,
        graded=len(graded),
        late=sum(result.seconds_late > 0 for result in graded),
        missing=[result.student for result in results if result.status is Status.MISSING],
        scores=_scores(totals, points, [labels[key] for key in labels if key not in marked]),
        questions=questions,
        sections=_sections(losses),
        mistakes=_mistakes(losses),
        wrong_answers=_wrong_answers(losses, questions, len(graded)),
        tasks=_tasks(results),
        set_by_hand={
            one.student: one.score_so_far for one in results if one.status is Status.OVERRIDDEN
        },
        excused=[result.student for result in results if result.status is Status.EXCUSED],
    )


def _is_marked(scores: Floats) -> bool:
    return bool(np.isfinite(scores).mean() >= MARKED_SHARE)


def _scores(totals: Floats, points: float, without: list[str]) -> Scores | None:
    totals = totals[np.isfinite(totals)]
    if not (totals.size and points):
        return None
    tenths = (BINS * totals / points + 1e-9).astype(int).clip(0, BINS - 1)
    bins = np.bincount(tenths, minlength=BINS).tolist()
    quartiles = np.percentile(totals, [25, 50, 75]).tolist()
    return Scores(points, totals.size, float(totals.mean()), quartiles, bins, without)


def _question(name: str, one: QuestionResult, scores: Floats, totals: Floats) -> QuestionSummary:
    """``one`` is any student's result. Whoever waits for a mark has NaN, in ``totals`` too."""
    given, points = scores[np.isfinite(scores)], one.points
    full = int(np.sum(given >= points))
    none = int(np.sum(given <= 0)) if points else 0
    part, waiting = given.size - full - none, scores.size - given.size
    mean_share = discrimination = None
    if _is_marked(scores) and points:
        mean_share = float(given.mean() / points)
        has_total = np.isfinite(totals)
        own, rest = scores[has_total], (totals - scores)[has_total].round(9)
        if own.size >= FEWEST_TO_CORRELATE and np.ptp(own) and np.ptp(rest):
            discrimination = float(np.corrcoef(own, rest)[0, 1])
    return QuestionSummary(
        name, one.title, points, full, part, none, waiting, mean_share, discrimination
    )


def _sections(losses: Sequence[Loss]) -> list[LessonSection]:
    by_lesson = defaultdict(list)
    for student, _, one in losses:
        for lesson in {one.lesson, *[item.lesson for item in one.missed]}:
            if lesson:
                by_lesson[lesson].append((student, one.mistake))
    sections = []
    for lesson, found in by_lesson.items():
        # A student who repeats a mistake counts once.
        mistakes = Counter(mistake for _, mistake in dict.fromkeys(found) if mistake)
        students = len({student for student, _ in found})
        sections.append(LessonSection(lesson, students, len(found), dict(mistakes.most_common())))
    return sorted(sections, key=lambda one: (-one.students, -one.answers, one.lesson))


def _mistakes(losses: Sequence[Loss]) -> list[MistakeCount]:
    by_name = defaultdict(list)
    for loss in losses:
        if loss.result.mistake:
            by_name[loss.result.mistake].append(loss)
    mistakes = []
    for name, found in by_name.items():
        students = len({loss.student for loss in found})
        questions = Counter(loss.question for loss in found).most_common()
        lessons = Counter(loss.result.lesson for loss in found).most_common()
        sections = [lesson for lesson, _ in lessons if lesson]
        mistakes.append(MistakeCount(name, students, dict(questions), sections))
    return sorted(mistakes, key=lambda one: (-one.students, one.name))


def _wrong_answers(
    losses: Sequence[Loss], questions: Sequence[QuestionSummary], students: int
) -> list[WrongAnswer]:
    """Answers that many gave and no known mistake explains. 0.707 and 0.7071 count as one."""
    alike: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for _, question, one in losses:
        if one.answer and not one.mistake:
            rounded = _DECIMAL.sub(lambda decimal: f"{float(decimal[0]):.3g}", one.answer)
            alike[question, rounded][one.answer] += 1
    right = {one.name: one.full for one in questions}
    frequent = [
        WrongAnswer(question, spellings.most_common(1)[0][0], spellings.total(), right[question])
        for (question, _), spellings in alike.items()
        if spellings.total() >= max(2, FREQUENT_SHARE * students)
    ]
    return sorted(frequent, key=lambda one: -one.students)


def _tasks(results: Sequence[StudentResult]) -> list[Unscored]:
    """Held work first, since nothing else will bring it back to notice."""
    by_reason = defaultdict(list)
    for result in sorted(results, key=lambda result: result.status is not Status.HELD):
        if result.score is None and result.status not in (Status.MISSING, Status.EXCUSED):
            by_reason[why_no_score(result)].append(result.student)
    return [Unscored(reason, students) for reason, students in by_reason.items()]
