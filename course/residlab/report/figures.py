"""Which plots a report shows, and how to read each."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from residlab import plots
from residlab.plots import style
from residlab.report.analysis import Analysis
from residlab.stats import Model, Remedy
from residlab.stats.repair.changes import Cause

_MOST_COVARIATES = 12
_MOST_COMPARED = 3
_SIZE = (5.2, 3.6)


class Gallery(NamedTuple):
    heading: str
    guide: str
    panels: list[Callable[..., Any]]


def sections(analysis: Analysis) -> list[Gallery]:
    """Conditional plots come first, so that they share one set of refits."""
    model = analysis.model

    def panel(plot: Any, *arguments: Any, target: str = "conditional") -> Callable[..., Any]:
        return partial(plot, model, *arguments, target=target, seed=analysis.seed)

    trends = analysis.diagnosis.trends.sort_values("p_value", kind="stable")
    tested = (*model.covariates, *analysis.covariates)
    covariates = list(dict.fromkeys([*(name for name in trends.index if name in tested), *tested]))
    more = len(covariates) > _MOST_COVARIATES
    is_binary = _is_binary(model)

    def along(name: str) -> Callable[..., Any]:
        # The fit all but zeroes the averages of its own categories, so show their spread.
        values = model.data[name]
        is_category = values.dtype.kind not in "iufM" or values.nunique() == 2
        shows_spread = is_category and name in model.covariates and not is_binary
        return panel(plots.residuals if shows_spread else plots.smooth, name)

    found = [
        Gallery(
            "Against fitted means",
            "Bands, stripes and a curved floor come from the counts themselves. A fault shows as "
            "averages that leave their ranges in a run or a curve.",
            [panel(plots.residuals), panel(plots.averages)],
        ),
        Gallery(
            "Against covariates",
            "A curve that leaves its envelope suggests a missing bend or interaction, though "
            "overdispersion can push it out too. For categories, compare the spreads. The "
            "clearest trends come first"
            + (f", and {_MOST_COVARIATES} are shown." if more else "."),
            [along(name) for name in covariates[:_MOST_COVARIATES]],
        ),
        Gallery(
            "The shape of the distribution",
            "Under a true model, all the points of the Q-Q plot stay in the envelope 95% of the "
            + (
                "time. A binary response can hardly fail this check."
                if is_binary
                else "time. In the rootogram, a bar that ends below zero is a count seen too often."
            ),
            [panel(plots.qq)] + [panel(plots.rootogram)] * (not is_binary),
        ),
        Gallery(
            "Clusters",
            "About one average in twenty falls outside its range by chance."
            + " Marginal residuals keep each cluster's effect, so an unusual cluster shows here."
            * model.is_mixed,
            [panel(plots.clusters, name) for name in analysis.groups]
            + [panel(plots.clusters, name, target="marginal") for name in model.clusters]
            + [panel(plots.averages, target="marginal")] * model.is_mixed,
        ),
    ]
    return [section for section in found if section.panels]


def _is_binary(model: Model) -> bool:
    return model.family.has_trials and bool(model.trials.max() == 1)


def comparison(analysis: Analysis) -> Gallery:
    """Pairs of plots, before and after the best remedy of each step, that show what it mends."""
    best = {remedy.step: remedy for remedy in reversed(analysis.remedies)}
    views = [_view(best[step], analysis.model) for step in sorted(best)]
    views = list(dict.fromkeys(views))[:_MOST_COMPARED]
    views += [(plots.qq,)] * (bool(views) and not _is_binary(analysis.model))
    models = {"As fitted": analysis.model, "Repaired": analysis.remedies.model}

    def panel(title: str, plot: Any, *arguments: Any, ax: Any) -> None:
        ax.set_title(title, loc="left", fontweight="bold")
        plot(models[title], *arguments, target="conditional", seed=analysis.seed, ax=ax)

    return Gallery(
        "Before and after",
        "The model as fitted, beside the model with the best remedy"
        + " of every step" * (len(best) > 1)
        + ". Each plot has its own scale, so compare how much lies outside the blue ranges.",
        [partial(panel, title, *view) for view in dict.fromkeys(views) for title in models],
    )


def _view(remedy: Remedy, original: Model) -> tuple[Any, ...]:
    """The plot, with its column, in which this cause shows most plainly."""
    new = [name for name in remedy.columns if name not in original.covariates]
    match remedy.cause:
        case Cause.CURVATURE | Cause.EXPOSURE | Cause.OMITTED:
            return plots.smooth, remedy.columns[0]
        case Cause.INTERACTION if all(original.data[c].dtype.kind in "iuf" for c in remedy.columns):
            return _along_product, remedy.columns
        case Cause.CLUSTERS:
            return plots.clusters, new[0]
        case Cause.OVERDISPERSION | Cause.EXCESS_ZEROS | Cause.MISSING_ZEROS:
            return (plots.rootogram,)
        case Cause.OUTLIER | Cause.RANDOM_SLOPE:
            return (plots.residuals,)
    return (plots.averages,)


def _along_product(model: Model, columns: tuple[str, ...], **options: Any) -> None:
    values = model.data[list(columns)]
    product = (values - values.mean()).prod(axis=1, skipna=False)
    plots.smooth(model, product.rename(f"{' × '.join(columns)}, each centred"), **options)


def draw(panel: Callable[..., Any]) -> str:
    """The panel as an ``<img>`` element that holds its own picture."""
    figure, ax = style.subplots(size=_SIZE, pyplot=False)
    figure.set_dpi(130)
    panel(ax=ax)
    return style.image_tag(style.png(figure), style.alt_text(figure))
