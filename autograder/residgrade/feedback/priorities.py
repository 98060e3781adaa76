"""What a student should learn first: the few mistakes that cost them most."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from residgrade.gradebook.results import QuestionResult, RubricItem

MOST = 3


@dataclass
class Priority:
    cost: float  # points, over all of its questions
    questions: list[QuestionResult]  # the costliest first
    item: RubricItem | None = None


def priorities(questions: Sequence[QuestionResult]) -> list[Priority]:
    """One mistake that was made on several questions counts once, with all that it cost."""
    losses = sorted((loss for one in questions for loss in _losses(one)), key=_costliest_first)
    found: dict[object, Priority] = {}
    for loss in losses:
        (question,) = loss.questions
        first = found.setdefault(question.mistake or (question.name, loss.item), loss)
        if first is not loss:
            first.cost += loss.cost
            first.questions.append(question)
    return sorted(found.values(), key=_costliest_first)[:MOST]


def _losses(question: QuestionResult) -> Iterator[Priority]:
    lost = 0 if question.score is None else question.points - question.score
    items = [item for item in question.missed if item.points]
    yield from (Priority(min(abs(item.points), lost), [question], item) for item in items)
    if lost > 0 and not items:
        yield Priority(lost, [question])


def _costliest_first(priority: Priority) -> float:
    return -priority.cost
