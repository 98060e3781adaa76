import numpy as np
import pytest

from residlab.stats.diagnosis.calibration import Alignment, combine, rank


def test_ranks_count_the_data_and_their_ties():
    values = np.array([9, *range(19)], dtype=float)
    assert rank(values, two_sided=False).p_values[0] == 11 / 20
    assert rank(np.array([99.0, *range(19)]), two_sided=True).p_values[0] == 2 / 20
    assert rank(np.zeros(20), two_sided=True).p_values[0] == 1


def test_many_tests_together_keep_their_level():
    rng = np.random.default_rng(0)
    overall = [
        combine([rank(values, index % 2) for index, values in enumerate(draw)])[1].min()
        for draw in rng.normal(size=(600, 8, 100))
    ]
    assert np.mean(np.array(overall) <= 0.1) == pytest.approx(0.1, abs=0.035)


def test_copies_of_one_test_cost_nothing():
    ranking = rank(np.array([2.0, *np.random.default_rng(0).normal(size=199)]), two_sided=False)
    assert list(combine([ranking] * 3)[1]) == [ranking.p_values[0]] * 3


def test_a_gross_defect_stands_out_among_more_tests_than_ranks():
    draws = np.random.default_rng(0).normal(size=(40, 50))
    draws[7, 0] = 30
    assert combine([rank(values, False) for values in draws])[1][7] == 1 / 50


def test_alignment_narrows_a_spread_that_follows_the_fit():
    rng = np.random.default_rng(0)
    feature = np.append(-1, rng.normal(size=999))[:, None]
    values, align = np.exp(feature / 2) * rng.normal(size=feature.shape), Alignment(feature)
    assert np.exp(-0.5) < align(values, spread=True)[1:].std() < 0.8 * align(values)[1:].std()


def test_alignment_removes_what_echoes_the_fit():
    rng = np.random.default_rng(0)
    feature = np.append(0.5, rng.normal(size=249))[:, None]
    values = 3 * feature + rng.normal(0, 0.1, feature.shape)
    aligned = Alignment(feature)(values)
    assert aligned[0] == values[0]
    assert aligned[1:].mean() == pytest.approx(1.5, abs=0.05)
    assert aligned[1:].std() == pytest.approx(0.1, abs=0.02)
