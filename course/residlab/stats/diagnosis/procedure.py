"""`diagnose`: simulate from a model, refit, and see where the data rank."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from residlab.errors import InputError
from residlab.stats.adapters import as_model
from residlab.stats.arrays import Array, Seed, generator, whole_number
from residlab.stats.diagnosis.calibration import Alignment, combine
from residlab.stats.diagnosis.checks import Probe, skipped
from residlab.stats.diagnosis.dependence import Grouping, Ordering
from residlab.stats.diagnosis.distribution import Dispersion, Outliers, Own, Uniformity, Zeros
from residlab.stats.diagnosis.evidence import Subject
from residlab.stats.diagnosis.reading import read, verdict
from residlab.stats.diagnosis.result import Diagnosis
from residlab.stats.diagnosis.trend import Trend
from residlab.stats.formulas.variables import Variable, column, factor
from residlab.stats.model import MAX_REPLICATES
from residlab.stats.simulations import FEWEST_SIMULATIONS, Simulations
from residlab.stats.threads import one_thread
from residlab.tables.dates import to_dates

Names = str | Iterable[str] | None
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
    subject = Subject(as_model(model))
    count = whole_number(refits, "refits", FEWEST_SIMULATIONS, MAX_REPLICATES)
    count = len(model.simulated) if isinstance(model, Simulations) else count
    if not isinstance(level, float) or not 1 / (count + 1) <= level < 1:
        raise InputError(
            f"With {count} simulations, level must be from {1 / (count + 1):.3g} to 1."
        )
    if subject.df < 1:
        raise InputError("The model has a parameter for every row, which leaves nothing to test.")

    trend = Trend(subject, column_names(covariates, "covariates"))
    probes = [Dispersion(subject), Zeros(subject), trend, Uniformity(), Outliers(subject)]
    probes += _dependence(subject, column_names(groups, "groups"), column_names(order, "order"))
    probes += _own(statistics, [probe.name for probe in probes])
    rng = generator(seed, "diagnosis")
    measured, features = _measure(subject, probes, count, rng, progress)
    align, kept = Alignment(features), len(features) - 1

    checks, rankings = {}, {}
    for probe in probes:
        if probe.skipped:
            checks[probe.name] = skipped(probe.name, probe.skipped)
            continue
        checks[probe.name], ranking = probe.judge(measured[probe.name], align)
        if ranking:
            rankings[probe.name] = ranking
    for name, adjusted in zip(rankings, combine(list(rankings.values()))[1], strict=True):
        checks[name] = replace(checks[name], adjusted_p_value=float(adjusted))
    overall = min(checks[name].adjusted_p_value for name in rankings)
    flagged = tuple(name for name in rankings if checks[name].adjusted_p_value <= level)
    lost = f"{count - kept} of the {count} refits did not converge and were left out."
    return Diagnosis(
        title=subject.title,
        tests=checks,
        trends=trend.table,
        p_value=overall,
        flagged=flagged,
        verdict=verdict(subject, flagged, len(rankings), overall),
        reading=read(subject, checks, level),
        notes=subject.notes + (lost,) * (kept < count),
        refits=kept,
        level=level,
    )


def column_names(given: Names, argument: str) -> list[str]:
    if given is None or isinstance(given, str):
        return [] if given is None else [given]
    if not isinstance(given, list | tuple) or not all(isinstance(name, str) for name in given):
        raise InputError(f"{argument} takes the name of a column of the data, or a list of names.")
    return list(dict.fromkeys(given))


def _dependence(subject: Subject, groups: list[str], order: list[str]) -> list[Probe]:
    known = subject.clusters
    labels = {n: known[n] if n in known else factor(column(subject.data, n)) for n in groups}
    return [
        *(Grouping(name, labels[name], name in known) for name in groups),
        *(Ordering(name, _times(subject.data, name), subject, labels) for name in order),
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


def _own(statistics: Mapping[str, Callable[..., Any]] | None, taken: list[str]) -> list[Probe]:
    if not isinstance(statistics, Mapping | None):
        raise InputError('statistics maps names to functions, as in {"largest": np.max}.')
    probes: list[Probe] = [Own(str(name), rule) for name, rule in (statistics or {}).items()]
    for probe in probes:
        if probe.name in taken:
            raise InputError(f"'{probe.name}' is a built-in test; give yours another name.")
    return probes


@one_thread()
def _measure(
    subject: Subject,
    probes: list[Probe],
    count: int,
    rng: np.random.Generator,
    progress: Progress | None,
) -> tuple[dict[str, Array], Array]:
    """Every test's measurements, and every fit's features, with the data's first."""
    running = [probe for probe in probes if not probe.skipped]
    parts: dict[str, list[Array]] = {probe.name: [] for probe in running}
    features, done, kept = [], -1, -1
    # Closed here, so that no refit is still running when the thread limit is lifted.
    with closing(subject.evidence(count, rng)) as batches:
        for evidence, converged in batches:
            for probe in running:
                parts[probe.name].append(probe.measure(evidence)[converged])
            features.append(evidence.features[converged])
            done, kept = done + len(converged), kept + int(converged.sum())
            if progress:
                progress(done, count)
    if kept < max(count / 2, FEWEST_SIMULATIONS):
        raise InputError(
            f"Only {kept} of {count} refits converged, too few to judge by. Simplify the model."
        )
    return {name: np.vstack(arrays) for name, arrays in parts.items()}, np.vstack(features)
