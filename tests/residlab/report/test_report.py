import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import statsmodels.formula.api as smf
from click.testing import CliRunner

import residlab as rl
from residlab import cli


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, family="poisson"):
    result = CliRunner().invoke(cli.main, ["report", *arguments, "--family", family])
    assert isinstance(result.exception, SystemExit | None), result.exception
    return result


def test_json_is_the_same_for_every_way_of_saving_the_data(tmp_path):
    data = rl.data.load("birthwt").assign(lwt=lambda frame: frame.lwt / 10)
    data.to_csv("plain.csv", index=False)
    data.to_excel("book.xlsx", startrow=2, index=False)
    european = data.rename(columns=str.upper).to_csv(sep=";", decimal=",")
    (tmp_path / "european.csv").write_text(f"Births, 1986\n\n{european}", encoding="utf-8-sig")
    expected = smf.logit("low ~ lwt + smoke", data).fit(disp=0)
    p_values = []
    for name in ["plain.csv", "book.xlsx", "european.csv"]:
        content = json.loads(run(name, "low ~ lwt + smoke", "--json", family="binomial").stdout)
        estimates = [row["estimate"] for row in content["model"]["coefficients"].values()]
        np.testing.assert_allclose(estimates, expected.params, rtol=1e-6)
        p_values.append(content["diagnosis"]["p_values"])
    assert p_values[0] == p_values[1] == p_values[2]
    assert content["version"] == 2


def test_the_page_is_self_contained_and_keeps_text_as_text(tmp_path):
    name = "<script>$x_$"
    data = rl.simulate(120, clusters=12, cluster_sd=0.6, overdispersion=1).data
    data = data.assign(kind=np.tile(["<b>", "$\\no$"], 60)).rename(columns={"x": name})
    data.to_csv("ticks.csv", index=False)
    result = run("ticks.csv", f"y ~ `{name}` + kind + (1 | cluster)")
    page = (tmp_path / "ticks-report.html").read_text(encoding="utf-8")
    assert "dispersion" in result.stdout
    assert "--family negative_binomial" in page
    assert "<script" not in page
    assert "<b>" not in page
    assert "href=" not in page
    pictures = re.findall(r'<img src="(.{22})[^"]*" alt="([^"]*)"', page)
    assert len(pictures) == page.count("<img") >= 8
    assert all(start == "data:image/png;base64," and len(alt) > 40 for start, alt in pictures)


def test_the_proposed_command_mends_the_model_and_the_advice_agrees():
    data = rl.simulate(300, intercept=1.5, excess_zeros=0.25).data.rename(columns={"x": "my x"})
    data.loc[17, "y"] = 90
    data.to_csv("my data.csv", index=False)
    first = json.loads(run("my data.csv", "y ~ `my x`", "--json", "--exclude=z").stdout)
    assert {remedy["cause"] for remedy in first["remedies"]} == {"excess zeros", "outlier"}
    assert "negative_binomial" not in str(first["diagnosis"]["reading"])
    last = first["remedies"][-1]
    assert (last["lines_dropped"], last["alarms"]) == ([19], [])
    assert "--exclude=z" in last["command"]
    again = CliRunner().invoke(cli.main, [*shlex.split(last["command"])[1:], "--json"])
    second = json.loads(again.stdout)
    assert (second["model"]["rows"], second["model"]["zero_inflation"]) == (299, "~ 1")
    log_odds = second["model"]["zero_coefficients"]["(Intercept)"]["estimate"]
    assert log_odds == pytest.approx(np.log(np.mean(data.y == 0) / np.mean(data.y > 0)), abs=0.2)
    assert second["remedies"] == second["diagnosis"]["flagged"] == []


@pytest.mark.parametrize(
    ("formula", "family", "options"),
    [
        ("y ~ x", "nbinom1", ["--hurdle", "~ z"]),
        ("I(y + 1) ~ x", "poisson", ["--truncated"]),
        ("cbind(y, 30 - y) ~ x", "betabinomial", []),
    ],
)
def test_a_page_is_made_for_the_further_families(tmp_path, formula, family, options):
    data = rl.simulate(80, overdispersion=0.3).data.rename(columns={"z": "Z"})
    data.to_csv("data.csv", index=False)
    assert run("data.csv", formula, "--refits=39", *options, family=family).exit_code == 0
    assert "rootogram" in (tmp_path / "data-report.html").read_text(encoding="utf-8")


def test_the_page_sets_the_repaired_models_plots_beside_the_originals(tmp_path):
    rl.simulate(200, interaction=0.5).data.to_csv("data.csv", index=False)
    run("data.csv", "y ~ x + z", "--refits=39")
    page = (tmp_path / "data-report.html").read_text(encoding="utf-8")
    before, after = re.findall(r'alt="([^"]*x × z[^"]*)"', page)
    assert "is outside its" in before and "stays inside" in after


def test_the_report_says_which_label_is_success():
    data = rl.simulate(200, "binomial", slope=2).data
    data.assign(fate=np.where(data.y, "Died", "Survived")).to_csv("fates.csv", index=False)
    result = run("fates.csv", "fate ~ x", "-o", "out.json", family="binomial")
    model = json.loads(Path("out.json").read_text())["model"]
    assert "Success is 'Survived'" in result.stdout
    assert model["success"] == "Survived"
    assert model["coefficients"]["x"]["estimate"] < 0


def test_further_tests_and_dropped_rows_are_reported():
    data = rl.simulate(120, clusters=12, cluster_sd=1).data
    data.loc[0, "x"] = np.nan
    data.to_csv("data.csv", index=False)
    result = run("data.csv", "y ~ x", "--json", "--group", "cluster", "--covariate", "z")
    diagnosis = json.loads(result.stdout)["diagnosis"]
    assert "group: cluster" in diagnosis["flagged"]
    assert "z" in diagnosis["trends"]
    assert "Dropped 1 row" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Dyas ~ Age"], "Did you mean 'Days'"),
        (["Days Age"], "formula"),
        (["Eth ~ Age"], "Eth"),
        (["Days ~ Age", "--drop", "1"], "Line 1 of quine.csv"),
        (["Days ~ Age", "--hurdle", "~ Aeg"], "Did you mean 'Age'"),
        (["Days ~ Age", "--link", "probit"], "link"),
        (["Days ~ Age", "-o", "quine.csv"], "not an earlier report"),
        (["Days ~ Age", "-o", "nowhere/page.html"], "no folder"),
    ],
)
def test_a_mistake_names_its_cause_and_writes_nothing(tmp_path, arguments, cause):
    rl.data.load("quine").to_csv("quine.csv", index=False)
    before = (tmp_path / "quine.csv").read_bytes()
    result = run("quine.csv", *arguments)
    assert result.exit_code == 1
    assert cause in result.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_released_report_is_replaced_by_one_that_keeps_its_fields(tmp_path):
    released = (Path(__file__).parent / "version-1.json").read_text()
    (tmp_path / "out.json").write_text(released)
    rl.data.load("quine").to_csv("quine.csv", index=False)
    assert run("quine.csv", "Days ~ .", "-o", "out.json").exit_code == 0
    old, new = json.loads(released), json.loads((tmp_path / "out.json").read_text())
    assert old.keys() - new.keys() == {"leads", "untried_terms"}
    assert all(old[part].keys() <= new[part].keys() for part in ("model", "diagnosis"))
    assert new["model"]["coefficients"]["LrnSL"] == pytest.approx(
        old["model"]["coefficients"]["LrnSL"], rel=1e-4
    )
