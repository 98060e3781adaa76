"""Which part may import which. Imports inside functions count too."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DISPLAY = ["matplotlib", "ipywidgets", "IPython", "sympy", "residlab.plots", "residlab.explore"]
FORBIDDEN = {
    "residlab": ["residgrade", "nbgrader"],
    "residlab.stats": [*DISPLAY, "residlab.questions", "residlab.report", "residlab.derive"],
    "residlab.plots": ["ipywidgets", "residlab.explore", "residlab.questions", "residlab.report"],
    "residlab.questions": ["ipywidgets", "residlab.explore", "residlab.practice"],
    # The runner lives beside students' code, so it knows nothing of courses, keys or grades.
    "residgrade.run": ["nbgrader", "residgrade.course", "residgrade.grading", "residgrade.secret"],
    "residgrade.grading": ["residgrade.release", "residgrade.feedback", "residgrade.ledger", "residgrade.stock"],
    "residgrade.lms": ["residgrade.run", "residgrade.release", "residgrade.stock"],
}  # fmt: skip


def imports():
    for base in (ROOT / "course", ROOT / "autograder"):
        for path in base.glob("resid*/**/*.py"):
            parts = path.relative_to(base).with_suffix("").parts
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.Import):
                    yield from ((".".join(parts), name.name) for name in node.names)
                elif isinstance(node, ast.ImportFrom):
                    source = resolve_name(
                        "." * node.level + (node.module or ""), ".".join(parts[:-1])
                    )
                    yield from ((".".join(parts), f"{source}.{name.name}") for name in node.names)


IMPORTS = list(imports())


def within(module, package):
    return f"{module}.".startswith(f"{package}.")


@pytest.mark.parametrize("package", FORBIDDEN)
def test_directions(package):
    own = [(module, target) for module, target in IMPORTS if within(module, package)]
    assert own
    assert [
        pair for pair in own if any(within(pair[1], other) for other in FORBIDDEN[package])
    ] == []


@pytest.mark.parametrize("command_line", ["residlab.cli", "residgrade.cli"])
def test_only_main_imports_a_command_line(command_line):
    users = {module for module, target in IMPORTS if within(target, command_line)}
    assert {user for user in users if not within(user, command_line)} == {
        command_line.replace("cli", "__main__")
    }


def test_help_waits_for_no_large_library():
    code = "import sys, residlab.cli, residgrade.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"numpy", "pandas", "nbgrader", "sqlalchemy", "IPython", "matplotlib"}.isdisjoint(loaded)
