"""Marks for a step that is right, given the student's own earlier answers."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from residlab.questions.judgement import Judgement
from residlab.questions.kinds.base import Key, listed

Build = Callable[[Mapping[str, Any]], Key]  # a question's key, from cases and earlier answers


class EarlierWork:
    """One student's answers so far. ``known`` holds their cases and the right answers.

    An invented number could make the next step trivial, so unless ``carries_anything``, marks
    follow only from an answer that honest work could have led to.
    """

    def __init__(self, known: Mapping[str, Any], carries_anything: bool) -> None:
        self._known, self._carries_anything = known, carries_anything
        self._own: dict[str, Any] = {}  # the answers from which marks may follow
        self._slipped: set[str] = set()  # those of them that are wrong
        self._implausible: dict[str, Any] = {}  # the answers from which no marks follow

    def judge(
        self, name: str, answer: object, key: Key, needs: Sequence[str], build: Build
    ) -> Judgement:
        """Judge by ``key``, or by the key for the student's own answers if that is better."""
        direct = key.judge(answer)
        if direct.answer is None:
            return direct
        tried = [(key, direct)]
        if direct.score < 1 and self._own.keys() & needs:
            tried += self._starting_from(self._own, build, answer)
        self._remember(name, answer, tried)
        _, best = max(tried, key=lambda pair: pair[1].score)
        slips = [need for need in needs if need in self._slipped]
        if best is not direct and slips:
            credit = f"marked from your own {listed(slips)}, so that slip costs you only once"
            return replace(best, message=f"Follow-through: {credit}. {best.message}")
        invented = [need for need in needs if need in self._implausible]
        if best.score < 1 and invented:
            followed = self._starting_from(self._own | self._implausible, build, answer)
            if any(judgement.score > best.score for _, judgement in followed):
                refusal = (
                    f"This follows from your own {listed(invented)}. But that is not near the "
                    "right value, and no known slip leads to it, so no marks follow from it."
                )
                return Judgement(best.score, refusal, answer=best.answer)
        return best

    def _starting_from(
        self, own: Mapping[str, Any], build: Build, answer: object
    ) -> list[tuple[Key, Judgement]]:
        """The key that these earlier answers lead to, with its judgement, unless there is none."""
        try:
            # A wrong choice of model may well draw a warning from its fit.
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                key = build({**self._known, **own})
                return [(key, key.judge(answer))]
        except (ArithmeticError, IndexError, ValueError):
            return []  # The student's numbers lead nowhere, such as to a negative mean.

    def _remember(self, name: str, answer: object, tried: Sequence[tuple[Key, Judgement]]) -> None:
        """Right answers are kept too, since the next step may start from their rounded values."""
        key, direct = tried[0]
        given = key.form.read(answer)
        if (carried := key.carry(given)) is None:
            return
        is_plausible = any(other.is_plausible(given, judgement) for other, judgement in tried)
        if is_plausible or self._carries_anything:
            self._own[name] = carried
            if direct.score < 1:
                self._slipped.add(name)
        else:
            self._implausible[name] = carried
