"""Why work has no score, who may be told, and what can settle it.

Logic decides on a `Reason`. The sentence that goes with it is only ever shown.
"""

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import NamedTuple


class Action(StrEnum):
    """What an instructor can do about a reason. Setting the score by hand settles any."""

    GRADE = auto()  # grade again
    ACCEPT = auto()  # overrule the doubt
    CHOOSE = auto()  # name the file that counts
    REPLACE = auto()  # get another file from the student
    EXTEND = auto()
    INSTALL = auto()
    IDENTIFY = auto()  # say who the student is, with a roster
    MEND = auto()  # a test, a key or a setting of the course
    DECIDE = auto()  # set the score again, or take it back


class Reason(StrEnum):
    """The values are stored in the gradebook."""

    UNREADABLE = auto()  # damaged, a PDF, a link, or no notebook at all
    DOUBTFUL_FILE = auto()  # some notebook could be graded, but it may be the wrong one
    TWO_VERSIONS = auto()
    TOO_LARGE = auto()
    BAD_TIMESTAMP = auto()
    LATE_WITHOUT_TIME = auto()
    DRAFT = auto()
    OTHER_CASES = auto()
    NO_ID = auto()
    OTHER_ID = auto()
    SEVERAL_IDS = auto()
    MISSING_LIBRARY = auto()  # its subjects are the libraries
    NEEDS_OUTSIDE = auto()  # the network, or Colab
    CHANGED_GIVEN = auto()  # lines added to a locked cell; accepting lets them count
    NOT_ENROLLED = auto()
    NOT_RUN = auto()
    FAULTY_TEST = auto()  # or key
    GRADER_FAILED = auto()
    RESUBMITTED_AFTER_OVERRIDE = auto()
    REWEIGHTED_AFTER_OVERRIDE = auto()
    # The rest need no person: the work is "not graded yet".
    NEW_WORK = auto()
    NEW_MARKING = auto()

    @property
    def student_may_see(self) -> bool:
        """Once code has run, a sentence may quote a key's error or a hidden test's value."""
        return _RULES[self].student_may_see

    @property
    def actions(self) -> tuple[Action, ...]:
        return _RULES[self].actions


class _Rule(NamedTuple):
    student_may_see: bool
    actions: tuple[Action, ...]


_RULES = {
    Reason.UNREADABLE: _Rule(True, (Action.REPLACE,)),
    Reason.DOUBTFUL_FILE: _Rule(True, (Action.ACCEPT, Action.REPLACE)),
    Reason.TWO_VERSIONS: _Rule(True, (Action.CHOOSE,)),
    Reason.TOO_LARGE: _Rule(True, (Action.REPLACE,)),
    Reason.BAD_TIMESTAMP: _Rule(False, (Action.REPLACE,)),
    Reason.LATE_WITHOUT_TIME: _Rule(True, (Action.EXTEND,)),
    Reason.DRAFT: _Rule(True, (Action.ACCEPT, Action.REPLACE)),
    Reason.OTHER_CASES: _Rule(True, (Action.ACCEPT, Action.REPLACE)),
    Reason.NO_ID: _Rule(True, (Action.ACCEPT, Action.REPLACE)),
    Reason.OTHER_ID: _Rule(True, (Action.ACCEPT, Action.IDENTIFY, Action.REPLACE)),
    Reason.SEVERAL_IDS: _Rule(True, (Action.REPLACE,)),
    Reason.MISSING_LIBRARY: _Rule(True, (Action.INSTALL, Action.ACCEPT)),
    Reason.NEEDS_OUTSIDE: _Rule(True, (Action.REPLACE, Action.ACCEPT)),
    Reason.CHANGED_GIVEN: _Rule(True, (Action.ACCEPT, Action.REPLACE)),
    Reason.NOT_ENROLLED: _Rule(False, (Action.IDENTIFY,)),
    Reason.NOT_RUN: _Rule(False, (Action.GRADE,)),
    Reason.FAULTY_TEST: _Rule(False, (Action.MEND,)),
    Reason.GRADER_FAILED: _Rule(False, (Action.GRADE,)),
    Reason.RESUBMITTED_AFTER_OVERRIDE: _Rule(True, (Action.DECIDE,)),
    Reason.REWEIGHTED_AFTER_OVERRIDE: _Rule(False, (Action.DECIDE,)),
    Reason.NEW_WORK: _Rule(True, (Action.GRADE,)),
    Reason.NEW_MARKING: _Rule(True, (Action.GRADE,)),
}

# What accepting can overrule, in the order in which grading meets it.
DOUBTS = (
    Reason.DRAFT,
    Reason.DOUBTFUL_FILE,
    Reason.OTHER_CASES,
    Reason.OTHER_ID,
    Reason.NO_ID,
    Reason.MISSING_LIBRARY,
    Reason.NEEDS_OUTSIDE,
    Reason.CHANGED_GIVEN,
)


def overruled(accepted: object) -> tuple[Reason, ...]:
    """Accepting a doubt leaves later ones standing, as the instructor has not yet seen them.

    An acceptance that names no doubt overrules them all.
    """
    if accepted in DOUBTS:
        return DOUBTS[: DOUBTS.index(accepted) + 1]
    return DOUBTS if accepted else ()


class Held(Exception):
    """This submission needs a person, and gets no score meanwhile.

    ``subjects`` are the things that an action needs named, such as the files to choose between.
    """

    def __init__(self, reason: Reason, sentence: str, subjects: Iterable[str] = ()) -> None:
        super().__init__(sentence)
        self.reason, self.subjects = reason, tuple(subjects)


class NotGraded(Held):
    """It needs no person, only `grade`."""
