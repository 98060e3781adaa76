"""Scoring an ordinary nbgrader test cell from its outputs."""

import math
import re

from residgrade.common.notebooks import Json, is_failure, joined
from residgrade.common.reasons import Held, Reason

# np.float64(0.5), array(0.), tensor(False), np.False_ and R's "[1] FALSE" all wrap a plain value.
WRAPPED = re.compile(r"(?:\[1\] )?(?:np\.)?(?:\w+\(\[?)?\s*([\w.+-]+?)_?\]?(?:, dtype=[\w.]+)?\)?")


def score_outputs(name: str, outputs: list[Json], points: float) -> float:
    """nbgrader's rule, except that a false, negative or NaN result earns nothing."""
    if any(map(is_failure, outputs)):
        return 0.0
    value = result_value(outputs)
    if value is None:
        return points
    if value > points and not math.isclose(value, points):
        raise Held(
            Reason.FAULTY_TEST,
            f"test {name} ended in {value:g}, which is more than its {points:g} points",
        )
    return min(value, points) if value > 0 else 0.0


def result_value(outputs: list[Json]) -> float | None:
    """The partial credit that the cell's last expression stands for, if it stands for any."""
    results = [output for output in outputs if output["output_type"] == "execute_result"]
    text = joined(results[0]["data"].get("text/plain", "")).strip() if results else ""
    if len(text) > 100 or not (match := WRAPPED.fullmatch(text)):
        return None
    if match[1].lower() == "false":
        return 0.0
    try:
        return float(match[1])
    except ValueError:
        return None
