"""Turning executed notebooks into marks, outside the student's process."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from residgrade.assignment.sheet import ReleasedCell
from residgrade.files import digest
from residgrade.grading.asserts import score_outputs
from residgrade.notebooks import Json
from residgrade.reasons import Held, Reason
from residgrade.submission.repair import Cell, Rebuilt
from residlab.questions import ANSWER_MIME, Judgement, KeyFailure, Keys, normalise_id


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

    def mark(self, notebooks: Sequence[Rebuilt], student: str, own_ids: set[str] | None) -> Marks:
        """``own_ids`` are the ids under which this student may work; None allows any."""
        payloads = {
            cell.origin.question: payload
            for notebook in notebooks
            for cell in notebook.cells
            if cell.origin and cell.origin.question and (payload := _payload(cell))
        }
        typed = _working_id(list(payloads.values()), own_ids) if self.keys.personal else student
        answers = {name: payload.get("answer") for name, payload in payloads.items()}
        try:
            judgements = self.keys.judge(answers, secret=self.secret, student_id=typed or student)
        except KeyFailure as failure:
            raise Held(Reason.FAULTY_TEST, f"the key failed on it: {failure}") from failure
        answered = any(judgement.answer is not None for judgement in judgements.values())
        if answered and not typed and own_ids is not None:
            raise Held(
                Reason.NO_ID,
                "it was done under no student id, so its answers are for the example cases",
            )
        return {notebook.sheet.name: self._mark(notebook, judgements) for notebook in notebooks}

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
        else:
            score, reason = score_outputs(test.name, cell.outputs, test.points), {}
        if cell.stopped:
            return 0.0, reason | {"message": f"The test was stopped: it {cell.stopped}."}
        return score, reason if score == test.points else reason | _stopped_answer(cells, index)


def work_for(cells: Sequence[Cell], index: int) -> list[str]:
    """What the student wrote that a mark on this cell is about."""
    released = cells[index].origin
    assert released is not None
    if not released.is_answer:
        if released.is_test:
            near = _neighbours(cells, index, -1, through_answers=True)
        else:
            near = list(cells)  # a task may be done anywhere
    else:
        near = [*_neighbours(cells, index, -1), cells[index], *_neighbours(cells, index, 1)]
        if not cells[index].is_own_work:
            # An answer in a new cell, wherever it is, must reach the marker.
            strays = [cell for cell in cells if cell.origin is None and cell not in near]
            near += [cell for cell in strays if cell.cell_type == released.cell_type]
    return [" ".join(cell.source.split()) for cell in near if cell.is_own_work]


def _neighbours(
    cells: Sequence[Cell], index: int, step: int, through_answers: bool = False
) -> list[Cell]:
    """The cells on one side, up to the next that is the instructor's."""
    found = []
    for cell in cells[index + 1 :] if step > 0 else reversed(cells[:index]):
        origin: ReleasedCell | None = cell.origin
        if origin and origin.name and not (through_answers and origin.is_answer):
            break
        found.append(cell)
    return found


def _stopped_answer(cells: Sequence[Cell], index: int) -> dict[str, str]:
    for cell in _neighbours(cells, index, -1, through_answers=True):
        if cell.stopped:
            return {"message": f"The cell with your answer was stopped: it {cell.stopped}."}
    return {}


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
        advice = " (if it is, import with --roster)" if len(own_ids) == 1 else ""
        used = typed.pop()[:60]
        raise Held(
            Reason.OTHER_ID,
            f"it was done under the id {used!r}, which is not this student's{advice}",
        )
    return typed.pop() if typed else None


def _reason(judgement: Judgement) -> dict[str, str]:
    fields = ("message", "mistake", "lesson", "answer")
    return {name: value for name in fields if (value := getattr(judgement, name))}
