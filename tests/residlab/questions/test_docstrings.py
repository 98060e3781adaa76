import doctest
import inspect

import pytest

from residlab import questions

CALLED = [
    it
    for name in questions.__all__
    if inspect.isfunction(it := getattr(questions, name)) or inspect.isclass(it)
]
CALCULATIONS = [
    it
    for name, it in vars(questions.calculations).items()
    if not name.startswith("_") and getattr(it, "__module__", "") == questions.calculations.__name__
]


@pytest.mark.parametrize("thing", [*CALLED, *CALCULATIONS], ids=lambda thing: thing.__name__)
def test_each_public_name_has_an_example_that_runs(thing, session):
    example = doctest.DocTestParser().get_doctest(
        inspect.getdoc(thing), {}, thing.__name__, None, 0
    )
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted
    assert not outcome.failed
