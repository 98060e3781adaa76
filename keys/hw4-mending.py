"""Homework 4: choosing a remedy, comparing models and reporting a result."""
# ruff: noqa: E501 (a bank reads best at one statement a line)

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import stats

import residlab as rl
from residlab.questions import (
    Case,
    Choice,
    Given,
    Mistake,
    Number,
    Numbers,
    calculations,
    mistakes,
    passes_clearly,
    pool,
    question,
    result_column,
    statements,
)
from residlab.questions import misconceptions as belief

REMEDY = "09-mending-a-model#Let the fault choose the remedy"
TWO_PARTS = "09-mending-a-model#Zero inflation or a hurdle"
TRUNCATION = "09-mending-a-model#Counts that cannot be zero"
COMPARING = "09-mending-a-model#Comparing models"
CHECKING = "09-mending-a-model#Checking the remedy"
RATIOS = "09-mending-a-model#Intervals, ratios and predictions"
SEARCH = "09-mending-a-model#A search for remedies"

KINDS_CONFUSED = Mistake(
    "zero inflation and hurdle confused",
    "The counts alone can seldom tell these apart. Ask whether a row that was at risk could still "
    "show a zero: if so it is zero inflation, and if not, a hurdle.",
    TWO_PARTS,
)
COUNT_PART_FOR_MEAN = Mistake(
    "count part's mean for the response's",
    "That is λ, the mean of the count part alone. The zero part pulls the response's mean down.",
    TWO_PARTS,
)


def _mean_of(model: str, zero: float, rate: float) -> Numbers:
    if model == "hurdle":
        return calculations.hurdle_mean(zero, rate)
    as_hurdle = calculations.hurdle_mean(zero, rate).right
    slips = {COUNT_PART_FOR_MEAN: rate, KINDS_CONFUSED: as_hurdle}
    return Number((1 - zero) * rate, mistakes=slips, hint="With zero inflation it is (1 − π)λ.")


@pool(size=200)
def parts(rng: Generator, truth: None) -> Given | None:
    pi, rate, zero, other_rate = rng.uniform([0.1, 0.6, 0.1, 0.6], [0.6, 2.8, 0.8, 2.8]).round(2)
    model = str(rng.choice(["hurdle", "zero-inflated"]))
    keys = [calculations.inflated_zeros(pi, rate), _mean_of(model, zero, other_rate)]
    given = {"pi": pi, "rate": rate, "model": model, "zero": zero, "other_rate": other_rate}
    return given if all(key.is_distinct() for key in keys) else None


@question(
    "Two kinds of zero",
    TWO_PARTS,
    points=2,
    ask="A count is a structural zero with probability **{parts.pi}**, and otherwise is Poisson "
    "with mean **{parts.rate}**. Find the probability of a zero, and then the share of the zeros "
    "that are structural.",
)
def zero_shares(parts: Case) -> Numbers:
    return calculations.inflated_zeros(parts.pi, parts.rate)


@question(
    "The mean of a two-part model",
    TRUNCATION,
    points=2,
    ask="In a **{parts.model}** Poisson model, the zero part gives a row the probability "
    "**{parts.zero}**, and the count part has λ = **{parts.other_rate}**. Find the mean of the "
    "response.",
)
def response_mean(parts: Case) -> Numbers:
    return _mean_of(parts.model, parts.zero, parts.other_rate)


# For each remedy, what calls for it, and four studies that do.
STUDIES = {
    "zero inflation": (
        "Some rows could never have had an event, and the rest may have none by chance.",
        "Aphids are counted on bean plants. Some plants, which look like the rest, are resistant. A plant that is not may still have none.",
        "Drivers report last year's speeding fines. Some of them, we do not know which, never drove that year.",
        "Pellets are counted at owl roosts. Some roosts are abandoned, and one in use may have no pellet on the day.",
        "Households report last week's calls from a landline. The survey forgot to ask which of them have one.",
    ),
    "hurdle": (
        "One process decides whether there is any event, and a row that passes has at least one.",
        "Everyone at a fair is asked how many rides they took. Anyone may buy a pass for the rides, but it is sold only as you board the first.",
        "Eggs are counted in all of a wood's nest boxes. A box is unused, or else a bird lays a clutch in it.",
        "Every employee reports the days of their sick leave. Those who were signed off at all were off for a day or more.",
        "Every caller to a hotel is recorded with the nights that they booked, if they booked at all.",
    ),
    "truncation": (
        "A row with no event never enters the data.",
        "Police records give the number of arrests for each person who appears in them.",
        "An online shop's order book gives the number of items in each order.",
        "Whales are identified from photographs. The data give the number of sightings of each whale in the catalogue.",
        "A journal's index gives the number of articles by each author who is listed in it.",
    ),
    "beta-binomial": (
        "These are successes in a known number of trials, whose chance varies from row to row.",
        "Twenty seeds are sown in each dish. The number that sprout varies more between dishes than independent seeds would allow.",
        "Each pupil answers the same 30 questions. Their scores vary far more than one common chance of success allows.",
        "In each litter of known size, the pups that survive are counted. Littermates tend to share their fate.",
        "Each batch of 50 bulbs is tested. Failures vary too much between batches that were made alike.",
    ),
    "offset": (
        "The rows were watched for unequal times or over unequal areas, which is a fault in the mean.",
        "Bats are counted at each pond for between 10 and 90 minutes. The residuals rise with the minutes.",
        "New cases of a disease are counted in towns of very different sizes. The large towns' residuals are all positive.",
        "Orchids are counted in meadows of 1 to 40 hectares. The residuals rise with the area.",
        "Faults are counted on cables of very different lengths. The short cables' residuals are nearly all negative.",
    ),
}
CALLS_FOR = {remedy: f"The study calls for: {remedy}." for remedy in STUDIES}


@pool(CALLS_FOR, size=40, balanced=True)
def first_study(rng: Generator, truth: str) -> Given:
    return {"text": STUDIES[truth][rng.integers(1, 3)]}


@pool(CALLS_FOR, size=40, balanced=True)
def second_study(rng: Generator, truth: str) -> Given:
    return {"text": STUDIES[truth][rng.integers(3, 5)]}


def _remedy_for(study: Case) -> Choice:
    why = STUDIES[study.truth][0]
    unrecorded = Mistake(
        "truncation and a zero part confused",
        "A zero part models zeros that were recorded. Truncation allows for those that were not.",
        TRUNCATION,
    )
    wrong: dict[str, dict[Mistake, Any]] = {
        "zero inflation": {KINDS_CONFUSED: "hurdle", unrecorded: "truncation"},
        "hurdle": {KINDS_CONFUSED: "zero inflation", unrecorded: "truncation"},
        "truncation": {unrecorded: ["hurdle", "zero inflation"]},
    }
    slips = {mistake.adding(why): gives for mistake, gives in wrong.get(study.truth, {}).items()}
    return Choice(study.truth, options=list(STUDIES), mistakes=slips, why=why, hint=why)


@question(
    "The remedy for a first study",
    REMEDY,
    points=2,
    ask="*{first_study.text}* Which remedy does this call for?",
)
def first_remedy(first_study: Case) -> Choice:
    return _remedy_for(first_study)


@question("The remedy for a second study", REMEDY, points=2, ask="*{second_study.text}* And this?")
def second_remedy(second_study: Case) -> Choice:
    return _remedy_for(second_study)


@pool(size=200)
def rival(rng: Generator, truth: None) -> Given:
    return {
        "loglik": round(rng.uniform(-900, -200), 1),
        "family": str(rng.choice(["Poisson", "negative binomial"])),
        "count_slopes": rng.integers(3, 7),
        "zero_slopes": rng.integers(2, 4),
    }


@question(
    "An AIC by hand",
    COMPARING,
    ask="A zero-inflated **{rival.family}** model has a log-likelihood of **{rival.loglik}**. Each "
    "part has an intercept. The count part also has **{rival.count_slopes}** slopes, and the zero "
    "part **{rival.zero_slopes}**. Find its AIC.",
)
def rival_aic(rival: Case) -> Numbers:
    coefficients = (1 + rival.count_slopes) + (1 + rival.zero_slopes)
    return calculations.aic(
        rival.loglik, coefficients, has_theta=rival.family == "negative binomial"
    )


FORMULA = "books ~ age + distance"
MODELS: dict[str, dict[str, Any]] = {
    "poisson": {},
    "negative binomial": {"family": "negative_binomial"},
    "zero inflation": {"zero_inflation": "~ 1"},
    "hurdle": {"hurdle": "~ 1"},
}
FAULTS = {
    "poisson": "The loans are Poisson.",
    "negative binomial": "The loans are negative binomial, with no extra zeros.",
    "zero inflation": "The loans have extra zeros, and the librarian's note calls for zero inflation.",
    "hurdle": "The loans have extra zeros, and the librarian's note calls for a hurdle.",
}
SIGNS = {
    "poisson": "Your Poisson model passes its checks, and no larger one has a lower AIC.",
    "negative binomial": "A negative binomial model accounts for your zeros as well as your large "
    "counts. With a zero part instead, the large counts remain.",
    "zero inflation": "Your zeros survive a negative binomial model. By the librarian's note, a "
    "visitor who can borrow may still take nothing.",
    "hurdle": "Your zeros survive a negative binomial model. By the librarian's note, a visitor who "
    "sets out to borrow always takes something.",
}
# Either note may come with any counts. It matters only where there are zeros to explain.
NOTES = {
    "zero inflation": [
        "A few visitors may have no card, so they cannot borrow. Of course, people with a card also leave empty-handed at times.",
        "Anyone with unpaid fines is barred from borrowing, though I have no idea how many that is. The others take what they find, if anything.",
        "Tourists cannot borrow, and we did not ask who was one. Even regulars sometimes find nothing that they like.",
    ],
    "hurdle": [
        "Anyone may borrow. People first decide whether the queue at the desk is worth it, and nobody joins it without a book.",
        "Everyone here has a card. They either come just to read, or come to fetch their reservations, of which there is always at least one.",
        "Borrowing means a trip upstairs, which is open to all. I have never seen anyone go up and come down with nothing.",
    ],
}
RESULT_COLUMNS = {
    "bag": "How much heavier the visitor's bag was on leaving",
    "seconds": "The time that the visitor spent checking books out",
    "slip": "The length of the visitor's printed slip of due dates",
}


def _fit(model: str, data: pd.DataFrame) -> rl.stats.Model:
    return rl.fit(FORMULA, data, **MODELS[model])


def _draw_loans(rng: Generator, truth: str, result: str, rows: int = 250) -> pd.DataFrame:
    age, distance = rng.standard_normal((2, rows)).round(2)
    rate = np.exp(
        rng.uniform(1.4, 1.7) + rng.uniform(0.25, 0.4) * age - rng.uniform(0.28, 0.4) * distance
    )
    if truth == "negative binomial":
        rate *= rng.gamma(2, 1 / 2, rows)
    lowest = np.exp(-rate) if truth == "hurdle" else 0  # a hurdle's count part gives no zero
    books = stats.poisson.ppf(rng.uniform(lowest, 1, rows), rate).astype(int)
    if truth in NOTES:
        books *= rng.random(rows) > rng.uniform(0.2, 0.3)
    columns = {"books": books, "age": age, "distance": distance}
    return pd.DataFrame(columns | {result: result_column(rng, np.sqrt(books), noise=0.6)})


def _is_plain(truth: str, models: dict[str, rl.stats.Model]) -> bool:
    gaps = {name: model.aic - models[truth].aic for name, model in models.items() if name != truth}
    if truth in NOTES:  # the two zero parts must tie, so that only the note can decide
        (other,) = NOTES.keys() - {truth}
        is_best = abs(gaps.pop(other)) < 2 and min(gaps.values()) > 40
    else:
        is_best = min(gaps.values()) > (1 if truth == "poisson" else 60)
    return is_best and passes_clearly(models[truth])


def _ratio(model: rl.stats.Model, predictor: str) -> Numbers:
    key = calculations.rate_ratio(model.coefficients[predictor], model.standard_errors[predictor])
    # An estimate and its error, each copied to three decimals, move a limit by this share.
    return key.within(0.0016 * key.values.max())


@pool(FAULTS, size=40, balanced=True)
def library(rng: Generator, truth: str) -> Given | None:
    result, predictor = (str(rng.choice(list(of))) for of in (RESULT_COLUMNS, ["age", "distance"]))
    data = _draw_loans(rng, truth, result)
    if data.books.min() > 0 or data.books.max() > 60:  # no hurdle can be fitted without a zero
        return None
    if not _ratio(_fit(truth, data), predictor).is_distinct():
        return None
    if not _is_plain(truth, {name: _fit(name, data) for name in MODELS}):
        return None
    age, distance = rng.choice([-1.5, -1, -0.5, 0.5, 1, 1.5], 2)
    return {
        "data": data,
        "note": str(rng.choice(NOTES[truth if truth in NOTES else rng.choice(list(NOTES))])),
        "further": f"{result}: {RESULT_COLUMNS[result]}",
        "predictor": predictor,
        "age": age,
        "distance": distance,
    }


@question(
    "The model for the loans",
    CHECKING,
    points=4,
    ask="The librarian adds a note: *“{library.note}”* Which model will you report?",
)
def chosen_model(library: Case) -> Choice:
    needless = Mistake(
        "a remedy for no fault",
        "A story about zeros is a reason to look for extra ones, not evidence of them.",
        REMEDY,
    )
    symptom = Mistake(
        "excess zeros taken for overdispersion",
        "The negative binomial matches the spread, wherever it comes from. Check its rootogram.",
        CHECKING,
    )
    zeros = Mistake(belief.ZEROS_MEAN_INFLATION.name, "Overdispersion adds zeros too.", CHECKING)
    wrong: dict[str, dict[Mistake, Any]] = {
        "poisson": {needless: list(NOTES)},
        "negative binomial": {zeros: list(NOTES)},
        "zero inflation": {KINDS_CONFUSED: "hurdle", symptom: "negative binomial"},
        "hurdle": {KINDS_CONFUSED: "zero inflation", symptom: "negative binomial"},
    }
    sign = SIGNS[library.truth]
    slips = {mistake.adding(sign): gives for mistake, gives in wrong[library.truth].items()}
    return Choice(library.truth, options=list(MODELS), mistakes=slips, why=sign, hint=sign)


@cache
def _own_fit(library: Case, model: str) -> rl.stats.Model:
    return _fit(model, library.data)


@question(
    "A rate ratio and its interval",
    RATIOS,
    points=3,
    ask="From the model that you chose, give the rate ratio for one more unit of "
    "**{library.predictor}**, and then the two ends of its 95% **Wald** interval. For a two-part "
    "model, use the count part.",
)
def ratio_interval(library: Case, chosen_model: str) -> Numbers:
    return _ratio(_own_fit(library, chosen_model), library.predictor)


@question(
    "A predicted mean",
    RATIOS,
    points=2,
    ask="By the same model, how many books does a visitor borrow on average, if their `age` is "
    "**{library.age:g}** and their `distance` is **{library.distance:g}**?",
)
def predicted_loans(library: Case, chosen_model: str) -> Number:
    model = _own_fit(library, chosen_model)
    mean = model.predict({"age": [library.age], "distance": [library.distance]})["mean"].iloc[0]
    eta = np.dot(model.coefficients, [1, library.age, library.distance])
    slips = {mistakes.LINEAR_PREDICTOR_FOR_MEAN: eta}
    if chosen_model in NOTES:
        slips[COUNT_PART_FOR_MEAN] = np.exp(eta)
    hint = "The model's predict method gives the mean of the response for rows that you make up."
    return Number(mean, mistakes=slips, hint=hint, relative=0.003)


PROPOSALS = {
    "consider": [
        "To explain ticks on sheep, add the height of the pasture that each sheep grazed.",
        "To explain goals in a match, add the two teams' league positions before it.",
        "To explain fruit on a tree, add the girth of its trunk in the previous winter.",
        "To explain a patient's falls this year, add the number of drugs prescribed last year.",
    ],
    "reject": [
        "To explain ticks on sheep, add the time that the vet spent pulling them off.",
        "To explain goals in a match, add the minutes that were lost to celebrations.",
        "To explain fruit on a tree, add the number of crates that its picking filled.",
        "To explain a patient's falls this year, add the number of accident forms filed on them.",
    ],
}


@pool(
    {
        "consider": "The proposed column comes before the response.",
        "reject": "The proposed column results from the response.",
    },
    balanced=True,
)
def proposal(rng: Generator, truth: str) -> Given:
    return {"text": str(rng.choice(PROPOSALS[truth])), "gain": rng.integers(40, 400)}


@question(
    "Judging a search's proposal",
    SEARCH,
    ask="In another study, a search lowers the AIC by {proposal.gain} with this repair: "
    "*{proposal.text}* Should you consider it, or reject it?",
)
def proposal_verdict(proposal: Case) -> Choice:
    if proposal.truth == "reject":
        wrong = {belief.RESULT_TAKEN_FOR_CAUSE: "consider"}
        return Choice("reject", options=list(PROPOSALS), mistakes=wrong)
    why = "That column was fixed before the response, so it may help to explain it."
    wrong = {Mistake("a possible cause rejected", why, SEARCH): "reject"}
    return Choice("consider", options=list(PROPOSALS), mistakes=wrong, why=why)


@question(
    "Comparing and reporting with care",
    COMPARING,
    points=2,
    ask="Choose **every** statement that is sound.",
)
def sound_claims() -> Choice:
    ranks = Mistake(
        "lowest AIC taken for a good fit",
        "AIC only ranks. The best of several bad models is a bad model, so check its residuals.",
        COMPARING,
    )
    rows = Mistake(
        "AIC compared across different rows",
        "Every row adds to the AIC, so only fits to the same rows can be compared.",
        COMPARING,
    )
    nesting = Mistake(
        "likelihood-ratio test without nesting",
        "That test needs one model to be a special case of the other.",
        COMPARING,
    )
    matched = Mistake(
        "checked a statistic that the fit matches",
        "A hurdle's zero part is fitted to match the zeros, so that check cannot fail.",
        TWO_PARTS,
    )
    one_row = Mistake(
        "a mean's interval used for one count",
        "That interval is for the mean of such rows. One count varies far more.",
        RATIOS,
    )
    searched = Mistake(
        "p-value trusted after a search",
        "The winner among many models is flattered, so its p-values come out too small.",
        SEARCH,
    )
    zeros_first = Mistake(
        "zeros mended before the mean",
        "A zero part can stand in for a missing curve. Mend the mean first.",
        CHECKING,
    )
    sound = [
        "AIC can compare a hurdle model with a negative binomial one, if both have the same rows.",
        "Two models whose AICs differ by 1 are about equally well supported.",
        "A hurdle can describe too few zeros as well as too many.",
        "An interval for a rate ratio reaches further above the estimate than below it.",
        "Ignoring overdispersion usually makes a slope's interval too narrow.",
        "A mended model needs the same residual checks as the first one had.",
        "The count part's rate ratio in a zero-inflated model describes the rows that are at risk.",
    ]
    unsound = {
        "The model with the lowest AIC of five fits the data adequately.": ranks,
        "The AIC fell by 40 when three awkward rows were dropped, so the model improved.": rows,
        "A likelihood-ratio test can choose between a hurdle Poisson and a negative binomial.": nesting,
        "A hurdle model expects as many zeros as were seen, which is good evidence for it.": matched,
        "The 95% interval from `predict` should hold about 95% of new visitors' counts.": one_row,
        "A term that a search picked from sixty has p = 0.01, which is as convincing as if it had been planned.": searched,
        "With both a bend in the residuals and too many zeros, the zero part should be added first.": zeros_first,
        "Once the remedy clears every test, it has been shown to be the true cause.": belief.CLEAN_PLOT_PROVES_MODEL,
    }
    return statements(sound, unsound, hint="Ask what each comparison or interval assumes.")
