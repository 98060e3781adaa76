"""What the lessons say: their numbers against SciPy and statsmodels, and every "What you should
see" against its explorer. What they say of a cell's output is checked in test_lessons.py."""

from itertools import pairwise, product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.stats import binom, chi2, lognorm, nbinom, norm, poisson, skew

import residlab as rl
from residlab.explore import lesson8_mystery as mystery
from residlab.locations import LESSONS
from residlab.plots import style
from support.lessons import Seen, cells, drawn, says


def poisson_fit(formula, data, **options):
    return smf.glm(formula, data, family=sm.families.Poisson(), **options).fit()


def signed_root_deviance(y, mean):
    return np.sign(y - mean) * np.sqrt(2 * (poisson.logpmf(y, y) - poisson.logpmf(y, mean)))


def test_bands():
    counts = np.arange(40)
    drift = poisson.pmf(counts, 0.4) @ signed_root_deviance(counts, 0.4)
    says(1, f"average {drift:.2f}", f"Two bands hold {poisson.cdf(1, 0.25):.0%}")
    for y, mean in [(0, 2), (1, 2), (4, 2), (2, 4)]:
        says(1, f"{signed_root_deviance(y, mean):.3f}", f"{(y - mean) / np.sqrt(mean):.3f}")


def test_horse_kicks():
    kicks = rl.data.load("horse_kicks")
    corps, years = (poisson_fit(f"deaths ~ corps{more}", kicks) for more in ("", " + C(year)"))
    early = corps.resid_pearson[kicks["year"] < 1880]
    low, high = corps.mu.min(), corps.mu.max()
    says(1, f"from {-np.sqrt(low):.2f} to {-np.sqrt(high):.2f} as the mean rises from {low:.2f}")
    says(4, f"Their {len(early)} residuals averaged {early.mean():.2f}")
    gain = corps.deviance - years.deviance
    says(5, f"by {gain:.1f} for 19", f"1 time in {round(1 / chi2.sf(gain, 19), -2):.0f}")


def test_zeros_and_insurance():
    says(2, f"= {500 * poisson.pmf(0, 0.2):.0f} of them", f"= {1.4 / np.sqrt(0.6):.3f}")
    says(2, *(f"{signed_root_deviance(0, mean):.3f}" for mean in (0.25, 0.4, 1.5)))
    insurance = rl.data.load("insurance")
    totals = insurance.groupby("Age", observed=True)[["Claims", "Holders"]].sum()
    claims, holders = totals.loc[">35"] / totals.loc["<25"]
    says(2, f"make {claims:.0f} times", f"are {holders:.0f} times", f"{claims / holders:.2f} times")
    full = poisson_fit("Claims ~ District + Group + Age", insurance, exposure=insurance["Holders"])
    (mean,) = full.mu[insurance["Claims"] == 0]
    says(2, f"between {full.resid_pearson.min():.1f} and {full.resid_pearson.max():.1f}")
    says(2, f"mean is {mean:.2f}", f"probability of {poisson.pmf(0, mean):.2f}")


def test_stripes():
    says(3, "from {:.0f} to {:.0f} points".format(*binom.ppf([0.025, 0.975], 100, 0.05)))
    says(3, *(f"= {(y - 0.05) / binom.std(1, 0.05):.3f}" for y in (0, 1)))
    says(3, f"= {25 / binom.std(200, 0.1):.1f}.", f"= {100 / binom.std(1000, 0.5):.2f}")
    births = rl.data.load("birthwt")
    risk = smf.logit("low ~ lwt + smoke + ht + ui + ptl", births).fit(disp=False).predict()
    says(3, f"The {births['low'].sum()} light", f"risk of {risk[births['low'] == 0].max():.2f}")


def test_menarche():
    girls = rl.data.load("menarche")
    outcomes = np.column_stack([girls["Menarche"], girls["Total"] - girls["Menarche"]])
    links = sm.families.links
    logit, probit, cloglog = (
        sm.GLM(outcomes, sm.add_constant(girls["Age"]), sm.families.Binomial(link())).fit()
        for link in (links.Logit, links.Probit, links.CLogLog)
    )
    assert (logit.resid_pearson[:6] < 0).all() and abs(logit.resid_pearson).max() < 1.5
    assert abs(probit.resid_pearson).max() < 2
    expected = [(fit.mu * girls["Total"])[:6].sum() for fit in (logit, probit)]
    says(4, f"have {girls['Menarche'][:6].sum()} girls", f"to {cloglog.resid_pearson.min():.0f}.")
    says(4, "logit expects {:.0f} and the probit {:.0f}".format(*expected))
    says(4, f"only {114 * (1 - cloglog.mu[cloglog.resid_pearson.argmin()]):.2f} of the 114")
    says(4, f"roughly {logit.df_resid}, give or take {chi2.std(logit.df_resid):.0f}")


def test_worked_trends():
    means, averages = np.array([1, 2, 3]), np.array([0.5, 1.5, 4.5])
    residuals = (averages - means) / np.sqrt(means)
    says(4, *(f"= {value:.3f}" for value in residuals))
    assert chi2.sf(4 * np.sum(residuals**2), 3) == pytest.approx(1 / 5, abs=0.02)
    p = np.array([0.1, 0.2, 0.3, 0.4])
    levels = ([12, 23, 42, 55] - 100 * p) / binom.std(100, p)
    says(4, *(f"= {value:.3f}" for value in levels))
    says(4, "would be {:.2f} and {:.2f}".format(*levels[2:] / np.sqrt(2)))


def test_quantile_intervals():
    one, six = (norm.ppf(poisson.cdf([y - 1, y], 2)) for y in (1, 6))
    says(5, "from {:.2f} to {:.2f}".format(*one), "from {:.2f} to {:.2f}".format(*six))
    says(5, f"reach +{norm.ppf(poisson.cdf(0, 0.25)):.2f}", f"ends at {poisson.cdf(0, 7):.4f}")
    says(5, f"= {norm.ppf(poisson.cdf(0, 2) + 0.7 * poisson.pmf(1, 2)):.3f}")
    assert norm.ppf(poisson.cdf(0, 7)) < -3.1


def test_worked_dispersion_and_clusters():
    moths = poisson_fit("y ~ 1", pd.DataFrame({"y": [0, 1, 2, 4, 7, 10]}))
    says(
        6,
        f"{moths.pearson_chi2:.1f}/5 = {moths.pearson_chi2 / 5:.1f}",
        f"gives {moths.pearson_chi2 / 6:.2f}",
    )
    says(6, f"= {nbinom.var(2, 2 / 8):.0f}, against 6", f"= {nbinom.pmf(0, 2, 2 / 8):.4f}")
    spread = lognorm(0.8, scale=2)
    variance = spread.mean() + spread.var()
    says(
        7,
        f"= {spread.mean():.3f}",
        f"= {variance:.3f}",
        f"= {(6 - spread.mean()) / variance**0.5:.3f}",
    )
    says(7, f"= {lognorm(1, scale=np.e).mean():.3f}")


def test_the_real_panel_of_the_lineup_is_low_at_both_ends():
    names = {"rl": rl}
    exec(next(cell.source for cell in cells(5) if cell.id == "lineup"), names)
    x, values = names["data"]["x"], names["suspect"].residuals()
    assert np.mean(values[abs(x) > 1.8] < 0) > 0.9 and abs(x[values > 2]).max() < 1
    says(
        5,
        "the points at both ends are nearly all below zero, and the high ones gather in the middle",
    )


def test_worked_remedies():
    above = poisson.expect(args=(1.5,), lb=1, conditional=True)
    says(
        9,
        f"= {above:.3f}",
        f"= {0.6 * above:.3f}",
        f"= {0.6 * poisson.pmf(1, 1.5) / poisson.sf(0, 1.5):.3f}",
    )
    zero = 0.2 + 0.8 * poisson.pmf(0, 1)
    says(9, f"= {zero:.3f}", f"= {0.2 / zero:.3f}")
    says(
        9,
        *(f"= {ratio:.3f}" for ratio in lognorm(0.2, scale=np.exp(-0.5)).ppf([0.025, 0.5, 0.975])),
    )


def test_what_students_are_asked_to_try():
    insurance = poisson_fit("Claims ~ District + Group + Age", rl.data.load("insurance"))
    says(2, f"now reach {abs(insurance.resid_pearson).max():.0f},")
    formulas = "Days ~ Eth + Sex + Age + Lrn", "Days ~ Eth * Sex * Lrn + Sex * Age"
    plain, rich = (
        rl.fit(formula, rl.data.load("quine"), "negative_binomial") for formula in formulas
    )
    assert rich.aic < plain.aic and rich.theta > plain.theta
    both = rl.fit("y ~ lbase + trt + (1 | subject)", rl.data.load("epil"), "negative_binomial")
    assert list(rl.diagnose(both).flagged) == ["uniformity"]


# Each check takes the explorer in the cell above a "What you should see", by that cell's id.
CHECKS = {}


def sees(lesson, cell, *phrases):
    """The phrases tie a check to the words that it supports."""
    return lambda check: CHECKS.setdefault((lesson, cell), (check, phrases)) and check


def explorers_with_answers():
    for lesson in range(1, len(list(LESSONS.glob("*.ipynb"))) + 1):
        for above, cell in pairwise(cells(lesson)):
            if "<summary>What you should" in cell.source:
                yield pytest.param(lesson, above, cell, id=f"{lesson}-{above.id}")


@pytest.mark.parametrize(("lesson", "explorer", "answer"), list(explorers_with_answers()))
def test_what_you_should_see(lesson, explorer, answer):
    check, phrases = CHECKS[lesson, explorer.id]
    assert [phrase for phrase in phrases if phrase not in answer.source.replace("$", "")] == []
    check(Seen(explorer.source))


def bars(seen):
    """The lengths and heights of the bars of bands() or stripes()."""
    return drawn(seen.left, linewidth=3)[:, 1::2]


def points(ax):
    return drawn(ax, marker="o")


def slope(x, y):
    return np.polyfit(x, y, 1)[0]


@sees(1, "explore-bands", "Two bands hold 97%", "outline a bell", "one count still gives one")
def bands(seen):
    chances, _ = bars(seen.at(mean=0.25))
    assert round(chances[:2].sum(), 2) == 0.97 and chances[:3].sum() > 0.995
    chances, heights = bars(seen.at(mean=10))
    assert np.diff(heights).max() < 0.32
    assert abs(chances - norm.pdf(heights) / np.sqrt(10)).max() < 0.015
    for kind in ("raw", "pearson", "deviance"):
        assert np.diff(bars(seen.at(mean=2, kind=kind))[1]).min() > 0.3


@sees(
    1, "explore-samples", "a few widely spaced streaks", "Near a mean of 30", "stay where they are"
)
def correct_model(seen):
    assert len(set(points(seen.at(mean=0.1).left)[1])) <= 3
    for _ in seen.samples(3, mean=1):
        assert set(points(seen.left)[1]) <= set(range(-1, 6))
    _, cloud = points(seen.at(mean=30, spread=25).left)
    assert np.diff(np.sort(cloud[abs(cloud) < 1.5])).max() < 0.15 and abs(skew(cloud)) < 0.4


@sees(
    2, "explore-zeros", "shrink towards 0", "of 9.9", "at a mean of 1, and the deviance floor at 2"
)
def zeros(seen):
    floors = "raw residual #, Pearson residual # and deviance residual #"
    small, large = (seen.at(mean=mean).read(floors) for mean in seen.ends("mean"))
    assert (large < -1.7).all() and (small > -0.15).all()
    assert seen.at(mean=0.01).read("expects # zeros.*1 has Pearson residual #").tolist() == [
        198,
        9.9,
    ]
    assert seen.at(mean=1).read(floors).tolist() == [-1, -1, -1.414]
    assert seen.at(mean=2).read(floors).tolist() == [-2, -1.414, -2]


@sees(
    2, "explore-exposure", "The short ones", "runs through the origin", "gone when they are equal"
)
def exposure(seen):
    quarters = "average # in the shortest.* and # in the longest"
    short, long = seen.read(quarters)
    assert short < -1 and long > 1
    assert abs(seen.at(spread=1.2).read(quarters)).max() < 0.45
    assert "the same residuals" in seen.at(spread=1).caption
    for spread in (10, 30):
        assert abs(seen.at(spread=spread, offset=True).read(quarters)).max() < 3 / np.sqrt(50)
    assert drawn(seen.left, linewidth=style.SUMMARY["lw"])[:, 0].tolist() == [0, 0]


@sees(3, "explore-stripes", "At 0.5", "climbs to 7", "to 2% of the points", "less steeply")
def stripes(seen):
    assert bars(seen)[1].tolist() == [-1, 1]
    np.testing.assert_allclose(bars(seen.at(probability=0.02)), [[0.98, 0.02], [-1 / 7, 7]])
    assert 1 < bars(seen.at(kind="deviance"))[1][1] < 7
    for p in seen.ends("probability"):
        np.testing.assert_allclose(bars(seen.at(probability=p, kind="raw"))[1], [-p, 1 - p])


@sees(3, "explore-trials", "Three, then six", "outline a bell", "Poisson bands at a mean of 1")
def trials(seen):
    assert [len(bars(seen.at(trials=trials))[0]) for trials in (2, 5)] == [3, 6]
    chances, heights = bars(seen.at(trials=50, probability=0.5))
    assert abs(chances - norm.pdf(heights) / np.sqrt(12.5)).max() < 0.002
    chances, heights = bars(seen.at(probability=0.02))[:, :5]
    assert abs(chances - poisson.pmf(range(5), 1)).max() < 0.005
    assert abs(heights - np.arange(-1, 4)).max() < 0.05


@sees(3, "explore-funnel", "open like a funnel", "near 1", "In the middle", "The Pearson panel")
def funnel(seen):
    spreads = "is #, #, #.*is #, #, #"
    for largest in seen.ends("largest"):
        raw, pearson = seen.at(largest=largest).read(spreads).reshape(2, 3)
        assert raw[0] < raw[1] < raw[2] and abs(pearson - 1).max() < 0.2
        assert points(seen.left)[0].max() > 0.75 * seen.left.get_xlim()[1], "squeezed"
    assert seen.at(data="binomial").read(spreads)[:3].argmax() == 1
    raw, pearson = seen.at(data="overdispersed").read(spreads).reshape(2, 3)
    assert raw[0] < raw[1] < raw[2] and pearson[0] < pearson[1] < pearson[2]


FIFTHS = "average # in the leftmost.*, # in the middle fifth and # in"


def is_arch(left, middle, right):
    return left < -0.2 and right < -0.2 and middle > 0.2


@sees(4, "explore-trend", "still a line on the log scale", "floor fills up at both ends")
def trend(seen):
    assert not any(is_arch(*seen.read(FIFTHS)) for _ in seen.samples(5))
    assert is_arch(*seen.at(curvature=-0.4).read(FIFTHS))
    x, mean = drawn(seen.left, color=style.INK)
    assert np.corrcoef(x, np.log(mean))[0, 1] == pytest.approx(1)
    zeros = np.histogram(drawn(seen.right, marker="o", markerfacecolor="none")[0], 5, (-2, 2))[0]
    assert min(zeros[0], zeros[-1]) > 1.5 * zeros[2]
    down, up = (seen.at(curvature=end).read(FIFTHS) for end in seen.ends("curvature"))
    assert is_arch(*down) and is_arch(*-up)


@sees(4, "explore-averages", "About 5", "in most samples they cover it", "About every other time")
def group_averages(seen):
    def diamonds(count, **values):
        return np.array([seen.read("zero: # of") for _ in seen.samples(count, **values)])

    assert seen.caption.endswith(("- + + + -.", "- - + + -.", "- + + - -."))
    two, five, twenty = (diamonds(5, groups=groups) / groups for groups in (2, 5, 20))
    assert two.max() == 0 and five[0] >= 0.4 and five.mean() > twenty.mean()
    assert np.mean(diamonds(20, groups=5, size=30) == 0) > 0.5
    assert 0.35 <= np.mean(diamonds(40, groups=20, size=400, curvature=0) > 0) <= 0.7


@sees(4, "explore-smoother", "At the far right", "A small span makes wiggles")
def smoother(seen):
    for size in (100, *seen.ends("size")):
        crowded, sparse = seen.at(size=size).read("stray # from zero at x = 1, and # at")
        assert sparse > 1.5 * crowded
    small, large = (
        drawn(seen.at(size=100, span=span).left, color=style.INK)[1] for span in seen.ends("span")
    )
    assert abs(np.diff(small)).sum() > 4 * abs(np.diff(large)).sum()


@sees(5, "explore-interval", "from -1.10 to -0.24", "from 2.13 to 2.61", "reach +0.77")
def quantile_interval(seen):
    for count, mean, low, high in [
        (1, 2, -1.10, -0.24),
        (6, 2, 2.13, 2.61),
        (0, 0.25, -np.inf, 0.77),
    ]:
        values = [seen.read("the residual #") for _ in seen.samples(12, count=count, mean=mean)]
        assert low - 0.005 < min(values) < max(values) < high + 0.005
    assert max(values) > 0


@sees(5, "explore-jitter", "highest points move less", "in every draw", "The arch fades")
def jitter(seen):
    draws = np.array([np.sort(points(seen.right)[1]) for _ in seen.samples(10)])
    assert draws[:, -1].std() < 0.7 * draws[:, 0].std()
    assert all(is_arch(*seen.read(FIFTHS)) for _ in seen.samples(10, bent=True, mean=3))
    assert is_arch(*seen.at(mean=20).read(FIFTHS))
    assert sum(is_arch(*seen.read(FIFTHS)) for _ in seen.samples(10, mean=0.1)) < 3


@sees(
    5,
    "explore-envelopes",
    "about half the time, although",
    "1 time in 20",
    "steeper",
    "Only about half the time",
)
def envelopes(seen):
    def crossed(**values):
        return np.mean(
            [seen.read("outside: # on the left, # on") > 0 for _ in seen.samples(100, **values)],
            axis=0,
        )

    pointwise, simultaneous = crossed()
    assert 0.4 < pointwise < 0.7 and simultaneous < 0.11
    assert crossed(overdispersed=True)[1] > 0.9
    assert slope(*np.hstack([points(seen.right), drawn(seen.right, marker="D")])) > 1.15
    assert 0.3 < crossed(size=20)[1] < 0.65


def bar_ends(ax):
    """Where the bars of a rootogram end, having checked that none is cut off."""
    heights = drawn(ax, linewidth=10)[1]
    assert ax.get_ylim()[0] < heights.min() and heights.max() < ax.get_ylim()[1]
    return heights[1::2]


@sees(6, "explore-dispersion", "A wave", "zeros *and* ones", "plunges alone", "falls below 1")
def dispersion(seen):
    ends = bar_ends(seen.at(overdispersion=0.5).right)
    assert (ends[:2] < -1).all() and (ends[4:6] > 1).all() and ends[10:].mean() < -0.5
    assert abs(bar_ends(seen.at(family="negative_binomial").right)[:8]).max() < 1.2
    ends = bar_ends(seen.at(overdispersion=0, excess_zeros=0.2).right)
    assert ends[0] < -1.5 and ends[1] > 2 and seen.read("statistic is #") < 1
    ends = bar_ends(seen.at(family="poisson").right)
    assert ends[0] < -4 and (ends[1:3] > 1).all() and ends[1:].min() > -2.5
    for extra, zeros, family in product(
        *map(seen.ends, ("overdispersion", "excess_zeros", "family"))
    ):
        for _ in seen.samples(3, overdispersion=extra, excess_zeros=zeros, family=family):
            bar_ends(seen.right)


@sees(7, "explore-means", "= 1.2 the marginal mean is twice as high", "average to 1.54", "flatter")
def two_means(seen):
    means = "marginal mean is #.*marginal probability is #"
    assert seen.at(sd=0).read(means).tolist() == [2, 0.88]
    assert seen.at(sd=1.2).read(means)[0] == pytest.approx(4, rel=0.03)
    assert 0.5 < seen.at(sd=1.4).read(means)[1] < 0.85
    assert round(np.cosh(1), 2) == 1.54


@sees(
    7,
    "explore-clusters",
    "about 0.6 in clusters of two",
    "tilts upwards",
    "squares average about 1",
    "too large",
    "under a half",
)
def clusters(seen):
    def squares(count=5, /, **values):
        return np.array([seen.read("residuals average #") for _ in seen.samples(count, **values)])

    assert squares(1, size=30) > 0.9
    assert abs(squares(size=2) - 0.6)[0] < 0.15 and abs(squares().mean() - 0.6) < 0.1
    for size in (2, 3):
        means, values = points(seen.at(count=40, size=size).left)
        assert slope(np.log(means), values) > 0.1
    for sd, count in [(0.8, 20), (0.8, 40), (1.4, 20), (1.4, 40)]:
        assert abs(squares(2, sd=sd, count=count, size=10, target="marginal") - 1).max() < 0.15
        spread, independent = seen.read("deviation #;.*would have #")
        assert spread > 2 * independent
    assert squares(sd=0.8, target="ignored").min() > 1.5
    for count in (20, 40):
        pearson = squares(9, sd=1.4, count=count, target="marginal", kind="pearson")
        assert pearson[0] < 0.5 and np.median(pearson) < 0.5
    assert abs(squares(2, sd=0) - 1).max() < 0.2


@sees(
    8,
    "explore-mystery",
    "Every defect raises the dispersion",
    "returns to about 1 and the AIC improves",
)
def mystery_model(seen):
    facts = "Dispersion #; AIC #"
    for seed in range(6):
        answer, _ = mystery.case(seed)
        dispersion, aic = seen.at(seed=seed, repair="undecided").read(facts)
        assert (dispersion > 1.3) == (answer != "none")
        if answer in ("curve", "interaction", "offset"):
            seen.at(view=mystery.REPAIRS[answer].view)
            before = drawn(seen.right, color=style.INK, marker="o")[1]
            wide, lower = seen.at(repair="variance").read(facts)
            assert abs(wide - 1) < 0.25 and lower < aic
            assert (
                np.corrcoef(before, drawn(seen.right, color=style.INK, marker="o")[1])[0, 1] > 0.95
            )


@sees(
    9,
    "explore-mending",
    "about two thirds",
    "doubling the width",
    "nearly twice as wide",
    "centre near 0.55",
    "Very little",
)
def mended_model(seen):
    def result(defect, remedy):
        """How many intervals cover, the average estimate, their width, and the worst bar."""
        numbers = seen.at(defect=defect, remedy=remedy).read(
            "intervals, # cover.*average #, .* are # wide"
        )
        return SimpleNamespace(
            covered=numbers[0],
            slope=numbers[1],
            width=numbers[2],
            worst=abs(bar_ends(seen.left)).max(),
        )

    poisson, scaled, wide, *two_part = (
        result("variance", remedy) for remedy in seen.explorer.controls["remedy"].values
    )
    assert 23 <= poisson.covered <= 30 and all(fit.covered <= poisson.covered for fit in two_part)
    assert all(
        fit.covered >= 36 and 1.8 < fit.width / poisson.width < 2.2 for fit in (scaled, wide)
    )
    assert wide.worst < 1.5 < 3 < scaled.worst
    wide, inflated = (result("zeros", remedy) for remedy in ("negative_binomial", "zero_inflation"))
    assert min(wide.covered, inflated.covered) >= 36 and 1.7 < wide.width / inflated.width < 2
    for remedy in ("scaled", "negative_binomial"):
        fit = result("sloping_zeros", remedy)
        assert fit.covered <= 2 and abs(fit.slope - 0.55) < 0.03
    assert result("sloping_zeros", "hurdle").covered >= 36
    plain, needless = (result("none", remedy) for remedy in ("none", "hurdle"))
    assert needless.covered >= 36 and needless.width < 1.15 * plain.width
