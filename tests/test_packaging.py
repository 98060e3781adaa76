"""The two distributions: the whole product from the root, and the light one from course/."""

import ast
import csv
import os
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from functools import cache
from importlib import metadata
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell, new_notebook
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from residgrade.release.hosted import add_ready_cell
from support.notebooks import run

ROOT = Path(__file__).parents[1]


def needs(wheel):
    [info] = (path for path in zipfile.Path(wheel).iterdir() if path.name.endswith(".dist-info"))
    required = map(Requirement, metadata.PathDistribution(info).requires)
    return [need for need in required if "extra" not in str(need.marker)]


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def build(source, folder):
    """The wheel, built from the source distribution."""
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, source]
    subprocess.run(command, check=True, capture_output=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return build(ROOT, tmp_path_factory.mktemp("whole"))


@pytest.fixture(scope="module")
def light(tmp_path_factory):
    return build(ROOT / "course", tmp_path_factory.mktemp("light"))


@pytest.fixture(scope="module")
def unpacked(whole):
    with zipfile.ZipFile(whole) as wheel:
        wheel.extractall(whole.parent / "site")
    return whole.parent / "site"


@pytest.fixture
def python(tmp_path):
    """Runs a Python that has pip and our dependencies, but neither residlab nor an index."""
    home = tmp_path / "environment"
    venv.create(home, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", {"base": home})
    Path(paths["purelib"], "libraries.pth").write_text(sysconfig.get_path("purelib"))

    def call(*arguments, status=0, **variables):
        done = subprocess.run(
            [Path(paths["scripts"], "python"), *arguments],
            cwd=tmp_path,
            env=os.environ
            | {"PYTHONPATH": "", "PIP_NO_INDEX": "1", "PIP_NO_COMPILE": "0"}
            | variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return call


def test_the_light_wheel_changes_no_version_of_colabs(light):
    lines = (ROOT / "tests/hosts/colab.txt").read_text().splitlines()
    pins = (line.split("==") for line in lines if not line.startswith("#"))
    colab = {canonicalize_name(name): version for name, version in pins}
    changed = {
        need.name for need in needs(light) if colab.get(need.name, "9999") not in need.specifier
    }
    assert changed == set()
    assert {need.name for need in needs(light)} - set(colab) == {"latex2mathml", "python-calamine"}


@cache
def imported_by(code):
    modules = set()
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            modules.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            modules.add(node.module)
    return {module.partition(".")[0] for module in modules}


@pytest.fixture(scope="module")
def providers():
    found = metadata.packages_distributions()
    return {module: set(map(canonicalize_name, names)) for module, names in found.items()}


@pytest.mark.parametrize(
    ("wheel", "optional", "indirect"),
    [
        ("light", {"jupyterlab", "patsy"}, {"ipykernel", "tzdata"}),
        ("whole", {"distributed", "patsy", "pyseccomp"}, {"pyseccomp", "tzdata"}),
    ],
)
def test_each_wheel_declares_just_what_it_imports(request, providers, wheel, optional, indirect):
    wheel, libraries = request.getfixturevalue(wheel), set()
    for name, code in contents(wheel).items():
        if name.endswith(".py") and "bundled" not in name:
            libraries |= imported_by(code)
    libraries -= {*sys.stdlib_module_names, *optional, "residlab", "residlab_course", "residgrade"}
    declared = {need.name for need in needs(wheel)}
    assert {name for name in libraries if declared.isdisjoint(providers[name])} == set()
    assert declared.difference(*(providers[name] for name in libraries)) == indirect


def test_the_wheels_share_no_file_and_no_command(whole, light):
    assert contents(whole).keys().isdisjoint(contents(light))
    assert not any(name.endswith("entry_points.txt") for name in contents(light))
    course = tomllib.loads((ROOT / "course/pyproject.toml").read_text())["project"]
    assert set(map(Requirement, course["dependencies"])) < set(needs(whole))


def test_the_cell_installs_the_light_wheel_once_and_the_whole_product_then_wins(
    python, light, unpacked, tmp_path
):
    notebook = new_notebook(cells=[new_code_cell("import residlab as rl\nprint(rl.__file__)")])
    add_ready_cell(notebook)
    code = "\n".join(cell.source for cell in notebook.cells)
    assert "Put the handout's file" in python("-c", code, status=1)

    # Colab's upload box, given a file that the browser has downloaded twice.
    (tmp_path / "google/colab").mkdir(parents=True)
    (tmp_path / "google/colab/files.py").write_text(
        f"import shutil\ndef upload(): shutil.copy({str(light)!r}, '{light.stem} (1).whl')"
    )
    (tmp_path / "residlab").mkdir()  # a clone of the repository is not the package
    *said, place = python("-c", f"import google.colab\n{code}").splitlines()
    assert said[-1] == "Ready."
    assert Path(place).parts[-3:] == ("residlab_course", "residlab", "__init__.py")
    assert python("-c", code).splitlines() == [place]

    python("-m", "residlab", "start", "copy", "--no-open")
    assert (tmp_path / "copy/01-bands.ipynb").exists()
    assert (tmp_path / "copy/counts/counts.ipynb").exists()
    later = f"import sys; sys.path.append({str(unpacked)!r})\n{code}"
    assert Path(python("-c", later).strip()) == unpacked / "residlab/__init__.py"


def test_the_wheel_holds_every_file_of_both_packages_and_the_desks_configuration(whole, light):
    files = {
        path.relative_to(ROOT / base).as_posix()
        for base in ("course", "autograder")
        for path in (ROOT / base).glob("resid*/**/*.*")
        if "__pycache__" not in path.parts
    }
    assert files <= contents(whole).keys()
    assert {
        f"residlab_course/{name}" for name in files if name.startswith("residlab/")
    } <= contents(light).keys()
    assert any(name.endswith("jupyter_server_config.d/residgrade.json") for name in contents(whole))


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


def test_the_wheel_works_away_from_the_checkout(unpacked, light, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(unpacked))
    where = [sys.executable, "-c", "import residlab.locations as at; print(at.ROOT)"]
    assert subprocess.check_output(where, cwd=tmp_path, text=True).startswith(str(unpacked))
    run(tmp_path, "residlab", "start", "lessons", "--no-open")
    assert (tmp_path / "lessons/01-bands.ipynb").exists()

    run(tmp_path, "residgrade", "handout", "posted")
    posted, built = contents(tmp_path / "posted" / light.name), contents(light)
    assert {name for name in posted | built if posted.get(name) != built.get(name)} <= {
        name
        for name in built
        if name.endswith("RECORD")  # the same lines, in another order
    }

    printed = run(tmp_path, "residgrade", "demo", "--students", 8).stdout
    course = tmp_path / "residgrade-demo"
    rows = list(csv.DictReader((course / "grades.csv").open()))
    assert rows[0]["score"] == rows[0]["points"]
    assert rows[1]["score"] == "0"
    assert (rows[7]["score"], rows[7]["status"]) == ("", "held")
    assert "6 graded, 1 graded after repair, 1 held" in printed
    assert str(course / "feedback") in printed
    assert len(list(course.glob("feedback/*/counts/counts.html"))) == 8
