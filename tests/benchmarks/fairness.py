"""Is every personal case fair? Usage: python tests/benchmarks/fairness.py [CLASSES] [ASSIGNMENT ...]

Each class has a new course secret. For every case of its largest data set, this checks that

- the independent solvers, which follow the notebook and see only what students do, earn full marks;
- every known numeric mistake gives a number of its own;
- a simulation test, with a seed that played no part in drawing the case, finds each planted defect
  (p <= 0.02) and raises no alarm where there is none (p > 0.05). In the capstone and hw4, only
  the right repair may then clear the notebook's call.
"""

import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests"))

import residlab as rl  # noqa: E402
from residlab.questions import Numbers  # noqa: E402
from support.solvers import SOLVERS, Homework, clearing_repairs, passing_model  # noqa: E402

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


P_VALUES = {
    test.__name__: test for test in (ponds, roads, patients, hives, survey, lineup, clinic, pilot)
}


def one_student_a_case(homework):
    """Students who between them have every case of the assignment's last data set."""
    pool = [name for name, cases in homework.given["pools"].items() if "data" in cases[0]][-1]
    students = (f"simulated-{number}" for number in range(1000))
    return list({homework.keys.picks(homework.secret, s)[pool]: s for s in students}.values())


def unfairness(homework, student, seed):
    """Yields a complaint about everything that is unfair."""
    marks = homework.judge(student, homework.solve(student))
    for name, key in homework.keys_for(student).items():
        if marks[name].score < 1:
            yield f"{name}: following the notebook is marked wrong"
        if isinstance(key, Numbers) and not key.is_distinct():
            yield f"{name}: two mistakes give one number"
    for name, case in homework.keys.cases_for(homework.secret, student).items():
        with warnings.catch_warnings(action="ignore"):
            if name == "study" and clearing_repairs(case, seed) != [case.truth]:
                yield f"study: under a new seed, {clearing_repairs(case, seed)} clear {case.truth!r}"
            if name == "library" and passing_model(case, seed) != case.truth:
                yield f"library: under a new seed, {passing_model(case, seed)!r} passes for {case.truth!r}"
            if name in P_VALUES:
                p_value = P_VALUES[name](case, seed)
                if not (p_value > 0.05 if case.truth in SOUND else p_value <= 0.02):
                    yield f"{name}: under a new seed, a test misreads {case.truth!r}"


if __name__ == "__main__":
    for assignment in sys.argv[2:] or SOLVERS:
        found = []
        for number in range(int(sys.argv[1]) if sys.argv[1:] else 3):
            homework = Homework(ROOT, assignment, f"fairness {number}".encode())
            found += [
                list(unfairness(homework, s, number + 1)) for s in one_student_a_case(homework)
            ]
        print(f"{assignment}: {sum(map(bool, found))} of {len(found)} cases unfair", flush=True)
        for complaint, times in Counter(one for some in found for one in some).most_common():
            print(f"    {times} x {complaint}", flush=True)
