import pytest

import residlab as rl
from residlab.explore import lesson8_mystery as mystery

pytestmark = pytest.mark.filterwarnings("ignore::residlab.stats.FitWarning")  # of needless repairs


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
