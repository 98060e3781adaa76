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
from numpy.typing import ArrayLike

from residlab import stats
from residlab.errors import InputError
from residlab.questions.cases import Case, case_index
from residlab.questions.kinds.plain import Floats

Given = Mapping[str, Any]
Draw = Callable[[np.random.Generator, Any], Given | None]
_TRIES = 2000


@dataclass(frozen=True, eq=False)
class Pool:
    """``draw(rng, truth)`` returns what a student is given, or None if that draw is unfair."""

    draw: Draw
    truths: Sequence[Any] = (None,)
    size: int = 48
    balanced: bool = False
    meanings: Mapping[Any, str] | None = None  # each truth, in words

    def __post_init__(self) -> None:
        if self.size < 1 or not self.truths:
            raise InputError("A pool needs at least one case and one truth.")

    def deal_truths(self, seeds: Sequence[bytes]) -> list[Any]:
        """The truth of each case, from its seed."""
        numbers = [_number(seed, "truth") for seed in seeds]
        if self.balanced:  # the cases take the truths in turn, in a secret order
            turns = {number: min(numbers) + turn for turn, number in enumerate(sorted(numbers))}
            numbers = [turns[number] for number in numbers]
        return [self.truths[number % len(self.truths)] for number in numbers]

    def given(self, seed: bytes, truth: Any) -> Given:
        """Plain data, exactly as a student will read it."""
        rng = np.random.default_rng(_number(seed, "data"))
        for _ in range(_TRIES):
            # Most draws are thrown away, and the warnings of their fits with them.
            with warnings.catch_warnings(action="ignore"):
                drawn = self.draw(rng, truth)
            if drawn is None:
                continue
            if not isinstance(drawn, Mapping):
                raise InputError('A pool returns a dictionary, such as {"data": table}, or None.')
            try:
                return dict(json.loads(json.dumps(drawn, default=_plain, allow_nan=False)))
            except ValueError:
                raise InputError("A case holds a missing or infinite value. Drop those.") from None
        raise InputError(f"No fair case was found in {_TRIES} draws.")

    def recipe(self) -> object:
        """What the seal covers. Released cases are read back only while this stays the same."""
        source = "".join(inspect.getsource(self.draw).split())
        recipe = [source, repr(self.truths), self.size]
        return [*recipe, "balanced"] if self.balanced else recipe


def pool(
    truths: Sequence[Any] | Mapping[Any, str] = (None,), size: int = 48, *, balanced: bool = False
) -> Callable[[Draw], Pool]:
    """Turn a function that draws one case into a pool, from which each student's id picks.

    The function takes a random generator and one of the truths. It returns a dictionary of what
    the student is given (numbers, text, arrays, DataFrames), or None to reject an unfair draw.

    Parameters
    ----------
    truths
        What may be planted in a case. Only keys see it. A dictionary gives each truth a sentence,
        which markers and the preview show.
    size
        How many cases to draw.
    balanced
        Give every truth the same number of cases, so that none is the best guess in a class.

    Examples
    --------
    >>> from residlab.questions import pool
    >>> @pool(["low", "high"], size=20, balanced=True)
    ... def trap(rng, truth):
    ...     return {"counts": rng.poisson(9 if truth == "high" else 1, 30)}
    >>> trap.size
    20
    """
    if callable(truths):
        raise InputError("Write @pool(), with its brackets.")
    meanings = truths if isinstance(truths, Mapping) else None
    return lambda draw: Pool(draw, tuple(truths), size, balanced, meanings)


def passes_clearly(model: "stats.Model", **options: Any) -> bool:
    """Whether a model passes `diagnose` so well that another seed is unlikely to raise an alarm.

    A pool can reject the draws in which the right model does not.

    Parameters
    ----------
    model
        The model that the key calls right.
    **options
        For `diagnose`, as the notebook gives them.

    Examples
    --------
    >>> import residlab as rl
    >>> rl.questions.passes_clearly(rl.fit("Days ~ Eth", rl.data.load("quine")))
    False
    """
    diagnosis = stats.diagnose(model, **options)
    return bool(diagnosis.p_value > 0.25 and diagnosis.p_values.min() > 0.05)


def result_column(rng: np.random.Generator, response: ArrayLike, noise: float) -> Floats:
    """A column that results from the response, and looks like any standardised covariate.

    `remedies` will propose it, so only a student who reads its description leaves it out.

    Parameters
    ----------
    rng
        The pool's generator.
    response
        The response, on a scale on which it is roughly symmetric.
    noise
        The standard deviation of the noise that is added to it.

    Examples
    --------
    >>> import numpy as np
    >>> from residlab.questions import result_column
    >>> result_column(np.random.default_rng(0), np.sqrt([0, 1, 4]), noise=0)
    array([-1.22,  0.  ,  1.22])
    """
    values = np.asarray(response, dtype=float) + rng.normal(0, noise, np.size(response))
    return np.asarray((values - values.mean()) / values.std()).round(2)


def _number(seed: bytes, purpose: str) -> int:
    return int.from_bytes(hmac.digest(seed, purpose.encode(), "sha256"))


def _plain(value: Any) -> object:
    if hasattr(value, "columns"):
        return value.to_dict("list")
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"A case cannot hold a {type(value).__name__}. Make it a number or text.")


class DrawnPools:
    """All the cases of one assignment under one secret."""

    def __init__(
        self, assignment: str, pools: Mapping[str, Pool], secret: bytes, released: bytes
    ) -> None:
        self._assignment, self._pools, self._secret = assignment, pools, secret
        self._given = self._recall(released)
        self._with_truth: dict[tuple[str, int], Given] = {}
        self._seeds = {
            name: [self._seed(name, index) for index in range(pool.size)]
            for name, pool in pools.items()
        }
        self._truths = {name: pool.deal_truths(self._seeds[name]) for name, pool in pools.items()}

    def index(self, pool: str, student_id: str) -> int:
        return case_index(self._assignment, pool, student_id, self._pools[pool].size)

    def case(self, pool: str, index: int) -> Case:
        """What the student is given, with its truth. Every reading has the same values inside."""
        values = {**self.given(pool, index), "truth": self._truths[pool][index]}
        return Case(self._with_truth.setdefault((pool, index), values))

    def given(self, pool: str, index: int) -> Given:
        if (pool, index) not in self._given:
            seed, truth = self._seeds[pool][index], self._truths[pool][index]
            self._given[pool, index] = self._pools[pool].given(seed, truth)
        return self._given[pool, index]

    def _seed(self, pool: str, index: int) -> bytes:
        label = json.dumps(["case", self._assignment, pool, index])
        return hmac.digest(self._secret, label.encode(), "sha256")

    def seal(self, cases: object) -> str:
        """Proof that this secret and these pools made the cases."""
        recipes = {name: pool.recipe() for name, pool in self._pools.items()}
        sealed = json.dumps(["seal", self._assignment, recipes, cases])
        return hmac.new(self._secret, sealed.encode(), "sha256").hexdigest()

    def _recall(self, released: bytes) -> dict[tuple[str, int], Given]:
        """The released cases, if this secret and these pools made them."""
        try:
            content = json.loads(released)
            if content["seal"] != self.seal(content["pools"]):
                return {}
        except (ValueError, KeyError, TypeError):
            return {}
        return {
            (name, index): given
            for name, cases in content["pools"].items()
            for index, given in enumerate(cases)
        }
