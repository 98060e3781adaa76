"""The keys of the open assignments. The lessons print these answers, so they are no secret."""

from difflib import get_close_matches
from importlib import import_module

from residlab.errors import InputError
from residlab.locations import OPEN_ASSIGNMENTS
from residlab.questions.authoring import Question


def questions(assignment: str) -> dict[str, Question]:
    """By name. An assignment that is not open has none."""
    if assignment not in OPEN_ASSIGNMENTS:
        return {}
    names = vars(import_module(f".{assignment}", __name__))
    return {name: value for name, value in names.items() if isinstance(value, Question)}


def find(name: str) -> Question:
    """The question of that name, in whichever open assignment has it."""
    for assignment in OPEN_ASSIGNMENTS:
        if name in (found := questions(assignment)):
            return found[name]
    known = [known for assignment in OPEN_ASSIGNMENTS for known in questions(assignment)]
    guess = "".join(f" Did you mean {close}?" for close in get_close_matches(name, known, n=1))
    raise InputError(
        f"No open question is called {name}.{guess} "
        f'For a question of your own, give its form: rl.check("{name}", form="number", points=1).'
    )


def simulated_answers(assignment: str) -> dict[str, dict[str, str]]:
    """For each question of an open assignment, the code that makes each known mistake, by name.

    Parameters
    ----------
    assignment
        ``"counts"`` or ``"mixed"``.

    Examples
    --------
    >>> from residlab.questions import simulated_answers
    >>> simulated_answers("counts")["four_pearson"]["raw for Pearson"]
    'four_pearson = -2.0'
    """
    keys = {name: question.build({}) for name, question in questions(assignment).items()}
    return {
        name: {
            mistake.name: key.as_code(name, gives) for mistake, gives in key.known_mistakes.items()
        }
        for name, key in keys.items()
    }
