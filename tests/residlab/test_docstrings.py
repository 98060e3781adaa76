"""Every example in a docstring runs, and what users reach has one."""

import doctest
import importlib
import inspect
from functools import cached_property
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import residlab as rl

ROOT = Path(rl.__file__).parent
ELSEWHERE = {"questions", "derive", "explore", "practice", "trainer"}  # run by their own tests
MODULES = [
    ".".join(["residlab", *path.relative_to(ROOT).with_suffix("").parts]).removesuffix(".__init__")
    for path in sorted(ROOT.rglob("*.py"))
    if ">>> " in path.read_text("utf-8") and path.relative_to(ROOT).parts[0] not in ELSEWHERE
]


@pytest.mark.parametrize("name", MODULES)
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    flags = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    names = {"np": np, "pd": pd, "rl": rl}
    results = doctest.testmod(importlib.import_module(name), globs=names, optionflags=flags)
    plt.close("all")
    assert results.attempted and not results.failed


def test_what_users_reach_is_documented():
    exported = [getattr(part, name) for part in (rl.stats, rl.data) for name in part.__all__]
    members = [getattr(rl.stats.Model, name) for name in dir(rl.stats.Model) if name[0] != "_"]
    named = [
        each
        for each in exported + members
        if hasattr(each, "__code__") or isinstance(each, type | property | cached_property)
    ]
    assert [each for each in named if not inspect.getdoc(each)] == []
    functions = [each for each in named if inspect.isfunction(each)]
    assert [each.__name__ for each in functions if ">>> " not in each.__doc__] == []
