import json
import re

import numpy as np
import pytest
import statsmodels.formula.api as smf
from click.testing import CliRunner

import residlab as rl
from residlab import cli, report


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, family="poisson"):
    result = CliRunner().invoke(cli.main, ["report", *arguments, "--family", family])
    assert isinstance(result.exception, SystemExit | None), result.exception
    return result


def standing_out(data, formula):
    return [lead.term for lead in report.analyse(data, formula, "poisson").leads if lead.stands_out]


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
    assert content["version"] == 1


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


@pytest.mark.parametrize(
    ("dials", "formula", "terms"),
    [
        ({}, "y ~ x + z", []),
        ({"overdispersion": 1}, "y ~ x + z", []),
        ({"interaction": 0.3}, "y ~ x + z", ["x:z"]),
        ({"cluster_sd": 0.7}, "y ~ x + z", ["(1 | cluster)"]),
        ({}, "y ~ z", ["x"]),
    ],
)
def test_the_leads_name_the_missing_term_and_no_other(dials, formula, terms):
    data = rl.simulate(300, clusters=30, **dials).data
    data["cluster"] = "site " + data["cluster"].astype(str)
    assert standing_out(data, formula) == terms


def test_a_column_with_gaps_is_judged_on_its_own_rows():
    data = rl.simulate(300).data
    data.loc[:100, "z"] = np.nan
    assert standing_out(data, "y ~ x") == []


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


def test_an_earlier_report_is_replaced(tmp_path):
    rl.data.load("quine").to_csv("quine.csv", index=False)
    for formula in ["Days ~ Age", "Days ~ ."]:
        assert run("quine.csv", formula, "-o", "out.json").exit_code == 0
    assert "LrnSL" in json.loads((tmp_path / "out.json").read_text())["model"]["coefficients"]
