"""Numbers and text on their way from a student's process, as JSON, to the judge."""

import math
from collections.abc import Iterable, Iterator, ValuesView
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from residlab.questions.judgement import WrongForm

Floats = NDArray[np.float64]

MOST_VALUES = 200
DAMAGED = "The answer did not arrive in a readable form."
_NOT_FINITE = {"nan": math.nan, "inf": math.inf, "-inf": -math.inf}


def clipped(text: str, length: int) -> str:
    """One printable line of at most ``length`` characters."""
    line = "".join(char if char.isprintable() else " " for char in text[:length])
    return line if len(text) <= length else line[:-1] + "…"


def described(thing: object) -> str:
    return f"a value of type {clipped(type(thing).__name__, 40)}"


def described_error(error: BaseException) -> str:
    reason = error.args[0] if error.args and type(error.args[0]) is str else ""
    return clipped(f"{type(error).__name__}: {reason[:100]}".removesuffix(": "), 100)


def to_floats(answer: object) -> list[float]:
    """The numbers in a scalar, list, tuple, array, Series or SymPy object."""
    return [_to_float(entry) for entry in _entries(answer)]


def _entries(answer: Any) -> list[Any]:
    if isinstance(answer, Iterator):
        # Reading it would empty it, and the next check would see nothing.
        raise WrongForm("The answer is a generator. Wrap it in list(...).")
    if isinstance(answer, list | tuple | range | ValuesView):
        _check_size(len(answer))
        return list(answer)
    shape = getattr(answer, "shape", None)
    if type(shape) is not tuple:
        return [answer]
    _check_size(math.prod(shape))
    if sum(side > 1 for side in shape) > 1:
        raise WrongForm("The answer is a table. Give one row or one column of it.")
    return list(np.asarray(answer).ravel())


def _check_size(size: int) -> None:
    if size > MOST_VALUES:
        raise WrongForm(f"The answer holds {size:,} values, more than the limit of {MOST_VALUES}.")


def _to_float(entry: Any) -> float:
    if isinstance(entry, np.ndarray) and entry.size == 1:
        entry = entry.item()
    if isinstance(entry, str | bytes):
        raise WrongForm("The answer is text. Write numbers without quotation marks.")
    if isinstance(entry, bool | np.bool_):
        raise WrongForm("The answer is True or False where a number is needed.")
    if getattr(entry, "free_symbols", None):
        raise WrongForm("The answer still holds a symbol. Put the numbers in with .subs(...).")
    try:
        number = complex(entry)
    except OverflowError:
        return math.inf
    except (TypeError, ValueError):
        raise WrongForm(f"Found {described(entry)} where a number is needed.") from None
    if abs(number.imag) > 0:
        raise WrongForm("The answer is a complex number. Look for the root of a negative value.")
    return number.real


def encode(numbers: Iterable[float]) -> list[float | str]:
    """JSON has no NaN or infinity, so they travel by name."""
    return [float(number) if math.isfinite(number) else str(float(number)) for number in numbers]


def decode(data: object, most: int = MOST_VALUES) -> Floats:
    """The inverse of ``encode``, for data that anyone may have written."""
    return np.array([_decode_one(entry) for entry in read_list(data, most)], dtype=float)


def _decode_one(entry: object) -> float:
    if type(entry) is float or (type(entry) is int and abs(entry) < 1e308):
        return entry
    if type(entry) is str and entry in _NOT_FINITE:
        return _NOT_FINITE[entry]
    raise WrongForm(DAMAGED)


def read_list(data: object, most: int) -> list[Any]:
    if not isinstance(data, list) or len(data) > most:
        raise WrongForm(DAMAGED)
    return data


def read_text(data: object, length: int) -> str:
    if not isinstance(data, str):
        raise WrongForm(DAMAGED)
    return clipped(data, length)


def agree(given: ArrayLike, expected: ArrayLike, tolerance: ArrayLike) -> NDArray[np.bool_]:
    """Entry by entry. An undefined value agrees with any other undefined value."""
    given, expected = np.asarray(given, dtype=float), np.asarray(expected, dtype=float)
    with np.errstate(all="ignore"):
        near = np.abs(given - expected) <= np.asarray(tolerance) + 1e-12 * np.abs(expected)
    return np.asarray(np.where(np.isfinite(expected), near, ~np.isfinite(given)))


def short_form(numbers: Iterable[float], decimals: int = 3) -> str:
    """Rounded, so that equal answers look the same across a class."""
    return clipped(", ".join(f"{round(float(n), decimals):z.10g}" for n in numbers), 120)
