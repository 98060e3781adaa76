import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
from click.testing import CliRunner

from residlab import cli

MANUAL = Path(__file__).parents[2] / "docs" / "library.md"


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
