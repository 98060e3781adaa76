"""Personal cases, as the instructor's side draws, releases and recalls them.

A case's truth comes from the secret alone, and its data are then drawn to fit that truth. So the
released file needs no truth in it, and grading can read the data back instead of drawing them
again, which a new NumPy or residlab might do differently.
"""

import hmac
import inspect
import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from residlab.errors import InputError
from residlab.questions.cases import FORMAT_VERSION, Case, case_index

Given = Mapping[str, Any]
_TRIES = 2000


@dataclass(frozen=True, eq=False)
class Pool:
    """``draw(rng, truth)`` returns what a student is given, or None if that draw is unfair."""

    draw: Callable[[np.random.Generator, Any], Given | None]
    truths: Sequence[Any] = (None,)
    size: int = 48

    def __post_init__(self) -> None:
        if self.size < 1 or not self.truths:
            raise InputError("A pool needs at least one case and one truth.")

    def truth(self, seed: bytes) -> Any:
        return self.truths[_number(seed, "truth") % len(self.truths)]

    def given(self, seed: bytes) -> Given:
        """Plain data, exactly as a student will read it."""
        rng, truth = np.random.default_rng(_number(seed, "data")), self.truth(seed)
        for _ in range(_TRIES):
            # Most draws are thrown away, and the warnings of their fits with them.
            with warnings.catch_warnings(action="ignore"):
                drawn = self.draw(rng, truth)
            if drawn is not None:
                return dict(json.loads(json.dumps(drawn, default=_plain, allow_nan=False)))
        raise InputError(f"No fair case was found in {_TRIES} draws.")

    def recipe(self) -> object:
        return ["".join(inspect.getsource(self.draw).split()), repr(self.truths), self.size]


def pool(
    truths: Sequence[Any] = (None,), size: int = 48
) -> Callable[[Callable[[np.random.Generator, Any], Given | None]], Pool]:
    """Turn a function that draws one case into a pool of ``size`` cases."""
    if callable(truths):
        raise InputError("Write @pool(), with its brackets.")
    return lambda draw: Pool(draw, tuple(truths), size)


def _number(seed: bytes, purpose: str) -> int:
    return int.from_bytes(hmac.digest(seed, purpose.encode(), "sha256"))


def _plain(value: Any) -> object:
    return value.to_dict("list") if hasattr(value, "columns") else value.tolist()


class Deck:
    """All the cases of one assignment under one secret."""

    def __init__(
        self, assignment: str, pools: Mapping[str, Pool], secret: bytes, released: bytes
    ) -> None:
        self._assignment, self._pools, self._secret = assignment, pools, secret
        self._given = self._recall(released)

    def index(self, pool: str, student_id: str) -> int:
        return case_index(self._assignment, pool, student_id, self._pools[pool].size)

    def case(self, pool: str, index: int) -> Case:
        truth = self._pools[pool].truth(self._seed(pool, index))
        return Case({**self.given(pool, index), "truth": truth})

    def given(self, pool: str, index: int) -> Given:
        if (pool, index) not in self._given:
            self._given[pool, index] = self._pools[pool].given(self._seed(pool, index))
        return self._given[pool, index]

    def file(self, cases: Mapping[str, Sequence[Given]]) -> bytes:
        content = {"version": FORMAT_VERSION, "seal": self._seal(cases), "pools": cases}
        return json.dumps(content, separators=(",", ":")).encode() + b"\n"

    def _seed(self, pool: str, index: int) -> bytes:
        label = json.dumps(["case", self._assignment, pool, index])
        return hmac.digest(self._secret, label.encode(), "sha256")

    def _seal(self, cases: object) -> str:
        recipes = {name: pool.recipe() for name, pool in self._pools.items()}
        sealed = json.dumps(["seal", self._assignment, recipes, cases])
        return hmac.new(self._secret, sealed.encode(), "sha256").hexdigest()

    def _recall(self, released: bytes) -> dict[tuple[str, int], Given]:
        """The released cases, if this secret and these pools made them."""
        try:
            content = json.loads(released)
            if content["seal"] != self._seal(content["pools"]):
                return {}
        except (ValueError, KeyError, TypeError):
            return {}
        return {
            (name, index): given
            for name, cases in content["pools"].items()
            for index, given in enumerate(cases)
        }
