"""Turning executed notebooks into marks, outside the student's process."""

import builtins
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from residgrade.common.files import digest
from residgrade.common.notebooks import Json
from residgrade.common.reasons import Held, Reason
from residgrade.grading.answer_cells import neighbours, work_for
from residgrade.grading.asserts import score_outputs
from residgrade.grading.submission.repair import Cell, Rebuilt
from residlab.questions import ANSWER_MIME, Judgement, KeyFailure, Keys, normalise_id

INSTRUCTOR = "instructor"  # the id under which the master works
WRITES_STDERR = re.compile("stderr|logging|tqdm|unittest|pytest")
NUMPY_ON_SYMPY = re.compile(r"of type (?:Symbol|Add|Mul|Pow) which has no callable (\w+) method")


@dataclass(frozen=True)
class Mark:
    score: float | None  # None for a person to decide
    answer_fingerprint: str
    reason: dict[str, str] = field(default_factory=dict)


Marks = dict[str, dict[str, Mark]]  # by notebook, then by cell


@dataclass(frozen=True)
class Judge:
    keys: Keys
    secret: bytes | None

    def mark_master(self, notebooks: Sequence[Rebuilt]) -> Marks:
        marks, _ = self.mark(notebooks, INSTRUCTOR, None)
        return marks

    def mark(
        self, notebooks: Sequence[Rebuilt], student: str, own_ids: set[str] | None
    ) -> tuple[Marks, str]:
        """The marks, and the id whose cases were judged, if they are personal.

        ``own_ids`` are the ids under which this student may work; None allows any.
        """
        payloads = {
            cell.origin.question: payload
            for notebook in notebooks
            for cell in notebook.cells
            if cell.origin and cell.origin.question and (payload := _payload(cell))
        }
        typed = _working_id(list(payloads.values()), own_ids) if self.keys.personal else student
        answers = {name: payload.get("answer") for name, payload in payloads.items()}
        try:
            # Work under no id was done on the examples, unless the id was taken out afterwards.
            under = {
                whose: self.keys.judge(answers, secret=self.secret, student_id=whose)
                for whose in ([typed] if typed else [student, ""])
            }
        except KeyFailure as failure:
            raise Held(Reason.FAULTY_TEST, f"the key failed on it: {failure}") from failure
        whose = max(under, key=lambda one: sum(each.score for each in under[one].values()))
        judgements = under[whose]
        answered = any(judgement.answer is not None for judgement in judgements.values())
        if answered and not typed and own_ids is not None:
            raise Held(Reason.NO_ID, _why_no_id(notebooks))
        marks = {notebook.original.name: self._mark(notebook, judgements) for notebook in notebooks}
        return marks, whose if self.keys.personal else ""

    def _mark(self, notebook: Rebuilt, judgements: dict[str, Judgement]) -> dict[str, Mark]:
        marks = {}
        for index, cell in enumerate(notebook.cells):
            released = cell.origin
            if released is None or released.name is None or released.points is None:
                continue
            work = work_for(notebook.cells, index)
            score: float | None
            if not notebook.handed_in:
                score, reason = 0.0, {"message": "This notebook was not handed in."}
            elif released.is_test:
                score, reason = self._test(notebook.cells, index, judgements)
            elif released.is_answer and not work:
                score, reason = 0.0, {"message": "No answer was given."}
            else:
                score, reason = None, {}
            marks[released.name] = Mark(score, digest(work)[:16], reason)
        return marks

    def _test(
        self, cells: Sequence[Cell], index: int, judgements: dict[str, Judgement]
    ) -> tuple[float, dict[str, str]]:
        cell, test = cells[index], cells[index].origin
        assert test and test.name and test.points is not None
        if test.question:
            judgement = judgements[test.question]
            score = round(test.points * judgement.score, 10)
            reason = _reason(judgement) | {"title": self.keys.titles[test.question]}
            has_value = judgement.answer is not None
        else:
            score, reason = (
                score_outputs(test.name, _outputs_that_count(cell, cells), test.points),
                {},
            )
            has_value = not any(error["ename"] == "NameError" for error in cell.errors)
        if cell.stopped:
            return 0.0, reason | {"message": f"The test was stopped: it {cell.stopped}."}
        if score != test.points:
            reason |= _unfinished_answer(cells, index, has_value)
        return score, reason


def _outputs_that_count(test: Cell, cells: Sequence[Cell]) -> list[Json]:
    """nbgrader fails a test for anything on stderr, even the student's own progress bar or log."""
    if not any(output.get("name") == "stderr" for output in test.outputs):
        return test.outputs
    writers = [one for one in cells if one.cell_type == "code" and WRITES_STDERR.search(one.source)]
    if writers and all(cell.is_own_work for cell in writers):
        return [output for output in test.outputs if output.get("name") != "stderr"]
    return test.outputs


def _unfinished_answer(cells: Sequence[Cell], index: int, has_value: bool) -> dict[str, str]:
    """That an answer's cell did not finish is more use to know than that its test failed."""
    near = neighbours(cells, index, -1, through_answers=True)
    for cell in near:
        if cell.stopped:
            return {"message": f"The cell with your answer was stopped: it {cell.stopped}."}
    crashed = [cell for cell in reversed(near) if cell.errors and cell.is_own_work]
    if has_value or not crashed:
        return {}
    error = _error_in(next((cell for cell in crashed if cell.origin), crashed[0]), cells)
    symbolic = NUMPY_ON_SYMPY.search(error)
    advice = f" NumPy cannot work on a SymPy symbol: use SymPy's {symbolic[1]}." if symbolic else ""
    return {"message": f"The cell with your answer stopped with {error}.{advice}"}


def _error_in(cell: Cell, cells: Sequence[Cell]) -> str:
    """Students read this, and their own error could be made to quote a hidden test."""
    name, value = cell.errors[0]["ename"], " ".join(cell.errors[0]["evalue"].split())
    tests = [each.origin for each in cells if each.origin and each.origin.is_test]
    if any(test.source.strip() != test.full_source.strip() for test in tests):
        return name if hasattr(builtins, name) else "an error"
    return f"{name[:60]}: {value[:200]}".rstrip(".: ")


def _payload(cell: Cell) -> Json | None:
    assert cell.origin is not None
    payloads = [output.get("data", {}).get(ANSWER_MIME) for output in cell.outputs]
    for payload in reversed(payloads):
        if isinstance(payload, dict) and payload.get("question") == cell.origin.question:
            return payload
    return None


def _working_id(payloads: list[Json], own_ids: set[str] | None) -> str | None:
    """The id whose cases were answered. It must be one of the submitter's own."""
    typed = {normalise_id(str(used)) for payload in payloads if (used := payload.get("student_id"))}
    if len(typed) > 1:
        raise Held(
            Reason.SEVERAL_IDS, f"it was done under several ids: {', '.join(sorted(typed))[:120]!r}"
        )
    if own_ids is not None and not typed <= set(map(normalise_id, own_ids)):
        used = typed.pop()[:60]
        raise Held(
            Reason.OTHER_ID,
            f"it was done under the id {used!r}, which is not this student's",
        )
    return typed.pop() if typed else None


def _why_no_id(notebooks: Sequence[Rebuilt]) -> str:
    for notebook in notebooks:
        for index, cell in enumerate(notebook.cells):
            if cell.origin and cell.origin.question:
                break
            if cell.errors and re.search(r"student_id\s*=|\bhomework\(", cell.source):
                place, error = cell.label(index), _error_in(cell, notebook.cells)
                return f"its cases were never loaded, as cell {place} stopped with {error}"
    return "it was done under no student id, so its answers are for the example cases"


def _reason(judgement: Judgement) -> dict[str, str]:
    fields = ("message", "mistake", "lesson", "answer")
    return {name: value for name in fields if (value := getattr(judgement, name))}
