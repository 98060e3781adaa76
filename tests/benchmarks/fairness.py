"""Is every personal case fair? Usage: python tests/benchmarks/fairness.py [SEEDS] [ASSIGNMENT ...]

Each seed is a new course secret. For each one, this draws a student's cases and checks that

- the master's solutions, which see only the released data, earn full marks;
- every known numeric mistake gives a number of its own;
- `rl.diagnose`, with a seed that played no part in drawing the case, finds each planted defect
  (p <= 0.02) and raises no alarm where there is none (p > 0.05), nor after the repair that is offered.
"""

import contextlib
import os
import sys
import tempfile
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest import mock

import nbformat
import numpy as np

import residlab as rl
from residlab.questions import ANSWER_MIME, Keys, Numbers, checking, load_keys
from residlab.questions.pools import Deck

ROOT = Path(__file__).resolve().parents[2]
ASSIGNMENTS = ("hw1-bands", "hw2-trends", "hw3-dispersion", "capstone")
SOUND = {"none", "as expected", "included", "about right", "expected", "independent"}


def tested(formula, data, test, seed, **options):
    result = rl.diagnose(rl.fit(formula, data), seed=seed, **options)
    return result.p_values[test] if test else result.p_value


def against_given_means(y, mean, family, statistic, seed):
    """A two-sided simulation test, where the student gets fitted means and no model."""
    simulated = rl.stats.get_family(family).sample(
        np.random.default_rng(seed), np.tile(mean, (999, 1))
    )
    values, seen = np.array([statistic(row) for row in simulated]), statistic(np.asarray(y))
    return 2 * (1 + min(np.sum(values >= seen), np.sum(values <= seen))) / 1000


def ponds(case, seed):
    return tested("newts ~ shade", case.data, "zeros", seed)


def roads(case, seed):
    y, mean, length = (case.data[name].to_numpy() for name in ("crashes", "fitted", "km"))
    weight = (np.log(length) - np.log(length).mean()) / np.sqrt(mean)
    return against_given_means(y, mean, "poisson", lambda y: (y - mean) @ weight, seed)


def patients(case, seed):
    return against_given_means(case.data.readmitted, case.data.risk, "binomial", np.sum, seed)


def hives(case, seed):
    return tested("mites ~ log(fitted)", case.data, "dispersion", seed)


def survey(case, seed):
    data = case.data.assign(product=case.data.depth * case.data.current)
    return tested("fish ~ depth + current", data, "trend", seed, covariates=["product"])


def lineup(case, seed):
    def largest_spread(counts):
        return np.mean((counts.reshape(9, -1) - case.means) ** 2 / case.means, axis=1).max()

    means = np.tile(case.means, 9)
    p_value = against_given_means(case.counts.ravel(), means, "poisson", largest_spread, seed)
    # Nine panels that are all unusually calm leave none standing out either.
    return p_value if largest_spread(case.counts) > 1.2 else 1


def clinic(case, seed):
    return tested("visits ~ need", case.data, None if case.truth == "none" else "dispersion", seed)


def pilot(case, seed):
    return tested("beetles ~ moisture", case.data, "group: wood", seed, groups="wood")


def study(case, seed):
    data = case.data.assign(product=case.data.moisture * case.data.cover)
    test = {"none": None, "overdispersion": "dispersion"}.get(case.truth, "trend")
    formula = "beetles ~ moisture + cover + (1 | wood)"
    return tested(formula, data, test, seed, covariates=["days", "product"])


def repaired(case, seed):
    """The capstone's overall p-value, once the student has applied the right repair."""
    terms = {"curvature": "I(moisture^2)", "interaction": "moisture:cover"}
    term = (terms | {"exposure": "offset(log(days))"}).get(case.truth, "1")
    family = "negative_binomial" if case.truth == "overdispersion" else "poisson"
    model = rl.fit(f"beetles ~ moisture + cover + {term} + (1 | wood)", case.data, family)
    return rl.diagnose(model, seed=seed, covariates=["days"]).p_value


P_VALUES = {
    test.__name__: test
    for test in (ponds, roads, patients, hives, survey, lineup, clinic, pilot, study)
}


def solve(cells, files):
    """The master's reduced answers. Plots earn no marks here, so none is drawn."""
    answers, plots = {}, mock.MagicMock()
    plots.subplots.side_effect = lambda *_, **__: (plots, mock.MagicMock(flat=[plots] * 9))

    def collect(bundle):
        answers[bundle[ANSWER_MIME]["question"]] = bundle[ANSWER_MIME]["answer"]

    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(None),
        mock.patch.dict(os.environ, RESIDLAB_GRADING="1"),
        mock.patch.object(checking, "publish", collect),
        mock.patch.object(rl, "plots", plots),
    ):
        for name, data in files.items():
            Path(name).write_bytes(data)
        namespace = {}
        for cell in cells:
            exec(cell, namespace)
    return answers


def one_case_a_pool(keys):
    pools = {name: replace(pool, size=1) for name, pool in keys.pools.items()}
    return Keys(keys.assignment, pools | keys.questions)


def unfairness(assignment, seeds):
    """Yields (seed, complaint) for everything that is unfair."""
    whole = load_keys(ROOT, assignment)
    master = nbformat.read(ROOT / "source" / assignment / f"{assignment}.ipynb", 4)
    cells = [cell.source for cell in master.cells if cell.cell_type == "code"]
    for seed in seeds:
        secret, keys = f"fairness {seed}".encode(), one_case_a_pool(whole)
        files = {f"{assignment}.cases.json": keys.cases(secret)}
        marks = keys.judge(solve(cells, files), secret=secret, student_id="instructor")
        for name, key in keys.keys_for(secret, "instructor").items():
            if marks[name].score < 1:
                yield seed, f"{name}: the master's answer is marked wrong"
            if isinstance(key, Numbers) and not key.is_distinct():
                yield seed, f"{name}: two mistakes give one number"
        deck = Deck(assignment, keys.pools, secret, *files.values())
        for name in keys.pools.keys() & P_VALUES.keys():
            case = deck.case(name, 0)
            with warnings.catch_warnings(action="ignore"):
                p_value = P_VALUES[name](case, seed + 1)
                if name == "study" and case.truth != "none" and repaired(case, seed + 1) <= 0.05:
                    yield seed, "study: the repair leaves an alarm"
            if not (p_value > 0.05 if case.truth in SOUND else p_value <= 0.02):
                yield seed, f"{name}: a test misreads the truth {case.truth!r}"


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1000
    for assignment in sys.argv[2:] or ASSIGNMENTS:
        faults = list(unfairness(assignment, range(count)))
        unfair = len({seed for seed, _ in faults})
        print(f"{assignment}: {unfair} of {count} seeds unfair (target 0)", flush=True)
        for complaint, times in Counter(complaint for _, complaint in faults).most_common():
            first = next(seed for seed, other in faults if other == complaint)
            print(f"    {times} x {complaint} (first at seed {first})", flush=True)
