import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import residlab as rl

pytestmark = pytest.mark.filterwarnings("error")
DATA, MEAN, _ = rl.simulate(400, curvature=0.3)


def test_a_wrong_fitter_is_flagged_and_a_right_one_is_not():
    rng = np.random.default_rng(0)
    right, wrong = (rng.poisson(m, (199, 400)) for m in (MEAN, rl.fit("y ~ x", DATA).mean()))
    assert not rl.diagnose(DATA.y, simulations=right.T).flagged
    diagnosis = rl.diagnose(rl.from_simulations(DATA.y, wrong, data=DATA))
    assert "trend" in diagnosis.flagged
    assert "x" in diagnosis.trends.index and "y" not in diagnosis.trends.index
    assert "not refitted" in diagnosis.notes[0]


def test_posterior_draws_give_the_residuals_of_their_distribution():
    draws = np.random.default_rng(0).poisson(MEAN, (4, 500, 400))
    given = rl.from_simulations(DATA.y, draws, mean=MEAN)
    assert_allclose(given.residuals(), (DATA.y - MEAN) / np.sqrt(MEAN), rtol=0.1)
    limits = stats.poisson.cdf([DATA.y - 1, DATA.y], MEAN)
    assert_allclose(given.fitted().quantile_limits(), limits, atol=0.045)
    with pytest.raises(rl.InputError, match="no deviance"):
        given.residuals("deviance")


def test_rows_that_never_vary_or_lie_beyond_every_simulation_stay_finite():
    draws = np.random.default_rng(0).poisson([0, 2, 2, 50], (30, 4))
    given = rl.from_simulations([0, 1, 900, 0], draws)
    assert np.isfinite([given.residuals(kind) for kind in ("pearson", "quantile")]).all()


def test_simulations_of_the_truth_give_uniform_p_values_under_one_seed():
    rng = np.random.default_rng(1)
    draws = rng.poisson(np.exp(rng.normal(size=60)), (150, 40, 60))
    found = np.array([rl.diagnose(d[0], simulations=d[1:]).p_values for d in draws])
    assert_allclose((found <= 0.25).mean(axis=0), 0.25, atol=0.11)


@pytest.mark.parametrize(
    ("shape", "more", "cause"),
    [
        ((30, 7), {}, "shape"),
        ((5, 400), {}, "at least 19"),
        ((30, 400), {"data": DATA[:9]}, "9 rows"),
        ((30, 400), {"mean": MEAN[:9]}, "mean has the shape"),
        ((30, 400), {"mean": np.full(400, 0.1)}, "count scale"),
    ],
)
def test_bad_simulations_are_named(shape, more, cause):
    with pytest.raises(rl.InputError, match=cause):
        rl.from_simulations(DATA.y, np.ones(shape), **more)
