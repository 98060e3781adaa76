"""Models from other fitters: a statsmodels result, or plain simulations."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from residlab.errors import InputError
from residlab.stats.arrays import Array, counts
from residlab.stats.distributions.families import FAMILIES
from residlab.stats.distributions.links import LINKS
from residlab.stats.fitting import fit_design
from residlab.stats.formulas.design import Design, as_frame
from residlab.stats.model import Model

FEWEST_SIMULATIONS = 19
_DISCRETE = {
    "Poisson": ("poisson", "log"),
    "Logit": ("binomial", "logit"),
    "Probit": ("binomial", "probit"),
    "NegativeBinomial": ("negative_binomial", "log"),
    "NegativeBinomialP": ("negative_binomial", "log"),
}
_GLM = {"Poisson": "poisson", "Binomial": "binomial", "NegativeBinomial": "negative_binomial"}


class Simulations:
    """Observed counts, responses simulated by any fitter (one a row), and any covariates."""

    def __init__(self, observed: ArrayLike, simulated: ArrayLike, data: Any = None) -> None:
        self.observed = counts(observed, "The observed values")
        self.simulated = counts(simulated, "The simulated values")
        rows, shape = self.observed.size, self.simulated.shape
        if self.observed.ndim != 1 or rows < 2:
            raise InputError("The observed values must be one list of at least two counts.")
        if len(shape) != 2 or rows not in shape:
            raise InputError(
                f"The simulations must have the shape (simulations, {rows}), to match the observed "
                f"values, not {shape}."
            )
        if shape[1] != rows:
            self.simulated = self.simulated.T
        if len(self.simulated) < FEWEST_SIMULATIONS:
            raise InputError(f"A p-value of 0.05 needs at least {FEWEST_SIMULATIONS} simulations.")
        self.data = pd.DataFrame(index=range(rows)) if data is None else as_frame(data)
        if len(self.data) != rows:
            raise InputError(f"data has {len(self.data):,} rows, for {rows:,} observed values.")


def as_model(result: Any) -> Model:
    """The same model as a statsmodels result, fitted again here so that it can be refitted."""
    if isinstance(result, Model):
        return result
    source: Any = getattr(result, "model", None)
    if type(source).__name__ not in ("GLM", *_DISCRETE) or not hasattr(result, "params"):
        raise InputError(
            "Expected a model from rl.fit, or a fitted statsmodels GLM, Poisson, Logit, Probit or "
            f"NegativeBinomial, not {type(result if source is None else source).__name__}. For "
            "another fitter, use diagnose(observed, simulations=...)."
        )
    if source.exog is None:
        raise InputError("This statsmodels result has had its data removed; fit it again.")
    family, link, theta = _family(source)
    model = fit_design(_design(source, family == "binomial"), family, LINKS[link], theta)
    theirs = source.exog @ np.asarray(result.params)[: source.exog.shape[1]] + model.offset
    gap = (model.link.mean(theirs, model.trials) - model.mean()) ** 2 / (model.variance() + 1e-6)
    if not gap.sum() < 0.1:
        model.notes += (
            "The statsmodels estimates are not at the maximum likelihood (a penalised or "
            "unconverged fit). These results are for the maximum-likelihood fit of that model.",
        )
    if getattr(result, "scale", 1) != 1:
        model.notes += ("The statsmodels scale is ignored: the family's own variance is tested.",)
    return model


def _family(source: Any) -> tuple[str, str, float | None]:
    """The family, the link, and theta if the model held it fixed."""
    if type(source).__name__ in _DISCRETE:
        method = getattr(source, "loglike_method", "nb2")
        if method == "nb1" or getattr(source, "parameterization", 2) != 2:
            raise InputError("Only the negative binomial with variance mu + alpha mu^2 is covered.")
        return *_DISCRETE[type(source).__name__], 1.0 if method == "geometric" else None
    name, link = type(source.family).__name__, type(source.family.link).__name__.lower()
    if name not in _GLM or link not in FAMILIES[_GLM[name]].links:
        raise InputError(f"The {name} family with the {link} link is not covered.")
    return _GLM[name], link, 1 / source.family.alpha if name == "NegativeBinomial" else None


def _design(source: Any, binomial: bool) -> Design:
    ones = np.ones(len(source.endog))
    weights = ones * getattr(source, "var_weights", 1)
    if np.any(getattr(source, "freq_weights", 1) != 1) or (not binomial and np.any(weights != 1)):
        raise InputError(
            "Weighted rows have no distribution to simulate from. Repeat the rows, or use an "
            "offset for exposure, or give a binomial its trials as var_weights."
        )
    trials = counts(weights * getattr(source, "n_trials", 1), "The numbers of trials")
    if not trials.all():
        raise InputError("Some rows have no trials; leave them out of the model.")
    y = counts(np.round(source.endog * trials, 6), "The statsmodels model's counts")
    parts = (getattr(source, name, None) for name in ("offset", "exposure"))
    offset = sum((np.asarray(part) for part in parts if part is not None), 0 * ones)
    names = [str(name) for name in source.exog_names[: source.exog.shape[1]]]
    formula, data, covariates = _table(source, names)
    if np.ptp(offset) and "offset" not in data:
        data, covariates = data.assign(offset=offset), (*covariates, "offset")
    matrix: Array = np.asarray(source.exog, dtype=float)
    return Design(formula, data, y, trials, offset, names, matrix, covariates)


def _table(source: Any, names: list[str]) -> tuple[str, pd.DataFrame, tuple[str, ...]]:
    """The formula, the rows that were fitted, and the covariates among their columns."""
    formula, frame = getattr(source, "formula", None), getattr(source.data, "frame", None)
    if isinstance(formula, str) and isinstance(frame, pd.DataFrame):
        if len(frame) != len(source.endog) and frame.index.is_unique:
            frame = frame.loc[source.data.row_labels]
        if len(frame) == len(source.endog):
            frame, predictor = as_frame(frame), formula.partition("~")[2]
            used = (
                c for c in frame.columns if re.search(rf"(?<!\w){re.escape(c)}(?!\w)", predictor)
            )
            return formula, frame, tuple(used)
    frame = pd.DataFrame(source.exog, columns=names)
    varying = tuple(name for name, col in zip(names, source.exog.T, strict=True) if np.ptp(col))
    return f"y ~ {' + '.join(varying) or 1}", frame, varying
