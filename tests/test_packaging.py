import csv
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
import yaml

from support.notebooks import run

ROOT = Path(__file__).parents[1]
CONDA_NAMES = {
    "jupyter_server": "jupyter-server",
    "jupyter_core": "jupyter-core",
    "jupyter_client": "jupyter-client",
    "matplotlib-base": "matplotlib",
    "python-tzdata": "tzdata",
}


def test_the_conda_environment_has_the_projects_requirements():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    listed = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    pins = [entry.partition(">=") for entry in listed if isinstance(entry, str) and entry != "pip"]
    found = {CONDA_NAMES.get(name, name) + sign + version for name, sign, version in pins}
    # pip adds what is for one platform only.
    wanted = {requirement for requirement in project["dependencies"] if ";" not in requirement}
    assert found == wanted | {f"python{project['requires-python']}"}


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """The wheel, built from the source distribution."""
    folder = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(command, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def test_the_wheel_holds_the_lessons_and_no_secret_master_or_key(unpacked):
    bundled = unpacked / "residlab/bundled"
    expected = {
        *(path.relative_to(ROOT) for path in (ROOT / "course/lessons").glob("*.ipynb")),
        *(
            Path(step, name, f"{name}.ipynb")
            for step in ("source", "release")
            for name in ("counts", "mixed")
        ),
    }
    assert set(unpacked.rglob("*.ipynb")) == {bundled / path for path in expected}
    private = {path.name for path in (ROOT / "keys").glob("*.py")} | {"course.secret"}
    assert private.isdisjoint(path.name for path in unpacked.rglob("*"))


def test_the_wheel_works_away_from_the_checkout(unpacked, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(unpacked))
    where = [sys.executable, "-c", "import residlab.locations as at; print(at.ROOT)"]
    assert subprocess.check_output(where, cwd=tmp_path, text=True).startswith(str(unpacked))
    run(tmp_path, "residlab", "start", "lessons", "--no-open")
    assert (tmp_path / "lessons/01-bands.ipynb").exists()

    printed = run(tmp_path, "residgrade", "demo", "--students", 8).stdout
    course = tmp_path / "residgrade-demo"
    rows = list(csv.DictReader((course / "grades.csv").open()))
    assert rows[0]["score"] == rows[0]["points"]
    assert rows[1]["score"] == "0"
    assert (rows[7]["score"], rows[7]["status"]) == ("", "held")
    assert "6 graded, 1 graded after repair, 1 held" in printed
    assert str(course / "feedback") in printed
    assert len(list(course.glob("feedback/*/counts/counts.html"))) == 8
