"""A SymPy expression, judged by its values, so that every equivalent form is right.

It travels as a JSON tree, such as ``["Mul", -1.0, ["Pow", ["Symbol", "mu"], 0.5]]``. A tree holds
only numbers, symbols and the operations below, so it can be evaluated without SymPy and without
running anything that a student wrote.
"""

import ast
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from residlab.errors import InputError
from residlab.parsing import parse_expression
from residlab.questions.judgement import Judgement, Mistake, WrongForm
from residlab.questions.kinds.base import Form, Key, listed, you_gave
from residlab.questions.kinds.plain import (
    DAMAGED,
    Floats,
    agree,
    clipped,
    decode,
    described,
    encode,
    read_list,
    read_text,
    to_floats,
)

_PROBES = 12  # the points at which two expressions are compared
MOST_NODES = 200
_TOO_LONG = f"The expression has more than {MOST_NODES} parts. Simplify it first."
# Each operation, with how many arguments it takes (None: any number).
_OPERATIONS: dict[str, tuple[Callable[..., Any], int | None]] = {
    "Add": (lambda *terms: sum(terms), None),
    "Mul": (lambda *factors: math.prod(factors), None),
    "Pow": (np.power, 2),
    "log": (np.log, 1),
    "exp": (np.exp, 1),
    "Abs": (np.abs, 1),
    "sign": (np.sign, 1),
}
_GREEK = str.maketrans({"μ": "mu", "µ": "mu", "σ": "sigma", "η": "eta", "θ": "theta", "\\": ""})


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
            return _tree_of_sympy(answer)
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
            return _values(_tree_of_text(formula), self.symbols)

        return values(self.right), {name: values(text) for name, text in self.mistakes.items()}

    def compare(self, given: object) -> Judgement:
        right, mistakes = self._expected
        values, answer = _values(given, self.symbols), clipped(_as_text(given), 120)

        def equals(expected: Floats) -> bool:
            # Loose enough for a constant typed to three decimals, such as 1.414.
            scale = 1e-9 + np.abs(np.nan_to_num(expected, posinf=0, neginf=0))
            return bool(agree(values / scale, expected / scale, 5e-4).all())

        with np.errstate(all="ignore"):
            if equals(right):
                return self.correct(answer)
            matches = [mistake for mistake, expected in mistakes.items() if equals(expected)]
        return self.wrong(0.0, answer, you_gave(answer, explained=bool(matches)), matches)

    def as_code(self, name: str, answer: Any) -> str:
        # Left to itself, SymPy reads a name such as beta as its own function.
        symbols = f"{{name: sp.Symbol(name) for name in {list(self.symbols)}}}"
        return f"import sympy as sp\n\n{name} = sp.sympify({answer!r}, {symbols})"


def _values(tree: object, symbols: Mapping[str, tuple[float, float]]) -> Floats:
    # Multiples of an irrational step miss round numbers, and differ from symbol to symbol.
    at = {
        name: low + (high - low) * (np.arange(1, _PROBES + 1) * (index + 2) ** 0.4337 % 1)
        for index, (name, (low, high)) in enumerate(symbols.items())
    }
    with np.errstate(all="ignore"):
        return np.broadcast_to(_evaluate(tree, at), _PROBES)


def _spend(budget: Iterator[int]) -> None:
    if next(budget, None) is None:
        raise WrongForm(_TOO_LONG)


def _tree_of_sympy(expression: Any, budget: Iterator[int] | None = None) -> object:
    budget = budget or iter(range(MOST_NODES))
    _spend(budget)
    if expression.is_Symbol:
        return ["Symbol", clipped(expression.name, 30).translate(_GREEK)]
    if not expression.args:
        return encode(to_floats(expression))[0]
    operation = type(expression).__name__
    if operation not in _OPERATIONS:
        raise WrongForm(
            f"The expression holds {clipped(operation, 30)}. Use only arithmetic, roots, log, exp, "
            "Abs and sign. To work out a limit, sum or integral, call .doit()."
        )
    return [operation, *(_tree_of_sympy(argument, budget) for argument in expression.args)]


def _tree_of_text(formula: str) -> object:
    """The tree of a formula in a key, such as ``"-sqrt(2 * mu)"``."""
    return _tree_of_syntax(parse_expression(formula))


def _tree_of_syntax(node: ast.expr) -> object:
    match node:
        case ast.Constant(int(number) | float(number)):
            return float(number)
        case ast.Name("nan"):
            return "nan"
        case ast.Name(name):
            return ["Symbol", name]
        case ast.UnaryOp(ast.UAdd(), operand):
            return _tree_of_syntax(operand)
        case ast.UnaryOp(ast.USub(), operand):
            return ["Mul", -1.0, _tree_of_syntax(operand)]
        case ast.Call(ast.Name("sqrt"), [argument]):
            return ["Pow", _tree_of_syntax(argument), 0.5]
        case ast.Call(ast.Name(name), [argument]) if name in _OPERATIONS:
            return [name, _tree_of_syntax(argument)]
        case ast.BinOp(left, ast.Sub(), right):
            return ["Add", _tree_of_syntax(left), ["Mul", -1.0, _tree_of_syntax(right)]]
        case ast.BinOp(left, ast.Div(), right):
            return ["Mul", _tree_of_syntax(left), ["Pow", _tree_of_syntax(right), -1.0]]
        case ast.BinOp(left, ast.Add() | ast.Mult() | ast.Pow() as operator, right):
            name = {ast.Add: "Add", ast.Mult: "Mul", ast.Pow: "Pow"}[type(operator)]
            return [name, _tree_of_syntax(left), _tree_of_syntax(right)]
    raise InputError(
        f"A formula may use + - * / **, sqrt, log, exp, Abs and sign, not {ast.unparse(node)}."
    )


def _evaluate(tree: object, at: Mapping[str, Floats], budget: Iterator[int] | None = None) -> Any:
    """The tree's values at the given points. Validates as it goes, since a tree may be forged."""
    budget = budget or iter(range(MOST_NODES))
    _spend(budget)
    if not isinstance(tree, list):
        return decode([tree])[0]
    if len(read_list(tree, MOST_NODES)) < 2:
        raise WrongForm(DAMAGED)
    name, arguments = read_text(tree[0], 30), tree[1:]
    if name == "Symbol":
        symbol = read_text(arguments[0], 30)
        if symbol not in at:
            raise WrongForm(f"The expression holds {symbol}. It may hold only {', '.join(at)}.")
        return at[symbol]
    if name not in _OPERATIONS or _OPERATIONS[name][1] not in (None, len(arguments)):
        raise WrongForm(DAMAGED)
    return _OPERATIONS[name][0](*(_evaluate(argument, at, budget) for argument in arguments))


def _as_text(tree: Any) -> str:
    """A tree that ``_evaluate`` has accepted, written out."""
    match tree:
        case ["Symbol", name, *_]:
            return read_text(name, 30)
        case ["Add", *terms]:
            return " + ".join(map(_as_text, terms)).replace("+ -", "- ")
        case ["Mul", -1, *factors] if factors:
            return "-" + _as_text(["Mul", *factors])
        case ["Mul", *factors]:
            above = [_grouped(factor, "Add") for factor in factors if not _divisor(factor)]
            below = [_grouped(under, "Add", "Mul") for under in map(_divisor, factors) if under]
            return "/".join(["*".join(above) or "1", *below])
        case ["Pow", *_] if _divisor(tree):
            return _as_text(["Mul", tree])
        case ["Pow", base, 0.5]:
            return f"sqrt({_as_text(base)})"
        case ["Pow", *parts]:
            return "**".join(_grouped(part, "Add", "Mul", "Pow") for part in parts)
        case [name, argument]:
            return f"{name}({_as_text(argument)})"
    return f"{float(tree):.6g}"


def _divisor(tree: object) -> object:
    """What a negative power divides by, or None."""
    match tree:
        case ["Pow", base, float(power)] if power < 0:
            return base if power == -1 else ["Pow", base, -power]
    return None


def _grouped(tree: object, *operations: str) -> str:
    is_compound = isinstance(tree, list) and tree[0] in operations
    return f"({_as_text(tree)})" if is_compound else _as_text(tree)
