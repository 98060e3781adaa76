"""What the masters import, so that the runner can import it once for the whole class."""

import ast
import contextlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from residgrade.common.notebooks import joined, read_notebook
from residlab.locations import OPEN_ASSIGNMENTS

# Statement by statement, as a cell with magics is not Python as a whole.
IMPORT = re.compile(r"^[ \t]*((?:import|from) [^\n(;]*(?:\([^)]*\))?)", re.MULTILINE)
DOTTED = re.compile(r"(?<![\w.])(\w+)((?:\.\w+)+)")


def imported_modules(masters: Iterable[Path]) -> list[str]:
    """Some of the names are not modules, and the runner passes over those."""
    cells = [cell for path in masters for cell in read_notebook(path)["cells"]]
    code = "\n".join(joined(cell["source"]) for cell in cells if cell.get("cell_type") == "code")
    prose = "\n".join(joined(cell["source"]) for cell in cells if cell.get("cell_type") != "code")
    return names_imported(code, prose)


def names_imported(code: str, prose: str = "") -> list[str]:
    """``prose`` may tell students to call further parts of what the code imports."""
    imports = list(_imports(code))
    names = {name for name, _, _ in imports}
    # SciPy and residlab load each of their parts only when it is first used.
    bound = {alias: module for _, alias, module in imports}
    uses = DOTTED.findall(f"{code}\n{prose}")
    names |= {bound[alias] + rest for alias, rest in uses if alias in bound}
    if "residlab" in names:
        names |= {f"residlab.questions.open.{name}" for name in OPEN_ASSIGNMENTS}
        names |= {"residlab.questions.checking", "residlab.questions.cases"}
    if "residlab.fit" in names:  # students will diagnose, even if the master does not
        names.add("residlab.diagnose")
    if "residlab.remedies" in names:  # it tries splines
        names.add("scipy.interpolate")
    if any(name.startswith("residlab.plots") for name in names):
        names.add("matplotlib.pyplot")
    return sorted(names)


def _imports(code: str) -> Iterator[tuple[str, str, str]]:
    """What is imported, the name that this binds, and what that name stands for."""
    for statement in IMPORT.findall(code):
        with contextlib.suppress(SyntaxError):
            match ast.parse(statement).body:
                case [ast.Import(names)]:
                    for each in names:
                        module = each.name if each.asname else each.name.partition(".")[0]
                        yield each.name, each.asname or module, module
                case [ast.ImportFrom(str(package), names, 0)]:
                    for each in names:
                        name = f"{package}.{each.name}".removesuffix(".*")
                        yield name, each.asname or each.name, name
