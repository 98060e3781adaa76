"""The personal homework, solved from what a student is given, and without the keys' code.

Each solver fills in a paper. It reads its own earlier answers back, so a slip that is put on the
paper runs on into the later steps, as it would for a student.
"""

import json
import re
import warnings
from functools import cache, partial

import numpy as np
import statsmodels.api as sm
from scipy import special, stats

import residlab as rl
from residlab.questions import Case, load_keys
from residlab.questions.cases import case_index, personal_label
from residlab.questions.kinds.choice import Bank

SOLVERS = {}


def solves(assignment):
    return lambda solver: SOLVERS.setdefault(assignment, solver)


class Paper(dict):
    """Answers by question. One that is there from the start is a slip, and stays."""

    def __init__(self, options, slips):
        super().__init__(slips)
        self.options = options

    def __setitem__(self, name, answer):
        self.setdefault(name, answer)

    def pick(self, name, words):
        (self[name],) = [letter for letter, text in self.options[name].items() if words in text]


class Homework:
    """One class's draw of an assignment."""

    def __init__(self, root, name, secret, release=None):
        self.name, self.secret, self.keys = name, secret, load_keys(root, name, release)
        self.keys_for = cache(partial(self.keys.keys_for, secret))
        self.given = json.loads(self.keys.cases(secret))
        self.points = {name: asked.points or 1 for name, asked in self.keys.questions.items()}

    def mine(self, student):
        pools = self.given["pools"].items()
        return Case({n: Case(all[case_index(self.name, n, student, len(all))]) for n, all in pools})

    def solve(self, student, **slips):
        banks = self.given["banks"].items()
        options = {n: Bank(**b).deal(personal_label(self.name, n, student)) for n, b in banks}
        paper = Paper(options, slips)
        with warnings.catch_warnings(action="ignore"):
            SOLVERS[self.name](self.mine(student), paper)
        # Which statements are sound is a matter of reading, so only those come from the key.
        for name, key in self.keys_for(student).items():
            if name in options and key.form.several:
                paper[name] = key.right
        return dict(paper)

    def judge(self, student, answers):
        keys = self.keys_for(student)
        reduced = {name: keys[name].form.reduce(answer) for name, answer in answers.items()}
        if len(reduced) == 1:  # nothing can follow through, so spare a search the other keys
            return {name: keys[name].judge(answer) for name, answer in reduced.items()}
        return self.keys.judge(reduced, secret=self.secret, student_id=student)

    def share(self, student, answers):
        """Of the automatic marks."""
        marks = self.judge(student, answers)
        return sum(marks[name].score * self.points[name] for name in marks) / sum(
            self.points.values()
        )


def glm(y, *columns):
    return sm.GLM(
        np.asarray(y), sm.add_constant(np.column_stack(columns)), sm.families.Poisson()
    ).fit()


def pearson(y, mean):
    return (y - mean) / np.sqrt(mean)


def deviance(y, mean):
    return np.sign(y - mean) * np.sqrt(2 * (special.xlogy(y, y / mean) - (y - mean)))


RESIDUALS = {"raw": lambda y, mean: y - mean, "pearson": pearson, "deviance": deviance}


@solves("hw1-bands")
def bands(mine, paper):
    policies, plot = mine.policies, mine.unlabelled
    paper["fitted_counts"] = policies.rate * policies.years
    paper["policy_pearson"] = pearson(policies.claims, paper["fitted_counts"])[
        policies.for_pearson - 1
    ]
    paper["policy_deviance"] = deviance(policies.claims, paper["fitted_counts"])[
        policies.for_deviance - 1
    ]
    paper["trap_mean"] = mine.traps.residuals.min() ** 2 / (
        2 if mine.traps.kind == "deviance" else 1
    )

    on_floor = {
        kind: np.sum(abs(plot.residuals - of(0, plot.means)) < 0.001)
        for kind, of in RESIDUALS.items()
    }
    paper["plotted_kind"] = max(on_floor, key=on_floor.get)
    bands = RESIDUALS[paper["plotted_kind"]](np.arange(200), plot.means[plot.marked])
    paper["marked_count"] = abs(bands - plot.residuals[plot.marked]).argmin()
    paper["moved_residual"] = bands[round(float(paper["marked_count"])) + plot.more]

    ponds = mine.ponds.data
    empty = np.exp(-glm(ponds.newts, ponds.shade).mu)
    paper["expected_zeros"] = empty.sum()
    paper["zeros_sd"] = np.sqrt(stats.bernoulli.var(empty).sum())
    score = (np.sum(ponds.newts == 0) - paper["expected_zeros"]) / paper["zeros_sd"]
    paper["zeros_verdict"] = "too many" if score > 2 else "as expected"

    roads = mine.roads.data
    rise = stats.pearsonr(pearson(roads.crashes, roads.fitted), roads.km).pvalue
    paper["offset_verdict"] = "forgotten" if rise < 0.01 else "included"


@cache
def river(survey):
    """The first model, and the term that it misses."""
    data = survey.data
    terms = {"depth": lambda d, c: d * d, "current": lambda d, c: c * c, "interaction": np.multiply}
    first = glm(data.fish, data.depth, data.current)
    fits = {
        name: glm(data.fish, data.depth, data.current, term(data.depth, data.current))
        for name, term in terms.items()
    }
    best = min(fits, key=lambda name: fits[name].aic)
    return first, best if first.aic - fits[best].aic > 2 else "none"


def read_report(report):
    """The panel with the strongest pattern, and its average nearest to the ranger's place."""
    groups = report.groups
    strongest = groups.loc[groups.average.abs().idxmax()]
    if abs(strongest.average) * np.sqrt(60) < 3:
        return "none", 0
    term, place = {
        "depth": ("depth", report.depth),
        "current": ("current", report.current),
        "depth × current": ("interaction", report.depth * report.current),
    }[strongest.against]
    panel = groups[groups.against == strongest.against]
    return term, np.interp(place, panel.centre, panel.average)


@solves("hw2-trends")
def trends(mine, paper):
    trays, patients, hives = mine.trays, mine.patients.data, mine.hives.data
    seeds = stats.binom(trays.sown, trays.probability)
    paper["tray_pearson"] = ((trays.sprouted - seeds.mean()) / seeds.std())[trays.asked - 1]

    side = 1 if mine.patients.stripe == "upper" else 0
    paper["expected_points"] = stats.bernoulli.pmf(side, patients.risk).sum()
    surplus = np.sum(patients.readmitted == side) - paper["expected_points"]
    score = (2 * side - 1) * surplus / np.sqrt(patients.risk @ (1 - patients.risk))
    paper["risk_verdict"] = "too low" if score > 2 else "too high" if score < -2 else "about right"

    busiest = hives.nlargest(50, "fitted")
    paper["funnel_verdict"] = (
        "too wide" if pearson(busiest.mites, busiest.fitted).std() > 1.5 else "expected"
    )

    first, missing = river(mine.survey)
    paper["zone_averages"] = np.bincount(mine.survey.data.zone - 1, first.resid_pearson) / 80
    paper["zone_scores"] = paper["zone_averages"] * np.sqrt(80)
    paper["missing_term"] = missing
    paper["reported_term"], shortfall = read_report(mine.report)
    paper["local_error"] = ["about right", "too few", "too many"][int(np.sign(shortfall))]
    paper.pick("report_conclusion", "no reason" if paper["reported_term"] == "none" else "suggests")


@cache
def clinic_fault(clinic):
    if rl.diagnose(rl.fit("visits ~ need", clinic.data)).p_value > 0.05:
        return "none"
    wider = rl.fit("visits ~ need", clinic.data, family="negative_binomial")
    return "excess zeros" if rl.diagnose(wider).p_values["zeros"] < 0.05 else "overdispersion"


def bars_p_value(table, family):
    """Freeman and Tukey's test of a rootogram, which looks at all its bars at once."""
    ends = np.sqrt(table[family]) - np.sqrt(table.observed)
    return stats.chi2.sf(4 * np.sum(ends**2), len(ends))


@solves("hw3-dispersion")
def dispersion(mine, paper):
    count, rivals, clinic = mine.one_count, mine.rivals, mine.clinic
    paper["count_limits"] = stats.poisson.cdf([count.y - 1, count.y], count.mean)
    paper["count_residual"] = stats.norm.ppf(
        np.interp(count.fraction, [0, 1], paper["count_limits"])
    )

    spreads = pearson(mine.lineup.counts, mine.lineup.means).std(axis=1)
    paper["odd_panel"] = spreads.argmax() + 1 if spreads.max() > 1.4 else "none"

    y = np.arange(200)
    mixed = (1 - rivals.pi) * stats.poisson.pmf(y, rivals.mean) + rivals.pi * (y == 0)
    moments = {
        "the variance of the first": stats.nbinom.var(
            rivals.theta, rivals.theta / (rivals.theta + rivals.mean)
        ),
        "the mean of the second": mixed @ y,
        "the variance of the second": mixed @ y**2 - (mixed @ y) ** 2,
    }
    paper["rival_moments"] = [moments[asked] for asked in rivals.asked]

    model = glm(clinic.data.visits, clinic.data.need)
    paper["dispersion"] = model.pearson_chi2 / model.df_resid
    factor = np.sqrt(paper["dispersion"])
    paper["scaled_figure"] = clinic.value * (
        factor if clinic.figure == "standard error" else 1 / factor
    )
    paper["bar_excess"] = (
        np.sum(clinic.data.visits == clinic.bar) - stats.poisson.pmf(clinic.bar, model.mu).sum()
    )
    paper["clinic_finding"] = clinic_fault(clinic)
    table = mine.report.frequencies
    if bars_p_value(table, "poisson") > 0.01:
        paper["reported_finding"] = "none"
    else:
        is_mended = bars_p_value(table, "negative_binomial") > 0.01
        paper["reported_finding"] = "overdispersion" if is_mended else "excess zeros"
    models = {
        "none": "as it is",
        "overdispersion": "negative binomial",
        "excess zeros": "zero-inflated",
    }
    paper.pick("next_model", models[paper["reported_finding"]])


STUDY = "beetles ~ moisture + cover + (1 | wood)"


def site_column(study):
    """The further column that was not measured on the catch."""
    (line,) = [
        line for line in study.further if "trap's contents" not in line and "specimens" not in line
    ]
    return line.partition(":")[0]


@cache
def clearing_repairs(study, seed=0):
    """Exactly as the capstone says: the repairs after which its call to diagnose is quiet."""
    site, data = (
        site_column(study),
        study.data.assign(product=study.data.moisture * study.data.cover),
    )

    def clears(term="1", family="poisson"):
        model = rl.fit(f"{STUDY} + {term}", data, family=family)
        return rl.diagnose(model, covariates=["days", "product", site], seed=seed).p_value > 0.05

    if clears():
        return ["none"]
    terms = {
        "curvature": "I(moisture^2)",
        "interaction": "moisture:cover",
        "exposure": "offset(log(days))",
        "omitted variable": site,
    }
    cleared = [name for name, term in terms.items() if clears(term)]
    return cleared + ["overdispersion"] * bool(clears(family="negative_binomial"))


@cache
def study_model(study):
    return rl.fit(STUDY, study.data)


@solves("capstone")
def capstone(mine, paper):
    pilot, study = mine.pilot.data, mine.study
    scores = np.bincount(
        pilot.wood - 1, glm(pilot.beetles, pilot.moisture).resid_pearson
    ) / np.sqrt(10)
    paper["pilot_verdict"] = "clustered" if np.sum(abs(scores) > 2) >= 3 else "independent"

    # Copied from the screen, to three decimals.
    model = study_model(study)
    woods, coefficients = model.random_effects["wood"], model.coefficients.round(3)
    eta = coefficients["(Intercept)"] + coefficients["moisture"] * study.moisture
    paper["wood_sd"] = round(woods.sd["(Intercept)"], 3)
    paper["conditional_mean"] = np.exp(eta + round(woods.modes.loc[study.wood, "(Intercept)"], 3))
    paper["marginal_mean"] = np.exp(eta) * stats.lognorm.mean(paper["wood_sd"])
    is_sampled = any(
        words in mine.request.text
        for words in ("these woods", "own wood", "same woods", "its wood")
    )
    paper["right_target"] = "conditional" if is_sampled else "marginal"

    paper["study_finding"] = " or ".join(clearing_repairs(study))
    repairs = {
        "none": "as it is",
        "curvature": "^2",
        "interaction": ":cover",
        "exposure": "offset",
        "omitted variable": "the site",
        "overdispersion": "family",
    }
    paper.pick("study_repair", repairs.get(paper["study_finding"], "as it is"))


LOANS = {
    "poisson": {},
    "negative binomial": {"family": "negative_binomial"},
    "zero inflation": {"zero_inflation": "~ 1"},
    "hurdle": {"hurdle": "~ 1"},
}
# Words that a reader would go by.
SIGNS_OF = {
    "zero inflation": "resistant|never drove|abandoned|landline",
    "hurdle": "as you board|clutch|signed off|if they booked",
    "truncation": "appears in them|order book|catalogue|listed in it",
    "beta-binomial": "Twenty seeds|30 questions|known size|50 bulbs",
    "offset": "residuals",
}


@cache
def loans_model(library, name):
    return rl.fit("books ~ age + distance", library.data, **LOANS[name])


@cache
def passing_model(library, seed=0):
    """As hw4 says: the simplest model that passes its checks, with the note to settle a tie."""
    zero_part = "zero inflation" if re.search("cannot borrow|barred", library.note) else "hurdle"

    def passes(name):
        return rl.diagnose(loans_model(library, name), seed=seed).p_value > 0.05

    if passes("poisson"):
        return "poisson"
    return " or ".join(filter(passes, ["negative binomial", zero_part]))


@solves("hw4-mending")
def mending(mine, paper):
    parts, rival, library = mine.parts, mine.rival, mine.library
    zero = parts.pi + (1 - parts.pi) * stats.poisson.pmf(0, parts.rate)
    paper["zero_shares"] = [zero, parts.pi / zero]
    counts = stats.poisson(parts.other_rate)
    paper["response_mean"] = (1 - parts.zero) * counts.expect(
        lb=1, conditional=parts.model == "hurdle"
    )
    for name, study in [("first_remedy", mine.first_study), ("second_remedy", mine.second_study)]:
        (paper[name],) = [
            remedy for remedy, words in SIGNS_OF.items() if re.search(words, study.text)
        ]
    parameters = 1 + rival.count_slopes + 1 + rival.zero_slopes + (rival.family != "Poisson")
    paper["rival_aic"] = 2 * (parameters - rival.loglik)

    paper["chosen_model"] = passing_model(library)
    name = paper["chosen_model"] if paper["chosen_model"] in LOANS else "poisson"
    model = loans_model(library, name)
    # Copied from the screen, to three decimals.
    beta, error = model.coefficients.round(3), model.standard_errors.round(3)
    estimate = beta[library.predictor]
    paper["ratio_interval"] = np.exp(
        [estimate, *stats.norm.interval(0.95, estimate, error[library.predictor])]
    )
    rate = np.exp(beta @ [1, library.age, library.distance])
    share = (
        special.expit(-model.zero_coefficients.iloc[0])
        if name in ("zero inflation", "hurdle")
        else 1
    )
    paper["predicted_loans"] = share * rate / (1 - np.exp(-rate) * (name == "hurdle"))
    is_earlier = re.search("pasture|before it|previous|last year", mine.proposal.text)
    paper["proposal_verdict"] = "consider" if is_earlier else "reject"
