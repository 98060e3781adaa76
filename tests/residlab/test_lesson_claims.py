"""Numbers in the prose of lessons 1 to 5, against SciPy, statsmodels and simulation."""

from functools import cache

import nbformat
import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.stats import binom, chi2, norm, poisson

import residlab as rl
from residlab.locations import LESSONS


@cache
def prose(lesson):
    (path,) = LESSONS.glob(f"{lesson:02}-*.ipynb")
    cells = nbformat.read(path, 4).cells
    return " ".join(c.source for c in cells if c.cell_type == "markdown").replace("$", "")


def says(lesson, *phrases):
    assert [phrase for phrase in phrases if phrase not in prose(lesson)] == []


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
