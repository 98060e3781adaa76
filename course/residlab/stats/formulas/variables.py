"""Evaluate a formula's expressions on the data, with listed functions only."""

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from residlab.errors import InputError
from residlab.stats.arrays import Array, require, unknown
from residlab.stats.display import listed
from residlab.stats.formulas.syntax import CONSTANTS, MAKE_FACTORS, Node
from residlab.tables.dates import to_dates

MAX_DEGREE = 30
Variable = Any  # numbers or booleans (one column or several), or a pd.Categorical


def column(data: pd.DataFrame, name: str) -> Variable:
    """A column as numbers, booleans or categories. Dates and durations become days."""
    if name not in data.columns:
        raise unknown("column", name, data.columns)
    values = data[name]
    if isinstance(values, pd.DataFrame):
        raise InputError(f"The data have more than one column named '{name}'.")
    return as_variable(values)


def readable_columns(data: pd.DataFrame) -> dict[str, Variable]:
    """Every column but those that hold lists and the like, or that share a name."""
    found = {}
    for name in data.columns:
        with suppress(InputError, TypeError):
            found[name] = column(data, name)
    return found


def as_variable(values: Any) -> Variable:
    series = pd.Series(values)
    if series.dtype == object:
        series = series.infer_objects()
    if series.dtype.kind == "M":
        series = series - series.min()
    if series.dtype.kind == "m":
        series = series.dt.total_seconds() / 86_400
    if series.dtype.kind == "b" and not series.hasnans:
        return series.to_numpy(bool)
    if series.dtype.kind in "iufb":
        return series.to_numpy(float, na_value=np.nan)
    return factor(series)


def factor(values: Any) -> pd.Categorical:
    """Categories with text labels: in their own order if they have one, else sorted as R sorts."""
    if not np.ndim(values):
        raise TypeError("a factor needs a column")
    codes, levels = pd.factorize(values, sort=True)
    labels = [_label(level) for level in levels]
    ordered = list(dict.fromkeys(labels))
    if not isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.kind not in "iufb":
        ordered.sort(key=lambda label: (label.casefold(), label.swapcase()))
    places = np.append(pd.Index(ordered).get_indexer(pd.Index(labels)), -1)
    categories: pd.Index[Any] = pd.Index(ordered)
    return pd.Categorical.from_codes(places[codes], categories, validate=False)


def _label(level: object) -> str:
    if isinstance(level, bool | np.bool_):
        return str(level).upper()
    return str(level).removesuffix(".0") if isinstance(level, float) else str(level)


def like_factor(known: pd.Categorical, values: Any, name: object = "it") -> pd.Categorical:
    """`values` with the levels of `known`, which must include them."""
    labelled = factor(values)
    if len(unseen := labelled.categories.difference(known.categories)):
        seen = listed(list(known.categories))
        raise InputError(
            f"The model has never seen the level {unseen[0]!r} of {name}, only {seen}."
        )
    return labelled.set_categories(known.categories)


def _new_column(data: pd.DataFrame, new: pd.DataFrame, name: str) -> Variable:
    """A column of `new`, read as the column of `data` was."""
    known, values = column(data, name), column(new, name)
    if (dates := data[name].infer_objects()).dtype.kind == "M":
        return _days_since(dates.min(), new[name].infer_objects(), name)
    if isinstance(known, pd.Categorical):
        return like_factor(known, values, name)
    values = as_numbers(values, name)
    if known.dtype == bool:
        require((values == 0) | (values == 1), values, f"{name} must be true or false")
    return values.astype(known.dtype)


def _days_since(origin: pd.Timestamp, dates: "pd.Series[Any]", name: str) -> Variable:
    if dates.dtype.kind != "M":
        dates = to_dates([str(cell) for cell in dates])
    if dates.hasnans or (dates.dt.tz is None) != (origin.tz is None):
        raise InputError(f"{name} must hold dates, as it did in the fitted data.")
    return as_variable(dates - origin)


# Each function below learns its levels, knots or scale from x, and gives its value `at` any rows.


def _factor(x: Variable, *, at: Variable) -> pd.Categorical:
    return factor(x) if at is x else like_factor(factor(x), at, "that factor")


def _relevel(x: Variable, ref: object, *, at: Variable) -> pd.Categorical:
    levels, first = _factor(x, at=at), _label(ref)
    if first not in levels.categories:
        raise unknown("level", first, levels.categories)
    return levels.reorder_categories([first, *levels.categories.drop(first)])


def _size(value: float, x: Array, least: int) -> int:
    most = min(MAX_DEGREE, len(np.unique(x)) - 1)
    if value != int(value) or not least <= value <= most:
        raise ValueError(f"its size must be a whole number from {least} to {most} for this column")
    return int(value)


def _poly(x: Array, degree: float = 1, raw: bool = False, *, at: Array) -> Array:
    """Polynomials that are orthonormal over x, by their three-term recurrence."""
    size = _size(degree, x, 1)
    if raw:
        return np.asarray(at[:, None] ** np.arange(1, size + 1))
    both, fitted = np.append(x, at) - x.mean(), slice(len(x))
    columns = [0 * both, np.full(len(both), len(x) ** -0.5)]
    for _ in range(size):
        column = both * columns[-1]
        for earlier in columns[-2:]:
            column = column - column[fitted] @ earlier[fitted] * earlier
        columns.append(column / np.linalg.norm(column[fitted]))
    return np.column_stack(columns[2:])[len(x) :]


def _spline(x: Array, df: float, *, at: Array) -> Array:
    from scipy.interpolate import BSpline

    inner = np.quantile(x, np.linspace(0, 1, _size(df, x, 3) - 1))
    knots = np.r_[[x.min()] * 4, inner[(x.min() < inner) & (inner < x.max())], [x.max()] * 4]
    return np.asarray(BSpline(knots, np.eye(len(knots) - 4)[:, 1:], 3)(at))


def _natural_spline(x: Array, df: float, *, at: Array) -> Array:
    """The curves that R's ns() spans, in the basis of their heights at the knots."""
    from scipy.interpolate import CubicSpline

    knots = np.unique(np.quantile(x, np.linspace(0, 1, _size(df, x, 1) + 1)))
    curves = CubicSpline(knots, np.eye(len(knots))[:, 1:], bc_type="natural")
    inside = np.clip(at, knots[0], knots[-1])  # beyond which they run straight
    return np.asarray(curves(inside) + curves(inside, 1) * (at - inside)[:, None])


def _scale(x: Array, center: bool = True, scale: bool = True, *, at: Array) -> Array:
    middle = x.mean() if center else 0
    spread = np.sqrt(np.sum((x - middle) ** 2) / (len(x) - 1)) if scale else 1
    return np.asarray((at - middle) / spread)


def _numeric(x: Variable) -> Array:
    return np.asarray(x.codes + 1 if isinstance(x, pd.Categorical) else x, dtype=float)


def _of_one(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A second argument would be a ufunc's place to write, so allow none."""
    return lambda x: function(x)


_UFUNCS = (np.log2, np.log10, np.log1p, np.exp, np.sqrt, np.sin, np.cos, np.floor)
_OF_NUMBERS: dict[str, Callable[..., Any]] = {
    "log": lambda x, base=np.e: np.log(x) / np.log(base),
    **{function.__name__: _of_one(function) for function in _UFUNCS},
    "abs": _of_one(np.abs),
    "qlogis": _of_one(special.logit),
    "round": lambda x, digits=0: np.round(x, int(digits)),
    "ifelse": lambda test, yes, no: np.where(test, yes, no),
    "pmin": lambda x, y: np.minimum(x, y),
    "pmax": lambda x, y: np.maximum(x, y),
    "offset": lambda x: x,
    "cbind": lambda x, y: np.column_stack([x, y]),
}
_LEARNED: dict[str, Callable[..., Any]] = {
    "mean": lambda x, *, at: np.mean(x),
    "sd": lambda x, *, at: np.std(x, ddof=1),
    "scale": _scale,
    "poly": _poly,
    "bs": _spline,
    "ns": _natural_spline,
    **dict.fromkeys(MAKE_FACTORS, _factor),
    "relevel": _relevel,
}
_CONVERSIONS: dict[str, Callable[..., Any]] = {
    "I": lambda x: x,
    "as.numeric": _numeric,
    "as.integer": lambda x: np.trunc(_numeric(x)),
}
FUNCTIONS = _OF_NUMBERS | _LEARNED | _CONVERSIONS
_TAKE_LABELS = {*_CONVERSIONS, *MAKE_FACTORS, "relevel", "==", "!="}
_OPERATORS: dict[tuple[str, int], Callable[..., Any]] = {
    ("+", 1): np.positive,
    ("-", 1): np.negative,
    ("!", 1): np.logical_not,
    ("+", 2): np.add,
    ("-", 2): np.subtract,
    ("*", 2): np.multiply,
    ("/", 2): np.divide,
    ("^", 2): np.power,
    ("&", 2): np.logical_and,
    ("|", 2): np.logical_or,
    ("<", 2): operator.lt,
    (">", 2): operator.gt,
    ("<=", 2): operator.le,
    (">=", 2): operator.ge,
    ("==", 2): operator.eq,
    ("!=", 2): operator.ne,
}


def evaluate(node: Node, data: pd.DataFrame, new: pd.DataFrame | None = None) -> Variable:
    """The expression's value, which must be finite, in every row of `data` or else of `new`.

    Levels, knots and scales always come from `data`.
    """
    with np.errstate(all="ignore"):
        value = _value(node, data, new)
    data = data if new is None else new
    if isinstance(value, pd.Categorical):
        if value.isna().any():
            raise InputError(f"{node} is undefined in some rows.")
        return value
    if np.shape(value)[:1] != (len(data),):
        raise InputError(f"{node} must give one value for each row.")
    finite = np.isfinite(value).reshape(len(data), -1).all(axis=1)
    if not finite.all():
        has_log = any(part.calls("log", "np.log", "log2", "log10") for part in node.walk())
        hint = " A logarithm needs positive values." if has_log else ""
        raise InputError(
            f"{node} is infinite or undefined in {np.sum(~finite):,} of the rows, first in row "
            f"{data.index[int(np.argmin(finite))]}.{hint}"
        )
    return value


def _value(node: Node, data: pd.DataFrame, new: pd.DataFrame | None) -> Variable:
    if node.kind == "name" and node.value in CONSTANTS:
        return CONSTANTS[node.value]
    if node.kind == "name":
        return column(data, node.value) if new is None else _new_column(data, new, node.value)
    if node.kind == "number":
        return np.pi if node.value == "pi" else float(node.value)
    if node.kind == "text":
        return node.value
    if node.operator == "(":
        return _value(node.parts[0], data, new)
    return _call(node, data, new)


def _function(node: Node, name: str) -> Callable[..., Any]:
    if node.kind == "call" and name not in FUNCTIONS:
        error = unknown("formula function", name, FUNCTIONS)
        raise InputError(f"{error} For anything else, add a column to the data.")
    function = FUNCTIONS[name] if node.kind == "call" else _OPERATORS.get((name, len(node.parts)))
    if function is None:
        raise InputError(f"'{node.value}' cannot be used in {node}.")
    return function


def _call(node: Node, data: pd.DataFrame, new: pd.DataFrame | None) -> Variable:
    """The value of a function or an operator."""
    name = node.value.removeprefix("np.")
    function = _function(node, name)

    def checked(value: Variable, part: Node) -> Variable:
        return value if name in _TAKE_LABELS else as_numbers(value, part)

    given, named = [], {}
    rows = None if name in _LEARNED else new  # these learn from the fitted rows
    for part in node.parts:
        if part.operator == "=":
            named[str(part.parts[0])] = _value(part.parts[1], data, rows)
        else:
            given.append(checked(_value(part, data, rows), part))
    if name in _LEARNED and given:
        first = node.parts[0]
        named["at"] = given[0] if new is None else checked(_value(first, data, new), first)
    try:
        return function(*given, **named)
    except InputError:
        raise
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = error if isinstance(error, ValueError) else "its arguments do not suit it"
        raise InputError(f"{node} cannot be computed: {cause}.") from None


def as_numbers(value: Variable, name: object) -> Array:
    if isinstance(value, pd.Categorical | str):
        labels = pd.Series([value] if isinstance(value, str) else value.categories)
        words = labels[pd.to_numeric(labels, errors="coerce").isna()]
        example = (words if len(words) else labels).iloc[0]
        raise InputError(f"{name} must be numeric, but it holds text such as {example!r}.")
    return np.asarray(value, dtype=float)
