"""`diagnose`: simulate from a model, refit, and see where the data rank."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from residlab.errors import InputError
from residlab.stats.adapters import as_model
from residlab.stats.adapters.simulations import FEWEST_SIMULATIONS, Simulations
from residlab.stats.arrays import Array, Names, Seed, column_names, generator, whole_number
from residlab.stats.diagnosis.batches import TestedModel
from residlab.stats.diagnosis.calibration import Alignment, combine
from residlab.stats.diagnosis.checks import Check, ResidualTest
from residlab.stats.diagnosis.dependence import Grouping, Ordering
from residlab.stats.diagnosis.distribution import (
    Dispersion,
    Outliers,
    Uniformity,
    UserStatistic,
    Zeros,
)
from residlab.stats.diagnosis.reading import read, verdict
from residlab.stats.diagnosis.result import Diagnosis
from residlab.stats.diagnosis.trend import Trend
from residlab.stats.formulas.variables import Variable, column, factor
from residlab.stats.model import MAX_REPLICATES
from residlab.stats.threads import one_thread
from residlab.tables.dates import to_dates

Progress = Callable[[int, int], object]


def diagnose(
    model: Any,
    *,
    seed: Seed = 0,
    refits: int = 249,
    groups: Names = None,
    order: Names = None,
    covariates: Names = None,
    statistics: Mapping[str, Callable[..., Any]] | None = None,
    simulations: ArrayLike | None = None,
    level: float = 0.05,
    progress: Progress | None = None,
) -> Diagnosis:
    """Test dispersion, zeros, trend, uniformity and outliers against refitted simulations.

    Each p-value is the rank of the data's statistic among those of data sets that were simulated
    from the model and refitted. The verdict allows for the number of tests.

    Parameters
    ----------
    model : Model
        From ``rl.fit`` or ``rl.from_simulations``, or a statsmodels result. With `simulations`,
        the observed counts.
    seed : int, default 0
        Fixes the simulations.
    refits : int, default 249
        How many simulations. The smallest possible p-value is 1 / (refits + 1).
    groups : str or list of str, optional
        Columns within whose levels to look for left-over dependence.
    order : str or list of str, optional
        Columns, such as time, along which to look for serial correlation. Where rows form
        several series, neighbours are sought within each, and the result says within what.
    covariates : str or list of str, optional
        Columns to add to the trend test.
    statistics : dict, optional
        Your own tests, by name: functions ``f(y)`` or ``f(y, mean)`` that give one number.
    simulations : array_like, optional
        Responses simulated by another fitter, one data set a row.
    level : float, default 0.05
        A test is flagged when its adjusted p-value is at most this.
    progress : callable, optional
        Called as ``progress(done, total)`` while the refits finish.

    Returns
    -------
    Diagnosis
        It shows as a short reading, and has ``p_values``, ``flagged`` and ``verdict``.

    See Also
    --------
    remedies : Says which cause the data support, and fits its cure.

    Examples
    --------
    >>> import residlab as rl
    >>> data = rl.simulate(300, overdispersion=0.5).data
    >>> "dispersion" in rl.diagnose(rl.fit("y ~ x", data)).flagged
    True
    >>> rl.diagnose(rl.fit("y ~ x", data, "negative_binomial")).flagged
    ()
    """
    if simulations is not None:
        model = Simulations(model, simulations)
    tested = TestedModel(as_model(model))
    count = whole_number(refits, "refits", FEWEST_SIMULATIONS, MAX_REPLICATES)
    count = len(model.simulated) if isinstance(model, Simulations) else count
    if not isinstance(level, float) or not 1 / (count + 1) <= level < 1:
        raise InputError(
            f"With {count} simulations, level must be from {1 / (count + 1):.3g} to 1."
        )
    if tested.df < 1:
        raise InputError("The model has a parameter for every row, which leaves nothing to test.")

    trend = Trend(tested, column_names(covariates, "covariates"))
    tests = [Dispersion(tested), Zeros(tested), trend, Uniformity(), Outliers(tested)]
    tests += _dependence(tested, column_names(groups, "groups"), column_names(order, "order"))
    tests += _user_tests(statistics, [test.name for test in tests])
    rng = generator(seed, "diagnosis")
    measured, fit_summaries = _measure(tested, tests, count, rng, progress)
    align, kept = Alignment(fit_summaries), len(fit_summaries) - 1

    checks, rankings = {}, {}
    for test in tests:
        if test.skipped:
            checks[test.name] = Check.not_run(test.name, test.skipped)
            continue
        checks[test.name], ranking = test.judge(measured[test.name], align)
        if ranking:
            rankings[test.name] = ranking
    for name, adjusted in zip(rankings, combine(list(rankings.values()))[1], strict=True):
        checks[name] = replace(checks[name], adjusted_p_value=float(adjusted))
    overall = min(checks[name].adjusted_p_value for name in rankings)
    flagged = tuple(name for name in rankings if checks[name].adjusted_p_value <= level)
    notes = tested.notes
    if kept < count:
        notes += (f"{count - kept} of the {count} refits did not converge and were left out.",)
    return Diagnosis(
        title=tested.title,
        tests=checks,
        trends=trend.table,
        p_value=overall,
        flagged=flagged,
        verdict=verdict(tested, flagged, len(rankings), overall),
        reading=read(tested, tests, checks, level),
        notes=notes,
        refits=kept,
        level=level,
    )


def _dependence(tested: TestedModel, groups: list[str], order: list[str]) -> list[ResidualTest]:
    known = tested.clusters
    labels = {n: known[n] if n in known else factor(column(tested.data, n)) for n in groups}
    return [
        *(Grouping(name, labels[name], name in known) for name in groups),
        *(Ordering(name, _times(tested.data, name), tested, labels) for name in order),
    ]


def _times(data: pd.DataFrame, name: str) -> Variable:
    """Text has no order of its own: alphabetically, week 10 comes before week 2."""
    values = column(data, name)
    if not isinstance(values, pd.Categorical) or data[name].dtype == "category":
        return values
    dates = to_dates(list(values.categories))
    if dates.hasnans:
        raise InputError(
            f"{name} holds text such as {values.categories[dates.isna()][0]!r}, whose order is "
            "unclear. Give numbers, dates such as 2024-03-31, or a pandas category with its "
            "levels in order."
        )
    return dates.reindex(values.codes)


def _user_tests(
    statistics: Mapping[str, Callable[..., Any]] | None, taken: list[str]
) -> list[ResidualTest]:
    if not isinstance(statistics, Mapping | None):
        raise InputError('statistics maps names to functions, as in {"largest": np.max}.')
    tests: list[ResidualTest] = [
        UserStatistic(str(name), rule) for name, rule in (statistics or {}).items()
    ]
    for test in tests:
        if test.name in taken:
            raise InputError(f"'{test.name}' is a built-in test; give yours another name.")
    return tests


@one_thread()
def _measure(
    tested: TestedModel,
    tests: list[ResidualTest],
    count: int,
    rng: np.random.Generator,
    progress: Progress | None,
) -> tuple[dict[str, Array], Array]:
    """Every test's measurements, and every fit's summaries, with the data's first."""
    running = [test for test in tests if not test.skipped]
    parts: dict[str, list[Array]] = {test.name: [] for test in running}
    fit_summaries, done, kept = [], -1, -1  # the data are no simulation
    # Closed here, so that no refit is still running when the thread limit is lifted.
    with closing(tested.batches(count, rng)) as batches:
        for batch, converged in batches:
            for test in running:
                parts[test.name].append(test.measure(batch)[converged])
            fit_summaries.append(batch.fit_summaries[converged])
            done, kept = done + len(converged), kept + int(converged.sum())
            if progress:
                progress(done, count)
    if kept < max(count / 2, FEWEST_SIMULATIONS):
        raise InputError(
            f"Only {kept} of {count} refits converged, too few to judge by. Simplify the model."
        )
    return {name: np.vstack(arrays) for name, arrays in parts.items()}, np.vstack(fit_summaries)
