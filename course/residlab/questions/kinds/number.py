"""A number, or a list of numbers with partial credit."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from residlab.errors import InputError
from residlab.questions import mistakes as slips
from residlab.questions.judgement import Judgement, Mistake, WrongForm
from residlab.questions.kinds.base import THREE_DECIMALS, Form, Key, explaining, listed, you_gave
from residlab.questions.kinds.plain import (
    MOST_VALUES,
    Floats,
    agree,
    decode,
    encode,
    short_form,
    to_floats,
)

_NEAR = 0.1  # an unexplained answer within this share of the right one passes for a slip


@dataclass(frozen=True)
class NumbersForm(Form):
    kind = "numbers"
    length: int

    @property
    def in_words(self) -> str:
        return "one number" if self.length == 1 else f"a list of {self.length} numbers"

    def is_undefined(self, given: Floats) -> bool:
        return not np.isfinite(given).all()

    def capture(self, answer: Any) -> object:
        return encode(to_floats(answer))

    def parse(self, value: object) -> Floats:
        numbers = decode(value)
        if len(numbers) != self.length:
            raise WrongForm(f"The answer should be {self.in_words}, but it holds {len(numbers)}.")
        return numbers


@dataclass(frozen=True)
class NumberForm(NumbersForm):
    kind = "number"
    length: int = field(default=1, init=False)


@dataclass(frozen=True)
class Numbers(Key):
    """A list of numbers, each of which earns an equal share.

    Wrong signs, the wrong order and too few decimals are recognised without being listed.

    Parameters
    ----------
    right
        The right numbers, in order.
    mistakes
        For each `Mistake`, the numbers that it gives.
    hint, why
        A sentence for a wrong answer that no mistake explains, and one for a right answer.
    tolerance
        How far off a number may be. By default three decimals are enough, unless ``relative``
        is given.
    relative
        The same, as a share of the right value. Given both, the wider holds.
    sign_hint
        A sentence for an answer whose only fault is its sign.

    Examples
    --------
    >>> from residlab.questions import Numbers
    >>> Numbers([-0.5, 2]).mark([-0.5, 3]).score
    0.5
    """

    tolerance: float = field(default=math.nan, kw_only=True)
    relative: float = field(default=0.0, kw_only=True)
    sign_hint: str = field(default="", kw_only=True)

    def __post_init__(self) -> None:
        if math.isnan(self.tolerance):
            object.__setattr__(self, "tolerance", 0.0 if self.relative else THREE_DECIMALS)
        super().__post_init__()

    def validate(self) -> None:
        if not 0 < len(self.values) <= MOST_VALUES or not np.isfinite(self.values).all():
            raise InputError(f"The right answer must be 1 to {MOST_VALUES} finite numbers.")
        if not self.tolerance >= 0:
            raise InputError("The tolerance must be 0 or more.")
        if not 0 <= self.relative < 1:
            raise InputError("relative is a share from 0 to below 1, such as 0.01 for 1%.")
        for mistake, gives in self.mistakes.items():
            if np.size(gives) != self.form.length:
                raise InputError(f"'{mistake.name}' must give {self.form.length} number(s).")
        if len(self.values) != self.form.length:
            raise InputError("Number takes one number. Use Numbers for a list.")

    @property
    def form(self) -> NumbersForm:
        return NumbersForm(len(self.values))

    @cached_property
    def values(self) -> Floats:
        """The right numbers, as an array."""
        return _flat(self.right)

    def _allowed_error(self, expected: Floats) -> Floats:
        return np.fmax(self.tolerance, self.relative * np.abs(np.nan_to_num(expected)))

    def _agree(self, given: Floats, expected: Floats, slack: float = 1) -> NDArray[np.bool_]:
        return agree(given, expected, slack * self._allowed_error(expected))

    @cached_property
    def _decimals(self) -> int:
        """Three, or as many more as it takes to show an error that this key would not allow."""
        finest = max(self._allowed_error(self.values).min(), 1e-15)
        return max(3, math.ceil(-math.log10(2 * finest)))

    @cached_property
    def known_mistakes(self) -> Mapping[Mistake, Floats]:
        """The author's mistakes and the slips of sign, less any that give the right answer."""
        right = self.values
        signs = {slips.SIGN_FLIPPED: -right, slips.SIGN_DROPPED: np.abs(right)}
        if (right <= 0).all() or (right >= 0).all():
            signs = {slips.WRONG_SIGN: -right}
        own = {mistake.name for mistake in self.mistakes}
        signs = {
            slip.adding(self.sign_hint): to for slip, to in signs.items() if slip.name not in own
        }
        return {
            mistake: _flat(gives)
            for mistake, gives in {**self.mistakes, **signs}.items()
            if not self._agree(_flat(gives), right).all()
        }

    def within(self, tolerance: float) -> Self:
        """The same key with another tolerance.

        Parameters
        ----------
        tolerance
            How far off a number may be.

        Examples
        --------
        >>> from residlab.questions import Number
        >>> Number(2**0.5).within(0.01).mark(1.41).score
        1.0
        """
        return replace(self, tolerance=tolerance)

    def take(self, entries: Sequence[int]) -> "Numbers":
        """The key for some of these numbers, with the mistakes that show in them.

        Parameters
        ----------
        entries
            Their positions, from 0, in the order in which they are asked for.

        Examples
        --------
        >>> from residlab.questions import calculations
        >>> calculations.floors(4).take([1, 0]).values.tolist()
        [-2.0, -4.0]
        """
        right = self.values[list(entries)]
        given = {slip: _flat(gives)[list(entries)] for slip, gives in self.mistakes.items()}
        visible = {
            slip: gives for slip, gives in given.items() if not self._agree(gives, right).all()
        }
        return replace(self, right=right, mistakes=visible)

    def is_distinct(self) -> bool:
        """Whether every known mistake can be told from the right answer and from the others.

        A pool should reject a draw for which this is false.

        Examples
        --------
        At a mean of 1, the raw residual is also the Pearson residual.

        >>> from residlab.questions import calculations
        >>> [calculations.poisson("pearson", 5, mean).is_distinct() for mean in (1, 2.5)]
        [False, True]
        """
        known = self.known_mistakes
        pairs = combinations([self.values, *known.values()], 2)
        apart = not any(self._agree(one, other, slack=5).all() for one, other in pairs)
        return apart and all(mistake in known for mistake in self.mistakes)

    @property
    def right_answer(self) -> Any:
        return self.values

    def carry(self, given: Floats) -> Any:
        # Zeros throughout would earn the next step's marks without any working.
        return given if np.isfinite(given).all() and given.any() else None

    def is_plausible(self, given: Floats, judgement: Judgement) -> bool:
        """A known mistake, half the entries right, a near miss, or a slipped decimal point."""
        is_near = agree(given, self.values, _NEAR * np.abs(self.values)).all()
        is_shifted = any(
            self._agree(given * 10.0**places, self.values).all() for places in (-2, -1, 1, 2)
        )
        return bool(judgement.mistake or judgement.score >= 0.5 or is_near or is_shifted)

    def in_words(self, answer: Any) -> str:
        return ", ".join(f"{value:.7g}" for value in _flat(answer))

    def solution(self, name: str) -> str:
        return f"{name} = {np.asarray(self.right_answer).tolist()}"

    def compare(self, given: Floats) -> Judgement:
        is_right, answer = self._agree(given, self.values), short_form(given, self._decimals)
        if is_right.all():
            return self.correct(answer)
        matches = self._fitting_mistakes(given, is_right) or self._order_or_rounding(given)
        opening = _opening(answer, is_right, explained=bool(matches))
        if not matches and self._is_close(given):
            opening += " That is close: check your method, and round nothing on the way."
        return self.wrong(float(is_right.mean()), answer, opening, matches)

    def _fitting_mistakes(self, given: Floats, is_right: NDArray[np.bool_]) -> list[Mistake]:
        known = self.known_mistakes
        if not known:
            return []
        agreements = self._agree(given, np.array(list(known.values())))
        return explaining(is_right, dict(zip(known, agreements, strict=True)))

    def _order_or_rounding(self, given: Floats) -> list[Mistake]:
        if self._agree(np.sort(given), np.sort(self.values)).all():
            return [slips.WRONG_ORDER]
        # A close answer with all its digits may as well come from another method.
        is_short = self._is_close(given) and (given == given.round(2)).all()
        return [slips.ROUNDED_EARLY] if is_short else []

    def _is_close(self, given: Floats) -> bool:
        is_whole = (self.values == self.values.round()).all()
        return bool(not is_whole and self._agree(given, self.values, slack=10).all())

    def as_code(self, name: str, answer: Any) -> str:
        typed = [
            repr(round(float(number), self._decimals))
            if np.isfinite(number)
            else f'float("{number}")'
            for number in _flat(answer)
        ]
        return f"{name} = {typed[0]}" if len(typed) == 1 else f"{name} = [{', '.join(typed)}]"


@dataclass(frozen=True)
class Number(Numbers):
    """One number, which is right or wrong.

    Parameters
    ----------
    right
        The right number.
    mistakes, hint, why, tolerance, relative, sign_hint
        As for `Numbers`.

    Examples
    --------
    >>> from residlab.questions import Number
    >>> Number(2**0.5).mark(1.414).score
    1.0
    >>> [Number(3e-6, relative=0.01).mark(answer).score for answer in (3.02e-6, 0)]
    [1.0, 0.0]
    """

    @property
    def form(self) -> NumberForm:
        return NumberForm()

    @property
    def right_answer(self) -> float:
        return float(self.values[0])

    def carry(self, given: Floats) -> float | None:
        return None if super().carry(given) is None else float(given[0])


def _flat(values: Any) -> Floats:
    return np.asarray(values, dtype=float).ravel()


def _opening(answer: str, is_right: NDArray[np.bool_], explained: bool) -> str:
    if not is_right.any():
        return you_gave(answer, explained)
    wrong = (np.flatnonzero(~is_right) + 1).tolist()
    if len(wrong) == 1:
        return f"You gave {answer}. Entry {wrong[0]} is not right."
    return f"You gave {answer}. Entries {listed(wrong)} are not right."
