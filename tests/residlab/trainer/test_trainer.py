import numpy as np
import pytest
import statsmodels.api as sm

import residlab as rl
from residlab.trainer import rounds


def curvature_z(model):
    """The Wald statistic of x squared, from an independent fitter."""
    x = model.data.x.to_numpy()
    design = np.column_stack([np.ones_like(x), x, x**2])
    if model.family.name == "poisson":
        return sm.GLM(model.y, design, sm.families.Poisson()).fit().tvalues[2]
    response = np.column_stack([model.y, model.trials - model.y])
    return sm.GLM(response, design, sm.families.Binomial()).fit().tvalues[2]


@pytest.mark.parametrize("level", ["easy", "hard"])
def test_a_trend_is_plainly_there_or_plainly_absent(level):
    rng, answers = np.random.default_rng(0), set()
    for _ in range(12):
        played = rounds.trend_round(rng, level)
        z = curvature_z(played.model)
        answers.add(played.answer)
        assert abs(z) > 3.3 if played.answer == rounds.TREND else abs(z) < 1.1
        if played.answer == rounds.TREND:
            assert ("valley" in played.explanation) == (z > 0)
    assert len(answers) == 2


def test_the_odd_panel_has_the_largest_residuals():
    rng, answers = np.random.default_rng(0), set()
    for _ in range(8):
        played = rounds.lineup_round(rng, "hard")
        answers.add(played.answer)
        sizes = [np.mean(ax.collections[0].get_offsets()[:, 1] ** 2) for ax in played.figure.axes]
        if played.answer != rounds.NO_PANEL:
            assert np.argmax(sizes) + 1 == int(played.answer)
    assert len(answers) > 2


@pytest.mark.parametrize("game", ["trends", "lineups"])
def test_the_buttons_keep_score_and_explain(game):
    trainer = rl.train(game, seed=1)
    view = trainer.view
    buttons = {button.description: button for button in view.options.children}
    question = view.picture.value
    assert trainer.round.explanation[:20] not in view.status.value
    buttons[trainer.round.answer].click()
    buttons[trainer.round.answer].click()
    assert "Score: 1 of 1.</b> Right." in view.status.value
    view.next.click()
    assert view.picture.value != question
    buttons[trainer.round.answer].click()  # pressed before the new plot reached the screen
    assert trainer.score == (1, 1)
    buttons = {button.description: button for button in view.options.children}
    next(button for name, button in buttons.items() if name != trainer.round.answer).click()
    assert "Score: 1 of 2.</b> No" in view.status.value


def test_guesses_from_code_are_short_words():
    trainer = rl.train(seed=0)
    with pytest.raises(rl.InputError, match="Look at the plot"):
        trainer.guess("Bands")
    trainer._ipython_display_()
    assert trainer.guess("Bands").endswith(trainer.round.explanation)
    with pytest.raises(rl.InputError, match="Only bands, A real trend"):
        trainer.guess("maybe")
    with pytest.raises(rl.InputError, match="Did you mean 'lineups'"):
        rl.train("lineup")
