"""No seed of ours replays the numbers behind a user's data, or those of another purpose."""

import numpy as np
import pytest

import residlab as rl
from residlab.stats.arrays import generator


@pytest.mark.parametrize("seed", [0, 1, 42])
def test_data_made_with_the_same_seed_look_true(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, 300)
    model = rl.fit("y ~ x", {"x": x, "y": rng.poisson(np.exp(0.5 * x))})
    assert abs(np.corrcoef(x, model.residuals("quantile", seed=seed))[0, 1]) < 0.1
    assert rl.diagnose(model, seed=seed).p_value > 0.05


def test_streams_are_apart():
    streams = [generator(0), generator(0, "one"), generator(0, "other"), generator(1, "one")]
    streams += [np.random.default_rng(0), *np.random.default_rng(0).spawn(200)]
    drawn = np.array([stream.random(20) for stream in streams])
    assert len(np.unique(drawn)) == drawn.size


def test_simulations_are_not_replayed_as_replicates():
    model = rl.fit("y ~ x", rl.simulate(50).data)
    assert not np.array_equal(model.simulate(1)[0], next(model.replicates(1)).y[0])


def test_a_seed_keeps_its_simulated_data():
    """Assignments have marks that rest on these numbers."""
    assert rl.simulate(8, seed=1).data.y.tolist() == [3, 0, 0, 1, 2, 0, 1, 1]
