"""One option, or all that apply, out of a list of letters or words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from residlab.errors import InputError
from residlab.questions.judgement import Judgement, WrongForm
from residlab.questions.kinds.base import Form, Key, listed, sentences
from residlab.questions.kinds.plain import clipped, described, read_list, read_text

_MOST_PICKS = 30
_LONGEST = 80


def _tidy(option: object) -> str:
    """Ignores case, brackets and the joints between words: "(B)" is "b"."""
    bare = str(option).casefold().strip().lstrip("([").rstrip(")].:").strip()
    return re.sub(r"(?<=[^\W_])[\s_-]+(?=[^\W_])", " ", bare)


@dataclass(frozen=True)
class ChoiceForm(Form):
    kind = "choice"
    options: Sequence[str | int]  # "abcd" stands for four letters
    several: bool = False

    def offers(self, option: str) -> bool:
        return option in list(self.options)

    def capture(self, answer: Any) -> object:
        picks = answer if isinstance(answer, list | tuple | set | frozenset) else [answer]
        if len(picks) > _MOST_PICKS:
            raise WrongForm(f"The answer holds more than {_MOST_PICKS} options.")
        for pick in picks:
            if not isinstance(pick, str | Integral):
                raise WrongForm(f'Found {described(pick)} where an option such as "a" is needed.')
        return sorted(clipped(str(pick), _LONGEST) for pick in picks)

    def parse(self, value: object) -> frozenset[str]:
        texts = [read_text(pick, _LONGEST) for pick in read_list(value, _MOST_PICKS)]
        picks = frozenset(option for text in texts for option in self._named_by(text))
        if not picks:
            raise WrongForm("No answer was given.")
        if len(picks) > 1 and not self.several:
            raise WrongForm(f"Choose one option, not {len(picks)}.")
        return picks

    def _named_by(self, text: str) -> list[str]:
        options = {_tidy(option): str(option) for option in self.options}
        whole = _tidy(text)
        parts = [_tidy(part) for part in re.split(r"[,;]|\band\b", text)]
        letters = list("".join(parts).replace(" ", "")) if isinstance(self.options, str) else parts
        for reading in ([whole], parts, letters):
            if all(part in options for part in reading if part):
                return [options[part] for part in reading if part]
        raise WrongForm(f'"{text}" is not an option. The options are {listed(self.options)}.')


@dataclass(frozen=True)
class Choice(Key):
    """``right`` is one option, or a list of all that apply. ``mistakes`` names wrong options.

    With a list, each right option earns its share and each wrong one takes the same away,
    scaled so that ticking everything earns nothing.
    """

    options: Sequence[str | int] = field(default="abcd", kw_only=True)

    def validate(self) -> None:
        wrong = {str(option) for option in self.mistakes.values()}
        unknown = (self._wanted | wrong) - {str(option) for option in self.options}
        if unknown:
            raise InputError(f"{listed(sorted(unknown))} is not among the options.")
        if len({_tidy(option) for option in self.options} - {""}) < max(2, len(self.options)):
            raise InputError("A choice needs two or more options that cannot be confused.")
        if not self._wanted or self._wanted & wrong:
            raise InputError("A choice needs a right option that is not also a mistake.")

    @property
    def form(self) -> ChoiceForm:
        return ChoiceForm(self.options, several=isinstance(self.right, list | tuple | set))

    @property
    def _wanted(self) -> set[str]:
        return set(map(str, self.right if self.form.several else [self.right]))

    def carry(self, given: frozenset[str]) -> Any:
        picks = [option for option in self.options if str(option) in given]
        return picks if self.form.several else picks[0]

    def compare(self, given: frozenset[str]) -> Judgement:
        wanted, answer = self._wanted, ", ".join(sorted(given))
        if given == wanted:
            return self.correct(answer)
        found, false = len(given & wanted), given - wanted
        score = found / len(wanted) - len(false) / max(1, len(self.options) - len(wanted))
        opening = f"You chose {_quoted(given)}."
        if self.form.several:
            opening = sentences(
                opening,
                f"{_quoted(false)} should not be there." if false else "",
                "Something that applies is missing." if found < len(wanted) else "",
            )
        matches = [mistake for mistake, option in self.mistakes.items() if str(option) in false]
        if not matches and not self.form.several:
            opening = f"You chose {_quoted(given)}, which is not right."
        # Each wrong option is a sure sign of its own misconception, so one is named outright.
        return self.wrong(max(0.0, score), answer, opening, matches[:1])

    def as_code(self, name: str, answer: Any) -> str:
        picks = sorted({*self._wanted, str(answer)}) if self.form.several else answer
        return f"{name} = {picks!r}"


def _quoted(options: frozenset[str]) -> str:
    return listed([f'"{option}"' for option in sorted(options)])
