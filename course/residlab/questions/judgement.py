"""What judging an answer gives, and the two ways in which it can stop short."""

from dataclasses import dataclass, field, replace

from residlab.errors import InputError


@dataclass(frozen=True)
class Mistake:
    """A known way to go wrong. A key maps it to the answer that it gives.

    Parameters
    ----------
    name
        A few words, under which the class's mistakes are counted.
    message
        What happened and what to try instead, in plain text.
    lesson
        The section that helps, as ``"01-bands#Band spacing"``.
    credit
        The least share of the question's points, from 0 to 1, that this mistake earns.

    Examples
    --------
    >>> from residlab.questions import Mistake, Number
    >>> unrooted = Mistake("variance given", "That is the variance. Take its root.", credit=0.5)
    >>> Number(3, mistakes={unrooted: 9}).mark(9).score
    0.5
    """

    name: str
    message: str
    lesson: str | None = None
    credit: float = field(default=0.0, kw_only=True)

    def __post_init__(self) -> None:
        if not 0 <= self.credit < 1:
            raise InputError("A mistake's credit is a share of the points, from 0 to below 1.")

    def adding(self, sentence: str) -> "Mistake":
        """The same mistake, with a word on this student's own case.

        Parameters
        ----------
        sentence
            What to say after the message.

        Examples
        --------
        >>> from residlab.questions import Mistake
        >>> Mistake("sum for mean", "That is the sum.").adding("You have 12 counts.").message
        'That is the sum. You have 12 counts.'
        """
        return replace(self, message=f"{self.message} {sentence}".strip())


@dataclass(frozen=True)
class Judgement:
    """What a key makes of one answer.

    Attributes
    ----------
    score
        The share of the points earned, from 0 to 1.
    message
        The reason, for the student. It is plain text, never markup.
    mistake
        The name of the known mistake that gives this answer, if there is one.
    lesson
        The section that helps.
    answer
        A short form of what was given, or None if nothing readable was.

    Examples
    --------
    >>> from residlab.questions import Number
    >>> judgement = Number(-2).mark(2)
    >>> judgement.score, judgement.mistake
    (0.0, 'sign flipped or dropped')
    """

    score: float
    message: str
    mistake: str | None = None
    lesson: str | None = None
    answer: str | None = None


class WrongForm(Exception):
    """The answer cannot be compared with a key. The message is written for the student."""


class NoAnswer(WrongForm):
    """The question has not been tried, which is no cause for alarm."""


class KeyFailure(InputError):
    """The key is at fault, not the student, so the work must be held and not marked.

    Examples
    --------
    >>> from residlab.questions import KeyFailure, Keys, Number, Question
    >>> keys = Keys("quiz", {"x": Question("Broken", lambda: Number(1 / 0))})
    >>> try:
    ...     keys.judge({}, secret=None, student_id="ab12")
    ... except KeyFailure as failure:
    ...     print(failure)
    The key of x failed (quiz.py): ZeroDivisionError: division by zero
    """
