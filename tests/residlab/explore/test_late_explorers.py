"""What lessons 6 to 8 tell the student to expect from their explorers."""

import re

import pytest

import residlab as rl
from residlab.explore import mystery


def numbers(explorer, **values):
    return [float(n) for n in re.findall(r"\d+(?:\.\d+)?", explorer.set(**values).frame().caption)]


def test_a_negative_binomial_mends_extra_variance_but_not_extra_zeros():
    explorer = rl.explore.dispersion_and_zeros(overdispersion=0.5)
    dispersion, zeros, expected_zeros, ones, expected_ones, *_ = numbers(explorer)
    assert dispersion > 2.5
    assert zeros > 3 * expected_zeros
    assert ones > 1.5 * expected_ones
    _, zeros, expected_zeros, *_ = numbers(explorer, family="negative_binomial")
    assert zeros == pytest.approx(expected_zeros, rel=0.25)
    found = numbers(explorer, overdispersion=0, excess_zeros=0.2)
    dispersion, zeros, expected_zeros, ones, expected_ones, *_ = found
    assert dispersion < 1
    assert zeros > 1.5 * expected_zeros
    assert ones < expected_ones / 2


def test_the_marginal_mean_doubles_at_the_spread_that_the_lesson_names():
    assert "the marginal mean is 4.11" in rl.explore.two_means(sd=1.2).frame().caption


def test_conditional_residuals_shrink_and_marginal_ones_cluster():
    explorer = rl.explore.clusters()
    assert numbers(explorer, size=2, count=40)[1] < 0.65 < numbers(explorer, size=30)[1]
    _, _, spread, _, _, independent = numbers(explorer, size=10, target="marginal")
    assert spread > 1.5 * independent


@pytest.mark.parametrize("seed", range(12))
def test_the_right_repair_is_the_best_model_of_a_mystery(seed):
    answer, data = mystery.case(seed)
    aic = {repair: mystery._fit(data, repair).aic for repair in mystery.REPAIRS}
    others = min(value for repair, value in aic.items() if repair != answer)
    assert aic[answer] < others + (8 if answer == "none" else -10)


def test_a_new_mystery_hides_the_last_verdict():
    explorer = rl.explore.mystery_model()
    explorer.view.inputs["repair"].value = mystery.case(0)[0]
    assert "That is the one" in explorer.view.caption.value
    explorer.view.inputs["seed"].click()
    assert "Mystery 2, fitted as" in explorer.view.caption.value
