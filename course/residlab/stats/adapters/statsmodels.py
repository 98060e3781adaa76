"""A statsmodels result, fitted again here so that it can be simulated from and refitted."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from residlab.errors import InputError
from residlab.stats.arrays import Array, counts
from residlab.stats.distributions.families import FAMILIES, FamilyChoice
from residlab.stats.distributions.families.negative_binomial import NegativeBinomial
from residlab.stats.distributions.links import LINKS
from residlab.stats.fitter.basis import orthonormal
from residlab.stats.formulas.design import Design, Predictor, ZeroPart, as_frame, read_response
from residlab.stats.formulas.encoding import encode
from residlab.stats.formulas.syntax import parse
from residlab.stats.formulas.terms import read_predictor
from residlab.stats.model import Model

_PLAIN = ["GLM", "Poisson", "Logit", "Probit", "NegativeBinomial", "NegativeBinomialP"]
_INFLATED = ["ZeroInflatedPoisson", "ZeroInflatedNegativeBinomialP"]
_WITHOUT_ZEROS = ["TruncatedLFPoisson", "TruncatedLFNegativeBinomialP"]
_HURDLE = "HurdleCountModel"
_TRUNCATED = [*_WITHOUT_ZEROS, _HURDLE]
_GLM = {"Poisson": "poisson", "Binomial": "binomial", "NegativeBinomial": "negative_binomial"}


def from_statsmodels(result: Any) -> Model:
    source: Any = getattr(result, "model", None)
    if _kind(source) not in _PLAIN + _INFLATED + _TRUNCATED or not hasattr(result, "params"):
        raise InputError(
            "Expected a model from rl.fit, or a fitted statsmodels model of counts or of a binary "
            f"outcome, not {_kind(result if source is None else source)}. The plots and diagnose "
            "also take any other fitter's simulations, through rl.from_simulations."
        )
    if source.exog is None:
        raise InputError("This statsmodels result has had its data removed; fit it again.")
    family, link = _family(source)
    model = Model(_design(source, family.has_trials), family, LINKS[link])
    if not _is_at_maximum(np.asarray(result.params), source, model):
        model.notes += (
            "The statsmodels estimates are not at the maximum likelihood (a penalised or "
            "unconverged fit). These results are for the maximum-likelihood fit of that model.",
        )
    if getattr(result, "scale", 1) != 1:
        model.notes += ("The statsmodels scale is ignored: the family's own variance is tested.",)
    return model


def _kind(source: Any) -> str:
    return type(source).__name__


def _is_at_maximum(theirs: Array, source: Any, model: Model) -> bool:
    with np.errstate(all="ignore"):
        if model.design.zero or model.design.truncated:
            return bool(source.loglike(theirs) > model.loglik - 0.05)
        eta = source.exog @ theirs[: source.exog.shape[1]] + model.offset
        gap = (model.link.mean(eta, model.trials) - model.mean()) ** 2 / (model.variance() + 1e-6)
    return bool(gap.sum() < 0.1)


def _family(source: Any) -> tuple[FamilyChoice, str]:
    """The count part's family and link."""
    kind = _kind(source)
    if kind == "GLM":
        name, link = _kind(source.family), _kind(source.family.link).lower()
        if name not in _GLM or link not in FAMILIES[_GLM[name]].links:
            raise InputError(f"The {name} family with the {link} link is not covered.")
        is_fixed = name == "NegativeBinomial"
        return NegativeBinomial(1 / source.family.alpha) if is_fixed else FAMILIES[_GLM[name]], link
    if kind in ("Logit", "Probit"):
        return FAMILIES["binomial"], kind.lower()
    if kind in _INFLATED + _TRUNCATED:
        if getattr(source, "truncation", 0) != 0:
            raise InputError("Only truncation at zero is covered.")
        return _family(source.model2 if kind == _HURDLE else source.model_main)
    if kind == "Poisson":
        return FAMILIES["poisson"], "log"
    method = source.loglike_method if kind == "NegativeBinomial" else source.parameterization
    if method == "geometric":
        return NegativeBinomial(1.0), "log"
    if method not in (1, 2, "nb1", "nb2"):
        raise InputError("Only the negative binomials with p = 1 or p = 2 are covered.")
    return FAMILIES["negative_binomial_1" if method in (1, "nb1") else "negative_binomial"], "log"


def _counts(source: Any, has_trials: bool) -> tuple[Array, Array]:
    """The responses and their trials."""
    weights = np.ones(len(source.endog)) * getattr(source, "var_weights", 1)
    if np.any(getattr(source, "freq_weights", 1) != 1) or (not has_trials and np.any(weights != 1)):
        raise InputError(
            "Weighted rows have no distribution to simulate from. Repeat the rows, or use an "
            "offset for exposure, or give a binomial its trials as var_weights."
        )
    trials = counts(weights * getattr(source, "n_trials", 1), "The numbers of trials")
    if not trials.all():
        raise InputError("Some rows have no trials; leave them out of the model.")
    return counts(np.round(source.endog * trials, 6), "The statsmodels model's counts"), trials


def _column_names(source: Any) -> list[str]:
    """The count part's. Without a DataFrame, they follow the zero part's in one list."""
    width = source.exog.shape[1]
    if hasattr(source.data.orig_exog, "columns"):
        return [str(name) for name in source.data.orig_exog.columns[:width]]
    first = width if _kind(source) == _HURDLE else getattr(source, "k_inflate", 0)
    return [str(name) for name in source.exog_names[first : first + width]]


def _design(source: Any, has_trials: bool) -> Design:
    y, trials = _counts(source, has_trials)
    parts = (getattr(source, name, None) for name in ("offset", "exposure"))  # already logged
    offset = sum((np.asarray(part) for part in parts if part is not None), np.zeros(len(y)))
    matrix, names = np.asarray(source.exog, dtype=float), _column_names(source)

    formula, data = str(getattr(source, "formula", "")), _fitted_rows(source, offset)
    notes: tuple[str, ...] = ()
    if data is None:
        if formula:
            notes = (
                "The DataFrame behind this statsmodels result has changed since the fit, so only "
                "the model's own columns can be examined. Fit it again to use the others.",
            )
        data = pd.DataFrame(matrix, columns=names)
        formula = f"~ {_sum_of(names, matrix)}"
    data, response = _response(formula.partition("~")[0].strip(), data, y, trials, has_trials)
    formula = f"{response} ~ {formula.partition('~')[2].strip()}"
    data, zero = _zero_part(source, formula, data, names, matrix)
    if offset.any():
        data, name = _with_column(data, "offset", offset)
        formula += f" + offset({name})"
    count = _with_terms(
        Predictor(formula=formula, terms=None, names=names, matrix=matrix, offset=offset), data
    )
    predictors = formula.partition("~")[2] + (zero.formula if zero else "")
    used = [c for c in data.columns if re.search(rf"(?<!\w){re.escape(c)}(?!\w)", predictors)]
    # statsmodels counts the first label of a text response, where R counts the second.
    label = re.fullmatch(r".*?\[(.*)\]", str(np.atleast_1d(source.endog_names)[0]))
    return Design(
        **vars(count),
        data=data,
        y=y,
        trials=trials,
        covariates=tuple(used),
        response=parse(response),
        success=label[1] if label and has_trials else None,
        zero=zero,
        truncated=_kind(source) in _TRUNCATED,
        notes=notes,
    )


def _with_column(data: pd.DataFrame, name: str, values: Array) -> tuple[pd.DataFrame, str]:
    """The data with these values in a column, and its name, which replaces no other's."""
    while name in data and not np.array_equal(data[name], values):
        name += "_"
    return data.assign(**{name: values}), name


def _response(
    theirs: str, data: pd.DataFrame, y: Array, trials: Array, has_trials: bool
) -> tuple[pd.DataFrame, str]:
    """A response that `fit` reads as these counts, and the data with any columns that it needs."""
    # Their binomial response is successes + failures.
    for text in (theirs, f"cbind({theirs.replace(' + ', '+').replace('+', ', ')})"):
        with suppress(InputError):
            if np.array_equal(read_response(parse(text), data, has_trials)[:2], [y, trials]):
                return data, text
    data, name = _with_column(data, "successes" if has_trials and theirs else "y", y)
    if trials.max() == 1:
        return data, name
    data, whole = _with_column(data, "trials", trials)
    return data, f"cbind({name}, {whole} - {name})"


def _zero_part(
    source: Any, formula: str, data: pd.DataFrame, names: list[str], matrix: Array
) -> tuple[pd.DataFrame, ZeroPart | None]:
    """The data, with any further columns that the zero part needs, and that part."""
    if _kind(source) == _HURDLE:
        if source.k_extra1:
            raise InputError('Only the hurdle model with zerodist="poisson" is covered.')
        text, link = formula.partition("~")[2].strip(), "loglog"
    elif _kind(source) in _INFLATED:
        matrix, link = np.asarray(source.exog_infl, dtype=float), source.inflation
        names = [str(name) for name in source.exog_names[: source.k_inflate]]
        for index, values in enumerate(matrix.T):
            if np.array_equal(data.get(short := names[index].removeprefix("inflate_"), []), values):
                names[index] = short
            elif np.ptp(values):
                data = data.assign(**{names[index]: values})
        text = _sum_of(names, matrix)
    else:
        return data, None
    offset = np.zeros(len(data))
    part = ZeroPart(
        formula=f"~ {text}", terms=None, names=names, matrix=matrix, offset=offset, link=link
    )
    return data, _with_terms(part, data)


def _sum_of(names: list[str], matrix: Array) -> str:
    """A formula's right-hand side for these columns."""
    varies = np.ptp(matrix, axis=0) > 0
    terms = [name if name.isidentifier() else f"`{name}`" for name in np.array(names)[varies]]
    has_intercept = not varies.all()
    return " + ".join(terms if has_intercept else ["0", *terms]) or "1"


def _with_terms(part: Any, data: pd.DataFrame) -> Any:
    """The predictor with its terms, if we read its formula as statsmodels did."""
    with suppress(InputError):
        terms = read_predictor(part.formula.partition("~")[2])
        ours = encode(terms, data).matrix
        ranks = (len(orthonormal(m).kept) for m in (ours, part.matrix, np.c_[ours, part.matrix]))
        if len(set(ranks)) == 1:
            return replace(part, terms=terms)
    return part


def _fitted_rows(source: Any, offset: Array) -> pd.DataFrame | None:
    """The rows of a formula's DataFrame, in the order in which they were fitted.

    statsmodels keeps the user's own DataFrame, which may since have been sorted or edited. So the
    formula is evaluated on it again, and its rows are matched with those of the design.
    """
    frame = getattr(source.data, "frame", None)
    if not isinstance(frame, pd.DataFrame):
        return None
    try:
        response, predictors = _evaluate(source, frame.reset_index(drop=True))
    except Exception:  # whatever the user's own terms raise, now that the data have changed
        return None
    now = pd.concat([response, predictors], axis=1, join="inner")
    if _kind(source) in _WITHOUT_ZEROS:
        now = now[now.iloc[:, 0] > 0]
    then = np.column_stack([source.data.orig_endog, source.data.orig_exog]).astype(float)
    labels = source.data.orig_exog.index
    if len(then) > len(source.endog):
        then, labels = then[then[:, 0] > 0], labels[then[:, 0] > 0]

    def agrees(places: Array) -> bool:
        found = now.reindex(places).to_numpy(float)
        return found.shape == then.shape and np.allclose(found, then, rtol=1e-9, atol=1e-12)

    places = frame.index.get_indexer(labels) if frame.index.is_unique else now.index.to_numpy()
    if not agrees(places) and len(now) == len(then):
        # The labels are lost. Rows that the model cannot tell apart may then change places.
        order, places = np.lexsort(then.round(9).T), np.empty(len(then), int)
        places[order] = now.index[np.lexsort(now.to_numpy(float).round(9).T)]
        # That is harmless unless they differ in their offsets, weights or zero part.
        others = np.c_[then, offset, getattr(source, "var_weights", offset)]
        others = np.c_[others, getattr(source, "exog_infl", offset)]
        if len(np.unique(others, axis=0)) > len(np.unique(then, axis=0)):
            return None
    return as_frame(frame.iloc[places]) if agrees(places) else None


def _evaluate(source: Any, frame: pd.DataFrame) -> list[pd.DataFrame]:
    """Both sides of the formula, by the library that first read it, without incomplete rows."""
    sides = source.data.orig_endog, source.data.orig_exog
    if hasattr(sides[1], "model_spec"):  # formulaic's
        return [pd.DataFrame(side.model_spec.get_model_matrix(frame)) for side in sides]
    from patsy import build_design_matrices  # type: ignore[import-untyped]

    specs = [side.design_info for side in sides]
    return list(build_design_matrices(specs, frame, return_type="dataframe"))
