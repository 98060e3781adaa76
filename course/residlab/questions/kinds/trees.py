"""Formulas as JSON trees, such as ``["Mul", -1.0, ["Pow", "mu", 0.5]]``.

A tree holds only numbers, symbols and the operations below, so it can be evaluated without
SymPy and without running anything that a student wrote.
"""

import ast
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from residlab.errors import InputError
from residlab.parsing import parse_expression
from residlab.questions.judgement import WrongForm
from residlab.questions.kinds.plain import (
    DAMAGED,
    Floats,
    clipped,
    decode,
    encode,
    read_list,
    read_text,
    to_floats,
)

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


def _spend(budget: Iterator[int]) -> None:
    if next(budget, None) is None:
        raise WrongForm(_TOO_LONG)


def from_sympy(expression: Any, budget: Iterator[int] | None = None) -> object:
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
    return [operation, *(from_sympy(argument, budget) for argument in expression.args)]


def from_text(formula: str) -> object:
    """The tree of a formula in a key, such as ``"-sqrt(2 * mu)"``."""
    return _from_python(parse_expression(formula))


def _from_python(node: ast.expr) -> object:
    match node:
        case ast.Constant(int(number) | float(number)):
            return float(number)
        case ast.Name("nan"):
            return "nan"
        case ast.Name(name):
            return ["Symbol", name]
        case ast.UnaryOp(ast.UAdd(), operand):
            return _from_python(operand)
        case ast.UnaryOp(ast.USub(), operand):
            return ["Mul", -1.0, _from_python(operand)]
        case ast.Call(ast.Name("sqrt"), [argument]):
            return ["Pow", _from_python(argument), 0.5]
        case ast.Call(ast.Name(name), [argument]) if name in _OPERATIONS:
            return [name, _from_python(argument)]
        case ast.BinOp(left, ast.Sub(), right):
            return ["Add", _from_python(left), ["Mul", -1.0, _from_python(right)]]
        case ast.BinOp(left, ast.Div(), right):
            return ["Mul", _from_python(left), ["Pow", _from_python(right), -1.0]]
        case ast.BinOp(left, ast.Add() | ast.Mult() | ast.Pow() as operator, right):
            name = {ast.Add: "Add", ast.Mult: "Mul", ast.Pow: "Pow"}[type(operator)]
            return [name, _from_python(left), _from_python(right)]
    raise InputError(
        f"A formula may use + - * / **, sqrt, log, exp, Abs and sign, not {ast.unparse(node)}."
    )


def evaluate(tree: object, at: Mapping[str, Floats], budget: Iterator[int] | None = None) -> Any:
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
    return _OPERATIONS[name][0](*(evaluate(argument, at, budget) for argument in arguments))


def as_text(tree: Any) -> str:
    """A tree that ``evaluate`` has accepted, written out."""
    match tree:
        case ["Symbol", name, *_]:
            return read_text(name, 30)
        case ["Add", *terms]:
            return " + ".join(map(as_text, terms)).replace("+ -", "- ")
        case ["Mul", -1, *factors] if factors:
            return "-" + as_text(["Mul", *factors])
        case ["Mul", *factors]:
            above = [_grouped(factor, "Add") for factor in factors if not _divisor(factor)]
            below = [_grouped(under, "Add", "Mul") for under in map(_divisor, factors) if under]
            return "/".join(["*".join(above) or "1", *below])
        case ["Pow", *_] if _divisor(tree):
            return as_text(["Mul", tree])
        case ["Pow", base, 0.5]:
            return f"sqrt({as_text(base)})"
        case ["Pow", *parts]:
            return "**".join(_grouped(part, "Add", "Mul", "Pow") for part in parts)
        case [name, argument]:
            return f"{name}({as_text(argument)})"
    return f"{float(tree):.6g}"


def _divisor(tree: object) -> object:
    """What a negative power divides by, or None."""
    match tree:
        case ["Pow", base, float(power)] if power < 0:
            return base if power == -1 else ["Pow", base, -power]
    return None


def _grouped(tree: object, *operations: str) -> str:
    is_compound = isinstance(tree, list) and tree[0] in operations
    return f"({as_text(tree)})" if is_compound else as_text(tree)
