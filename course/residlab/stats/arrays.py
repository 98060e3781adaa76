"""Array types, random streams, and the checks on a user's arguments."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import numpy as np
from numpy.typing import NDArray

from residlab.errors import InputError

Array = NDArray[Any]
Values = Array | float
Names = str | Iterable[str] | None
Seed = int | np.random.Generator | None


def numbers(values: Any, name: str) -> Array:
    """`values` as finite floats."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("it holds complex numbers")
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be numeric: {error}.") from None
    require(~np.isnan(array), array, f"{name} must not be missing (NaN)")
    require(np.isfinite(array), array, f"{name} must be finite")
    return array


def counts(values: Any, name: str) -> Array:
    """`values` as whole, non-negative floats. Rounding error, as in 0.07 * 100, is forgiven."""
    array = numbers(values, name)
    whole: Array = np.rint(array)
    require(array > -1e-9, array, f"{name} must not be negative")
    require(abs(array - whole) < 1e-9, array, f"{name} must be whole numbers, not fractional")
    require(whole <= 2**53, array, f"{name} must be at most 2^53")
    return whole + 0.0


def require(holds: Any, values: Array, rule: str) -> None:
    """Refuse `values` unless `holds` is true throughout, quoting the first exception."""
    if np.all(holds):
        return
    position = int(np.argmin(holds))
    found = np.broadcast_to(values, np.shape(holds)).flat[position]
    place = f" at position {position}" if np.size(holds) > 1 else ""
    raise InputError(f"{rule}; found {found:.10g}{place}.")


def pick(values: Values, shape: tuple[int, ...], index: Any) -> Array:
    """The entries `index` of `values`, broadcast to `shape`."""
    return np.asarray(np.broadcast_to(values, shape)[index])


def whole_number(value: Any, name: str, low: int, high: int) -> int:
    if not isinstance(value, int | np.integer) or not low <= value <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")
    return int(value)


def column_names(given: Names, argument: str) -> list[str]:
    if given is None or isinstance(given, str):
        return [] if given is None else [given]
    if not isinstance(given, list | tuple) or not all(isinstance(name, str) for name in given):
        raise InputError(f"{argument} takes the name of a column of the data, or a list of names.")
    return list(dict.fromkeys(given))


def generator(seed: Seed, purpose: str | None = "residlab") -> np.random.Generator:
    """Random numbers for one `purpose`, unrelated to any other's and to `default_rng(seed)`.

    Users seed their data with small numbers too, and a residual randomised by the very numbers
    that made its covariate shows a trend. A Generator is used as it stands, since it never repeats
    itself. With no purpose the stream is NumPy's own, which is for making data.
    """
    try:
        if purpose is None or isinstance(seed, np.random.Generator):
            return np.random.default_rng(seed)
        return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[*purpose.encode()]))
    except (TypeError, ValueError):
        raise InputError(f"seed must be a whole number from 0 up, not {seed!r}.") from None


def unknown(what: str, given: object, choices: Iterable[object]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest as a suggestion."""
    names = {str(choice).lower(): str(choice) for choice in choices}
    nearest = get_close_matches(str(given).lower(), names, n=1, cutoff=0.5)
    hint = f" Did you mean '{names[nearest[0]]}'?" if nearest else ""
    listed = ", ".join(list(names.values())[:30]) + (", ..." if len(names) > 30 else "")
    return InputError(f"There is no {what} {given!r}.{hint} Choose from: {listed}.")
