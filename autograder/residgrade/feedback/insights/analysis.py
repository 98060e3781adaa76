"""The figures behind the page, as pure functions of a class's results."""

import math
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from residgrade.gradebook.results import QuestionResult, Status, StudentResult
from residgrade.gradebook.spreadsheet import question_labels, why_no_score

MARKED_SHARE = 0.9  # blank answers score at once, so a question that mostly waits would look hard
FEWEST_TO_CORRELATE = 10
FREQUENT_SHARE = 0.05
BINS = 10
_DECIMAL = re.compile(r"(?<![\w.])-?\d+\.\d+(?:e[-+]?\d+)?")

Answers = Mapping[str, QuestionResult]  # to one question, by student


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
class Section:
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
class Task:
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
    sections: list[Section]
    mistakes: list[MistakeCount]
    wrong_answers: list[WrongAnswer]
    tasks: list[Task]
    set_by_hand: dict[str, float]  # final scores, by student
    excused: list[str]


def analyse(assignment: str, results: Sequence[StudentResult]) -> Insights:
    graded = [one for one in results if one.graded and one.status is not Status.EXCUSED]
    labels = question_labels(graded)
    answers: dict[str, dict[str, QuestionResult]] = {label: {} for label in labels.values()}
    for result in graded:
        for question in result.questions:
            answers[labels[question.notebook, question.name]][result.student] = question
    marked = {name: given for name, given in answers.items() if _is_marked(given)}
    totals = _totals(marked)
    return Insights(
        assignment=assignment,
        graded=len(graded),
        late=sum(result.seconds_late > 0 for result in graded),
        missing=[result.student for result in results if result.status is Status.MISSING],
        scores=_scores(totals, marked, [name for name in answers if name not in marked]),
        questions=[_question(name, given, totals) for name, given in answers.items()],
        sections=_sections(answers),
        mistakes=_mistakes(answers),
        wrong_answers=sorted(
            (wrong for name, given in answers.items() for wrong in _wrong_answers(name, given)),
            key=lambda wrong: -wrong.students,
        ),
        tasks=_tasks(results),
        set_by_hand={
            one.student: one.score_so_far for one in results if one.status is Status.OVERRIDDEN
        },
        excused=[result.student for result in results if result.status is Status.EXCUSED],
    )


def _is_marked(given: Answers) -> bool:
    return sum(one.score is not None for one in given.values()) >= MARKED_SHARE * len(given)


def _lost_marks(one: QuestionResult) -> bool:
    return one.score is not None and one.score < one.points


def _totals(marked: Mapping[str, Answers]) -> dict[str, float]:
    """The totals of the students who have a score on every one of these questions."""
    scores = defaultdict(list)
    for given in marked.values():
        for student, one in given.items():
            if one.score is not None:
                scores[student].append(one.score)
    return {student: math.fsum(own) for student, own in scores.items() if len(own) == len(marked)}


def _scores(
    totals: Mapping[str, float], marked: Mapping[str, Answers], without: list[str]
) -> Scores | None:
    points = sum(next(iter(given.values())).points for given in marked.values())
    if not totals or not points:
        return None
    values = list(totals.values())
    bins = Counter(min(max(int(BINS * value / points + 1e-9), 0), BINS - 1) for value in values)
    quartiles = statistics.quantiles(values, method="inclusive") if values[1:] else values * 3
    counts = [bins[at] for at in range(BINS)]
    return Scores(points, len(values), statistics.fmean(values), quartiles, counts, without)


def _question(name: str, given: Answers, totals: Mapping[str, float]) -> QuestionSummary:
    points = next(iter(given.values())).points
    scores = {student: one.score for student, one in given.items() if one.score is not None}
    full = sum(score >= points for score in scores.values())
    none = sum(score <= 0 < points for score in scores.values())
    mean_share = discrimination = None
    if _is_marked(given) and points:
        mean_share = statistics.fmean(scores.values()) / points
        own = [scores[student] for student in totals]
        rest = [round(total - scores[student], 9) for student, total in totals.items()]
        if len(own) >= FEWEST_TO_CORRELATE and len(set(own)) > 1 and len(set(rest)) > 1:
            discrimination = statistics.correlation(own, rest)
    title = next((one.title for one in given.values() if one.title), "")
    part, waiting = len(scores) - full - none, len(given) - len(scores)
    return QuestionSummary(
        name, title, points, full, part, none, waiting, mean_share, discrimination
    )


def _slips(answers: Mapping[str, Answers]) -> Iterator[tuple[str, str, QuestionResult]]:
    for name, given in answers.items():
        yield from ((name, student, one) for student, one in given.items() if _lost_marks(one))


def _sections(answers: Mapping[str, Answers]) -> list[Section]:
    by_lesson = defaultdict(list)
    for _, student, one in _slips(answers):
        for lesson in {one.lesson, *(item.lesson for item in one.missed)}:
            if lesson:
                by_lesson[lesson].append((student, one.mistake))
    sections = []
    for lesson, slips in by_lesson.items():
        mistakes = Counter(mistake for _, mistake in dict.fromkeys(slips) if mistake)
        students = len({student for student, _ in slips})
        sections.append(Section(lesson, students, len(slips), dict(mistakes.most_common())))
    return sorted(sections, key=lambda one: (-one.students, -one.answers, one.lesson))


def _mistakes(answers: Mapping[str, Answers]) -> list[MistakeCount]:
    by_name = defaultdict(list)
    for question, student, one in _slips(answers):
        if one.mistake:
            by_name[one.mistake].append((question, student, one.lesson))
    mistakes = []
    for name, slips in by_name.items():
        questions, students, lessons = map(Counter, zip(*slips, strict=True))
        sections = [lesson for lesson, _ in lessons.most_common() if lesson]
        mistakes.append(MistakeCount(name, len(students), dict(questions.most_common()), sections))
    return sorted(mistakes, key=lambda one: (-one.students, one.name))


def _wrong_answers(name: str, given: Answers) -> Iterator[WrongAnswer]:
    """Answers that many gave and no known mistake explains. 0.707 and 0.7071 count as one."""
    alike: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for one in given.values():
        if _lost_marks(one) and one.answer and not one.mistake:
            alike[_DECIMAL.sub(lambda n: f"{float(n[0]):.3g}", one.answer)][one.answer] += 1
    right = sum(one.score is not None and one.score >= one.points for one in given.values())
    for spellings in alike.values():
        if spellings.total() >= max(2, FREQUENT_SHARE * len(given)):
            yield WrongAnswer(name, spellings.most_common(1)[0][0], spellings.total(), right)


def _tasks(results: Sequence[StudentResult]) -> list[Task]:
    """Held work first, since nothing else will bring it back to notice."""
    by_reason = defaultdict(list)
    for result in sorted(results, key=lambda result: result.status is not Status.HELD):
        if result.score is None and result.status not in (Status.MISSING, Status.EXCUSED):
            by_reason[why_no_score(result)].append(result.student)
    return [Task(reason, students) for reason, students in by_reason.items()]
