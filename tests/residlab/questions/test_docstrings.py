"""What authors reach from residlab.questions is documented, and its examples run."""

import doctest
import inspect
from functools import cached_property

import pytest

from residlab import questions

EXPORTED = [getattr(questions, name) for name in questions.__all__]
CLASSES = [it for it in EXPORTED if inspect.isclass(it)]
CALCULATIONS = [
    it
    for name, it in vars(questions.calculations).items()
    if not name.startswith("_") and getattr(it, "__module__", "") == questions.calculations.__name__
]
FUNCTIONS = [*filter(inspect.isfunction, EXPORTED), *CALCULATIONS]
METHODS = [
    *(getattr(questions.Numbers, name) for name in ("mark", "within", "take", "is_distinct")),
    questions.Mistake.adding,
    questions.Keys.judge,
]


@pytest.mark.parametrize(
    "thing",
    [*CLASSES, *FUNCTIONS, *METHODS, questions.mistakes, questions.misconceptions],
    ids=lambda thing: thing.__name__,
)
def test_each_public_name_has_an_example_that_runs(thing, session):
    example = doctest.DocTestParser().get_doctest(
        inspect.getdoc(thing), {}, thing.__name__, None, 0
    )
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted
    assert not outcome.failed


def test_each_function_describes_its_parameters():
    for function in FUNCTIONS:
        described = function.__doc__.partition("Parameters\n")[2].partition("Examples\n")[0]
        assert all(name in described for name in inspect.signature(function).parameters), function


def test_each_public_method_has_a_docstring():
    def is_documented(cls, name):
        return any(
            getattr(vars(base).get(name), "__doc__", None)
            for base in cls.__mro__
            if name in vars(base)
        )

    bare = [
        f"{cls.__name__}.{name}"
        for cls in CLASSES
        for name, member in inspect.getmembers(cls)
        if inspect.isfunction(member) or isinstance(member, property | cached_property)
        if not name.startswith("_") and not is_documented(cls, name)
    ]
    assert bare == []
