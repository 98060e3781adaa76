"""Running code that was written for another machine: other libraries, folders and services.

Work runs as it was handed in. Only if it fails in one of these ways is it run again, adapted.
The graded copy keeps the student's text.
"""

import ast
import copy
import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from residgrade.common.notebooks import output_text
from residgrade.common.wording import some
from residgrade.grading.execute import Run, execute
from residgrade.grading.submission.repair import Cell, Rebuilt
from residgrade.grading.submission.statements import Statement, library, statements

# A dotted name means that the library is there, and has no such part.
NO_MODULE = re.compile(r"No module named '([A-Za-z_]\w{0,59})(?:'|(?<=google)\.colab')", re.ASCII)
COLAB = "google"
PANDAS_ENGINES = ("openpyxl", "xlrd", "tabulate", "pyarrow", "lxml")  # it imports them on demand
INSTALLS = re.compile(r"^([ \t]*)(?:[%!] ?(?:\S+ -m |uv )?)?(?:pip3?|conda) +install\b.*", re.M)
BACKENDS = re.compile(
    r"^%matplotlib(?! +inline).*|^(?:matplotlib|mpl)\.use\([^()\n]*\)", re.MULTILINE
)
EXTENSION = re.compile(r"%(?:re)?load_ext +(\w+)")
MOVES = re.compile(r"%cd\b|cd (?!=)|(?:os\.)?chdir\(")
HOME_FOLDER = re.compile(r"[A-Za-z]:[/\\]|/(?:content|Users|home)\b|~/")
MOST_LIBRARIES = 5  # each may take a run to find
OFFLINE = re.compile("URLError|ConnectionError|gaierror")
# What a file in the wrong place raises. InputError is that of homework without its cases.
MISPLACED = re.compile(f"NotFound|Permission|NotADirectory|OSError|InputError|{OFFLINE.pattern}")

Edit = Callable[[Statement], str | None]  # gives the text to run instead, if any


class Adaptation(NamedTuple):
    repair: str
    rewrite: Callable[[Cell], str]
    must_help: bool = False  # it is undone unless fewer cells fail


def execute_adapted(
    notebooks: Sequence[Rebuilt], files: dict[str, bytes], run: Run, memo: Path, conditions: str
) -> tuple[dict[str, bytes], bool]:
    """As ``execute``. What was adapted is added to each notebook's repairs."""
    python = [notebook for notebook in notebooks if notebook.original.language == "python"]
    for cell in _own_cells(python):
        # These lines could only change the grading machine, or ask it for a screen.
        cell.adapted = BACKENDS.sub("pass", INSTALLS.sub(r"\1pass", cell.source))
    written, ran = execute(notebooks, files, run, memo, conditions)
    if any(_missing_libraries(notebook, files) for notebook in python):
        memo.unlink()  # they may have been installed by the next time
        if not ran:
            return execute_adapted(notebooks, files, run, memo, conditions)
    cells = [cell for notebook in notebooks for cell in notebook.cells]
    for notebook in python:
        for adaptation in _adaptations(notebook, files):
            before = [(cell.adapted, cell.outputs, cell.stopped) for cell in cells]
            failures = sum(bool(cell.errors) for cell in cells)
            rewritten = {cell: adaptation.rewrite(cell) for cell in _own_cells([notebook])}
            if all(code == cell.code for cell, code in rewritten.items()):
                continue
            for cell, code in rewritten.items():
                cell.adapted = code
            now_written, ran = execute(notebooks, files, run)
            if adaptation.must_help and sum(bool(cell.errors) for cell in cells) >= failures:
                for cell, state in zip(cells, before, strict=True):
                    cell.adapted, cell.outputs, cell.stopped = state
            else:
                written = now_written
                notebook.repairs.append(adaptation.repair)
        notebook.libraries.update(_missing_libraries(notebook, files))
    return written, ran


def complaints(cell: Cell) -> str:
    """The text of a cell's errors. One of our checks reports an error inside its answer."""
    if cell.origin and cell.origin.question:
        return json.dumps(cell.outputs)
    return "\n".join(f"{error['evalue']}\n{output_text(error)}" for error in cell.errors)


def _adaptations(notebook: Rebuilt, files: dict[str, bytes]) -> Iterator[Adaptation]:
    """Each is chosen from the run before it."""
    handed_in = {library(part) for name in files for part in name.split("/")}
    tried: set[str] = set()
    while len(tried) < MOST_LIBRARIES:
        if not (new := _missing_libraries(notebook, files) - handed_in - tried):
            break
        tried |= new
        notebook.libraries.update(new)
        if COLAB in new:
            yield Adaptation("lines that work only on Colab were skipped", _each(_without_colab()))
        if lacking := new - {COLAB}:
            repair = f"the import of {some(sorted(lacking))}, which the grader lacks, was skipped"
            yield Adaptation(repair, _each(_without_imports(lacking)))
    errors = [error["ename"] for cell in notebook.cells for error in cell.errors]
    if any(map(MISPLACED.search, errors)):
        local = _with_local_paths(files)
        rewrite = _each(lambda statement: _without_moves(statement) or local(statement))
        repair = "folders on another machine were taken to be the notebook's own"
        yield Adaptation(repair, rewrite, must_help=True)
    yield Adaptation("the student id was taken from a cell that failed", _with_the_id_first)


def _missing_libraries(notebook: Rebuilt, files: dict[str, bytes]) -> set[str]:
    """Only names that stand in the code: students see them, so none may be made by the run."""
    named = {name for cell in notebook.cells for name in NO_MODULE.findall(complaints(cell))}
    if not named:
        return named
    modules = [
        data.decode(errors="replace") for name, data in files.items() if name.endswith(".py")
    ]
    code = "\n".join([*(cell.source for cell in notebook.cells), *modules, *PANDAS_ENGINES])
    return set(sorted(named.intersection(re.findall(r"\w+", code)))[: 2 * MOST_LIBRARIES])


def _own_cells(notebooks: Sequence[Rebuilt]) -> list[Cell]:
    cells = [cell for notebook in notebooks for cell in notebook.cells]
    return [cell for cell in cells if cell.cell_type == "code" and cell.is_own_work]


def _each(edit: Edit) -> Callable[[Cell], str]:
    def rewrite(cell: Cell) -> str:
        data, pieces, end = cell.code.encode(), [], 0
        for statement in statements(cell.code) or []:
            if (text := edit(statement)) is not None:
                pieces += [data[end : statement.start].decode(), text]
                end = statement.start + len(statement.text.encode())
        return "".join([*pieces, data[end:].decode()])

    return rewrite


def _without_imports(libraries: set[str]) -> Edit:
    def edit(statement: Statement) -> str | None:
        if (extension := EXTENSION.match(statement.text)) and extension[1] in libraries:
            return "pass"
        if not statement.is_import or statement.reads.isdisjoint(libraries):
            return None
        names = statement.node.names if isinstance(statement.node, ast.Import) else []
        others = [alias for alias in names if library(alias.name) not in libraries]
        return ast.unparse(ast.Import(others)) if others else "pass"

    return edit


def _without_colab() -> Edit:
    names = {COLAB}

    def edit(statement: Statement) -> str | None:
        if statement.reads.isdisjoint(names):
            return None
        names.update(statement.sets if statement.is_import else ())
        return "pass"

    return edit


def _without_moves(statement: Statement) -> str | None:
    return "pass" if MOVES.match(statement.text) else None


def _with_local_paths(files: Collection[str]) -> Edit:
    by_name = {name.rpartition("/")[2].casefold(): name for name in files}

    def edit(statement: Statement) -> str | None:
        node, changed = copy.deepcopy(statement.node), False
        for part in ast.walk(node):
            if isinstance(part, ast.Constant) and isinstance(path := part.value, str):
                local = by_name.get(PureWindowsPath(path).name.casefold())  # splits at / too
                if local and path not in files:
                    part.value, changed = local, True
                elif HOME_FOLDER.match(path) and not PureWindowsPath(path).suffix:
                    part.value, changed = "./", True
        return ast.unparse(node) if changed else None

    return edit


def _with_the_id_first(cell: Cell) -> str:
    for statement in (statements(cell.code) or [])[1:] if cell.errors else []:
        match statement.node:
            case ast.Assign([ast.Name("student_id")], ast.Constant()):
                return f"{statement.text}\n{cell.code}"
    return cell.code
