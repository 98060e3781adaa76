"""What judging an answer gives, and the two ways in which it can stop short."""

from dataclasses import dataclass

from residlab.errors import InputError


@dataclass(frozen=True)
class Mistake:
    """A known way to go wrong. ``message`` says what happened and what to try instead."""

    name: str
    message: str
    lesson: str | None = None

    def adding(self, sentence: str) -> "Mistake":
        """The same mistake, with a word on this student's own case."""
        return Mistake(self.name, f"{self.message} {sentence}", self.lesson)


@dataclass(frozen=True)
class Judgement:
    score: float  # from 0 to 1
    message: str  # plain text, never markup
    mistake: str | None = None
    lesson: str | None = None  # the section that helps, as "01-bands#Heading text"
    answer: str | None = None  # a short form of what was given


class WrongForm(Exception):
    """The answer cannot be compared with a key. The message is written for the student."""


class KeyFailure(InputError):
    """The key is at fault, not the student, so the work must be held and not marked."""
