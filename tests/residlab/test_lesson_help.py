"""The examples in the help of what lessons call."""

import doctest

import pytest

import residlab as rl
from residlab.explore.explorer import Explorer
from residlab.practice import practice

FUNCTIONS = [getattr(part, name) for part in (rl.explore, rl.derive) for name in part.__all__]


@pytest.mark.parametrize(
    "function", [*FUNCTIONS, practice, rl.train, Explorer.set], ids=lambda f: f.__name__
)
def test_the_example_runs(function, monkeypatch):
    monkeypatch.setattr(rl, "practice", practice)  # lazy-loader 0.5 lets the package hide it
    (example,) = doctest.DocTestFinder().find(function, globs={})
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
