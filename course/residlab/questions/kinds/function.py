"""A function, judged by what it returns for a few inputs."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from residlab.errors import InputError
from residlab.questions.judgement import Judgement, Mistake, WrongForm
from residlab.questions.kinds.base import THREE_DECIMALS, Form, Key, explaining, sentences
from residlab.questions.kinds.plain import (
    DAMAGED,
    Floats,
    agree,
    decode,
    described,
    described_error,
    encode,
    read_list,
    read_text,
    short_form,
    to_floats,
)

Outcome = Floats | str  # the numbers that a call returned, or why there were none


@dataclass(frozen=True)
class FunctionForm(Form):
    kind = "function"
    inputs: Sequence[Sequence[Any]]  # the arguments of each call; a list arrives as an array

    @property
    def in_words(self) -> str:
        return f"a function, which will be called as in f{_typed(self.inputs[0])}"

    def is_undefined(self, given: list[Outcome]) -> bool:
        return any(not isinstance(out, str) and not np.isfinite(out).all() for out in given)

    def request(self) -> dict[str, object]:
        return {"kind": self.kind, "inputs": json.dumps(self.inputs)}

    def capture(self, answer: Any) -> object:
        if not callable(answer):
            raise WrongForm(f"Found {described(answer)} where a function is needed.")
        return [_call(answer, arguments) for arguments in self.inputs]

    def parse(self, value: object) -> list[Outcome]:
        outcomes = [
            read_text(outcome, 200) if isinstance(outcome, str) else decode(outcome)
            for outcome in read_list(value, len(self.inputs))
        ]
        if len(outcomes) != len(self.inputs):
            raise WrongForm(DAMAGED)
        if all(isinstance(outcome, str) for outcome in outcomes):
            raise WrongForm(_report(self.inputs[0], outcomes[0]))
        return outcomes


def _call(function: Callable[..., object], arguments: Sequence[Any]) -> object:
    try:
        result = function(*(np.array(a) if isinstance(a, list) else a for a in arguments))
        if result is None:
            return "returned nothing (it needs a return statement)"
        return encode(to_floats(result))
    except WrongForm:
        return "did not return real numbers"
    except (Exception, SystemExit) as error:
        return f"raised {described_error(error)}"


def _typed(arguments: Sequence[Any]) -> str:
    return f"({', '.join(map(str, arguments))})"


def _report(arguments: Sequence[Any], outcome: Outcome) -> str:
    happened = outcome if isinstance(outcome, str) else f"returned {short_form(outcome)}"
    return f"Called with {_typed(arguments)}, your function {happened}."


@dataclass(frozen=True)
class Function(Key):
    """A function, which earns an equal share for each call that it gets right.

    Parameters
    ----------
    right
        A function that is right. It never enters the student's process.
    inputs
        The arguments of each call, which students can see. A list arrives as a NumPy array.
    tolerance, mistakes, hint, why
        As for `Numbers`. Each mistake gives a function.

    Examples
    --------
    >>> from residlab.questions import Function
    >>> Function(abs, inputs=[(-2,), (3,)]).mark(lambda x: x).score
    0.5
    """

    inputs: Sequence[Sequence[Any]] = field(kw_only=True)
    tolerance: float = field(default=THREE_DECIMALS, kw_only=True)

    def validate(self) -> None:
        if not self.inputs or not all(isinstance(call, tuple | list) for call in self.inputs):
            raise InputError("inputs must be a list of calls, such as [(0, 2.0), (3, 1.5)].")

    @property
    def form(self) -> FunctionForm:
        return FunctionForm(self.inputs)

    def _outcomes(self, function: object) -> list[Outcome]:
        try:
            outcomes: list[Outcome] = self.form.read(self.form.reduce(function))
        except WrongForm as error:
            raise InputError(f"A function of the key fails. {error}") from None
        return outcomes

    @cached_property
    def _expected(self) -> list[Outcome]:
        outcomes = self._outcomes(self.right)
        for arguments, outcome in zip(self.inputs, outcomes, strict=True):
            if isinstance(outcome, str) or not np.isfinite(outcome).all():
                raise InputError(f"The right function fails. {_report(arguments, outcome)}")
        return outcomes

    @cached_property
    def _mistaken(self) -> dict[Mistake, list[Outcome]]:
        return {mistake: self._outcomes(function) for mistake, function in self.mistakes.items()}

    def _agreement(self, given: list[Outcome], expected: list[Outcome]) -> Any:
        """For each call, whether the two had the same outcome."""

        def same(one: Outcome, other: Outcome) -> bool:
            # math.log(0) raises where np.log(0) ends in NaN, and the mistake is the same.
            first, second = ([np.nan] if isinstance(o, str) else o for o in (one, other))
            return len(first) == len(second) and bool(agree(first, second, self.tolerance).all())

        return np.array([same(*pair) for pair in zip(given, expected, strict=True)])

    def compare(self, given: list[Outcome]) -> Judgement:
        is_right = self._agreement(given, self._expected)
        answer = f"right on {is_right.sum()} of {len(given)} calls"
        if is_right.all():
            return self.correct(answer)
        agreements = {name: self._agreement(given, gives) for name, gives in self._mistaken.items()}
        first = int(np.argmin(is_right))
        opening = sentences(f"It is {answer}.", _report(self.inputs[first], given[first]))
        return self.wrong(float(is_right.mean()), answer, opening, explaining(is_right, agreements))

    def in_words(self, answer: Any) -> str:
        calls = zip(self.inputs, self._outcomes(answer), strict=True)
        return "; ".join(
            f"{_typed(arguments)}: {out if isinstance(out, str) else short_form(out)}"
            for arguments, out in calls
        )

    def solution(self, name: str) -> str:
        calls = [[np.asarray(argument).tolist() for argument in call] for call in self.inputs]
        results = [np.asarray(result).tolist() for result in self._expected]
        return (
            f"import numpy as np\n\n\ndef {name}(*arguments):\n"
            "    call = [np.asarray(argument).tolist() for argument in arguments]\n"
            f"    return {results}[{calls}.index(call)]"
        )

    def as_code(self, name: str, answer: Any) -> str:
        return f"from {answer.__module__} import {answer.__name__} as {name}"
