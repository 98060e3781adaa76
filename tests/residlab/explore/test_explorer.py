import io

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from residlab.errors import InputError
from residlab.explore import display
from residlab.explore.artists import Points
from residlab.explore.canvas import encode_png
from residlab.explore.controls import Menu, SeedButton, Slider
from residlab.explore.explorer import Explorer

WIDGET = "application/vnd.jupyter.widget-view+json"


@pytest.fixture
def calls():
    return []


@pytest.fixture
def explorer(calls):
    def scene(figure):
        ax = figure.subplots()
        ax.set_xlim(0, 4)
        cloud = Points(ax)

        def update(height, top, seed):
            calls.append((height, top, seed))
            ax.set_ylim(0, top)
            cloud.set([2], [6 / height])
            return f"<b>{height}</b>"

        return update

    controls = {
        "height": Slider("Height", [0, 1, 2, 3], 2),
        "top": Menu("Top", {"low": 4, "high": 8}, 4),
        "seed": SeedButton(),
    }
    return Explorer(scene, controls, 'A "dot".', size=(3, 2))


@pytest.fixture
def published(monkeypatch):
    bundles = []
    monkeypatch.setattr(display, "publish", bundles.append)
    return bundles


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9), st.just(4))))
def test_pillow_reads_our_png(picture):
    np.testing.assert_array_equal(pixels(encode_png(picture)), picture)


def test_a_blitted_frame_equals_a_full_drawing(explorer):
    explorer.frame()
    for values in ({"top": 8}, {"height": 3}, {"top": 4}):
        blitted = explorer.set(**values).frame().png
    canvas = explorer.canvas
    for artist in canvas.moving_artists():
        artist.set_animated(False)
    canvas.figure.canvas.draw()
    np.testing.assert_array_equal(pixels(blitted), canvas.figure.canvas.buffer_rgba())
    assert (pixels(blitted)[..., 3] == 255).all(), "a dark theme would show through"


def test_a_point_off_the_scale_stays_in_sight(explorer):
    picture = pixels(explorer.set(height=1).frame().png).astype(int)
    rows, _ = np.nonzero(picture[..., 2] - picture[..., 0] > 100)
    assert 0 < rows.mean() < len(picture) / 8


def test_moving_several_controls_from_code_draws_once(explorer, calls):
    inputs = explorer.view.inputs
    calls.clear()
    explorer.set(height=3, top=8, seed=5)
    assert calls == [(3, 8, 5)]
    assert (inputs["height"].value, inputs["top"].label) == (3, "high")
    inputs["seed"].click()
    assert calls[-1] == (3, 8, 6)


def test_a_readout_follows_its_slider_from_the_first_value_on():
    slider = Slider("Spread", [1, 2], 1, "×{:g}")
    widget, readout = slider.with_readout(slider.widget(1, lambda value: None)).children
    assert readout.value == "×1"
    widget.value = 2
    assert readout.value == "×2"


def test_a_failing_callback_raises_and_tells_the_student(explorer):
    view = explorer.view
    with pytest.raises(ZeroDivisionError):
        view.inputs["height"].value = 0
    assert "could not be redrawn" in view.caption.value
    view.inputs["height"].value = 3
    assert "&lt;b&gt;3" in view.caption.value


@pytest.mark.parametrize(
    ("values", "message"),
    [({"height": 7}, "can be 0, 1, 2, 3"), ({"width": 1}, "Try height"), ({"seed": -1}, "whole")],
)
def test_a_value_that_is_not_on_offer_changes_nothing(explorer, values, message):
    with pytest.raises(InputError, match=message):
        explorer.set(top=8, **values)
    assert explorer.values == {"height": 2, "top": 4, "seed": 0}


def test_pyplot_and_the_settings_are_left_alone(explorer):
    import matplotlib.pyplot as plt

    before = plt.get_fignums(), matplotlib.rcParams.copy()
    explorer.view.inputs["top"].value = 8
    assert plt.get_fignums() == before[0]
    assert matplotlib.rcParams["axes.spines.top"] == before[1]["axes.spines.top"] is True


def test_the_live_widget_carries_a_still_picture(explorer, published):
    explorer._ipython_display_()
    live, still = published
    assert live[WIDGET]["model_id"] in still["text/html"]
    assert 'alt="A &quot;dot&quot;."' in still["text/html"]
    assert "Height: 2; Top: low. &lt;b&gt;2" in still["text/html"]


def test_the_static_copy_has_no_widget(explorer, published, monkeypatch):
    monkeypatch.setenv("RESIDLAB_STATIC", "1")
    explorer._ipython_display_()
    assert [set(bundle) for bundle in published] == [{"text/html"}]


def test_grading_draws_and_shows_nothing(explorer, published, calls, monkeypatch):
    monkeypatch.setenv("RESIDLAB_GRADING", "1")
    explorer.set(height=3)._ipython_display_()
    assert published == calls == []
