"""``rl.check``: the one call in every test cell."""

import os
import sys
from typing import Any

from residlab.errors import InputError
from residlab.questions.cases import ID_PROMPT, Session
from residlab.questions.judgement import WrongForm
from residlab.questions.kinds import FORMS
from residlab.questions.kinds.base import Form
from residlab.questions.showing import Tone, pointer, publish, show, tone_of

ANSWER_MIME = "application/vnd.residlab.answer.v1+json"
_FROM_NOTEBOOK: Any = object()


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
    """Check the answer in the variable called ``name``, and return the points that it earns.

    A question of the open assignments gets its diagnosis at once. Any other gives its ``form``
    ("number", "numbers", "choice", "expression", "function" or "plot") and that form's details,
    and the student learns only whether the answer has that form.
    """
    if answer is _FROM_NOTEBOOK:
        answer = sys._getframe(1).f_globals.get(name)
    if os.environ.get("RESIDLAB_GRADING"):
        shape = _open_form(name, details) if form is None else _named_form(form, details)
        reduced = _reduce(shape, name, answer)
        payload = {"question": name, "answer": reduced, "student_id": Session.student_id}
        publish({ANSWER_MIME: payload})
        return _Unmarked()
    if form is None:
        return _check_open(name, _reduce(_open_form(name, details), name, answer), points)
    shape = _named_form(form, details)
    return _check_form(name, shape, _reduce(shape, name, answer))


def _reduce(form: Form, name: str, answer: object) -> dict[str, object]:
    if answer is None:
        advice = ' To choose "none", type its quotation marks.' * form.offers("none")
        return form.refusal(f"No answer: {name} has no value when this check runs.{advice}")
    return form.reduce(answer)


def _open_form(name: str, details: dict[str, Any]) -> Form:
    from residlab.questions.open import find

    if details:
        raise InputError(f'{", ".join(details)} needs a form, such as form="numbers".')
    return find(name).build({}).form


def _named_form(form: str, details: dict[str, Any]) -> Form:
    if form not in FORMS:
        raise InputError(f'"{form}" is not a form. The forms are {", ".join(FORMS)}.')
    try:
        return FORMS[form](**details)
    except TypeError as error:
        raise InputError(f'The details do not fit form="{form}": {error}') from None


def _check_open(name: str, reduced: object, points: float | None) -> float | None:
    from residlab.questions.open import find

    question = find(name)
    judgement = question.build({}).judge(reduced)
    needs_help = judgement.answer is not None and judgement.score < 1
    lesson = (judgement.lesson or question.lesson) if needs_help else None
    if points is None:
        show(tone_of(judgement), question.title, judgement.message, pointer(lesson))
        return _Unmarked() if os.environ.get("NBGRADER_EXECUTION") == "autograde" else None
    earned = float(min(points, round(judgement.score * points, 10)))
    heading = f"{question.title}: {earned:.3g} of {points:g}"
    show(tone_of(judgement), heading, judgement.message, pointer(lesson))
    if judgement.score < 1:
        _tell_validator(judgement.message)
    return earned


def _check_form(name: str, form: Form, reduced: dict[str, object]) -> float | None:
    execution = os.environ.get("NBGRADER_EXECUTION")
    if execution == "autograde":
        raise InputError(
            f"{name} is marked from the course's keys, but nbgrader is running without "
            "residgrade's configuration. Run `residgrade grade`, or use the nbgrader_config.py "
            "that `residgrade init` writes."
        )
    try:
        form.read(reduced)
        if Session.shows_examples:
            raise WrongForm(f"You are working on the examples. {ID_PROMPT}")
    except WrongForm as error:
        show(Tone.NOTE if str(error).startswith("No answer") else Tone.WRONG, name, str(error))
        _tell_validator(str(error))
        return _Unmarked()
    show(Tone.NOTE, f"{name} has the right form", "It is marked after you hand in.")
    return None if execution == "validate" else _Unmarked()


def _tell_validator(message: str) -> None:
    """nbgrader's Validate button reports a failed cell's stderr, and none of its displays."""
    if os.environ.get("NBGRADER_EXECUTION") == "validate":
        print(message, file=sys.stderr)
