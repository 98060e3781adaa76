"""``rl.check``: the one call in every test cell."""

import linecache
import os
import re
import sys
import traceback
from typing import Any

from residlab.errors import InputError
from residlab.questions.authoring import Question
from residlab.questions.cases import ID_PROMPT, NotebookState
from residlab.questions.judgement import NoAnswer, WrongForm
from residlab.questions.kinds import FORMS
from residlab.questions.kinds.base import Form
from residlab.questions.kinds.plain import described_error
from residlab.questions.open import find
from residlab.questions.showing import Tone, pointer, publish, show, tone_of

ANSWER_MIME = "application/vnd.residlab.answer.v1+json"
_FROM_NOTEBOOK: Any = object()
_UNDEFINED = (
    "The answer holds NaN or infinity, which is never right. Look for a division by zero, the "
    "log of zero or the root of a negative number."
)
_ONLY_FORM = """\
This is a notice, not a fault: this answer has the right form.
Validate cannot tell whether your answers are right, and it gives no marks.
They are marked after you hand in. If no other cell is listed here, every
answer has the right form."""


class _Unmarked(float):
    """nbgrader reads this as 0 points, where a cell with no result would get full marks."""

    def _repr_html_(self) -> str:
        return "<span></span>"


def check(
    name: str,
    answer: object = _FROM_NOTEBOOK,
    *,
    points: float | None = None,
    form: str | None = None,
    **details: Any,
) -> float | None:
    """Check an answer.

    A question of the open assignments gets its diagnosis at once. Any other gives its ``form``,
    and the student learns only whether the answer has that form.

    Parameters
    ----------
    name
        The question, which is also the name of the variable that holds the answer.
    answer
        The answer itself, in place of that variable.
    points
        The question's weight.
    form
        ``"number"``, ``"numbers"``, ``"choice"``, ``"expression"``, ``"function"`` or ``"plot"``.
    **details
        What the form needs: ``length``; ``options`` and ``several``; ``symbols``; ``inputs``.

    Returns
    -------
    float or None
        The points, for a question of the open assignments that is given ``points``.

    Examples
    --------
    >>> import residlab as rl
    >>> rl.check("four_pearson", -1, points=2)
    ✓ Pearson residual at mean 4: 2 of 2. Right.
    2.0
    """
    if answer is _FROM_NOTEBOOK:
        answer = sys._getframe(1).f_globals.get(name)
    if form is None and details:
        raise InputError(f'{", ".join(details)} needs a form, such as form="numbers".')
    question = find(name) if form is None else None
    shape = question.build({}).form if question else _named_form(str(form), details)
    is_graded = bool(os.environ.get("RESIDLAB_GRADING"))
    if answer is not None:
        reduced = shape.reduce(answer)
    elif not is_graded and (error := _error_in_cell_of(name)):
        reduced = shape.refusal(WrongForm(_crash_in_words(name, error)))
    else:
        advice = ' To choose "none", type its quotation marks.' * shape.offers("none")
        reduced = shape.refusal(
            NoAnswer(f"No answer: {name} has no value when this check runs.{advice}")
        )
    if is_graded:
        payload = {"question": name, "answer": reduced, "student_id": NotebookState.student_id}
        publish({ANSWER_MIME: payload})
        return _Unmarked()
    return _check_open(question, reduced, points) if question else _check_form(name, shape, reduced)


def _error_in_cell_of(name: str) -> BaseException | None:
    """The notebook's latest error, if the cell that raised it was to set this variable."""
    error: BaseException | None = getattr(sys, "last_value", None)
    if error is None:
        return None
    # IPython files each cell's text with linecache. The cell is the frame of no function.
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    cells = [frame.f_code.co_filename for frame in frames if frame.f_locals is frame.f_globals]
    if isinstance(error, SyntaxError):
        cells.append(error.filename or "")
    sets_it = re.compile(rf"\b{name}\b[^\n\"']*=|(?:def|Set) {name}\b")
    return error if any(sets_it.search("".join(linecache.getlines(c))) for c in cells) else None


def _crash_in_words(name: str, error: BaseException) -> str:
    opening, cause = f"The cell that sets {name} stopped with", error.__cause__
    # NumPy looks on an object for a method named after its own function, and a symbol has none.
    if isinstance(cause, AttributeError) and hasattr(cause.obj, "free_symbols"):
        advice = f"NumPy cannot work on a SymPy symbol. Use SymPy's own {cause.name}."
        return f"{opening} {type(error).__name__}: {advice}"
    # IPython has private kinds of syntax error.
    what = f"SyntaxError: {error.msg}" if isinstance(error, SyntaxError) else described_error(error)
    return f"{opening} {what.rstrip('.')}. Mend that cell and run it again."


def _named_form(form: str, details: dict[str, Any]) -> Form:
    if form not in FORMS:
        raise InputError(f'"{form}" is not a form. The forms are {", ".join(FORMS)}.')
    try:
        return FORMS[form](**details)
    except TypeError as error:
        raise InputError(f'The details do not fit form="{form}": {error}') from None


def _check_open(question: Question, reduced: object, points: float | None) -> float | None:
    judgement = question.build({}).judge(reduced)
    needs_help = judgement.answer is not None and judgement.score < 1
    lesson = (judgement.lesson or question.lesson) if needs_help else None
    if points is None:
        show(tone_of(judgement), question.title, judgement.message, pointer(lesson))
        return _Unmarked() if _nbgrader_task() == "autograde" else None
    earned = float(min(points, round(judgement.score * points, 10)))
    heading = f"{question.title}: {earned:.3g} of {points:g}"
    show(tone_of(judgement), heading, judgement.message, pointer(lesson))
    if judgement.score < 1:
        _tell_validator(judgement.message)
    return earned


def _check_form(name: str, form: Form, reduced: dict[str, object]) -> float | None:
    if _nbgrader_task() == "autograde":
        raise InputError(
            f"{name} is marked from the course's keys, but nbgrader is running without "
            "residgrade's configuration. Run `residgrade grade`, or use the nbgrader_config.py "
            "that `residgrade init` writes."
        )
    try:
        if form.is_undefined(form.read(reduced)):
            raise WrongForm(_UNDEFINED)
        if NotebookState.shows_examples:
            raise WrongForm(f"You are working on the examples. {ID_PROMPT}")
    except WrongForm as error:
        show(Tone.NOTE if isinstance(error, NoAnswer) else Tone.WRONG, name, str(error))
        _tell_validator(str(error))
        return _Unmarked() if _nbgrader_task() else None
    show(Tone.NOTE, f"{name} has the right form", "It is marked after you hand in.")
    # Validate shows only failures. With none it says "Success!", which would be taken for marks.
    if _nbgrader_task() == "validate" and not NotebookState.has_told_validator:
        NotebookState.has_told_validator = True
        _tell_validator(_ONLY_FORM)
        return _Unmarked()
    return None


def _nbgrader_task() -> str | None:
    """What nbgrader is running the notebook for, "validate" or "autograde", if it is."""
    return os.environ.get("NBGRADER_EXECUTION")


def _tell_validator(message: str) -> None:
    """nbgrader's Validate button reports a failed cell's stderr, and none of its displays."""
    if _nbgrader_task() == "validate":
        print(message, file=sys.stderr)
