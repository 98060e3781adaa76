import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from click.testing import CliRunner

import residlab as rl
from residlab import cli

MANUAL = Path(__file__).parents[2] / "docs" / "library.md"
METHODS = MANUAL.with_name("methods.md")


def test_every_example_in_the_manual_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    names = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL):
        if language == "python":
            exec(code, names)
        else:
            result = CliRunner().invoke(cli.main, shlex.split(code.replace("\\\n", ""))[1:])
            assert result.exit_code == 0, result.output
    plt.close("all")
    assert "(1 | BROOD)" in (tmp_path / "ticks-report.html").read_text("utf-8")
    assert (tmp_path / "ticks.json").exists()


def test_the_recipe_for_a_family_gives_glmmtmbs_fit():
    (code,) = re.findall(r"```python\n(.*?)```", METHODS.read_text("utf-8"), re.DOTALL)
    names = {}
    exec(code, names)
    model = rl.fit("Days ~ Eth", rl.data.load("quine"), names["GeneralisedPoisson"])
    assert model.loglik == pytest.approx(-552.9462, abs=1e-3)  # glmmTMB 1.1.5, family = genpois
