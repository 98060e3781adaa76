"""Every change worth trying. To teach the search a new cause, yield its changes from here."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from residlab.stats.distributions.families import with_extra_variance
from residlab.stats.fitter.basis import orthonormal
from residlab.stats.formulas.design import readable_terms
from residlab.stats.formulas.syntax import CONSTANTS, Node, parse, summands, written
from residlab.stats.formulas.variables import column, evaluate, readable_columns
from residlab.stats.model import Model
from residlab.stats.repair.changes import Cause, Change

FEWEST_CLUSTERS = 6  # fewer labels than this make a factor
FEWEST_FOR_SPLINE = 10
MOST_OUTLIERS = 5  # in one step
ROWS_FOR_AN_OUTLIER = 20
_CURVES = ("poly", "ns", "bs")


class Column:
    """The parts that one column of the data could play."""

    def __init__(self, data: pd.DataFrame, name: str) -> None:
        values: pd.Series[Any] = pd.Series(column(data, name)).dropna()
        self.name, self.text, self.levels = name, written(name), values.nunique()
        self.is_number = values.dtype.kind == "f" and bool(np.isfinite(values).all())
        # The rows' own numbers may show a drift, but measure nothing else.
        self.counts_rows = self.is_number and bool((values.diff().dropna() == 1).all())
        self.is_number &= not self.counts_rows
        self.is_positive = self.is_number and bool((values > 0).all())
        repeats = 2 * self.levels <= len(values)
        # Clusters are often numbered, so whole numbers may be names.
        is_label = repeats and (not self.is_number or bool((values % 1 == 0).all()))
        self.is_grouping = is_label and self.levels >= FEWEST_CLUSTERS
        self.is_factor = is_label and 1 < self.levels < FEWEST_CLUSTERS
        self.is_covariate = self.is_factor or (self.is_number and self.levels > 1)


def _change(cause: Cause, finding: str, columns: Sequence[str], *add: str, **rest: Any) -> Change:
    return Change(cause, finding, add, columns=frozenset(columns), **rest)


def _option(cause: Cause, finding: str, columns: Sequence[str] = (), **options: Any) -> Change:
    return Change(cause, finding, options=tuple(options.items()), columns=frozenset(columns))


class Candidates:
    """The changes to `model` that its own columns and the `unused` ones allow."""

    def __init__(self, model: Model, unused: Sequence[str]) -> None:
        self.model = model
        self.terms = readable_terms(model.design)
        self.main_effects = [term[0] for term in self.terms.fixed if len(term) == 1]
        self.used = [Column(model.data, name) for name in self.terms.covariates()]
        self.unused = [Column(model.data, name) for name in unused]
        self.numbers = [node for node in self.main_effects if self._distinct_numbers(node) > 1]

    def _distinct_numbers(self, node: Node) -> int:
        """How many values a term of one numeric column takes; 0 for any other term."""
        values = evaluate(node, self.model.data)
        is_number = not isinstance(values, pd.Categorical) and values.ndim == 1
        return len(np.unique(values)) if is_number else 0

    def of_formula(self) -> Iterator[Change]:
        """The likeliest come first, because a very long list is cut short."""
        yield from self._exposures()
        yield from self._omissions()
        yield from self._curves()
        yield from self._random_terms()
        yield from self._interactions()

    def _exposures(self) -> Iterator[Change]:
        if self.model.link.name not in ("log", "cloglog"):
            return
        for offset in self.terms.offsets:
            inside = offset.parts[0]
            finding = f"The mean is not in proportion to the exposure in {offset}."
            term = written(inside) if inside.kind != "operator" else f"I({written(inside)})"
            yield _change(Cause.EXPOSURE, finding, list(offset.names()), term)
        for t in self.unused + self.used:
            if t.is_positive and t.levels > 1:
                finding = f"The mean is in proportion to {t.name}."
                mistaken = (t.text, f"offset({t.text})")
                term = f"offset(log({t.text}))"
                yield _change(Cause.EXPOSURE, finding, [t.name], term, drop=mistaken)

    def _omissions(self) -> Iterator[Change]:
        for z in self.unused:
            omitted = partial(_change, Cause.OMITTED, f"The mean depends on {z.name}.", [z.name])
            if z.is_covariate or z.counts_rows:
                yield omitted(z.text)
            if z.is_number and z.levels > 2:
                bent = [f"factor({z.text})"] if z.is_factor else [z.text, f"I({z.text}^2)"]
                yield omitted(*bent)
                if z.is_positive:
                    yield omitted(f"log({z.text})", handicap=0.5)

    def _curves(self) -> Iterator[Change]:
        columns = {x.name: x for x in self.used}
        for node in self.main_effects:
            names, term = list(node.names()), written(node)
            finding = f"The effect of {' and '.join(names)} bends more than the formula allows."
            is_number = self._distinct_numbers(node) > 2
            if is_number and not node.calls("I"):
                yield _change(Cause.CURVATURE, finding, names, f"I({term}^2)")
            if not (is_number or node.calls(*_CURVES)) or len(names) != 1:
                continue
            x = columns[names[0]]
            shape = f"ns({x.text}, 4)" if x.levels >= FEWEST_FOR_SPLINE else f"factor({x.text})"
            whole_curve = (x.text, f"I({x.text}^2)", term)
            if x.levels > 3 and shape != term:
                yield _change(Cause.CURVATURE, finding, names, shape, drop=whole_curve)
            if x.is_positive and term == x.text:
                logged = f"log({term})"
                yield _change(Cause.CURVATURE, finding, names, logged, drop=(term,), handicap=1)

    def _random_terms(self) -> Iterator[Change]:
        for g in self.unused:
            if g.is_grouping:
                finding = f"Rows that share a level of {g.name} are alike."
                yield _change(Cause.CLUSTERS, finding, [g.name], f"(1 | {g.text})")
        new = {g.text: [g.name] for g in self.unused if g.is_grouping}
        known = [":".join(map(written, grouping)) for _, grouping in self.terms.random]
        for g, x in product(dict.fromkeys([*known, *new]), self.numbers):
            names, intercept = new.get(g, []), f"(1 | {g})"
            can_replace = g in new or intercept in summands(self.model.formula)
            term = f"({'' if can_replace else '0 + '}{written(x)} | {g})"
            cause = Cause.CLUSTERS if g in new else Cause.RANDOM_SLOPE
            finding = f"The effect of {x} varies between the levels of {g}."
            yield _change(cause, finding, [*names, *x.names()], term, drop=(intercept,))

    def _interactions(self) -> Iterator[Change]:
        present = set(map(frozenset, self.terms.fixed))
        others = [Node("name", z.name) for z in self.unused if z.is_covariate]
        for a, b in [*combinations(self.main_effects, 2), *product(self.main_effects, others)]:
            if frozenset((a, b)) not in present and set(a.names()).isdisjoint(b.names()):
                is_new, names = b in others, [*a.names(), *b.names()]
                product_term = f"{written(a)}:{written(b)}"
                terms = [written(b), product_term] if is_new else [product_term]
                finding = f"The effect of {a} depends on {b}."
                # Or it would often beat the new column alone, by riding on that column's effect.
                yield _change(Cause.INTERACTION, finding, names, *terms, handicap=int(is_new))

    def of_distribution(self, current: Model, left_out: int = 0) -> Iterator[Change]:
        """The changes that depend on how far the search has come, and on the rows `left_out`."""
        for link in current.family.links:
            if link != current.link.name:
                finding = f"The {link} link suits the data better."
                yield Change(Cause.LINK, finding, options=(("link", link),), handicap=1)
        # A model that suits only what is left of the data is no repair.
        allowed = max(1, len(self.model.y) // ROWS_FOR_AN_OUTLIER)
        spare_rows = allowed - left_out
        if spare_rows > 0:
            yield from _high_leverage(current)
        if current.is_binary:
            return  # the mean of a 0/1 outcome fixes all the rest
        for place, family in enumerate(with_extra_variance(current.family)):
            finding = f"The counts need the extra variance of the {family} family."
            if family != current.settings["family"]:
                change = _option(Cause.OVERDISPERSION, finding, family=family)
                # Where they fit alike, the usual family is the easier to report.
                yield replace(change, handicap=0.5 if place else 0)
        if not current.truncated:
            yield from self._zero_parts(current)
        yield from _outliers(current, min(max(spare_rows, 0), MOST_OUTLIERS))

    def _zero_parts(self, current: Model) -> Iterator[Change]:
        if current.y.all():
            yield _option(Cause.MISSING_ZEROS, "No zero was recorded.", truncated=True)
            return
        kind = "hurdle" if current.hurdle else "zero_inflation"
        start = current.hurdle or current.zero_inflation or "~ 1"
        present = [term for term in summands(f"y {start}") if term != "1"]
        finding = "Some rows are zero whatever their mean."
        if not current.zero_inflation:
            yield _option(Cause.EXCESS_ZEROS, finding, zero_inflation=start, hurdle=None)
        as_in_formula = {(*node.names(),): written(node) for node in reversed(self.main_effects)}
        for z in self.used + self.unused:
            term = as_in_formula.get((z.name,), z.text)
            if z.is_covariate and term not in present and z.name not in current.clusters:
                finding = f"Some rows are zero whatever their mean, as {z.name} predicts."
                zero_part = {kind: f"~ {' + '.join([*present, term])}"}
                yield _option(Cause.EXCESS_ZEROS, finding, [z.name], **zero_part)
        if not current.hurdle:
            expected = current.fitted("conditional").pmf(0).sum()
            is_short = not current.zero_inflation and np.sum(current.y == 0) < expected
            cause = Cause.MISSING_ZEROS if is_short else Cause.EXCESS_ZEROS
            finding = "Whether a count is zero follows a rule of its own."
            terms = " + ".join(dict.fromkeys(present + list(map(written, self.main_effects))))
            for zero_part_text in dict.fromkeys([start, f"~ {terms or 1}"]):
                yield _option(cause, finding, hurdle=zero_part_text, zero_inflation=None)


def _outliers(current: Model, most: int) -> Iterator[Change]:
    """The two most surprising rows singly, and the few that are extreme, together."""
    size = np.abs(current.fitted("conditional").normal_scores(0.5))
    order = np.argsort(-size)[:most]
    extreme = order[special.ndtr(-size[order]) * len(size) < 0.05]
    for positions in dict.fromkeys([*((at,) for at in extreme[:2]), tuple(extreme)]):
        if rows := tuple(current.data.index[list(positions)].tolist()):
            counts = zip(current.y[list(positions)], rows, strict=True)
            listed = ", ".join(f"{count:,.0f} in row {row}" for count, row in counts)
            finding = f"Unlike the other counts: {listed}. Check the records first."
            yield Change(Cause.OUTLIER, finding, rows=rows)


def _high_leverage(current: Model) -> Iterator[Change]:
    """A row whose covariates are so far out that it pulls the fit onto itself."""
    columns = orthonormal(current.design.matrix).columns
    leverage = np.vecdot(columns.T, columns.T) / len(current.y)
    if max(0.2, 10 * leverage.mean()) < leverage.max() < 0.999:
        (row,) = current.data.index[[leverage.argmax()]].tolist()
        finding = f"The covariates of row {row} lie far from the rest. Check the records first."
        # A curve could reach that row just as well, but it would rest on that row alone.
        yield Change(Cause.OUTLIER, finding, rows=(row,), handicap=-1.5)


def unused_columns(model: Model) -> list[str]:
    """The columns that the count part leaves out, and that a formula could use."""
    used = {*parse(model.formula).names(), *readable_terms(model.design).names()}
    return [
        name for name in readable_columns(model.data) if name not in used and _can_be_written(name)
    ]


def _can_be_written(name: str) -> bool:
    return "`" not in name and name not in ("", ".", *CONSTANTS)
