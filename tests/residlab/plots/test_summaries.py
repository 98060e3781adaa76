import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.nonparametric.smoothers_lowess import lowess

from residlab.plots import summaries


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(0, 20), min_size=1, max_size=60), st.integers(1, 12))
def test_groups_are_ordered_keep_ties_and_average_as_pandas_does(values, count):
    x = np.array(values, dtype=float)
    group = summaries.ordered_groups(x, count)
    by_group = pd.Series(x**2).groupby(group)
    assert set(group) == set(range(group.max() + 1))
    assert group.max() < count
    assert np.all(by_group.max().to_numpy()[:-1] < by_group.min().to_numpy()[1:])
    np.testing.assert_allclose(summaries.group_means(x**2, group), by_group.mean())


@pytest.mark.parametrize("rows", [200, 3000])
def test_the_smoother_is_lowess(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    y, grid = np.sin(2 * x) + rng.normal(size=rows), np.linspace(-2, 2, 9)
    expected = lowess(y, x, frac=0.4, it=0, xvals=grid)
    np.testing.assert_allclose(summaries.smoother(x, y, grid, 0.4), expected, atol=0.02)


@pytest.mark.parametrize("count", [10, 199])
def test_ranges_cover_what_they_promise_however_few_the_simulations(count):
    rng = np.random.default_rng(1)
    single, whole = [], []
    for _ in range(600):
        new, *simulated = rng.normal(size=(count + 1, 20))
        single.append(summaries.pointwise_range(np.array(simulated)).excludes(new).mean())
        whole.append(summaries.simultaneous_range(np.array(simulated)).excludes(new).any())
    assert np.mean(single) == pytest.approx(0.05, abs=0.007)
    assert np.mean(whole) == pytest.approx(0.05, abs=0.025)


def test_a_p_value_counts_ties_and_is_never_zero():
    assert summaries.two_sided_p(100, np.arange(99)) == 0.02
    assert summaries.two_sided_p(3, np.full(99, 3)) == 1


def test_matching_ranks_follows_each_replicates_own_order():
    moved = summaries.match_ranks(
        np.array([[10, 20, 30]]), np.array([[3, 1, 2]]), np.array([5, 9, 7])
    )
    assert moved.tolist() == [[20, 10, 30]]
