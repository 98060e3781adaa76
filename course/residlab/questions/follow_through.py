"""Marks for a step that is right, given the student's own earlier answers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from residlab.questions.authoring import Question
from residlab.questions.judgement import Judgement, WrongForm
from residlab.questions.kinds.base import Key, listed


class EarlierWork:
    """One student's answers so far. ``known`` holds their cases and the right answers."""

    def __init__(self, known: Mapping[str, Any]) -> None:
        self._known = known
        self._own: dict[str, Any] = {}
        self._slipped: set[str] = set()

    def note(self, name: str, key: Key, answer: object, is_right: bool) -> None:
        """Right answers are kept too, since the next step may start from their rounded values."""
        try:
            carried = key.carry(key.form.read(answer))
        except WrongForm:
            return
        if carried is not None:
            self._own[name] = carried
            if not is_right:
                self._slipped.add(name)

    def follow_through(self, question: Question, answer: object, direct: Judgement) -> Judgement:
        """The better of ``direct`` and the judgement that starts from the student's own answers."""
        if direct.answer is None or not self._own.keys() & question.needs:
            return direct
        try:
            with np.errstate(all="ignore"):
                followed = question.build({**self._known, **self._own}).judge(answer)
        except (ArithmeticError, IndexError, ValueError):
            return direct  # The student's numbers lead nowhere, such as to a negative mean.
        if followed.score <= direct.score:
            return direct
        if slips := [need for need in question.needs if need in self._slipped]:
            credit = f"marked from your own {listed(slips)}, so that slip costs you only once"
            return replace(followed, message=f"Follow-through: {credit}. {followed.message}")
        return followed
