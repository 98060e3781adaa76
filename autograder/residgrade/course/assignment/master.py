"""Completing a master from its keys, so that an author states each fact once.

A line ``NAME = ...`` becomes an answer cell whose solution is the key's bare answer. Its question
goes before it, and its test cell after. A master with cells of its own for these is left alone.
"""

import copy
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import fields

from residgrade.common.notebooks import Json, joined, nbgrader_metadata
from residgrade.course import Course
from residgrade.course.assignment.notebook import CHECK, LETTERED
from residgrade.course.secret import cases_mark
from residlab.errors import InputError
from residlab.questions import Keys
from residlab.questions.cases import FIELD, cases_cell
from residlab.questions.kinds.base import Form
from residlab.questions.kinds.choice import LetteredChoice

BLANK = re.compile(r"^(\w+) *= *\.\.\. *(?:#.*)?$", re.MULTILINE)
ID = "student_id"
# JupyterLab folds a cell away by the first, and Colab by the second.
FOLDED = {"jupyter": {"source_hidden": True}, "cellView": "form"}


class Completion:
    """The masters of one assignment, solved for one student."""

    def __init__(
        self,
        course: Course,
        masters: Mapping[str, Json],
        keys: Keys,
        secret: bytes | None,
        student: str = "instructor",
    ) -> None:
        self._keys, self._secret, self._student = keys, secret, student
        self._begin = course.config.ClearSolutions.get("begin_solution_delimeter", "BEGIN SOLUTION")
        self._end = course.config.ClearSolutions.get("end_solution_delimeter", "END SOLUTION")
        code = [_code(cell) for master in masters.values() for cell in master["cells"]]
        self._checked = {call["question"] for call in map(CHECK.search, code) if call}
        self.bare_answers: list[str] = []  # the cells whose solution is only the key's answer
        self.tested: list[str] = []  # the questions whose test cell is made here
        self._blanks: list[str] = []
        self.masters = {name: self._complete(master) for name, master in masters.items()}
        self._code = "\n".join(code)

    def _complete(self, master: Json) -> Json:
        master = copy.deepcopy(master)
        cells = master["cells"] = [new for cell in master["cells"] for new in self._cells(cell)]
        if self._secret and self._keys.released.format > 1:
            cases = self._keys.cases(self._secret)
            source = cases_cell(self._keys.assignment, cases_mark(cases), cases)
            # It goes before the first cell that reads the cases, or else before the first code.
            readers = [at for at, cell in enumerate(cells) if "homework(" in _code(cell)]
            readers = readers or [at for at, cell in enumerate(cells) if _code(cell)]
            cells.insert(readers[0] if readers else 0, _locked("code", "all_cases", source, FOLDED))
        if master["nbformat_minor"] < 5:  # cells had no ids before then
            for cell in cells:
                cell.pop("id", None)
        return master

    def _cells(self, cell: Json) -> Iterator[Json]:
        """What a master's cell becomes: its questions, the cell itself, and then its tests."""
        source, is_solution = _code(cell), nbgrader_metadata(cell).get("solution")
        blanks = self._solve_blanks(cell)
        answered = [
            name
            for name, question in self._keys.questions.items()
            if name in blanks
            or (is_solution and question.points is not None and _sets(source, name))
        ]
        untested = [name for name in answered if name not in self._checked | {*self.tested}]
        self.tested += untested
        for name in answered:
            if name in untested or name in blanks:
                yield from self._asking(name)
        yield cell
        yield from map(self._test, untested)

    def _solve_blanks(self, cell: Json) -> list[str]:
        """Make a cell with lines ``NAME = ...`` an answer cell, and give those names."""
        source, metadata = _code(cell), nbgrader_metadata(cell)
        known = {*self._keys.own, ID} if self._keys.personal else self._keys.own
        blanks = [name for name in BLANK.findall(source) if name in known]
        if not blanks or self._begin in source:
            return []
        self._blanks += blanks
        cell["source"] = BLANK.sub(
            lambda line: self._solved(line[1]) if line[1] in known else line[0], source
        )
        name = metadata.get("grade_id") if metadata.get("solution") else None
        name = name or (ID if blanks[0] == ID else f"answer_{blanks[0]}")
        cell["metadata"]["nbgrader"] = cell_roles(name, solution=True)
        self.bare_answers.append(name)
        return blanks

    def _solved(self, name: str) -> str:
        if name == ID:
            wanted = 'your id, in quotation marks. For example: student_id = "ab1234"'
            solution = f"{ID} = {self._student!r}"
        else:
            key = self._keys.keys_for(self._secret, self._student)[name]
            wanted, solution = f"{key.form.in_words}.", key.solution(name)
        return f"# Set {name} to {wanted}\n### {self._begin}\n{solution}\n### {self._end}"

    def _asking(self, name: str) -> Iterator[Json]:
        keys, template = self._keys, self._keys.questions[name].ask
        is_lettered = isinstance(keys.keys_for(self._secret, self._student)[name], LetteredChoice)
        has_values = any(field[1] in keys.pools for field in FIELD.finditer(template))
        if keys.personal and (is_lettered or has_values):
            source = (
                "# @title Run this cell to see your question.\n"
                f'import residlab as rl\n\nrl.questions.ask("{name}")'
            )
            yield _locked("code", f"question_{name}", source, FOLDED)
        elif wording := keys.version(self._secret, self._student).questions[name].wording:
            tags = [LETTERED] if is_lettered else []
            yield _locked("markdown", f"question_{name}", wording, {"tags": tags})

    def _test(self, name: str) -> Json:
        form = self._keys.keys_for(self._secret, self._student)[name].form
        points = self._keys.questions[name].points
        points = 1 if points is None else points
        call = ", ".join([f'"{name}"', *_arguments(form), f"points={points:g}"])
        cell = _locked("code", f"check_{name}", f"import residlab as rl\n\nrl.check({call})", {})
        cell["metadata"]["nbgrader"] |= {"grade": True, "points": points}
        return cell

    def require_places(self) -> None:
        """Refuse masters that lack a place for a question, or for the student's id."""
        assignment, code = self._keys.assignment, self._code
        for name, question in self._keys.questions.items():
            if name in self._checked and question.points is not None:
                raise InputError(
                    f"{name} has points in keys/{assignment}.py, and a test cell with points of "
                    "its own in the master. Delete one of them."
                )
            is_placed = name in self._checked or name in self.tested
            if not is_placed and (question.points is not None or question.ask):
                raise InputError(
                    f"keys/{assignment}.py has the question {name}, but the master has no place "
                    f"for its answer. Add a code cell with the line: {name} = ..."
                )
        if twice := {name for name in self._blanks if self._blanks.count(name) > 1} - {ID}:
            raise InputError(f"The master of {assignment} has the line {twice.pop()} = ... twice.")
        if self._blanks and self._keys.personal and not (ID in code and "homework(" in code):
            raise InputError(
                f"{assignment} is personal, so its master must start with a cell `{ID} = ...`, "
                f'and then one with `mine = rl.homework("{assignment}")`.'
            )


def _code(cell: Json) -> str:
    return joined(cell["source"]) if cell["cell_type"] == "code" else ""


def _sets(source: str, name: str) -> bool:
    return bool(
        re.search(rf"^(?:def {name}\(|(?:\w+, *)*{name}(?:, *\w+)* *=)", source, re.MULTILINE)
    )


def _arguments(form: Form) -> Iterator[str]:
    yield f'form="{form.kind}"'
    for field in fields(form):
        value = getattr(form, field.name)
        if field.init and value != field.default:
            is_words = field.name in ("options", "symbols")
            typed = json.dumps(value, ensure_ascii=False) if is_words else repr(value)
            yield f"{field.name}={typed}"


def cell_roles(name: str, solution: bool) -> Json:
    """nbgrader's metadata for an answer cell, or else for a locked one."""
    roles = {"grade": False, "locked": not solution, "solution": solution, "task": False}
    return {"grade_id": name, "schema_version": 3, **roles}


def _locked(cell_type: str, name: str, source: str, metadata: Json) -> Json:
    cell = {"cell_type": cell_type, "id": re.sub(r"[^A-Za-z0-9]", "-", name)[:64], "source": source}
    outputs: Json = {"execution_count": None, "outputs": []} if cell_type == "code" else {}
    return cell | outputs | {"metadata": metadata | {"nbgrader": cell_roles(name, solution=False)}}
