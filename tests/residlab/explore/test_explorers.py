import itertools
import re

import numpy as np
import pytest
from scipy import stats

import residlab as rl
from residlab.explore.controls import SeedButton

pytestmark = pytest.mark.filterwarnings("error")


def move(explorer, name, value):
    """Through the widget, as the browser does. An error in the callback is raised here."""
    widget = explorer.view.inputs[name]
    if isinstance(explorer.controls[name], SeedButton):
        widget.clicks = value - 1
        widget.click()
    else:
        widget.value = value
    assert explorer.values[name] == value
    assert not re.search(r"\b(nan|inf)\b", explorer.view.frame.caption)
    return explorer.view.frame


@pytest.mark.parametrize("name", rl.explore.__all__)
def test_every_control_works_to_both_ends(name):
    explorer = getattr(rl.explore, name)()
    start, first = dict(explorer.values), explorer.view.frame
    assert len(explorer.alt) > 40
    # Buttons first, since a new sample may reset the other controls.
    controls = sorted(
        explorer.controls.items(), key=lambda item: not isinstance(item[1], SeedButton)
    )
    ends = {key: (each.values[0], each.values[-1]) for key, each in controls}
    matters = set()
    frames = {}
    for corner in itertools.product(*ends.values()):
        for key, value in zip(ends, corner, strict=True):
            frames[corner] = move(explorer, key, value)
    for one, other in itertools.combinations(frames, 2):
        moved = [key for key, a, b in zip(ends, one, other, strict=True) if a != b]
        if len(moved) == 1 and frames[one] != frames[other]:
            matters.update(moved)
    assert matters == set(ends), "a control changes nothing"
    explorer.set(**start)
    for key, control in explorer.controls.items():
        for value in control.values[1:-1][:: max(1, len(control.values) // 6)]:
            move(explorer, key, value)
        explorer.set(**start)
    assert explorer.view.frame == first, "a picture depends on the moves before it"


def envelope_in(caption):
    low, high, share = re.search(r"counts (\d+) to (\d+), with ([\d.]+)%", caption).groups()
    return int(low), int(high), float(share) / 100


def assert_exact_envelope(caption, distribution):
    low, high, share = envelope_in(caption)
    assert [low, high] == distribution.ppf([0.025, 0.975]).tolist()
    assert share == pytest.approx(distribution.cdf(high) - distribution.cdf(low - 1), abs=5.1e-4)
    assert share >= 0.95


def test_bands_report_the_exact_floor_and_envelope():
    explorer = rl.explore.bands(kind="deviance")
    for mean in explorer.controls["mean"].values:
        caption = explorer.set(mean=mean).frame().caption
        assert_exact_envelope(caption, stats.poisson(mean))
        assert f"floor is at −{np.sqrt(2 * mean):.3f}" in caption


def test_the_bars_stand_at_the_residuals_and_are_as_long_as_their_probabilities():
    explorer = rl.explore.bands(mean=4)
    explorer.frame()
    left = explorer.canvas.figure.axes[0]
    (bars,) = (line for line in left.lines if line.get_linewidth() == 3)
    lengths, heights = bars.get_xydata()[1::3].T
    counts = np.arange(len(heights))
    assert len(counts) > 10
    np.testing.assert_allclose(heights, (counts - 4) / 2, atol=1e-12)
    np.testing.assert_allclose(lengths, stats.poisson.pmf(counts, 4))


def test_a_student_can_start_from_a_mean_of_their_own():
    assert "At mean 2.2 the bands are 0.674 apart" in rl.explore.bands(mean=2.2).view.frame.caption
    for values in ({"probability": 1.5}, {"trials": 2.5}, {"probability": "high"}):
        with pytest.raises(rl.InputError, match="cannot be"):
            rl.explore.stripes(**values)


def test_stripes_report_the_worked_example_and_exact_envelopes():
    explorer = rl.explore.stripes(probability=0.05)
    assert "residual −0.229 and a success 4.359" in explorer.frame().caption
    for trials, probability in itertools.product((5, 50), (0.02, 0.3, 0.95)):
        caption = explorer.set(trials=trials, probability=probability).frame().caption
        assert_exact_envelope(caption, stats.binom(trials, probability))


def test_the_offset_levels_the_residuals():
    def quarters(offset):
        caption = rl.explore.exposure(spread=30, offset=offset).frame().caption.replace("−", "-")
        found = re.search(r"average (\S+) in the shortest.* and (\S+) in the longest", caption)
        return np.array(found.groups(), float)

    assert (quarters(offset=False) * [-1, 1] > 1).all()
    assert (abs(quarters(offset=True)) < 3 / np.sqrt(50)).all()


def test_a_quantile_residual_lands_in_its_interval():
    explorer = rl.explore.quantile_interval(count=3, mean=1.5)
    low, high = stats.poisson.cdf([2, 3], 1.5)
    for seed in range(5):
        caption = explorer.set(seed=seed).frame().caption
        assert f"from {low:.3f} to {high:.3f}" in caption
        assert low < stats.norm.cdf(float(re.search(r"residual (\S+)\.$", caption)[1])) < high
