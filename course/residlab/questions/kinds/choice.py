"""One option, or all that apply, out of a list of letters or words."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from string import ascii_lowercase
from typing import Any

from residlab.errors import InputError
from residlab.questions.judgement import Judgement, Mistake, NoAnswer, WrongForm
from residlab.questions.kinds.base import Form, Key, listed, sentences
from residlab.questions.kinds.plain import clipped, described, read_list, read_text

_MOST_PICKS = 30
_LONGEST = 80
NONE_OF_THESE = "None of these."


def _tidy(option: object) -> str:
    """Ignores case, brackets and the joints between words: "(B)" is "b"."""
    bare = str(option).casefold().strip().lstrip("([").rstrip(")].:").strip()
    return re.sub(r"(?<=[^\W_])[\s_-]+(?=[^\W_])", " ", bare)


@dataclass(frozen=True)
class ChoiceForm(Form):
    kind = "choice"
    options: Sequence[str | int]  # "abcd" stands for four letters
    several: bool = False

    @property
    def in_words(self) -> str:
        options = listed([json.dumps(option, ensure_ascii=False) for option in self.options], "or")
        return f"a list of all that apply, out of {options}" if self.several else options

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
            raise NoAnswer("No answer was given.")
        if len(picks) > 1 and not self.several:
            raise WrongForm(f"Choose one option, not {len(picks)}.")
        return picks

    def _named_by(self, text: str) -> list[str]:
        """The options in a text, read as one option, as "a, c" or "a and c", or else as "ac"."""
        options = {_tidy(option): str(option) for option in self.options}
        whole = _tidy(text)
        parts = [_tidy(part) for part in re.split(r"[,;]|\band\b", text)]
        letters = list("".join(parts).replace(" ", "")) if isinstance(self.options, str) else parts
        for reading in ([whole], parts, letters):
            if all(part in options for part in reading if part):
                return [options[part] for part in reading if part]
        raise WrongForm(f'"{text}" is not an option. The options are {listed(self.options)}.')


@dataclass(frozen=True)
class Bank:
    """Sentences to choose from. The student's process and the judge deal them alike."""

    texts: list[str]
    shown: int

    def validate(self) -> None:
        if len(set(self.texts)) < len(self.texts):
            raise InputError("Two options have the same sentence.")
        if not 1 < self.shown <= min(len(self.texts), 25):
            raise InputError("A student can be shown 2 to 25 options, and no more than there are.")

    def deal(self, label: str) -> dict[str, str]:
        """The sentences for one student, by letter."""
        order = sorted(
            self.texts, key=lambda text: hashlib.sha256((label + text).encode()).digest()
        )
        # Only the key could tell whether a part of the bank holds a right option.
        last = [NONE_OF_THESE] if self.shown < len(order) else []
        return dict(zip(ascii_lowercase, order[: self.shown] + last, strict=False))


@dataclass(frozen=True)
class Choice(Key):
    """One option, or all that apply.

    Parameters
    ----------
    right
        The right option, or a list of all that apply. With a list, each right option earns its
        share and each wrong one takes away, so that ticking everything earns nothing.
    options
        Letters, as in ``"abcd"``, or a list of words or whole numbers. Or a dictionary from names
        to sentences: each student then gets the sentences under letters, in an order of their
        own, while the key and later questions go by the names.
    shown
        How many of those sentences each student gets. `statements` sets it.
    mistakes, hint, why
        As for `Numbers`. Each mistake gives a wrong option, or a list of them.

    Examples
    --------
    >>> from residlab.questions import Choice
    >>> Choice("pearson", options=["raw", "pearson"]).mark("Pearson").score
    1.0
    >>> Choice(["a", "c"], options="abcde").mark("a").score
    0.5
    """

    options: Sequence[str | int] | Mapping[str, str] = field(default="abcd", kw_only=True)
    shown: int | None = field(default=None, kw_only=True)

    def validate(self) -> None:
        if self.form.several and any(mistake.credit for mistake in self.mistakes):
            raise InputError("A choice of all that apply has its own partial credit. Drop credit=.")
        if self.bank:
            self.bank.validate()
        if self.shown and not (self.bank and self.form.several):
            raise InputError("shown= needs a dictionary of options, and a list of right ones.")
        wrong = set().union(*map(_picks, self.mistakes.values()))
        unknown = (self._wanted | wrong) - {str(option) for option in self.options}
        if unknown:
            raise InputError(f"{listed(sorted(unknown))} is not among the options.")
        distinct = {_tidy(option) for option in self.options} - {""}
        if len(self.options) < 2 or len(distinct) < len(self.options):
            raise InputError("A choice needs two or more options that cannot be confused.")
        if not self._wanted or self._wanted & wrong:
            raise InputError("A choice needs a right option that is not also a mistake.")

    @property
    def form(self) -> ChoiceForm:
        options = list(self.options) if isinstance(self.options, Mapping) else self.options
        return ChoiceForm(options, several=isinstance(self.right, list | tuple | set))

    @property
    def bank(self) -> Bank | None:
        """What students may know of options that are sentences. Sorting hides the right ones."""
        if not isinstance(self.options, Mapping):
            return None
        return Bank(sorted(self.options.values()), self.shown or len(self.options))

    def lettered(self, label: str) -> "Choice":
        """This key for the student and question that ``label`` stands for."""
        if not (self.bank and isinstance(self.options, Mapping)):
            return self
        texts, by_text = self.bank.deal(label), {text: name for name, text in self.options.items()}
        letters = {by_text.get(text, text): letter for letter, text in texts.items()}

        def in_letters(answer: Any) -> list[str]:
            return sorted(letters[name] for name in _picks(answer) & letters.keys())

        right = in_letters(self.right) or [letters[NONE_OF_THESE]]
        return LetteredChoice(
            right if self.form.several else right[0],
            options="".join(texts),
            mistakes={
                slip: to for slip, gives in self.mistakes.items() if (to := in_letters(gives))
            },
            hint=self.hint,
            why=self.why,
            texts=texts,
            names={letter: name for name, letter in letters.items()},
        )

    def in_words(self, answer: Any) -> str:
        return ", ".join(sorted(_picks(answer)))

    @property
    def _wanted(self) -> set[str]:
        return _picks(self.right)

    def carry(self, given: frozenset[str]) -> Any:
        return self._as_typed(given)

    def _as_typed(self, given: frozenset[str]) -> Any:
        picks = [option for option in self.options if str(option) in given]
        return picks if self.form.several else picks[0]

    def compare(self, given: frozenset[str]) -> Judgement:
        wanted, answer = self._wanted, ", ".join(sorted(given))
        if given == wanted:
            return self.correct(answer)
        found, false = len(given & wanted), given - wanted
        wrong_options = max(1, len(self.options) - len(wanted))
        score = found / len(wanted) - len(false) / wrong_options
        matches = [mistake for mistake, gives in self.mistakes.items() if _picks(gives) & false]
        opening = f"You chose {_quoted(given)}."
        if self.form.several:
            opening = sentences(
                opening,
                f"{_quoted(false)} should not be there." if false else "",
                "Something that applies is missing." if found < len(wanted) else "",
            )
        elif not matches:
            opening = f"You chose {_quoted(given)}, which is not right."
        # Each wrong option is a sure sign of its own misconception, so one is named outright.
        return self.wrong(max(0.0, score), answer, opening, matches[:1])

    def as_code(self, name: str, answer: Any) -> str:
        wanted = self._wanted if self.form.several else set()
        return f"{name} = {self._as_typed(frozenset(wanted | _picks(answer)))!r}"


@dataclass(frozen=True)
class LetteredChoice(Choice):
    """One student's version of a choice between sentences."""

    texts: Mapping[str, str] = field(kw_only=True)  # by letter
    names: Mapping[str, str] = field(kw_only=True)  # by letter

    def in_words(self, answer: Any) -> str:
        return " ".join(f"({letter}) {self.texts[letter]}" for letter in sorted(_picks(answer)))

    def carry(self, given: frozenset[str]) -> Any:
        names = [self.names[letter] for letter in sorted(given)]
        return names if self.form.several else names[0]

    def compare(self, given: frozenset[str]) -> Judgement:
        # A letter means nothing across a class, so the answer is recorded in words.
        words = " | ".join(sorted(clipped(self.texts[letter], 60) for letter in given))
        return replace(super().compare(given), answer=words)


def statements(
    sound: Sequence[str], unsound: Mapping[str, Mistake], *, shown: int = 5, hint: str = ""
) -> Choice:
    """A key for "choose every sound statement", which gives each student a few from a bank.

    Parameters
    ----------
    sound
        The statements to choose.
    unsound
        The others, each with the mistake that choosing it shows.
    shown
        How many a student gets. The last option is then "None of these."
    hint
        A sentence for an answer that only leaves something out.

    Returns
    -------
    Choice

    Examples
    --------
    >>> from residlab.questions import misconceptions, statements
    >>> key = statements(
    ...     ["Zeros lie on the floor.", "Bands narrow as the mean grows."],
    ...     {"Bands mean misfit.": misconceptions.BANDS_MEAN_MISFIT},
    ...     shown=2,
    ... )
    >>> key.lettered("one student").options
    'abc'
    """
    if both := set(sound) & set(unsound):
        raise InputError(f"This statement is both sound and unsound: {both.pop()}")
    slips = {
        replace(mistake, message=f"“{text}” {mistake.message}"): text
        for text, mistake in unsound.items()
    }
    options = {text: text for text in [*sound, *unsound]}
    return Choice(list(sound), options=options, shown=shown, mistakes=slips, hint=hint)


def _picks(answer: Any) -> set[str]:
    return set(map(str, answer if isinstance(answer, list | tuple | set) else [answer]))


def _quoted(options: frozenset[str]) -> str:
    return listed([f'"{option}"' for option in sorted(options)])
