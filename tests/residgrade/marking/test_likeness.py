import json
import random

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from residgrade.cli import main
from residgrade.gradebook.results import QuestionResult
from residgrade.lms.grouping import name_group
from residgrade.marking.likeness import find_likeness, stored_likeness
from residgrade.marking.likeness.cases import find_borrowed
from residgrade.marking.likeness.pairs import find_pairs
from residlab.questions import Keys, Number, Numbers, pool, question
from support import copying
from support.notebooks import Work, hand_in

ESSAY = "Residuls make stripes becuase nobody ever catches half a newt, howver hard they try."
COMMENT = "# my grandmother's trick: never trust a round number on a tuesday"


def listed(work, given=(), **options):
    return {(pair.first, pair.second) for pair in find_pairs(work, given, **options)[0]}


def shared_text(excerpt):
    return [text for text, is_shared in excerpt.pieces if is_shared]


@pytest.mark.parametrize(
    "options",
    [{}, {"disguise": copying.also_reworded}, {"ring": 3}],
    ids=["renamed", "reworded", "ring"],
)
def test_disguised_copies_are_found_and_no_honest_pair(options):
    work, true = copying.simulated_class(80, 100, **options)
    assert listed(work, copying.released()) == true


def test_what_was_given_or_what_many_have_makes_no_pair():
    work, _ = copying.simulated_class(60, 101, copies=0)
    names, extra = (
        list(work),
        copying.cells(("markdown", f"{ESSAY} {COMMENT} {copying.HINT[::-1]}")),
    )

    def with_extra(students):
        return {name: cells + extra * (name in names[:students]) for name, cells in work.items()}

    assert listed(with_extra(2)) == {tuple(names[:2])}
    assert listed(with_extra(12)) == set()
    assert listed(with_extra(2), copying.cells(("markdown", f"See: {extra[0].source}"))) == set()


def test_the_numbers_of_a_shared_personal_case_make_no_pair():
    data = ("code", f"y = {random.Random(0).sample(range(1000), 40)}")
    work = {"a": copying.cells(data), "b": copying.cells(data), "c": []}
    assert (listed(work), listed(work, numbers_differ=False)) == ({("a", "b")}, set())


def test_a_renamed_passage_is_marked_in_each_students_own_words():
    code = "for {0} in np.nditer({1}.ravel()[::-1]):\n    {2} += np.hypot({0}, 7.25).clip(3) ** 0.5"
    first, second = code.format("v", "ys", "t"), code.format("item", "data", "total")
    work = {
        "a": copying.cells(("markdown", "Mine."), ("code", f"import os\n{first}  {COMMENT}")),
        "b": copying.cells(("code", f"{second}  {COMMENT.upper()}\nprint(1)")),
    }
    [pair], _ = find_pairs(work, [])
    [cells] = pair.passages
    assert (cells.first.number, cells.second.number) == (2, 1)
    assert " ".join(shared_text(cells.first)) == f"{first} {COMMENT[2:]}"
    assert " ".join(shared_text(cells.second)) == f"{second} {COMMENT[2:].upper()}"


texts = st.lists(st.sampled_from([*"ab1.(#'\"\\\n 李İ", "def f(", "'''", "x = g(y) "]), max_size=40).map("".join)  # fmt: skip


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from(["code", "markdown"]), texts), max_size=4))
def test_any_text_is_shown_as_it_was_written(sources):
    cells = copying.cells(*sources, ("markdown", ESSAY + COMMENT))
    [pair], _ = find_pairs({"a": cells, "b": cells[::-1], "c": []}, [])
    for shared in pair.passages:
        for excerpt in (shared.first, shared.second):
            assert "".join(text for text, _ in excerpt.pieces) == cells[excerpt.number - 1].source


def test_padding_is_reported_and_hides_nothing():
    own, padding = ("markdown", ESSAY + COMMENT), ("markdown", "word " * 30_000)
    pairs, cut_short = find_pairs({"a": copying.cells(padding, own), "b": copying.cells(own)}, [])
    assert (len(pairs), cut_short) == (1, ["a"])


def test_the_command_on_a_course(new_course, monkeypatch):
    course = new_course()
    monkeypatch.chdir(course.root)
    copied = Work(course).solved(essay=ESSAY, total=f"total = 5050  {COMMENT}")
    files = {
        "ada": {"hw.ipynb": copied.bytes()},
        "bo": {"final (1).ipynb": copied.strip().bytes()},
        "cy": {"hw.ipynb": Work(course).solved(essay="Counts are discrete.").bytes()},
        "di": {"hw.ipynb": Work(course).solved(essay="Only integers occur.").bytes()},
        "ed": {"hw.pdf": b"%PDF"},
    }
    for student, own in files.items():
        hand_in(course, student, own)
    assert stored_likeness(course, "hw") is None
    said = CliRunner().invoke(main, ["likeness", "hw"], catch_exceptions=False).output
    assert "1 pair shares" in said and "ada and bo" in said and "Residuls make stripes" in said
    assert "no readable notebook: ed" in said
    assert stored_likeness(course, "hw") == find_likeness(course, "hw")
    as_json = json.loads(CliRunner().invoke(main, ["likeness", "hw", "--json"]).output)
    assert as_json["pairs"][0]["passages"][0]["second"]["file"] == "final (1).ipynb"
    name_group(course, "hw", ["ada", "bo"], work="ada")
    assert stored_likeness(course, "hw") is None
    assert find_likeness(course, "hw").pairs == []


@pool(size=200)
def claims(rng, truth):
    return {"y": rng.uniform(0, 9, 4).round(1)}


@pool(size=200)
def traps(rng, truth):
    return {"mean": round(rng.uniform(1, 6), 1)}


@question("Roots")
def roots(claims):
    return Numbers(claims.y**0.5)


@question("Mean")
def mean(traps):
    return Number(traps.mean, tolerance=0.051)


def test_anothers_numbers_are_listed_and_one_that_fits_by_chance_is_not():
    keys = Keys("hw", {"claims": claims, "traps": traps, "roots": roots, "mean": mean})
    secret = bytes(32)
    answers, sources = copying.simulated_answers(keys, secret, 60, seed=0, share_copied=0)
    names = {name: name for name in answers}
    assert find_borrowed(keys, secret, names, answers) == []

    student, source = next(iter(sources.items()))
    theirs = keys.keys_for(secret, source)
    answers[student] = {
        name: QuestionResult("hw", name, 1, 0, answer=key.compare(key.values).answer)
        for name, key in theirs.items()
    }
    [found] = find_borrowed(keys, secret, names, answers)
    assert (found.student, found.source, found.also) == (student, source, [])
    assert [title for title, _ in found.answers] == ["Roots", "Mean"]
