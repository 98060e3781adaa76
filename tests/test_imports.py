"""Which part may import which. Imports inside functions count too."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DISPLAY = ["matplotlib", "ipywidgets", "IPython", "sympy"]
# Each part may import only those before it.
LAYERS = {
    "residgrade": """common runner course gradebook feedback lms grading release marking status
        gradescope stock demo desk cli __main__""",
    "residlab": """version errors parsing cores locations terminal typeset tables data stats derive plots questions
        explore practice trainer report offline start cli __main__""",
}
FORBIDDEN = {
    "residlab": ["residgrade", "nbgrader"],
    "residlab.stats": DISPLAY,
    "residlab.stats.distributions": ["residlab.stats.formulas", "residlab.stats.fitter"],
    "residlab.stats.formulas": ["residlab.stats.fitter"],
    "residlab.plots": ["ipywidgets"],
    "residlab.questions": ["ipywidgets"],
    # The runner lives beside students' code, so it knows nothing of keys or grades.
    "residgrade.runner": ["nbgrader", "residlab.questions"],
    "residgrade.lms": ["residgrade.runner"],
    "residgrade.lms.people": ["residgrade.lms.inbound", "residgrade.lms.outbound"],
}


def imports():
    for base in (ROOT / "course", ROOT / "autograder"):
        for path in base.glob("resid*/**/*.py"):
            parts = path.relative_to(base).with_suffix("").parts
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.Import):
                    yield from ((".".join(parts), name.name) for name in node.names)
                elif isinstance(node, ast.ImportFrom):
                    yield from (
                        (".".join(parts), f"{node.module}.{name.name}") for name in node.names
                    )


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


@pytest.mark.parametrize("package", LAYERS)
def test_layers(package):
    order = LAYERS[package].split()
    uses = {
        (module.split(".")[1], target.split(".")[1])
        for module, target in IMPORTS
        if module.startswith(f"{package}.") and target.startswith(f"{package}.")
    }
    assert len(uses) > len(order)
    assert {(user, used) for user, used in uses if order.index(user) < order.index(used)} == set()


def test_help_waits_for_no_large_library():
    code = "import sys, residlab.cli, residgrade.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"numpy", "pandas", "nbgrader", "sqlalchemy", "IPython", "matplotlib"}.isdisjoint(loaded)
