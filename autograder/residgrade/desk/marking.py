"""The marking page: one question at a time, and the requests that its keys send."""

import math
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import sqlalchemy as sql

from residgrade.common.notebooks import Json, joined, read_notebook
from residgrade.course.assignment.titles import headings
from residgrade.course.roster import sections
from residgrade.desk.rendering import render
from residgrade.desk.visit import Visit
from residgrade.feedback import markup
from residgrade.gradebook.decisions import Source
from residgrade.gradebook.ledger import open_ledger
from residgrade.gradebook.results import RubricItem
from residgrade.gradebook.rubrics import Ticks
from residgrade.marking.answers import figures, personal_version, read_answer
from residgrade.marking.marks import Markbook, MarkedAnswer, NewMark
from residgrade.marking.questions import written_questions
from residgrade.marking.queue import Queue, in_section
from residlab.errors import InputError
from residlab.locations import LESSONS

MOST_FIGURES = 6
MOST_TESTS = 3  # of those above the answer. Personal homework shows all, as its cases differ.
READ_AFTER_SECONDS = 0.4


class OpenQuestion:
    """One question, kept open so that a key press waits for nothing but its own rows."""

    def __init__(self, visit: Visit) -> None:
        stack = ExitStack()
        weakref.finalize(self, stack.close)
        self.ledger = ledger = stack.enter_context(open_ledger(visit.course, visit.assignment))
        self.questions = written_questions(ledger)
        if not self.questions:
            raise InputError(f"{visit.assignment} has no question that a person marks.")
        results = in_section(visit.course, list(ledger.results()), visit.get("section"))
        self.waiting = {
            question: len({one.folder for one in results if question.name in one.unmarked})
            for question in self.questions
        }
        named = [one for one in self.questions if visit.get("question") in ("", one.label)]
        if not named:
            raise InputError(f"{visit.assignment} has no written question {visit['question']!r}.")
        self.question = next((one for one in named if self.waiting[one]), named[0])
        self.book = Markbook(ledger, self.question)
        self.queue = Queue(self.book, results)
        self.master_has_changed = self.book.master_has_changed()
        ledger.session.remove()

    def answers(self, grades: list[str]) -> list[MarkedAnswer]:
        if not self.queue.students.keys() >= {*grades}:
            raise InputError("That answer is no longer open for marking. Load the page again.")
        return self.book.answers([self.queue.students[grade] for grade in grades])

    def progress(self) -> Json:
        """What each reply tells the page about the question as a whole."""
        waiting = self.queue.waiting()
        return {
            "rubric": [
                vars(item) | {"html": markup.comment(item.text)} for item in self.book.rubric()
            ],
            "waiting": len(waiting),
            "total": len(self.queue.students),
            "blank": len(self.queue.blank.intersection(waiting)),
        }


def page(visit: Visit) -> str:
    marking = _open(visit)
    student = marking.ledger.folder_of(visit.get("student"))
    return render(
        visit,
        "marking",
        marking=marking,
        question=marking.question,
        first=next((key for key, own in marking.queue.students.items() if own == student), ""),
        lesson_sections=_lesson_sections(),
        sections=sorted({name for own in sections(visit.course).values() for name in own}),
    )


def answer(visit: Visit) -> Json:
    """The named answer, the one that follows it, or else the next that waits for a mark."""
    with _marking(visit) as marking:
        queue, marker, grade = marking.queue, visit["marker"], visit.get("answer") or None
        with marking.book.changing():
            if step := _number(visit.fields.get("step", 0)):
                grade = queue.neighbour(grade, int(step))
            if grade:
                queue.hold(marker, [grade])
            else:
                grade = queue.claim(marker, visit.get("after") or None, _texts(visit, "passed"))
            is_taken = grade in queue.claimed_by_others(marker)
        if grade is None:
            return {"answer": None, **marking.progress()}
        (marked,) = marking.answers([grade])
        html = _show(visit, marking, marked)
        return {"answer": _state(marked) | {"html": html, "taken": is_taken}, **marking.progress()}


def save(visit: Visit) -> Json:
    """All of the marks, or none. Each names the version of the answer that its marker saw."""
    changes = visit.fields.get("marks")
    if not isinstance(changes, list) or not all(isinstance(one, dict) for one in changes):
        raise InputError("No marks were sent.")
    wanted = {str(change.get("id")): change for change in changes}
    with _marking(visit) as marking:
        with marking.book.changing():
            found = marking.answers(list(wanted))
            overtaken = [one for one in found if one.version != wanted[one.grade].get("version")]
            if overtaken:
                return {"overtaken": list(map(_state, overtaken))}
            marks = [_new_mark(marked, wanted[marked.grade]) for marked in found]
            marking.book.save(marks, Source(visit.who))
        return {"saved": list(map(_state, marking.answers(list(wanted)))), **marking.progress()}


def _new_mark(marked: MarkedAnswer, state: Json) -> NewMark:
    """From the page's form of a mark, which `_state` gives."""
    comment, adjustment = str(state.get("comment", "")), _number(state.get("adjustment", 0))
    if not state.get("marked"):
        return NewMark(marked, None, comment)
    if state.get("ticks") is None:  # it was typed in Formgrader or in a sheet
        return NewMark(marked, adjustment, comment)
    return NewMark(marked, Ticks(tuple(map(str, state["ticks"])), adjustment), comment)


def alike(visit: Visit) -> Json:
    """The waiting answers that are word for word the named one, or else the blank ones."""
    with _marking(visit) as marking, marking.book.changing():
        queue = marking.queue
        free = {*queue.waiting()} - queue.claimed_by_others(visit["marker"])
        same = queue.blank
        if visit.get("answer"):
            same = queue.twins(*marking.answers([visit["answer"]]))
        found = marking.answers(sorted(free & same))
        return {"answers": [_state(one) for one in found if queue.is_as_read(one)]}


def hold(visit: Visit) -> Json:
    """Renew the marker's claim on the answers that their page has open."""
    with _marking(visit) as marking:
        grades = marking.queue.students.keys() & _texts(visit, "answers")
        with marking.book.changing():
            marking.queue.hold(visit["marker"], grades)
        return marking.progress()


def edit_rubric(visit: Visit) -> Json:
    old, new = (_item(visit.fields.get(name)) for name in ("old", "new"))
    with _marking(visit) as marking:
        with marking.book.changing():
            rescored = marking.book.edit_rubric(old, new, visit.who)
        return {"rescored": rescored, **marking.progress()}


def _lesson_sections() -> list[str]:
    return [
        f"{path.stem}#{heading[2]}"
        for path in sorted(LESSONS.glob("*.ipynb"))
        for cell in read_notebook(path)["cells"]
        if cell["cell_type"] == "markdown"
        for heading in headings(joined(cell["source"]))
    ]


def _open(visit: Visit) -> OpenQuestion:
    marking = OpenQuestion(visit)
    key = visit.assignment, marking.question.label, visit.get("section")
    if earlier := visit.memory.questions.get(key):
        earlier.queue.is_closed = True
    visit.memory.questions[key] = marking
    # After a pause, so that the first answer does not compete with the reading of them all.
    reading = threading.Timer(READ_AFTER_SECONDS, marking.queue.read_all)
    reading.daemon = True
    reading.start()
    return marking


@contextmanager
def _marking(visit: Visit) -> Iterator[OpenQuestion]:
    """It is opened again if the server has restarted since the page was loaded."""
    key = visit["assignment"], visit["question"], visit.get("section")
    marking = visit.memory.questions.get(key) or _open(visit)
    try:
        yield marking
    except sql.exc.DatabaseError as error:
        raise InputError(f"The gradebook could not be used: {error.orig}.") from error
    finally:
        marking.ledger.session.remove()


def _state(marked: MarkedAnswer) -> Json:
    """An answer's mark, as marking.js keeps it."""
    ticks = marked.ticks
    return {
        "id": marked.grade,
        "version": marked.version,
        "fingerprint": marked.fingerprint,
        "marked": marked.mark is not None,
        "ticks": ticks and ticks.items,
        "adjustment": ticks.adjustment if ticks else marked.mark or 0,
        "comment": marked.comment,
        "waits": marked.waits,
    }


def _show(visit: Visit, marking: OpenQuestion, marked: MarkedAnswer) -> str:
    ledger, question = marking.ledger, marking.question
    written, result = read_answer(ledger, question, marked.student), ledger.result(marked.student)
    above = {cell.origin.name for cell in written.earlier if cell.origin and cell.origin.is_test}
    version = personal_version(ledger, marked.student)
    asked = version.questions if version else {}
    tested = [
        one
        for one in result.questions
        if one.notebook == question.original.name and one.name in above
    ]
    return render(
        visit,
        "answer",
        written=written,
        marked=marked,
        result=result if visit.get("names") else None,
        language=question.original.language,
        twins=len(marking.queue.twins(marked).intersection(marking.queue.waiting())),
        truths=version.truths if version else {},
        figures=[one for cell in reversed(written.earlier) for one in figures(cell)][:MOST_FIGURES],
        tested=[
            (one, asked.get(question.original.named[one.name].question or ""))
            for one in reversed(tested if version else tested[-MOST_TESTS:])
        ],
    )


def _item(fields: object) -> RubricItem | None:
    if not isinstance(fields, dict):
        return None
    id, text, lesson = (str(fields.get(name, "")).strip() for name in ("id", "text", "lesson"))
    return RubricItem(id, _number(fields.get("points")), text, lesson)


def _number(value: object) -> float:
    if not isinstance(value, int | float) or not abs(value) < math.inf:
        raise InputError("Points must be a number.")
    return float(value)


def _texts(visit: Visit, name: str) -> list[str]:
    values = visit.fields.get(name)
    return list(map(str, values)) if isinstance(values, list) else []
