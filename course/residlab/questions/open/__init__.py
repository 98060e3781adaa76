"""The keys of the open assignments. The lessons print these answers, so they are no secret."""

from difflib import get_close_matches
from importlib import import_module

from residlab.errors import InputError
from residlab.locations import OPEN_ASSIGNMENTS
from residlab.questions.authoring import Question


def questions(assignment: str) -> dict[str, Question]:
    if assignment not in OPEN_ASSIGNMENTS:
        return {}
    names = vars(import_module(f".{assignment}", __name__))
    return {name: value for name, value in names.items() if isinstance(value, Question)}


def find(name: str) -> Question:
    for assignment in OPEN_ASSIGNMENTS:
        if name in (found := questions(assignment)):
            return found[name]
    known = [known for assignment in OPEN_ASSIGNMENTS for known in questions(assignment)]
    guess = "".join(f" Did you mean {close}?" for close in get_close_matches(name, known, n=1))
    raise InputError(
        f"No open question is called {name}.{guess} "
        f'For a question of your own, give its form: rl.check("{name}", form="number", points=1).'
    )
