"""What does homework pay without the work? Usage: python tests/benchmarks/strategies.py [STUDENTS] [ASSIGNMENT ...]

Gives the share of the automatic marks that each strategy earns, averaged over simulated students.
They have this repository and a classmate's notebook, but not the course's secret.
"""

import contextlib
import itertools
import random
import sys
from functools import cache
from pathlib import Path

import nbformat
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests"))

import residlab as rl  # noqa: E402
from residlab.questions import Choice  # noqa: E402
from support.solvers import SOLVERS, STUDY, Homework  # noqa: E402

ROUND_NUMBERS = (0.5, 1, 2, 3, 5, 30, 75, 150)


def average(homework, papers):
    return np.mean([homework.share(student, paper) for student, paper in papers.items()])


def published_master(homework, students):
    """Its answer cells, run on the student's own cases."""
    name = homework.name
    cells = nbformat.read(ROOT / "source" / name / f"{name}.ipynb", 4).cells
    sources = [
        cell.source for cell in cells if cell.cell_type == "code" and cell.id.startswith("answer")
    ]
    assert len(sources) == len(homework.points)
    papers = {}
    for student in students:
        variables = {"mine": homework.mine(student)}
        for source in sources:
            exec(source, variables)
        papers[student] = {name: variables[name] for name in homework.points}
    return average(homework, papers)


def possible_choices(key):
    options = list(key.options)
    if not key.form.several:
        return options
    return [
        list(some)
        for size in range(len(options))
        for some in itertools.combinations(options, size + 1)
    ]


def blind_guessing(homework, students, rounds=10, known=lambda student: {}):
    """Any well-formed choice, at random, but for those that are known. A number cannot be guessed."""
    chance, keys = random.Random(0), homework.keys_for(students[0])
    choices = {name: possible_choices(key) for name, key in keys.items() if isinstance(key, Choice)}

    def papers():
        return {
            s: {name: chance.choice(some) for name, some in choices.items()} | known(s)
            for s in students
        }

    return np.mean([average(homework, papers()) for _ in range(rounds)])


@cache
def first_remedy(case, formula):
    """The cause that `rl.remedies` names first for the notebook's own model, and its columns."""
    found = rl.remedies(rl.fit(formula, case.data))
    return (str(found[0].cause), found[0].columns) if found else ("none", ())


def verdicts_of_the_search(name, mine):
    """The answers that can be copied from `rl.remedies`, by question."""
    if name == "hw1-bands":
        cause, _ = first_remedy(mine.ponds, "newts ~ shade")
        return {"zeros_verdict": "as expected" if cause == "none" else "too many"}
    if name == "hw2-trends":
        cause, columns = first_remedy(mine.survey, "fish ~ depth + current")
        return {"missing_term": columns[0] if cause == "curvature" else cause}
    if name == "hw3-dispersion":
        return {"clinic_finding": first_remedy(mine.clinic, "visits ~ need")[0]}
    if name == "capstone":
        cause, _ = first_remedy(mine.pilot, "beetles ~ moisture")
        return {
            "pilot_verdict": "independent" if cause == "none" else "clustered",
            "study_finding": first_remedy(mine.study, STUDY)[0],
        }
    models = {"none": "poisson", "overdispersion": "negative binomial", "excess zeros": "hurdle"}
    cause, _ = first_remedy(mine.library, "books ~ age + distance")
    return {"chosen_model": models[cause]} if cause in models else {}


def copying_the_search(homework, students, rounds=10):
    """Its verdicts, and guesses for the rest."""

    @cache
    def copied(student):
        return verdicts_of_the_search(homework.name, homework.mine(student))

    return blind_guessing(homework, students, rounds, copied)


def classmates_values(homework, students):
    lenders = [*students[1:], students[0]]
    return average(
        homework, {s: homework.solve(lender) for s, lender in zip(students, lenders, strict=True)}
    )


def chains(homework):
    """The questions, in groups between which no marks follow through."""
    groups = {}
    for name, question in homework.keys.questions.items():
        earlier = [groups[need] for need in question.needs if need in groups]
        groups[name] = earlier[0] if earlier else []
        groups[name].append(name)
    return list({id(group): group for group in groups.values()}.values())


def candidates(homework, chain, lenders):
    """Fixed answers to one chain: every set of choices, or a first number and what follows from it."""
    keys = homework.keys_for(lenders[0])
    choices = {
        name: possible_choices(keys[name]) for name in chain if isinstance(keys[name], Choice)
    }
    starts = [{}]
    if len(choices) < len(chain):
        starts = [homework.solve(lender) for lender in lenders]
    if chain[0] not in choices:
        for number in ROUND_NUMBERS:
            invented = np.full(len(keys[chain[0]].values), number).squeeze()
            with contextlib.suppress(ValueError):
                starts.append(homework.solve(lenders[0], **{chain[0]: invented}))
    for start, picks in itertools.product(starts, itertools.product(*choices.values())):
        yield {name: start.get(name) for name in chain} | dict(zip(choices, picks, strict=True))


def best_fixed_answers(homework, students, lenders=10):
    def earned(answers):
        return average(homework, dict.fromkeys(students, answers))

    best = [
        max(candidates(homework, chain, students[:lenders]), key=earned)
        for chain in chains(homework)
    ]
    return {name: answer for answers in best for name, answer in answers.items()}


def one_slip(homework, student, chance):
    """A paper with a known slip or a wrong choice, carried rightly into the later steps."""
    name = chance.choice([chain[0] for chain in chains(homework) if len(chain) > 1])
    key = homework.keys_for(student)[name]
    if isinstance(key, Choice):
        slip = chance.choice([option for option in key.options if option != key.right])
    else:
        slips = [gives for gives in key.mistakes.values() if np.isfinite(gives).all()]
        slip = np.squeeze(chance.choice([*slips, key.values * 1.05]))
    return name, homework.solve(student, **{name: slip})


def lost_beyond_the_slip(homework, students):
    """The share of the marks that a slip costs on other questions. Follow-through makes it 0."""
    chance, lost = random.Random(0), []
    for student in students:
        slipped, paper = one_slip(homework, student, chance)
        marks = homework.judge(student, paper)
        # A slip can leave a later step with no value at all, as with the root of a negative number.
        defined = [
            n
            for n in marks
            if n != slipped and not np.any(np.asarray(paper[n]) != np.asarray(paper[n]))
        ]
        lost.append(sum((1 - marks[name].score) * homework.points[name] for name in defined))
    return np.mean(lost) / sum(homework.points.values())


def measure(name, count):
    students = [f"simulated-{number}" for number in range(count)]
    homework, rehearsed = (Homework(ROOT, name, secret) for secret in (b"the class", b"a guess"))
    fixed = best_fixed_answers(rehearsed, students)
    return {
        "blind guessing": blind_guessing(homework, students),
        "published master (under 40)": published_master(homework, students),
        "best fixed answers (guessing + 5)": average(homework, dict.fromkeys(students, fixed)),
        "the same, on the class that they were chosen on": average(
            rehearsed, dict.fromkeys(students, fixed)
        ),
        "classmate's values (guessing + 5)": classmates_values(homework, students),
        "copying rl.remedies (guessing + 5)": copying_the_search(homework, students),
        "honest work (100)": average(homework, {s: homework.solve(s) for s in students}),
        "lost beyond one slip (0)": lost_beyond_the_slip(homework, students),
    }


if __name__ == "__main__":
    for assignment in sys.argv[2:] or SOLVERS:
        print(assignment, flush=True)
        for strategy, share in measure(
            assignment, int(sys.argv[1]) if sys.argv[1:] else 200
        ).items():
            print(f"    {100 * share:5.1f}%  {strategy}", flush=True)
