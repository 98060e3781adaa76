import json
import re
import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell

import residlab as rl
from residlab.questions import ANSWER_MIME, cases, checking, showing


@pytest.fixture(autouse=True)
def shown(monkeypatch, tmp_path, session):
    """What a notebook would display."""
    bundles = []
    for module in (checking, showing):
        monkeypatch.setattr(module, "publish", bundles.append)
    for variable in ("RESIDLAB_GRADING", "NBGRADER_EXECUTION"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.chdir(tmp_path)
    pools = {"claims": [{"mean": n, "y": [n], "data": {"x": [n, 0]}} for n in range(500)]}
    (tmp_path / "hw.cases.json").write_text(json.dumps({"version": 1, "pools": pools}))
    return bundles


def cell(source, **variables):
    return eval(source, {"rl": rl, **variables})


def test_an_open_check_reads_the_variable_and_returns_a_plain_float(shown):
    earned = cell("rl.check('binary_pearson', points=3)", binary_pearson=[-0.5, 9])
    assert (type(earned), earned) == (float, 1.5)
    assert "1.5 of 3" in shown[0]["text/plain"]
    assert '"Two stripes" in lesson 03-stripes' in shown[0]["text/plain"]


def test_a_missing_answer_is_a_calm_zero(shown):
    assert repr(cell("rl.check('zero_raw', points=1)")) == "0.0"
    assert "zero_raw has no value" in shown[0]["text/plain"]


def test_a_lesson_may_pass_the_answer_and_gets_no_points(shown):
    assert rl.check("four_pearson", -1) is None
    assert "Right" in shown[0]["text/plain"]


def test_a_students_text_stays_text(shown):
    rl.check("claims_reading", "<img src=x>")
    assert "<img" not in shown[0]["text/html"]
    assert "&lt;img" in shown[0]["text/html"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "Did you mean zero_pearson"),
        ({"length": 2}, "needs a form"),
        ({"form": "essay"}, "not a form"),
        ({"form": "numbers"}, "length"),
    ],
)
def test_an_authors_slip_in_the_call_is_named(arguments, words):
    with pytest.raises(rl.InputError, match=words):
        rl.check("zero_pearsen", 1, **arguments)


def test_a_closed_check_tells_only_the_form_even_under_an_open_questions_name(shown):
    results = [rl.check("zero_raw", answer, form="number", points=2) for answer in (-0.4, 7)]
    assert shown[0] == shown[1]
    assert "right form" in shown[0]["text/plain"]
    assert results == [None, None]


def test_validation_never_reports_success_on_form_alone_and_hears_each_fault(monkeypatch, capsys):
    monkeypatch.setenv("NBGRADER_EXECUTION", "validate")
    assert rl.check("q", [1, 2], form="numbers", length=2, points=2) == 0
    assert "it gives no marks" in capsys.readouterr().err
    assert rl.check("r", [1, 2], form="numbers", length=2, points=2) is None
    assert rl.check("zero_raw", -0.4, points=1) == 1
    assert not capsys.readouterr().err
    assert rl.check("q", [1], form="numbers", length=2, points=2) == 0
    assert rl.check("zero_raw", 0.4, points=1) == 0
    assert re.search("list of 2 numbers.*\n.*the sign is not", capsys.readouterr().err)


def test_stock_autograding_refuses_closed_questions_and_gives_nothing_by_default(monkeypatch):
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    with pytest.raises(rl.InputError, match=r"nbgrader_config\.py"):
        rl.check("q", 1, form="number", points=2)
    assert rl.check("zero_raw", -0.4, points=2) == 2
    assert rl.check("zero_raw", 5) == 0


def test_grading_emits_the_reduced_answer_and_the_id_whose_cases_were_used(monkeypatch, shown):
    monkeypatch.setenv("RESIDLAB_GRADING", "1")
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    assert rl.check("zero_raw", -0.4, points=1) == 0
    cell("rl.homework('hw')", student_id=" Ada L")
    cell("rl.check('q', form='number', points=1)", q=float("nan"), student_id="changed later")
    assert [bundle[ANSWER_MIME] for bundle in shown if ANSWER_MIME in bundle] == [
        {"question": "zero_raw", "answer": {"kind": "number", "value": [-0.4]}, "student_id": None},
        {"question": "q", "answer": {"kind": "number", "value": ["nan"]}, "student_id": "adal"},
    ]


def test_an_id_picks_the_same_case_however_it_is_typed():
    means = [rl.homework("hw", id).claims.mean for id in ("ab12", " AB 12\n", "ａｂ１２", "ab13")]
    assert means[0] == means[1] == means[2] != means[3]


def test_a_case_gives_arrays_and_tables_and_names_what_it_holds():
    claims = rl.homework("hw", 42).claims
    assert (claims.y * 2).tolist() == [2 * claims.mean]
    assert claims.data.x.sum() == claims.mean
    with pytest.raises(AttributeError, match="only mean, y, data"):
        _ = claims.counts


@pytest.mark.parametrize("variables", [{}, *({"student_id": id} for id in ("", " ", ..., "..."))])
def test_a_blank_id_gets_examples_and_no_answer_passes_as_well_formed(variables, shown):
    assert cell("rl.homework('hw')", **variables).claims.y.shape == (1,)
    rl.check("q", 1, form="number", points=1)
    assert all("Set student_id" in bundle["text/plain"] for bundle in shown)
    assert cases.NotebookState.student_id is None


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "are not loaded"),
        (b"", "damaged"),
        (b"\xff<html>", "damaged"),
        (b'{"version": 1, "pools": {"claims": []}}', "damaged"),
        (b'{"version": 3, "pools": 7}', "newer residlab"),
    ],
)
def test_a_missing_or_damaged_file_of_cases_is_named(content, words, tmp_path):
    if content is not None:
        (tmp_path / "other.cases.json").write_bytes(content)
    with pytest.raises(rl.InputError, match=words):
        rl.homework("other", "ada")


@pytest.mark.parametrize(
    ("answer", "details"),
    [
        (float("nan"), {"form": "number"}),
        ([1, float("inf")], {"form": "numbers", "length": 2}),
        (lambda x: float("nan"), {"form": "function", "inputs": [(1,)]}),
        (float("nan"), {"form": "expression", "symbols": ["mu"]}),
    ],
)
def test_an_undefined_answer_does_not_have_the_right_form(answer, details, shown):
    rl.check("q", answer, **details)
    assert shown[0]["text/plain"].startswith("✗ q. The answer holds NaN or infinity")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (
            "import numpy as np, sympy\nq = np.sqrt(sympy.Symbol('mu'))",
            "✗.*TypeError.*SymPy's own sqrt",
        ),
        ("# Set q to one number.\nworking = 1 / 0", "✗.*stopped with ZeroDivisionError"),
        ("q = (1 +", "✗.*stopped with SyntaxError"),
        ("other = 1 / 0", "•.*has no value"),
    ],
)
def test_a_crashed_answer_cell_is_named_with_its_error(source, words, shown, monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell = InteractiveShell.instance()
    try:
        shell.run_cell(source, store_history=True)
        shell.run_cell("import residlab as rl\nrl.check('q', form='number')", store_history=True)
    finally:
        InteractiveShell.clear_instance()
    assert re.match(words, shown[0]["text/plain"])


def test_the_cell_of_cases_serves_in_any_folder_and_says_when_it_is_damaged():
    source = cases.cases_cell("quiz", "0" * 16, b'{"version": 2, "pools": {"trap": [{"y": 7}]}}')
    exec(source)
    assert rl.homework("quiz", "ada").trap.y == 7
    exec(source[:-10] + '")')
    with pytest.raises(rl.InputError, match="cell with everyone's cases is damaged"):
        rl.homework("quiz", "ada")
