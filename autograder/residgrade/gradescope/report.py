"""A student's result, in the form of Gradescope's ``results.json``."""

from pathlib import Path

from residgrade.common.notebooks import (
    Json,
    is_failure,
    nbgrader_metadata,
    output_text,
    read_notebook,
)
from residgrade.course.assignment.notebook import ReleasedNotebook
from residgrade.course.assignment.spec import AssignmentSpec
from residgrade.course.assignment.titles import titles
from residgrade.feedback.hidden import HiddenTests
from residgrade.gradebook.results import QuestionResult, StudentResult

UNFINISHED = "the grader did not finish. Your instructor can see why"
OUT_OF_TIME = (
    "it could not finish in the {minutes:g} minutes that Gradescope allows. Look for a loop that "
    "never ends, or a cell that is very slow"
)
_LONGEST_OUTPUT = 4000
# Students' text is in these outputs, and Gradescope's default format would render it as HTML.
_PLAIN = {"output_format": "text", "test_output_format": "text", "test_name_format": "text"}


def not_graded(reason: str) -> Json:
    """Gradescope has no way to give no score, so the 0 that it needs is labelled as none."""
    text = (
        f"NOT GRADED: {reason}.\n\nThe 0 shown is not a mark. Mend the cause and submit again, "
        "or ask your instructor to look at this submission."
    )
    test = {"name": "NOT GRADED", "status": "failed", "output": text}
    return {
        **_PLAIN,
        "score": 0,
        "output": text,
        "visibility": "visible",
        "tests": [test],
        "extra_data": {"status": "held"},
    }


def is_held(results: Json) -> bool:
    return bool(results["extra_data"]["status"] == "held")


def graded(result: StudentResult, spec: AssignmentSpec, autograded: Path) -> Json:
    # Students can resubmit, so any early verdict would let them search for the answer.
    secret = any(
        cell.is_test and (cell.source != cell.full_source or cell.question)
        for original in spec.notebooks
        for cell in original.cells
    )
    visibility = "after_published" if secret else "visible"
    automatic = [question for question in result.questions if not question.manual]
    lines = ["Your work was received and graded.", *(f"Note: {note}." for note in result.notes)]
    if secret:
        lines.append("You will see the scores when your instructor publishes them.")
    if manual := [question.name for question in result.questions if question.manual]:
        lines.append(f"A person marks these, and they are not counted here: {', '.join(manual)}.")
    tests = [
        _test(question, original, autograded, several=len(spec.notebooks) > 1)
        for original in spec.notebooks
        for question in automatic
        if question.notebook == original.name
    ]
    return {
        **_PLAIN,
        "score": round(sum(question.score or 0 for question in automatic), 10),
        "output": "\n".join(lines),
        "visibility": "visible",
        "tests": [test | {"visibility": visibility} for test in tests],
        "extra_data": {"status": result.status.value},
    }


def _test(
    question: QuestionResult, original: ReleasedNotebook, autograded: Path, several: bool
) -> Json:
    name = question.title or titles(original)[question.name]
    return {
        "name": f"{original.name}: {name}" if several else name,
        "score": question.score,
        "max_score": question.points,
        "output": question.message or _failures(question, original, autograded),
    }


def _failures(question: QuestionResult, original: ReleasedNotebook, autograded: Path) -> str:
    """What an ordinary test said when it failed, unless that would show a hidden test."""
    if question.score == question.points:
        return ""
    outputs = next(
        cell["outputs"]
        for cell in read_notebook(autograded / f"{original.name}.ipynb")["cells"]
        if nbgrader_metadata(cell).get("grade_id") == question.name
    )
    shown = HiddenTests(original).showable(original.named[question.name], outputs)
    text = "\n".join(map(output_text, filter(is_failure, shown)))
    return text[-_LONGEST_OUTPUT:] or "The test did not give full marks."
