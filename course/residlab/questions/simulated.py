"""Answers for a simulated class, made from the known mistakes of each question."""

from residlab.questions import open as packaged


def simulated_answers(assignment: str) -> dict[str, dict[str, str]]:
    """For each question of an open assignment, the code that makes each known mistake, by name.

    Examples
    --------
    >>> from residlab.questions import simulated_answers
    >>> simulated_answers("counts")["four_pearson"]["raw for Pearson"]
    'four_pearson = -2.0'
    """
    keys = {name: question.build({}) for name, question in packaged.questions(assignment).items()}
    return {
        name: {
            mistake.name: key.as_code(name, gives) for mistake, gives in key.known_mistakes.items()
        }
        for name, key in keys.items()
    }
