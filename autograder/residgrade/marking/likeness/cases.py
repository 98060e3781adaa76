"""Wrong numbers on personal homework that are the right ones for another student's case.

Work done under another's id is held by grading. This finds answers that were taken over under
one's own. A wrong number often fits some case by chance, so each fit is worth -log2 of the share of
the class whose case it fits, and only a sum that chance would hardly give is listed.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from residgrade.gradebook.results import QuestionResult
from residlab.questions import Keys, Numbers

MARGIN = 10  # bits, beyond those that it takes to name a source: chance then lists 1 in 1,000
BITS_A_NUMBER = 4  # for each further number of a list; three decimals would be worth about ten
ROUNDING = 0.0005  # the gradebook keeps three decimals of an answer


@dataclass(frozen=True)
class Borrowed:
    student: str
    source: str  # whose case the answers fit
    score: float  # bits
    answers: list[tuple[str, str]]  # each question's title, and what the student gave
    also: list[str]  # others whose cases they fit as well


class _RightAnswers:
    """One question's, for the whole class."""

    def __init__(self, keys: Sequence[Numbers]) -> None:
        distinct = {id(key): key for key in keys}  # students with one case share a key
        place = {identity: at for at, identity in enumerate(distinct)}
        self.case = np.array([place[id(key)] for key in keys])  # by student
        self.values = np.array([key.values for key in distinct.values()])
        self.allowed = ROUNDING + np.array(
            [np.fmax(key.tolerance, key.relative * np.abs(key.values)) for key in distinct.values()]
        )

    def fits(self, answer: str) -> NDArray[np.bool_]:
        """For each student, whether this is their right answer."""
        try:
            given = np.array(answer.split(","), dtype=float).reshape(self.values.shape[1])
        except ValueError:  # a long list is stored cut short
            return np.zeros(len(self.case), dtype=bool)
        by_case = (np.abs(self.values - given) <= self.allowed).all(axis=1)
        return np.asarray(by_case[self.case])


def find_borrowed(
    keys: Keys,
    secret: bytes | None,
    worked_under: Mapping[str, str],
    answers: Mapping[str, Mapping[str, QuestionResult]],
) -> list[Borrowed]:
    """``worked_under`` is the id that drew each student's cases; ``answers`` are by question."""
    students = list(worked_under)
    by_question: defaultdict[str, list[Numbers]] = defaultdict(list)
    for typed in worked_under.values():
        for name, key in keys.keys_for(secret, typed).items():
            if isinstance(key, Numbers) and keys.pools_of(name):
                by_question[name].append(key)
    right = {name: _RightAnswers(found) for name, found in by_question.items()}
    needed = math.log2(max(len(students), 1)) + MARGIN
    borrowed = []
    for own, student in enumerate(students):
        fitting = {}
        # Answers from one case hang together, so each case counts once, by its best answer.
        bits: dict[frozenset[str], NDArray[np.float64]] = {}
        for name, result in answers.get(student, {}).items():
            if name not in right or not result.answer or result.mistake:
                continue
            fits = right[name].fits(result.answer)
            if fits.any() and not fits[own]:
                fitting[name], pools = fits, keys.pools_of(name)
                worth = _worth(fits, right[name].values.shape[1])
                bits[pools] = np.maximum(bits.get(pools, 0.0), worth * fits)
        totals = sum(bits.values(), np.zeros(len(students)))
        if totals.max() >= needed:
            source, *also = np.flatnonzero(totals == totals.max())
            shown = [
                (keys.titles[name], answers[student][name].answer or "")
                for name, fits in fitting.items()
                if fits[source]
            ]
            score = round(float(totals.max()), 1)
            borrowed.append(
                Borrowed(student, students[source], score, shown, [students[at] for at in also])
            )
    return sorted(borrowed, key=lambda one: (-one.score, one.student))


def _worth(fits: NDArray[np.bool_], numbers: int) -> float:
    """The bits of one answer's fitting a given student's case."""
    share_of_class = -math.log2(fits.mean())
    return share_of_class + BITS_A_NUMBER * (numbers - 1)
