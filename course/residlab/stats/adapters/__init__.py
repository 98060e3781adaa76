"""Models from other fitters: statsmodels' results, and anything that can simulate."""

from typing import Any, overload

from residlab.stats.adapters.simulations import Simulations
from residlab.stats.adapters.statsmodels import from_statsmodels
from residlab.stats.model import Model


@overload
def as_model(result: Simulations) -> Simulations: ...
@overload
def as_model(result: Any) -> Model: ...
def as_model(result: Any) -> Model | Simulations:
    """What the plots and `diagnose` make of their first argument.

    Parameters
    ----------
    result : Model, Simulations or statsmodels result
        From statsmodels: GLM, Poisson, Logit, Probit, NegativeBinomial, NegativeBinomialP, the
        zero-inflated and truncated forms of the count models, or HurdleCountModel.

    Returns
    -------
    Model or Simulations
        A statsmodels result is fitted again from its design matrix. Ours pass through.

    Examples
    --------
    >>> import statsmodels.formula.api as smf
    >>> result = smf.poisson("Days ~ Eth", rl.data.load("quine")).fit(disp=0)
    >>> rl.stats.as_model(result).description
    'Poisson GLM, log link, 146 rows'
    """
    return result if isinstance(result, Simulations) else as_fit(result)


def as_fit(result: Any) -> Model:
    """`as_model`, for uses that need a likelihood."""
    return result if isinstance(result, Model) else from_statsmodels(result)
