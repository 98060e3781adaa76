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
Panel = Callable[..., Any]  # draws on its argument `ax`


class Gallery(NamedTuple):
    heading: str
    guide: str
    panels: list[Panel]


def galleries(analysis: Analysis) -> list[Gallery]:
    """Conditional plots come first, so that they share one set of refits."""
    fitted_means = Gallery(
        "Against fitted means",
        "Bands, stripes and a curved floor come from the counts themselves. A fault shows as "
        "averages that leave their ranges in a run or a curve.",
        [_panel(analysis, plots.residuals), _panel(analysis, plots.averages)],
    )
    found = [fitted_means, _covariates(analysis), _shape(analysis), _clusters(analysis)]
    return [gallery for gallery in found if gallery.panels]


def _panel(analysis: Analysis, plot: Any, *arguments: Any, target: str = "conditional") -> Panel:
    return partial(plot, analysis.model, *arguments, target=target, seed=analysis.seed)


def _covariates(analysis: Analysis) -> Gallery:
    model = analysis.model
    tested = (*model.covariates, *analysis.covariates)
    trends = analysis.diagnosis.trends.sort_values("p_value", kind="stable")
    names = [name for name in trends.index if name in tested]

    def along(name: str) -> Panel:
        # The fit all but zeroes the averages of its own categories, so show their spread.
        values = model.data[name]
        is_category = values.dtype.kind not in "iufM" or values.nunique() == 2
        shows_spread = is_category and name in model.covariates and not model.is_binary
        return _panel(analysis, plots.residuals if shows_spread else plots.smooth, name)

    limit = f", and {_MOST_COVARIATES} are shown" if len(names) > _MOST_COVARIATES else ""
    return Gallery(
        "Against covariates",
        "A curve that leaves its envelope suggests a missing bend or interaction, though "
        "overdispersion can push it out too. For categories, compare the spreads. The clearest "
        f"trends come first{limit}.",
        [along(name) for name in names[:_MOST_COVARIATES]],
    )


def _shape(analysis: Analysis) -> Gallery:
    guide = "Under a true model, all the points of the Q-Q plot stay in the envelope 95% of the "
    panels = [_panel(analysis, plots.qq)]
    if analysis.model.is_binary:
        guide += "time. A binary response can hardly fail this check."
    else:
        guide += "time. In the rootogram, a bar that ends below zero is a count seen too often."
        panels.append(_panel(analysis, plots.rootogram))
    return Gallery("The shape of the distribution", guide, panels)


def _clusters(analysis: Analysis) -> Gallery:
    guide = "About one average in twenty falls outside its range by chance."
    panels = [_panel(analysis, plots.clusters, name) for name in analysis.groups]
    if analysis.model.is_mixed:
        guide += " Marginal residuals keep each cluster's effect, so an unusual cluster shows here."
        for name in analysis.model.clusters:
            panels.append(_panel(analysis, plots.clusters, name, target="marginal"))
        panels.append(_panel(analysis, plots.averages, target="marginal"))
    return Gallery("Clusters", guide, panels)


def comparison(analysis: Analysis) -> Gallery:
    """Pairs of plots, before and after the best remedy of each step, that show what it mends."""
    best = {remedy.step: remedy for remedy in reversed(analysis.remedies)}
    views = [_view(best[step], analysis.model) for step in sorted(best)]
    views = list(dict.fromkeys(views))[:_MOST_COMPARED]
    if views and not analysis.model.is_binary:
        views.append((plots.qq,))
    models = {"As fitted": analysis.model, "Repaired": analysis.remedies.model}

    def panel(title: str, plot: Any, *arguments: Any, ax: Any) -> None:
        ax.set_title(title, loc="left", fontweight="bold")
        plot(models[title], *arguments, target="conditional", seed=analysis.seed, ax=ax)

    remedy = "the best remedy of every step" if len(best) > 1 else "the best remedy"
    return Gallery(
        "Before and after",
        f"The model as fitted, beside the model with {remedy}. Each plot has its own scale, so "
        "compare how much lies outside the blue ranges.",
        [partial(panel, title, *view) for view in views for title in models],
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


def draw(panel: Panel) -> str:
    """The panel as an ``<img>`` element that holds its own picture."""
    figure, ax = style.subplots(size=_SIZE, pyplot=False)
    figure.set_dpi(130)
    panel(ax=ax)
    return style.image_tag(style.png(figure), style.alt_text(figure))
