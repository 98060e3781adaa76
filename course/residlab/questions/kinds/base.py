"""What every kind of question shares."""

import sys
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from residlab.errors import InputError
from residlab.questions.judgement import Judgement, Mistake, NoAnswer, WrongForm
from residlab.questions.kinds.plain import DAMAGED, described_error, read_text

# Accepts three decimals, also when the last is one off because a square root was rounded.
THREE_DECIMALS = 0.0009
FORMS: dict[str, type["Form"]] = {}  # by the name that a test cell gives as ``form``


@dataclass(frozen=True)
class Form(ABC):
    """The shape of an answer. It holds nothing secret, so it may enter a student's process.

    Its fields, if it has any, are written into the test cell as arguments of `check`.
    """

    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        FORMS[cls.kind] = cls

    @abstractmethod
    def capture(self, answer: Any) -> object:
        """The student's live object as JSON data of bounded size."""

    @abstractmethod
    def parse(self, value: object) -> Any:
        """Validate what ``capture`` gave. A student may have forged it."""

    @property
    @abstractmethod
    def in_words(self) -> str:
        """What to give, as it ends the sentence "Set x to ..."."""

    def request(self) -> dict[str, object]:
        """Everything that ``capture`` depends on, so that a judge can tell it asked the same."""
        return {"kind": self.kind}

    def offers(self, option: str) -> bool:
        """Whether the student may choose this word."""
        return False

    def reduce(self, answer: object) -> dict[str, object]:
        """``capture``, with whatever goes wrong turned into a stated reason."""
        try:
            if answer is None or answer is Ellipsis:
                raise NoAnswer("No answer was given.")
            # nbgrader gives 0 to a cell that writes to stderr, as a student's function might.
            with (
                warnings.catch_warnings(action="ignore"),
                np.errstate(all="ignore"),
                redirect_stderr(sys.stdout),
            ):
                return {**self.request(), "value": self.capture(answer)}
        except WrongForm as error:
            return self.refusal(error)
        except (Exception, SystemExit) as error:
            return self.refusal(WrongForm(f"Reading the answer raised {described_error(error)}."))

    def refusal(self, reason: WrongForm) -> dict[str, object]:
        """What travels in place of an answer that could not be captured."""
        problem = {"problem": read_text(str(reason), 300), "blank": isinstance(reason, NoAnswer)}
        return self.request() | problem

    def read(self, reduced: object) -> Any:
        """The inverse of `reduce`. Raises WrongForm with the reason, if no answer came."""
        if not isinstance(reduced, dict) or reduced.get("kind") != self.kind:
            raise WrongForm(DAMAGED)
        if "problem" in reduced:
            refusal = NoAnswer if reduced.get("blank") is True else WrongForm
            raise refusal(read_text(reduced["problem"], 300))
        return self.parse(reduced.get("value"))

    def is_undefined(self, given: Any) -> bool:
        """Whether it holds NaN or infinity. No right answer does, but a known mistake may."""
        return False


@dataclass(frozen=True)
class Key(ABC):
    """The right answer, and the answer that each known mistake gives."""

    right: Any
    mistakes: Mapping[Mistake, Any] = field(default_factory=dict, kw_only=True)
    hint: str = field(default="", kw_only=True)  # for a wrong answer that matches no mistake
    why: str = field(default="", kw_only=True)  # for a right answer

    def __post_init__(self) -> None:
        if not isinstance(self.mistakes, Mapping) or {*map(type, self.mistakes)} - {Mistake}:
            raise InputError('Write mistakes as {Mistake("name", "message"): what_it_gives}.')
        self.validate()

    def validate(self) -> None:  # noqa: B027 (a kind may have nothing to check)
        """Raise InputError if this key could not work."""

    @property
    @abstractmethod
    def form(self) -> Form:
        """The shape that an answer must have."""

    @abstractmethod
    def compare(self, given: Any) -> Judgement:
        """Judge what the form has read."""

    def as_code(self, name: str, answer: Any) -> str:
        """What a student would type to give ``answer``, which is a value of ``mistakes``."""
        return f"{name} = {answer!r}"

    def solution(self, name: str) -> str:
        """Code that gives the right answer, and holds no method."""
        return self.as_code(name, self.right)

    def in_words(self, answer: Any) -> str:
        """The right answer or a value of ``mistakes``, for a person to read."""
        return str(answer)

    @property
    def known_mistakes(self) -> Mapping[Mistake, Any]:
        """``mistakes``, with any that the kind recognises by itself."""
        return self.mistakes

    @property
    def right_answer(self) -> Any:
        """The right answer, as a later question's key receives it."""
        return self.right

    def carry(self, given: Any) -> Any:
        """A wrong answer in the same shape, or None if no marks may follow from it."""
        return None

    def is_plausible(self, given: Any, judgement: Judgement) -> bool:
        """Whether honest work could have led to this answer."""
        return True

    def judge(self, reduced: object) -> Judgement:
        """Judge what the form's `reduce` made, in this process or another."""
        try:
            given = self.form.read(reduced)
        except WrongForm as error:
            return Judgement(0.0, str(error))
        return self.compare(given)

    def mark(self, answer: object) -> Judgement:
        """Reduce and judge in one process, as self-checks and practice do.

        Parameters
        ----------
        answer
            The object that a student would give.

        Returns
        -------
        Judgement

        Examples
        --------
        >>> from residlab.questions import Number
        >>> Number(-3, hint="Take the root.").mark(-9).message
        'You gave -9, which is not right. Take the root.'
        """
        return self.judge(self.form.reduce(answer))

    def correct(self, answer: str) -> Judgement:
        """For `compare`: full marks. ``answer`` is a short form of what was given."""
        return Judgement(1.0, sentences("Right.", self.why), answer=answer)

    def wrong(
        self, score: float, answer: str, opening: str, matches: Sequence[Mistake]
    ) -> Judgement:
        """For `compare`: ``opening``, then the message of the mistake that fits, or the hint."""
        if not matches:
            return Judgement(score, sentences(opening, self.hint), answer=answer)
        # Where several mistakes fit, the student has the benefit of the doubt.
        score = max(score, *(mistake.credit for mistake in matches))
        if len({mistake.name for mistake in matches}) == 1:
            mistake = matches[0]
            message = sentences(opening, mistake.message)
            return Judgement(score, message, mistake.name, mistake.lesson, answer)
        names = " or ".join(mistake.name for mistake in matches)
        quoted = " or ".join(f'"{mistake.name}"' for mistake in matches)
        doubt = f"More than one slip leads there: it may be {quoted}."
        return Judgement(score, sentences(opening, doubt, self.hint), names, answer=answer)


def explaining(
    is_right: NDArray[np.bool_], agreements: Mapping[Mistake, NDArray[np.bool_]]
) -> list[Mistake]:
    """The mistakes that give the whole answer or, failing that, all of its wrong entries."""
    whole = [mistake for mistake, agrees in agreements.items() if agrees.all()]
    return whole or [mistake for mistake, agrees in agreements.items() if (agrees | is_right).all()]


def you_gave(answer: str, explained: bool) -> str:
    return f"You gave {answer}." if explained else f"You gave {answer}, which is not right."


def sentences(*parts: str) -> str:
    return " ".join(part for part in parts if part)


def listed(items: Sequence[object], joint: str = "and") -> str:
    *rest, last = map(str, items)
    return f"{', '.join(rest)} {joint} {last}" if rest else last
