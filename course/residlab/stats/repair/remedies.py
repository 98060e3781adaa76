"""`remedies`: which repairs to a model its data support."""

from collections.abc import Iterator
from typing import Any

from residlab.errors import InputError
from residlab.stats.adapters import as_fit
from residlab.stats.arrays import Names, Seed, column_names, unknown
from residlab.stats.formulas.design import readable_terms
from residlab.stats.model import Model
from residlab.stats.repair.candidates import unused_columns
from residlab.stats.repair.changes import arguments_of, call_to_fit, dropped_rows
from residlab.stats.repair.disguises import by_suspicion, disguises, explains_too_much
from residlab.stats.repair.result import Remedies, Remedy
from residlab.stats.repair.search import Refit, Search, Steps
from residlab.stats.threads import one_thread


@one_thread()
def remedies(model: Any, *, exclude: Names = None, level: float = 0.05, seed: Seed = 0) -> Remedies:
    """Try repairs to a model, and return those that the data support, best first.

    The search adds curves, interactions, offsets, the data's other columns, random terms, wider
    families and zero parts, and leaves out extreme rows. It is exploratory: p-values from a model
    that it chose are too small.

    Parameters
    ----------
    model : Model or statsmodels result
        The fit to repair.
    exclude : str or list of str, optional
        Columns never to propose, such as results of the response. Columns that were computed from
        the response are recognised without this.
    level : float, default 0.05
        The most often that a true model may get a remedy.
    seed : int, default 0
        For the tests behind each remedy's ``clears``. The search draws no random numbers.

    Returns
    -------
    Remedies
        A list, empty if no repair is supported. Each item has a ``cause``, the ``call`` to copy,
        the refitted ``model``, the ``gain`` in AIC, and whether it ``clears`` the alarms.

    Examples
    --------
    >>> import residlab as rl
    >>> data = rl.simulate(300, curvature=0.3).data
    >>> best = rl.remedies(rl.fit("y ~ x", data))[0]
    >>> best.cause, best.clears
    ('curvature', True)
    >>> print(best.call)
    rl.fit("y ~ x + I(x^2)", data)
    >>> len(rl.remedies(best.model))
    0
    """
    if not isinstance(level, float) or not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, not {level!r}.")
    model, table = as_fit(model), "data"
    readable_terms(model.design)  # remedies rewrite the formula, so we must be able to read it
    if not model.data.index.is_unique:  # a row to leave out needs a label of its own
        model = model.refit(data=model.data.reset_index(drop=True))
        table = "model.data.reset_index(drop=True)"
    excluded = column_names(exclude, "exclude")
    for name in excluded:
        if name not in model.data:
            raise unknown("column", name, model.data.columns)
    unused = [name for name in unused_columns(model) if name not in excluded]
    disguised = disguises(model, unused)
    while True:
        unused = [name for name in unused if name not in disguised]
        search = Search(model, unused, level)
        steps = search.run()
        if not (suspects := _too_good_to_be_causes(steps, unused)):
            found = _describe(model, steps, table, seed)
            return Remedies(found, model, disguised, search.untried, search.unfitted)
        disguised.append(by_suspicion(model.data, suspects)[0])


def _too_good_to_be_causes(steps: list[list[Refit]], unused: list[str]) -> list[str]:
    """The new columns so far, as soon as a step fits better than counts can."""
    new: list[str] = []
    for refit, *_ in steps:
        # A random term shrinks the residuals in good faith.
        if refit.model.clusters.keys() == refit.before.clusters.keys():
            new += [name for name in unused if name in refit.change.columns]
            if new and explains_too_much(refit.before, refit.model):
                return new
    return []


def _describe(model: Model, steps: list[list[Refit]], table: str, seed: Seed) -> Iterator[Remedy]:
    earlier: Steps = ()
    for number, refits in enumerate(steps, 1):
        for refit in refits:
            change, made = refit.change, (*earlier, refit.change)
            options = arguments_of(refit.model)
            yield Remedy(
                cause=change.cause,
                finding=change.finding,
                call=call_to_fit(refit.model.formula, table, dropped_rows(made), options),
                model=refit.model,
                gain=refit.gain,
                step=number,
                rivals=tuple(other.change.cause for other in refits if other is not refit),
                columns=tuple(sorted(change.columns)),
                rows=tuple(dropped_rows(made)),
                seed=seed,
            )
        earlier += (refits[0].change,)
