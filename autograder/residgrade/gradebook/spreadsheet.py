"""Grades as plain CSV: a row a student, a column a question."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from residgrade.common.wording import number
from residgrade.gradebook.results import StudentResult
from residlab.tables.grid import Dialect, to_bytes

_FORMULA = re.compile(r"\s*[=+\-@].|[\t\r]", re.DOTALL)


def escape_formula(text: str) -> str:
    """The text in a form that no spreadsheet runs as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def status_of(result: StudentResult) -> str:
    return "not marked yet" if result.unmarked else result.status.value


def score_or_status(result: StudentResult) -> str:
    if result.score is None:
        return status_of(result)
    return f"{number(result.score, 2)} of {result.points:g}"


def reasons_of(result: StudentResult) -> list[str]:
    waiting = [f"waits for marks on {', '.join(result.unmarked)}"] if result.unmarked else []
    return [*result.notes, *waiting, *([result.override.why] if result.override else [])]


def why_no_score(result: StudentResult) -> str:
    if result.unmarked:
        return reasons_of(result)[-1]
    return ": ".join(filter(None, [result.status.value, "; ".join(reasons_of(result))]))


def as_text(rows: list[list[str]]) -> str:
    return to_bytes(rows, Dialect()).decode()


def question_labels(results: Iterable[StudentResult]) -> dict[tuple[str, str], str]:
    """Each question's label, by notebook and name. Only a shared name shows its notebook."""
    keys = {(one.notebook, one.name): None for result in results for one in result.questions}
    uses = Counter(name for _, name in keys)
    return {key: key[1] if uses[key[1]] == 1 else "/".join(key) for key in keys}


def grade_table(results: Sequence[StudentResult]) -> list[list[str]]:
    labels = question_labels(results)
    first = ["student", "last_name", "first_name", "status", "score", "points"]
    last = ["submitted", "hours_late", "late_penalty", "reasons"]
    questions = ["/".join(key) if label in first + last else label for key, label in labels.items()]
    rows = [[*first, *map(escape_formula, questions), *last]]
    for result in results:
        scores = {(q.notebook, q.name): q.score for q in result.questions}
        rows.append(
            [
                *map(escape_formula, (result.student, result.last_name, result.first_name)),
                status_of(result),
                number(result.score),
                number(result.points),
                *(number(scores.get(key)) for key in labels),
                result.submitted.isoformat(" ", "seconds") if result.submitted else "",
                number(result.seconds_late / 3600) if result.seconds_late else "",
                number(result.late_penalty) if result.graded else "",
                escape_formula("; ".join(reasons_of(result))),
            ]
        )
    return rows
