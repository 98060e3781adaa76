import pytest

import residlab as rl

ROWS = {
    "horse_kicks": 280,
    "biochemists": 915,
    "insurance": 64,
    "birthwt": 189,
    "menarche": 25,
    "quine": 146,
    "epil": 236,
    "cbpp": 56,
    "grouseticks": 403,
    "bacteria": 220,
}


@pytest.mark.parametrize("name", rl.data.NAMES)
def test_every_data_set_is_whole_and_credited(name):
    frame, about = rl.data.load(name), rl.data.about(name)
    assert len(frame) == ROWS[name]
    assert not frame.isna().any(axis=None)
    assert "GPL" in about.licence
    assert all(f"`{column}`" in about.columns for column in frame)


def test_horse_kicks_have_the_published_totals():
    kicks = rl.data.load("horse_kicks")
    assert kicks.deaths.value_counts().sort_index().tolist() == [144, 91, 32, 11, 2]
    ten_corps = kicks[~kicks.corps.isin(["G", "I", "VI", "XI"])]
    assert ten_corps.deaths.value_counts().sort_index().tolist() == [109, 65, 22, 3, 1]


def test_levels_are_in_the_order_of_r():
    assert list(rl.data.load("insurance").Age.cat.categories) == ["<25", "25-29", "30-35", ">35"]
    assert list(rl.data.load("cbpp").herd.cat.categories) == [str(n) for n in range(1, 16)]


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(rl.InputError, match="horse_kicks"):
        rl.data.load("horses")
