import numpy as np
import pytest
from bs4 import BeautifulSoup

from residgrade.feedback.insights import analyse, render
from residgrade.gradebook.results import QuestionResult, Status, StudentResult
from support.markup import ACTIVE_TEXT

URL = "https://example.org/{lesson}.html#{section}"
KINDS, FLOOR = "01-bands#Three kinds", "02-zeros#The floor"


def student(name, *questions, **fields):
    return StudentResult(str(name), Status.GRADED, 10, questions=questions, **fields)


def answer(name, score, points=2, **fields):
    return QuestionResult("hw", name, points, score, **fields)


def test_difficulty_discrimination_and_distribution_agree_with_numpy():
    chance = np.random.default_rng(0)
    ability = chance.random(80)
    scores = chance.binomial(2, np.column_stack([ability] * 4 + [1 - ability])).astype(float)
    results = [
        student(n, *(answer(f"q{q}", score) for q, score in enumerate(row)), penalties={"hw": 1})
        for n, row in enumerate(scores.tolist())
    ]
    found, totals = analyse("hw", results), scores.sum(axis=1)
    for question, own in zip(found.questions, scores.T, strict=True):
        assert question.mean_share == pytest.approx(own.mean() / 2)
        assert question.discrimination == pytest.approx(np.corrcoef(own, totals - own)[0, 1])
        assert [question.none, question.part, question.full] == np.bincount(
            own.astype(int)
        ).tolist()
    assert found.questions[4].discrimination < 0 < found.questions[0].discrimination
    assert found.scores.quartiles == pytest.approx(np.percentile(totals, [25, 50, 75]))
    assert found.scores.bins == np.histogram(totals, 10, (0, 10))[0].tolist()


def test_work_without_a_score_is_listed_and_never_counted_as_zero():
    results = [
        student("ada", answer("q", 2), answer("essay", None)),
        student("bo", answer("q", 1), answer("essay", 0)),
        StudentResult("cy", Status.HELD, 4, notes=("it is a PDF",)),
        StudentResult("di", Status.MISSING, 4),
    ]
    found = analyse("hw", results)
    assert (found.scores.points, found.scores.mean, found.scores.without) == (2, 1.5, ["essay"])
    assert [(q.mean_share, q.discrimination) for q in found.questions] == [
        (0.75, None),
        (None, None),
    ]
    assert [(task.reason, task.students) for task in found.tasks] == [
        ("held: it is a PDF", ["cy"]),
        ("waits for marks on essay", ["ada"]),
    ]
    assert found.missing == ["di"]


def test_mistakes_and_sections_count_students():
    sign, floor = {"mistake": "sign", "lesson": KINDS}, {"mistake": "no floor", "lesson": FLOOR}
    results = [
        student("ada", answer("a", 0, **sign), answer("b", 1, **sign)),
        student("bo", answer("a", 0, **floor), answer("b", 2)),
        student("cy", answer("a", 0, **floor), answer("b", 0, lesson=FLOOR)),
    ]
    found = analyse("hw", results)
    assert [vars(one) for one in found.mistakes] == [
        {"name": "no floor", "students": 2, "questions": {"a": 2}, "lessons": [FLOOR]},
        {"name": "sign", "students": 1, "questions": {"a": 1, "b": 1}, "lessons": [KINDS]},
    ]
    assert [(one.lesson, one.students, one.answers) for one in found.sections] == [
        (FLOOR, 2, 3),
        (KINDS, 1, 2),
    ]
    assert 'href="https://example.org/02-zeros.html#The-floor"' in render(found, URL)


def test_a_bad_key_shows_as_a_frequent_unexplained_answer():
    given = ["0.707", "0.707", "0.70711", "3", None, None]
    results = [student(n, answer("q", 0, answer=text)) for n, text in enumerate(given)]
    results += [student(n, answer("q", 0, answer="-1", mistake="sign")) for n in "ab"]
    results += [student(n, answer("q", 2, answer="0.5")) for n in "cd"]
    found = analyse("hw", results)
    assert [vars(one) for one in found.wrong_answers] == [
        {"question": "q", "answer": "0.707", "students": 3, "right": 2}
    ]
    assert "Commoner than the key" in render(found, URL)


@pytest.mark.parametrize(
    ("results", "says"),
    [
        ([], "Nothing is graded yet"),
        ([student("ada", answer("q", 2))], "Nobody has lost marks"),
        ([student("ada", answer("q", None))], "No question has been marked"),
        ([student("ada", answer("q", 0, points=0))], "No question has been marked"),
        (
            [student(n, answer("q", 0), answer("r", 3)) for n in range(20)],
            "20 of 20 students lost marks",
        ),
    ],
)
def test_the_smallest_and_evenest_classes(results, says):
    assert says in render(analyse("hw", results), URL)


def test_students_text_stays_text():
    wrong = answer("q", 0, answer=ACTIVE_TEXT)
    held = StudentResult(ACTIVE_TEXT, Status.HELD, 2, notes=(ACTIVE_TEXT,))
    page = render(analyse("hw", [student("a", wrong), student("b", wrong), held]), URL)
    body = BeautifulSoup(page, "html.parser").body
    assert body.get_text().count("<script>") == 3
    assert not body.find_all(["script", "img", "style"])
