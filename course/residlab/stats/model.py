"""`fit`, and the model that it gives: estimates, residuals, simulations and inferences."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from residlab.errors import InputError
from residlab.stats.arrays import Array, Seed, generator, unknown, whole_number
from residlab.stats.display import Summary
from residlab.stats.distributions.families import (
    FAMILIES,
    FamilyChoice,
    choose_family,
    spelling,
)
from residlab.stats.distributions.fitted import Fitted, Target
from residlab.stats.distributions.links import LINKS, Link
from residlab.stats.fitter.estimation import Refitter, estimate
from residlab.stats.fitter.optimiser import positive_inverse
from residlab.stats.fitter.problem import FitProblem
from residlab.stats.fitter.random_effects import RandomEffect, describe_effects
from residlab.stats.formulas.design import (
    Design,
    Predictor,
    ZeroFormula,
    build_design,
    readable_terms,
)
from residlab.stats.formulas.syntax import updated
from residlab.stats.inference import prediction
from residlab.stats.inference.dropping import drop_each_term
from residlab.stats.inference.profile import profile_distance
from residlab.stats.notes import fit_notes
from residlab.stats.threads import one_thread

MAX_REPLICATES = 100_000
MAX_SIMULATED_VALUES = 200_000_000
ZERO_LINKS = ("logit", "probit", "cloglog", "loglog")
Part = Literal["count", "zero"]


class FitWarning(UserWarning):
    """Something about a fit that its user must know. The same words are in `Model.notes`."""


def fit(
    formula: str,
    data: Any,
    family: str | FamilyChoice = "poisson",
    link: str | None = None,
    *,
    zero_inflation: ZeroFormula = None,
    hurdle: ZeroFormula = None,
    truncated: bool = False,
    zero_link: str | None = None,
) -> "Model":
    """Fit a GLM or, by the Laplace approximation, a mixed model.

    Parameters
    ----------
    formula : str
        As for R's glm and lme4, such as "y ~ x + offset(log(t)) + (1 | site)" or
        "cbind(k, n - k) ~ dose".
    data : DataFrame or dict of columns
        Rows with a missing value in a column that is used are dropped, with a note.
    family : str or Family
        "poisson", "binomial", "negative_binomial", "negative_binomial_1" or "beta_binomial", or
        R's name for one. Its extra parameter is estimated; an instance such as
        `rl.stats.NegativeBinomial(theta=2)` holds it fixed.
    link : str, optional
        For successes among trials: "logit" (the default), "probit" or "cloglog".
    zero_inflation : str, optional
        A formula such as "~ 1" or "~ z" for the logit of the probability of an extra zero.
    hurdle : str, optional
        The same for the probability of any zero. The count part then models the positive counts.
    truncated : bool
        Whether zeros cannot be observed.
    zero_link : str, optional
        For the zero part: "logit" (the default), "probit", "cloglog", or "loglog", which is that
        of statsmodels' hurdle model.

    Returns
    -------
    Model

    Warns
    -----
    FitWarning
        Of dropped rows, aliased columns, separation, a singular fit or no convergence.

    Examples
    --------
    >>> epil = rl.data.load("epil")
    >>> rl.fit("y ~ lbase + (1 | subject)", epil).coefficients.round(2).to_dict()
    {'(Intercept)': 1.63, 'lbase': 1.0}
    >>> students = rl.data.load("biochemists")
    >>> model = rl.fit("art ~ ment", students, "nbinom2", hurdle="~ ment")
    >>> model.zero_coefficients.round(2).tolist()
    [-0.25, -0.08]
    """
    model = _fit_quietly(formula, data, family, link, zero_inflation, hurdle, truncated, zero_link)
    for note in model.notes:
        warnings.warn(note, FitWarning, stacklevel=2)
    return model


class Model:
    """What `fit` returns. Means are on the count scale, and arrays cover the rows that were used.

    In a mixed model the "conditional" target is given each cluster's estimated effects, and the
    "marginal" target averages over the distribution of those effects.

    Attributes
    ----------
    formula : str
    zero_inflation, hurdle : str or None
        The zero part's formula.
    truncated : bool
    family : Family
        The count part's, with its extra parameters as fitted.
    theta : float or None
        Of a negative binomial or a beta-binomial.
    link : Link
    data : DataFrame
        The rows that were used.
    y, trials, offset : ndarray
    success : str or None
        The label that a text response counts as a success.
    covariates : tuple of str
        The columns behind the fixed terms.
    clusters : dict of Categorical
        Each grouping's level in each row.
    parameter_count, df_residual : int
    is_mixed, is_binary, converged, separated : bool
    notes : tuple of str
        What a user must know about this fit.

    Examples
    --------
    >>> model = rl.fit("Days ~ Eth", rl.data.load("quine"), "negative_binomial")
    >>> model.description
    'Negative binomial GLM, log link, 146 rows'
    >>> round(model.theta, 2)
    1.16
    """

    @one_thread()
    def __init__(self, design: Design, family: FamilyChoice, link: Link) -> None:
        _require_information(design, family, link)
        # `estimates` and `refitter` are how the tests and plots reach the fitter.
        self.estimates = estimate(FitProblem.of(design, family, link), design.y)
        self.design, self._problem = design, self.estimates.problem
        self.notes, self.separated = fit_notes(design, self.estimates)
        self.formula, self.data, self.covariates = design.formula, design.data, design.covariates
        self.y, self.trials, self.offset = design.y, design.trials, design.offset
        zero = design.zero.formula if design.zero else None
        self.zero_inflation = None if design.truncated else zero
        self.hurdle = zero if design.truncated else None
        self.truncated = design.truncated and not zero
        self.clusters = {term.grouping: term.clusters for term in design.random}
        self.link, self.success, self.is_mixed = link, design.success, bool(design.random)
        self.is_binary = family.has_trials and bool(design.trials.max() == 1)
        self.converged = bool(self.estimates.converged[0])
        self.family = self._problem.count_family(self._problem.split(self.estimates.parameters).rho)
        self.theta: float | None = self.family.parameters.get("theta")
        self.parameter_count = self._problem.size
        # As in R, theta costs a degree of freedom in a mixed model but not in a GLM.
        free = 0 if self.is_mixed else len(self._problem.extras)
        self.df_residual = len(self.y) - self.parameter_count + free

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments of `fit`, other than the data, that give this model."""
        family, zero = self._problem.family, self.design.zero
        has_fixed_extras = bool(self.family.extras) and not self._problem.extras
        is_named = FAMILIES.get(family.name) is type(self.family) and not has_fixed_extras
        return {
            "formula": self.formula,
            "family": family.name if is_named else family,
            "link": None if self.link.name == family.links[0] else self.link.name,
            "zero_inflation": self.zero_inflation,
            "hurdle": self.hurdle,
            "truncated": self.truncated,
            "zero_link": zero.link if zero and zero.link != "logit" else None,
        }

    def refit(self, formula: str | None = None, **changes: Any) -> "Model":
        """Fit the model again with some arguments of `fit` changed, as R's `update` does.

        Parameters
        ----------
        formula : str, optional
            A new formula, or a change to this one such as ". ~ . + z - x".
        **changes
            Any other arguments of `fit`. The data default to the rows that this model used.

        Returns
        -------
        Model
            Its notes are in `notes`, and are not raised as warnings.

        Examples
        --------
        >>> model = rl.fit("Days ~ Eth", rl.data.load("quine"))
        >>> model.refit(family="negative_binomial").aic < model.aic
        True
        >>> model.refit(". ~ . + Age").formula
        'Days ~ Eth + Age'
        """
        settings: dict[str, Any] = {**self.settings, "data": self.data}
        for name in changes.keys() - settings.keys():
            raise unknown("argument", name, settings)
        if formula is None:
            readable_terms(self.design)  # refuses a statsmodels formula that we read differently
        else:
            settings["formula"] = updated(self.formula, formula)
        return _fit_quietly(**settings | changes)

    @property
    def description(self) -> str:
        """The kind of model, in words."""
        kind = "Bernoulli" if self.is_binary else self.family.in_words()
        if self.zero_inflation:
            kind = f"zero-inflated {kind}"
        elif self.truncated:
            kind = f"zero-truncated {kind}"
        elif self.hurdle:
            kind += " hurdle"
        if self.is_mixed:
            kind += " mixed model"
        else:
            kind += " GLM" if self._problem.expected_information else " model"
        return f"{kind[0].upper()}{kind[1:]}, {self.link.name} link, {len(self.y):,} rows"

    def _summary(self) -> Summary:
        tables = {"": self.table()}
        if zero := self.design.zero:
            event = "a zero" if self.hurdle else "an extra zero"
            heading = f"Zero part, {zero.formula}: the {zero.link} of the probability of {event}"
            tables[heading] = self.table(part="zero")
        facts = [f"A success is {self.success!r}."] if self.success is not None else []
        for name, effect in self.random_effects.items():
            facts.append(f"{name} ({len(effect.modes):,} levels): {effect.in_words()}")
        for extra in self.family.extras:
            facts.append(f"{extra.name} {self.family.parameters[extra.name]:.4g} ({extra.meaning})")
        facts.append(f"Log-likelihood {self.loglik:.2f}, AIC {self.aic:.2f}")
        return Summary(self.description, self.formula, tables, facts, self.notes)

    def __repr__(self) -> str:
        return self._summary().as_text()

    def _repr_html_(self) -> str:
        return self._summary().as_html()

    def _contrasts(self, part: Part) -> tuple[list[str], Array]:
        """A part's coefficients by name, and the matrix that makes them from the parameters."""
        if part not in get_args(Part):
            raise unknown("part", part, get_args(Part))
        problem = self._problem
        places = problem.split(np.eye(problem.size))
        predictor: Predictor
        if part == "count":
            predictor, basis, place = self.design, problem.count.basis, places.beta
        elif self.design.zero and problem.zero:
            predictor, basis, place = self.design.zero, problem.zero.basis, places.gamma
        else:
            return [], np.empty((0, problem.size))
        return [predictor.names[index] for index in basis.kept], basis.back @ place.T

    def _coefficients(self, part: Part) -> "pd.Series[float]":
        names, contrasts = self._contrasts(part)
        values: list[float] = (contrasts @ self.estimates.parameters[0]).tolist()
        return pd.Series(values, names, dtype=float, name="estimate")

    @cached_property
    def _covariance(self) -> Array:
        return self.estimates.covariance()

    def _errors(self, part: Part) -> "pd.Series[float]":
        names, contrasts = self._contrasts(part)
        errors: list[float] = np.sqrt(np.vecdot(contrasts @ self._covariance, contrasts)).tolist()
        return pd.Series(errors, names, dtype=float, name="standard_error")

    @property
    def coefficients(self) -> "pd.Series[float]":
        """The count part's fixed effects, on the scale of the link, under R's names."""
        return self._coefficients("count")

    @property
    def standard_errors(self) -> "pd.Series[float]":
        """The standard errors of `coefficients`."""
        return self._errors("count")

    @property
    def zero_coefficients(self) -> "pd.Series[float]":
        """The zero part's coefficients, if any, for the logit of the probability of a zero."""
        return self._coefficients("zero")

    @property
    def zero_standard_errors(self) -> "pd.Series[float]":
        """The standard errors of `zero_coefficients`."""
        return self._errors("zero")

    @property
    def covariance(self) -> pd.DataFrame:
        """The covariance matrix of `coefficients`."""
        names, contrasts = self._contrasts("count")
        return pd.DataFrame(contrasts @ self._covariance @ contrasts.T, names, names)

    def _scale(self, scaled: bool) -> float:
        """The factor on every variance."""
        if scaled and self.is_mixed:
            raise InputError(
                "A mixed model's residuals are shrunk, so their dispersion cannot scale its "
                "errors. Fit family='negative_binomial_1' or 'beta_binomial' instead."
            )
        return self.dispersion if scaled else 1.0

    def _critical_value(self, level: float, scaled: bool) -> float:
        """The half-width of an interval, in unscaled standard errors."""
        if not isinstance(level, float) or not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, as 0.95 does, not {level!r}.")
        upper = (1 + level) / 2
        cutoff = special.stdtrit(self.df_residual, upper) if scaled else special.ndtri(upper)
        return float(cutoff * np.sqrt(self._scale(scaled)))

    def table(self, *, part: Part = "count", scaled: bool = False) -> pd.DataFrame:
        """The coefficients, with Wald tests.

        Parameters
        ----------
        part : {"count", "zero"}
        scaled : bool
            Multiply the standard errors by the root of `dispersion`, and use t tests, as R's
            quasipoisson and quasibinomial do.

        Returns
        -------
        DataFrame
            The columns estimate, standard_error, z (or t) and p_value.

        Examples
        --------
        >>> model = rl.fit("Days ~ Eth", rl.data.load("quine"))
        >>> [model.table(scaled=s).standard_error["EthN"].round(3).item() for s in (False, True)]
        [0.042, 0.162]
        """
        errors = self._errors(part) * np.sqrt(self._scale(scaled))
        table: pd.DataFrame = pd.concat([self._coefficients(part), errors], axis=1)
        table["t" if scaled else "z"] = ratio = table["estimate"] / errors
        below = -ratio.abs()
        tail = special.stdtr(self.df_residual, below) if scaled else special.ndtr(below)
        return table.assign(p_value=2 * tail)

    def intervals(
        self,
        method: Literal["profile", "wald"] = "profile",
        *,
        level: float = 0.95,
        ratios: bool = False,
        part: Part = "count",
        scaled: bool = False,
    ) -> pd.DataFrame:
        """Confidence intervals for the coefficients.

        Parameters
        ----------
        method : {"profile", "wald"}
            A profile interval holds the values that a likelihood-ratio test would not reject. It
            is the more accurate, and under separation has one infinite end.
        level : float
        ratios : bool
            Exponentiate, for rate ratios (log link), odds ratios (logit) or hazard ratios
            (cloglog). The intercept becomes the baseline rate, odds or hazard.
        part : {"count", "zero"}
        scaled : bool
            Widen the intervals by the dispersion, as in `table`.

        Returns
        -------
        DataFrame
            The columns estimate, low and high.

        Examples
        --------
        >>> model = rl.fit("low ~ smoke", rl.data.load("birthwt"), "binomial")
        >>> model.intervals(ratios=True).loc["smoke"].round(2).to_dict()
        {'estimate': 2.02, 'low': 1.08, 'high': 3.8}
        """
        critical, middle = self._critical_value(level, scaled), self._coefficients(part)
        link = self.design.zero.link if part == "zero" and self.design.zero else self.link.name
        if ratios and link not in ("log", "logit", "cloglog"):
            raise InputError(f"Under the {link} link a coefficient is not the log of any ratio.")
        match str(method).lower():
            case "wald":
                below = above = critical * self._errors(part).to_numpy()
            case "profile":
                fit, contrasts = self.estimates, self._contrasts(part)[1]
                below, above = (
                    np.array([profile_distance(fit, self._covariance, c, critical) for c in side])
                    for side in (-contrasts, contrasts)
                )
            case _:
                raise unknown("method", method, ["profile", "wald"])
        table = pd.DataFrame({"estimate": middle, "low": middle - below, "high": middle + above})
        with np.errstate(over="ignore"):
            return table.apply(np.exp) if ratios else table

    @one_thread()
    def predict(
        self,
        new_data: Any = None,
        target: str | None = None,
        *,
        level: float = 0.95,
        trials: ArrayLike | None = None,
        scaled: bool = False,
    ) -> pd.DataFrame:
        """The mean of the response in new rows, with a confidence interval for that mean.

        Parameters
        ----------
        new_data : DataFrame or dict of columns, optional
            By default the fitted rows. A single value stands for every row. Levels, knots and
            scales stay those of the fitted data.
        target : {"conditional", "marginal"}
            Required of a mixed model. "conditional" is for clusters that the model has seen.
            "marginal" averages over clusters, so it suits new ones and needs no grouping column.
        level : float
        trials : int or array_like, optional
            For a binomial model. By default those that the new rows give through cbind(), or
            else 1, which makes the mean a probability.
        scaled : bool
            Widen the intervals by the dispersion, as in `table`.

        Returns
        -------
        DataFrame
            The columns mean, low and high. A row with a missing value gets NaN.

        Examples
        --------
        >>> model = rl.fit("Days ~ Eth", rl.data.load("quine"), "negative_binomial")
        >>> model.predict({"Eth": ["A", "N"]}).round(1)
           mean   low  high
        0  21.2  16.9  26.6
        1  12.2   9.8  15.1
        """
        chosen, critical = self._target(target), self._critical_value(level, scaled)
        new = self.data if new_data is None else prediction.new_rows(new_data)
        if trials is None and new_data is None and self.family.has_trials:
            trials = self.trials
        used = prediction.complete_rows(self.design, new, chosen)
        table = np.full((len(new), 3), np.nan)
        if used.any():
            sizes = prediction.new_trials(self.design, self.family, new, used, trials)
            table[used] = prediction.predict(
                self.design, self.estimates, self._covariance, new[used], sizes, chosen, critical
            )
        return pd.DataFrame(table, new.index, ["mean", "low", "high"])

    def drop_terms(self, *, scaled: bool = False) -> pd.DataFrame:
        """Test each fixed term by refitting without it, as R's `drop1` does.

        A term that is part of an interaction is not dropped. To test a random term, use `compare`.

        Parameters
        ----------
        scaled : bool
            Divide by the dispersion, and use F tests.

        Returns
        -------
        DataFrame
            For each term: df, chi2 (the likelihood ratio), p_value, and the aic without it.

        Examples
        --------
        >>> model = rl.fit("Days ~ Eth + Age", rl.data.load("quine"), "negative_binomial")
        >>> model.drop_terms().p_value.round(3).to_dict()
        {'Eth': 0.001, 'Age': 0.013}
        """
        df = self.df_residual if scaled else None
        return drop_each_term(self.design, self.estimates, self._scale(scaled), df)

    @cached_property
    def loglik(self) -> float:
        """The log-likelihood with all its constants; for a mixed model, the Laplace value."""
        return float(self.estimates.loglik()[0])

    @property
    def aic(self) -> float:
        """Akaike's information criterion. Smaller is better."""
        return 2 * self.parameter_count - 2 * self.loglik

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, which counts each row as one observation."""
        return float(np.log(len(self.y)) * self.parameter_count - 2 * self.loglik)

    @property
    def deviance(self) -> float:
        """The sum of the squared conditional deviance residuals."""
        return float(np.sum(self.residuals("deviance", "conditional") ** 2))

    @property
    def pearson_chi2(self) -> float:
        """The sum of the squared conditional Pearson residuals."""
        return float(np.sum(self.residuals("pearson", "conditional") ** 2))

    @property
    def dispersion(self) -> float:
        """`pearson_chi2` over `df_residual`, which is near 1 for a true GLM."""
        if self.df_residual < 1:
            raise InputError("The model has a parameter for every row, so it has no dispersion.")
        return self.pearson_chi2 / self.df_residual

    @cached_property
    def random_effects(self) -> dict[str, RandomEffect]:
        """Each grouping's standard deviations, correlations and estimated effects."""
        if not (structure := self._problem.structure):
            return {}
        fit = self.estimates
        root = self._problem.root(fit.parameters)
        return describe_effects(structure, root, fit.effects, fit.factor().inverse_blocks())

    @property
    def hat(self) -> Array:
        """Each row's leverage on the count part, in a model without random effects."""
        if self.is_mixed:
            raise InputError(
                "Leverages and Cook's distances are for models without random effects."
            )
        if self._problem.expected_information:
            weight = self.estimates.weight()[0]
        else:  # a GLM's working weight, (d mean / d eta)² / variance
            fitted, eta = self.fitted(), self.linear_predictor() + np.array([[-1e-5], [1e-5]])
            low, high = fitted.family.response_mean(self.link.mean(eta, self.trials), self.trials)
            weight = ((high - low) / 2e-5) ** 2 / fitted.variance
        columns = self._problem.count.basis.columns
        inverse = positive_inverse((columns * weight) @ columns.T)
        return np.asarray(weight * (inverse @ columns * columns).sum(axis=0))

    @property
    def cooks_distance(self) -> Array:
        """Each row's influence on the coefficients, in a model without random effects."""
        hat, size = self.hat, len(self._problem.count.basis.kept)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray((self.residuals() / (1 - hat)) ** 2 * hat / size)

    def linear_predictor(self, random: bool = True) -> Array:
        """The count part's linear predictor, with its offset.

        Parameters
        ----------
        random : bool
            False sets the random effects to zero.

        Returns
        -------
        ndarray

        Examples
        --------
        >>> rl.fit("y ~ 1", {"y": [1, 3]}).linear_predictor().round(3)
        array([0.693, 0.693])
        """
        fit = self.estimates
        return np.asarray(fit.linear_predictor(fit.effects if random else None)[0])

    def mean_at_zero(self) -> Array:
        """The response's mean with every random effect at zero, which is not the marginal mean.

        Returns
        -------
        ndarray

        Examples
        --------
        >>> model = rl.fit("y ~ 1 + (1 | subject)", rl.data.load("epil"))
        >>> bool(model.mean_at_zero()[0] < model.mean("marginal")[0])
        True
        """
        return np.asarray(self.estimates.mean_at_zero()[0])

    def fitted(self, target: str | None = None) -> Fitted:
        """The counts with their distributions and residuals, all for one target.

        Parameters
        ----------
        target : {"conditional", "marginal"}
            Required of a mixed model.

        Returns
        -------
        Fitted

        Examples
        --------
        >>> rl.fit("y ~ 1", {"y": [1, 3]}).fitted().pmf(0).round(3)
        array([0.135, 0.135])
        """
        return self.estimates.fitted(self._target(target)).select(0)

    def mean(self, target: str | None = None) -> Array:
        """Each row's fitted mean of the response, any zero part included.

        Parameters
        ----------
        target : {"conditional", "marginal"}
            Required of a mixed model.

        Returns
        -------
        ndarray

        Examples
        --------
        >>> rl.fit("y ~ 1", {"y": [1, 3]}).mean().round(3)
        array([2., 2.])
        """
        return self.fitted(target).mean

    def variance(self, target: str | None = None) -> Array:
        """Each row's fitted variance of the response.

        Parameters
        ----------
        target : {"conditional", "marginal"}
            Required of a mixed model.

        Returns
        -------
        ndarray

        Examples
        --------
        >>> rl.fit("y ~ 1", {"y": [0, 1]}, "binomial").variance().round(3)
        array([0.25, 0.25])
        """
        return self.fitted(target).variance

    def residuals(self, kind: str = "pearson", target: str | None = None, seed: Seed = 0) -> Array:
        """How far each count lies from what the model expects.

        Parameters
        ----------
        kind : {"pearson", "raw", "deviance", "quantile"}
            "raw" is the count minus its mean, and "pearson" divides that by the standard
            deviation. "deviance" is the signed root of the row's share of the deviance.
            "quantile" is randomised, and standard normal under a true model.
        target : {"conditional", "marginal"}
            Required of a mixed model.
        seed : int or Generator
            Randomises the quantile residuals.

        Returns
        -------
        ndarray

        Examples
        --------
        >>> model = rl.fit("y ~ 1", {"y": [2, 6]})
        >>> model.residuals("raw").round(3), model.residuals("pearson").round(3)
        (array([-2.,  2.]), array([-1.,  1.]))
        """
        return self.fitted(target).residuals(kind, seed)

    def simulate(self, count: int = 1, *, seed: Seed = 0, conditional: bool = False) -> Array:
        """New responses from the fitted model.

        Parameters
        ----------
        count : int
        seed : int or Generator
        conditional : bool
            Keep each cluster's estimated effects, instead of drawing new ones.

        Returns
        -------
        ndarray
            One response a row.

        Examples
        --------
        >>> rl.fit("Days ~ Eth", rl.data.load("quine")).simulate(99).shape
        (99, 146)
        """
        most = min(MAX_REPLICATES, max(1, MAX_SIMULATED_VALUES // len(self.y)))
        count = whole_number(count, "count", 1, most)
        return self.estimates.draw(count, generator(seed, "simulations"), conditional)[0]

    def replicates(
        self, count: int = 249, target: str | None = None, *, seed: Seed = 0
    ) -> Iterator[Fitted]:
        """Responses simulated from the model and then refitted.

        Their residuals are what a true model's look like, shrinkage and clustering included.

        Parameters
        ----------
        count : int
        target : {"conditional", "marginal"}
            Required of a mixed model.
        seed : int or Generator

        Returns
        -------
        iterator of Fitted
            Chunks, each with one response a row.

        Examples
        --------
        >>> model = rl.fit("Days ~ Eth", rl.data.load("quine"))
        >>> np.vstack([chunk.residuals() for chunk in model.replicates(19)]).shape
        (19, 146)
        """
        count, chosen = whole_number(count, "count", 1, MAX_REPLICATES), self._target(target)
        draws = self.refitter.draws(count, generator(seed, "replicates"))
        return (self.refitter.refit(*draw).fitted(chosen) for draw in draws)

    @cached_property
    def refitter(self) -> Refitter:
        """Draws responses from this fit, and turns each batch into `estimates` like its own."""
        return Refitter(self.estimates)

    def _target(self, target: str | None) -> Target:
        if target is None and self.is_mixed:
            raise InputError(
                "A mixed model has two sets of means, so name the target: 'conditional' (given "
                "each cluster's estimated effects) or 'marginal' (averaged over clusters)."
            )
        if target not in (None, *get_args(Target)):
            raise unknown("target", target, get_args(Target))
        return "marginal" if target == "marginal" else "conditional"


def _fit_quietly(
    formula: str,
    data: Any,
    family: str | FamilyChoice,
    link: str | None,
    zero_inflation: ZeroFormula,
    hurdle: ZeroFormula,
    truncated: bool,
    zero_link: str | None,
) -> Model:
    if isinstance(family, str) and spelling(family).startswith("truncated_"):
        # As in glmmTMB, where a truncated family with a zero part makes a hurdle model
        family, hurdle = family.strip()[len("truncated_") :], hurdle or zero_inflation
        zero_inflation, truncated = None, not hurdle
    chosen = choose_family(family)
    link = chosen.links[0] if link is None else str(link).lower()
    if link not in chosen.links:
        raise unknown(f"{chosen.name} link", link, chosen.links)
    design = build_design(formula, data, chosen.has_trials, zero_inflation, hurdle, truncated)
    if design.zero and zero_link is not None:
        if zero_link not in ZERO_LINKS:
            raise unknown("zero link", zero_link, ZERO_LINKS)
        design = replace(design, zero=replace(design.zero, link=zero_link))
    return Model(design, chosen, LINKS[link])


def _require_information(design: Design, family: FamilyChoice, link: Link) -> None:
    """Refuse data that cannot determine the model."""
    y = design.y
    if not y.any() or (family.has_trials and np.array_equal(y, design.trials)):
        outcome = "a success in every trial" if y.any() else "0 in every row"
        raise InputError(f"The response is {outcome}, so there is nothing to estimate.")
    if not design.names and not design.random and not design.offset.any():
        raise InputError("The formula leaves nothing to fit. For an intercept alone write y ~ 1.")
    if link.name == "log" and np.ptp(design.offset) > 50:
        raise InputError(
            f"The offset runs from {design.offset.min():.4g} to {design.offset.max():.4g}, but it "
            "is added to the log of the mean. For an exposure t write offset(log(t))."
        )
    beyond_mean = bool(family.extras or design.zero or design.truncated)
    if family.has_trials and design.trials.max() == 1 and beyond_mean:
        raise InputError(
            "A 0/1 outcome has only a probability, so extra variance or zeros cannot be estimated. "
            "Use family='binomial' alone, or write grouped data as cbind(successes, failures)."
        )
    if design.truncated and not design.zero and not y.all():
        raise InputError(
            f"A truncated model cannot give a zero, but the response has {np.sum(y == 0):,}. "
            'To model the zeros as well, use hurdle="~ 1".'
        )
    if design.truncated and design.zero and y.all():
        raise InputError("The response has no zeros for a hurdle to model. Use truncated=True.")
    if design.truncated and y.max() == 1:
        raise InputError("Every positive count is 1, so the count part has nothing to estimate.")
