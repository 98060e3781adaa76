"""A SymPy expression, judged by its values, so that every equivalent form is right."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from residlab.errors import InputError
from residlab.questions.judgement import Judgement, Mistake, WrongForm
from residlab.questions.kinds import trees
from residlab.questions.kinds.base import Form, Key, listed
from residlab.questions.kinds.plain import Floats, agree, clipped, described, encode, to_floats

_PROBES = 12


def _values(tree: object, symbols: Mapping[str, tuple[float, float]]) -> Floats:
    # Multiples of an irrational step miss round numbers, and differ from symbol to symbol.
    at = {
        name: low + (high - low) * (np.arange(1, _PROBES + 1) * (index + 2) ** 0.4337 % 1)
        for index, (name, (low, high)) in enumerate(symbols.items())
    }
    with np.errstate(all="ignore"):
        return np.broadcast_to(trees.evaluate(tree, at), _PROBES)


@dataclass(frozen=True)
class ExpressionForm(Form):
    kind = "expression"
    symbols: Sequence[str]

    @property
    def in_words(self) -> str:
        return f"a SymPy expression in {listed(self.symbols)}"

    def is_undefined(self, given: object) -> bool:
        return given in ("nan", "inf", "-inf")

    def capture(self, answer: Any) -> object:
        sympy = sys.modules.get("sympy")
        if sympy and isinstance(answer, sympy.Expr):
            return trees.from_sympy(answer)
        if isinstance(answer, Real):
            return encode(to_floats(answer))[0]
        raise WrongForm(f"Found {described(answer)} where a SymPy expression is needed.")

    def parse(self, value: object) -> object:
        _values(value, dict.fromkeys(self.symbols, (0.0, 1.0)))
        return value


@dataclass(frozen=True)
class Expression(Key):
    """A SymPy expression. It is compared by value, so every equivalent form is right.

    Parameters
    ----------
    right
        A formula in text, made of arithmetic, ``sqrt``, ``log``, ``exp``, ``Abs`` and ``sign``.
    symbols
        For each symbol's name, the range of values over which to compare.
    mistakes, hint, why
        As for `Numbers`. Each mistake gives a formula.

    Examples
    --------
    >>> import sympy as sp
    >>> from residlab.questions import Expression
    >>> mu = sp.Symbol("mu")
    >>> Expression("-sqrt(mu)", symbols={"mu": (0.1, 10)}).mark(-mu / sp.sqrt(mu)).score
    1.0
    """

    symbols: Mapping[str, tuple[float, float]] = field(kw_only=True)

    def validate(self) -> None:
        try:
            right, _ = self._expected
        except (WrongForm, SyntaxError) as error:
            raise InputError(f"A formula cannot be read: {error}") from None
        if not np.isfinite(right).all():
            raise InputError(f"{self.right} is not defined over the whole range of its symbols.")

    @property
    def form(self) -> ExpressionForm:
        return ExpressionForm(tuple(self.symbols))

    @cached_property
    def _expected(self) -> tuple[Floats, dict[Mistake, Floats]]:
        def values(formula: str) -> Floats:
            return _values(trees.from_text(formula), self.symbols)

        return values(self.right), {name: values(text) for name, text in self.mistakes.items()}

    def compare(self, given: object) -> Judgement:
        right, mistakes = self._expected
        values, answer = _values(given, self.symbols), clipped(trees.as_text(given), 120)

        def equals(expected: Floats) -> bool:
            # Loose enough for a constant typed to three decimals, such as 1.414.
            scale = 1e-9 + np.abs(np.nan_to_num(expected, posinf=0, neginf=0))
            return bool(agree(values / scale, expected / scale, 5e-4).all())

        with np.errstate(all="ignore"):
            if equals(right):
                return self.correct(answer)
            matches = [mistake for mistake, expected in mistakes.items() if equals(expected)]
        opening = f"You gave {answer}." if matches else f"You gave {answer}, which is not right."
        return self.wrong(0.0, answer, opening, matches)

    def in_words(self, answer: Any) -> str:
        return str(answer)

    def solution(self, name: str) -> str:
        # Left to itself, SymPy reads a name such as beta as its own function.
        symbols = f"{{name: sp.Symbol(name) for name in {list(self.symbols)}}}"
        return f"import sympy as sp\n\n{name} = sp.sympify({self.right!r}, {symbols})"

    def as_code(self, name: str, answer: Any) -> str:
        return f"import sympy as sp\n\n{name} = sp.sympify({answer!r})"
