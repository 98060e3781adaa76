import numpy as np
import pytest

import residlab as rl
from residlab.explore import lesson9_mending as lesson

pytestmark = pytest.mark.filterwarnings("ignore::residlab.stats.FitWarning")


@pytest.mark.parametrize(
    ("defect", "remedy", "arguments"),
    [
        ("variance", "scaled", {}),
        ("zeros", "negative_binomial", {"family": "negative_binomial"}),
        ("none", "zero_inflation", {"zero_inflation": "~ x"}),
        ("sloping_zeros", "hurdle", {"hurdle": "~ x"}),
    ],
)
def test_studies_fitted_together_get_the_intervals_of_their_own_fits(defect, remedy, arguments):
    _, slopes, errors = lesson._studies(defect, remedy, seed=1)
    counts = lesson._counts(defect, seed=1)
    for study in (0, 7, 23, 39):
        model = rl.fit("y ~ x", {"x": np.linspace(-2, 2, 300), "y": counts[study]}, **arguments)
        own = model.table(scaled=remedy == "scaled").loc["x"]
        assert slopes[study] == pytest.approx(own.estimate, abs=1e-3)
        assert errors[study] == pytest.approx(own.standard_error, rel=0.02)
