"""Lesson 7: the two means of a mixed model, and the residuals that go with each."""

import numpy as np
from matplotlib.figure import Figure
from scipy import special

from residlab import stats
from residlab.explore.artists import Lines, Points, label_axes, legend_below, log_mean_axis
from residlab.explore.controls import Menu, SeedButton, Slider
from residlab.explore.explorer import Explorer, Update
from residlab.plots import style, summaries

_SDS = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.4)
_TARGETS = {"Conditional": "conditional", "Marginal": "marginal", "Clusters ignored": "ignored"}
_AT_ZERO = {"color": style.VERMILION, "lw": 1.8, "ls": "--"}
_ONE_CLUSTER = {"color": style.SKY, "lw": 0.8}
_AVERAGE = {"color": style.INK, "marker": "_", "ms": 7, "mew": 1.8, "ls": "none"}


def two_means(sd: float = 0.5) -> Explorer:
    """Clusters' own curves, their average, and the curve of a cluster whose effect is zero.

    Parameters
    ----------
    sd
        The standard deviation of the clusters' effects, from 0 to 1.4.

    Examples
    --------
    >>> import residlab as rl
    >>> rl.explore.two_means(sd=1.2)
    <Explorer at Cluster SD σ: 1.2>
    """
    return Explorer(
        _means_scene,
        {"sd": Slider("Cluster SD σ", _SDS, sd)},
        "Mean curves of 15 clusters against x, for counts on the left and probabilities on the "
        "right. As the clusters spread, the marginal count rises above that of a zero effect, "
        "and the marginal probability becomes flatter than it.",
    )


def _means_scene(figure: Figure) -> Update:
    left, right = figure.subplots(1, 2, sharex=True)
    left.set(xlim=(-2, 2), ylim=(0, 14), xlabel="x", ylabel="Mean count", title="Log link")
    right.set(ylim=(0, 1), xlabel="x", ylabel="Probability", title="Logit link")
    x = np.linspace(-2, 2, 21)
    effects = special.ndtri((np.arange(15) + 0.5) / 15)[:, None]
    nodes, weights = np.polynomial.hermite_e.hermegauss(30)
    weights /= weights.sum()
    panels = [
        (inverse, eta, [Lines(ax, **look) for look in (_ONE_CLUSTER, style.SUMMARY, _AT_ZERO)])
        for ax, inverse, eta in ((left, np.exp, np.log(2) + 0.5 * x), (right, special.expit, 2 * x))
    ]
    legend_below(
        left,
        ("Conditional: one cluster", _ONE_CLUSTER),
        ("Marginal: average of all", style.SUMMARY),
        ("Effect set to 0", _AT_ZERO),
    )

    def update(sd: float) -> str:
        marginal = []
        for inverse, eta, (own, average, at_zero) in panels:
            marginal.append(weights @ inverse(eta + sd * nodes[:, None]))
            own.set(x, inverse(eta + sd * effects))
            average.set(x, marginal[-1])
            at_zero.set(x, inverse(eta))
        count_at_0, probability_at_1 = np.interp(0, x, marginal[0]), np.interp(1, x, marginal[1])
        return (
            f"Left, at x = 0: a cluster with effect 0 has mean 2, and the marginal mean is "
            f"{count_at_0:.2f}. Right, at x = 1: a cluster with effect 0 has probability "
            f"{special.expit(2):.2f}, and the marginal probability is {probability_at_1:.2f}."
        )

    return update


def clusters(
    sd: float = 0.8,
    count: int = 20,
    size: int = 10,
    target: str = "conditional",
    kind: str = "quantile",
) -> Explorer:
    """Clustered Poisson counts, refitted on every move, and their residuals for each target.

    Parameters
    ----------
    sd
        The standard deviation of the clusters' effects, from 0 to 1.4.
    count
        The clusters: 5, 10, 15, 20, 30 or 40.
    size
        The rows in each: 2, 3, 5, 10, 20 or 30.
    target
        "conditional", "marginal", or "ignored" for a model without the clusters.
    kind
        "quantile" or "pearson".

    Examples
    --------
    >>> import residlab as rl
    >>> rl.explore.clusters(size=2, target="marginal")  # doctest: +ELLIPSIS
    <Explorer at Cluster SD σ: 0.8; Target: Marginal; ...>
    """
    controls = {
        "sd": Slider("Cluster SD σ", _SDS, sd),
        "target": Menu("Target", _TARGETS, target),
        "count": Slider("Clusters", (5, 10, 15, 20, 30, 40), count),
        "size": Slider("Rows in each", (2, 3, 5, 10, 20, 30), size),
        "kind": Menu("Residual", {"Quantile": "quantile", "Pearson": "pearson"}, kind),
        "seed": SeedButton(),
    }
    return Explorer(
        _residuals_scene,
        controls,
        "Residuals of clustered counts, against fitted means on the left and by cluster "
        "on the right, with each cluster's average marked. Conditional averages hug zero. "
        "Marginal residuals, and those of a model without clusters, rise and fall cluster by "
        "cluster.",
    )


def _residuals_scene(figure: Figure) -> Update:
    left, right = figure.subplots(1, 2, sharey=True)
    log_mean_axis(left, (0.08, 120))
    left.set_ylim(-5, 6)
    right.set(xlim=(0, 1), xticks=[], xlabel="Cluster")
    for ax in (left, right):
        ax.axhline(0, **style.ZERO)
    by_mean, by_cluster, averages = (
        Points(left),
        Points(right, alpha=0.5),
        Points(right, _AVERAGE, 1),
    )
    legend_below(left, ("One row", style.POINTS), ("Cluster average", _AVERAGE))

    def update(sd: float, target: str, count: int, size: int, kind: str, seed: int) -> str:
        data, _, formula = stats.simulate(
            count * size, intercept=1, clusters=count, cluster_sd=sd, seed=seed
        )
        ignored = target == "ignored"
        model = stats.fit(formula if ignored else f"{formula} + (1 | cluster)", data)
        fitted = model.fitted(None if ignored else target)
        values, cluster = fitted.residuals(kind, seed), data["cluster"].to_numpy()
        means = summaries.group_means(values, cluster)
        label_axes(left, kind, None if ignored else target)
        by_mean.set(np.clip(fitted.mean, 0.085, 115), values)
        by_cluster.set((cluster + 0.5) / count, values)
        averages.set((np.arange(count) + 0.5) / count, means)
        estimate = "The model has no cluster effects."
        if not ignored:
            estimate = f"The model estimates σ as {model.random_effects['cluster'].sd.iloc[0]:.2f}."
        return (
            f"{estimate} The squared residuals average {np.mean(values**2):.2f}. The cluster "
            f"averages have standard deviation {means.std(ddof=1):.2f}; averages of {size} "
            f"independent residuals of variance 1 would have {size**-0.5:.2f}."
        )

    return update
