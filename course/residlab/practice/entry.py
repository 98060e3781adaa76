"""Read what a student types into a box: a number, or arithmetic as the lessons write it."""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from residlab.questions.judgement import WrongForm

_LONGEST = 200
_SYMBOLS = {
    "−": "-",
    "×": "*",
    "·": "*",
    "÷": "/",
    "^": "**",
    "²": "**2",
    "[": "(",
    "]": ")",
    "φ⁻¹": "norm.ppf",
}
_MODULES = re.compile(r"\b(?:(?:np|numpy|math|sympy|sp|scipy|stats|special)\.)+")
_ROOT_OF_NUMBER = re.compile(r"√\s*([\d.]+)")
_UNWRITTEN_TIMES = re.compile(r"(?<=[\d)])\s*(?=\(|sqrt|log|ln|exp)")
_CONSTANTS = {"e": np.e, "nan": np.nan, "undefined": np.nan, "inf": np.nan}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_OF_ONE_NUMBER: dict[str, Callable[..., Any]] = {
    "sqrt": np.sqrt,
    "log": np.log,
    "ln": np.log,
    "exp": np.exp,
    "abs": np.abs,
    "sign": np.sign,
    "norm.ppf": special.ndtri,
    "norm.cdf": special.ndtr,
}
_OF_TWO_NUMBERS: dict[str, Callable[..., Any]] = {
    "xlogy": special.xlogy,
    "poisson.cdf": lambda y, mean: special.pdtr(y, mean) if y >= 0 else np.float64(0),
    "poisson.pmf": lambda y, mean: mean**y * np.exp(-mean) / special.gamma(y + 1),
}


def read_entry(entry: str) -> float:
    """The entry's value. Only arithmetic and the functions above are ever run."""
    if not entry.strip():
        raise WrongForm("Fill in every box first.")
    try:
        if len(entry) > _LONGEST:
            raise ValueError
        with np.errstate(all="ignore"):
            return float(_value(ast.parse(_as_python(entry), mode="eval").body))
    except (SyntaxError, ValueError):
        raise WrongForm(
            f'"{entry[:40]}" is not a number. Type one such as -0.632, or arithmetic such as '
            "-sqrt(0.4). You may use sqrt, log, exp, norm.ppf and poisson.cdf."
        ) from None


def _as_python(entry: str) -> str:
    text = _MODULES.sub("", entry.strip().lower())
    for symbol, python in _SYMBOLS.items():
        text = text.replace(symbol, python)
    if not any(name in text for name in _OF_TWO_NUMBERS):
        text = text.replace(",", ".")  # a decimal comma
    text = _ROOT_OF_NUMBER.sub(r"sqrt(\1)", text).replace("√", "sqrt")
    return _UNWRITTEN_TIMES.sub("*", text)


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Constant(int(number) | float(number)):
            return np.float64(number)
        case ast.Name(name) if name in _CONSTANTS:
            return np.float64(_CONSTANTS[name])
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(operand))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(left), _value(right))
        case ast.Call(function, [x], []) if (name := ast.unparse(function)) in _OF_ONE_NUMBER:
            return _OF_ONE_NUMBER[name](_value(x))
        case ast.Call(function, [x, y], []) if (name := ast.unparse(function)) in _OF_TWO_NUMBERS:
            return _OF_TWO_NUMBERS[name](_value(x), _value(y))
    raise ValueError
