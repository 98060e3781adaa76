"""Reducing meets any object, and judging meets any JSON."""

import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from residlab.questions.open import find

NAMES = [
    "zero_pearson",
    "claims_pearson",
    "trend_reading",
    "deviance_floor",
    "deviance_residual",
    "bands_plot",
]


class Agreeable:
    def __eq__(self, other):
        return True

    def __getattr__(self, name):
        return self

    def __call__(self, *arguments):
        return self

    def __bool__(self):
        return True

    __le__ = __lt__ = __ge__ = __gt__ = __contains__ = __eq__
    __sub__ = __rsub__ = __abs__ = __call__


class AgreeableFloat(float):
    __eq__ = __le__ = __lt__ = Agreeable.__eq__
    __sub__ = __rsub__ = lambda self, other: 0.0


class AgreeableText(str):
    __eq__ = __contains__ = Agreeable.__eq__
    __hash__ = str.__hash__


class Explosive:
    def __getattribute__(self, name):
        raise RuntimeError("\ud800\n" * 10**5)


def looped():
    answer = []
    answer.append(answer)
    return answer


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "make",
    [
        Agreeable,
        Explosive,
        looped,
        lambda: AgreeableFloat(99),
        lambda: [AgreeableFloat(99)] * 4,
        lambda: AgreeableText("z"),
        lambda: 10**5000,
        lambda: "x" * 10**6,
    ],
)
def test_any_object_reduces_to_small_strict_json_that_earns_nothing(name, make):
    key = find(name).key
    text = json.dumps(key.form.reduce(make()), allow_nan=False, ensure_ascii=False)
    assert len(text.encode()) < 2000
    assert key.judge(json.loads(text)).score == 0


words = st.sampled_from(["Add", "Mul", "Pow", "log", "Symbol", "mu", "nan", "inf", "a", "\ud800"])
leaves = st.none() | st.booleans() | st.floats() | st.integers() | st.just(10**400) | words
fields = st.sampled_from(["points", "lines", "xlabel", "ylabel"])
anything = st.recursive(
    leaves,
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(fields, inner),
    max_leaves=12,
)
numbers = st.lists(st.floats(), max_size=4)
plausible = (
    st.recursive(
        st.floats() | st.just(["Symbol", "mu"]),
        lambda inner: st.builds(lambda a, b: [a, *b], words, st.lists(inner, max_size=3)),
        max_leaves=6,
    )
    | st.lists(numbers | words, min_size=6, max_size=6)
    | st.fixed_dictionaries(
        {"points": numbers, "lines": st.lists(numbers), "xlabel": words, "ylabel": words}
    )
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=200)
@given(anything | plausible)
def test_any_json_is_judged_without_an_error(value):
    for key in (find(name).key for name in NAMES):
        request = key.form.request()
        for forged in (value, {**request, "value": value}, {**request, "problem": value}):
            judgement = key.judge(forged)
            assert 0 <= judgement.score <= 1
            assert f"{judgement.message}{judgement.answer}".isprintable()


def test_deep_or_wide_forgeries_are_refused():
    deep = ["Symbol", "mu"]
    for _ in range(10**5):
        deep = ["log", deep]
    for name, value in [
        ("deviance_floor", deep),
        ("deviance_floor", ["Add", *[1.0] * 10**6]),
        ("claims_pearson", [0.0] * 10**6),
        ("trend_reading", ["a", "c", "e"] * 10**5),
    ]:
        key = find(name).key
        assert key.judge({**key.form.request(), "value": value}).answer is None


def test_judging_loads_neither_sympy_nor_matplotlib():
    code = """
import sys
from residlab.questions import load_keys
floor = ["Mul", -1, ["Pow", ["Mul", 2, ["Symbol", "mu"]], 0.5]]
plot = {"points": [1, 1], "lines": [], "xlabel": "x", "ylabel": "Pearson"}
answers = {
    "deviance_floor": {"kind": "expression", "value": floor},
    "bands_plot": {"kind": "plot", "value": plot},
}
marks = load_keys("nowhere", "counts").judge(answers, secret=None, student_id="s")
assert marks["deviance_floor"].score == 1 and marks["bands_plot"].answer
assert not {"sympy", "matplotlib", "pandas", "IPython"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
