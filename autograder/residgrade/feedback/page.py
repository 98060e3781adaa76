"""One student's page for one notebook: the score and its reasons, then the work."""

from dataclasses import dataclass, replace
from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from residgrade.assignment.blueprint import Blueprint
from residgrade.assignment.sheet import ReleasedCell, Sheet
from residgrade.course.deadlines import Schedule
from residgrade.feedback import markup
from residgrade.feedback.hidden import HiddenTests
from residgrade.files import digest
from residgrade.gradebook.results import QuestionResult, StudentResult, lesson_address
from residgrade.notebooks import Json, is_failure, joined, marks_of, output_text
from residgrade.wording import number


@dataclass(frozen=True)
class Block:
    """A cell, as the page shows it."""

    source: Markup
    outputs: list[Markup]
    is_answer: bool
    question: QuestionResult | None


def stamp(result: StudentResult) -> str:
    return digest(repr(result))[:24]


class Pages:
    def __init__(self, blueprint: Blueprint, schedule: Schedule, lessons_url: str) -> None:
        self.blueprint, self.schedule, self.lessons_url = blueprint, schedule, lessons_url
        self.hidden = {sheet: HiddenTests(sheet) for sheet in blueprint.sheets}
        environment = Environment(
            loader=PackageLoader("residgrade.feedback", "."),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters |= {
            "points": partial(number, decimals=2),
            "prose": markup.prose,
            "lesson_link": self._lesson_link,
        }
        self.template = environment.get_template("page.html")

    def render(self, sheet: Sheet, notebook: Json, result: StudentResult) -> str:
        questions = {q.name: q for q in result.questions if q.notebook == sheet.name}
        blocks = [self._block(sheet, node, questions) for node in notebook["cells"]]
        due = self.schedule.extended.get(result.student, self.schedule.due)
        return self.template.render(
            assignment=self.blueprint.assignment,
            notebook=sheet.name,
            is_one_of_several=len(self.blueprint.sheets) > 1,
            result=result,
            due=due and result.submitted and due.astimezone(result.submitted.tzinfo),
            questions=list(questions.values()),
            blocks=blocks,
            stamp=stamp(result),
            code_styles=markup.CODE_STYLES,
        )

    def _block(self, sheet: Sheet, node: Json, questions: dict[str, QuestionResult]) -> Block:
        released = sheet.named.get(marks_of(node).get("grade_id", ""))
        # The graded copy holds hidden tests and marking schemes; the released text does not.
        source = released.source if released and released.is_locked else joined(node["source"])
        outputs = self.hidden[sheet].showable(released, node.get("outputs", []))
        question = questions.get(released.name or "") if released else None
        if released and question:
            message = question.message or self._explain(sheet, released, question, node, outputs)
            questions[question.name] = question = replace(question, message=message)
        if released and released.question:
            return Block(Markup(), [], False, question)  # its verdict says all
        if node["cell_type"] == "code":
            html = markup.code(source, sheet.language)
        else:
            html = markup.prose(source, node.get("attachments"))
        is_answer = bool(released and released.is_answer)
        return Block(html, [markup.output(output) for output in outputs], is_answer, question)

    def _explain(
        self,
        sheet: Sheet,
        cell: ReleasedCell,
        question: QuestionResult,
        node: Json,
        shown: list[Json],
    ) -> str:
        """The reason for a score that came from a person or from an ordinary test."""
        if question.score is None:
            return "Waiting for your marker."
        if question.manual:
            return "" if question.comment else "Marked by hand."
        if question.score >= question.points:
            return "Every test passed."
        for failure in filter(is_failure, shown):
            last_line = output_text(failure).strip().rpartition("\n")[2]
            return f"A test failed: {last_line[:300]}"
        if self.hidden[sheet].in_cell(cell) and any(map(is_failure, node.get("outputs", []))):
            return "A test failed. Its details are not shown, as they may involve a hidden test."
        return (
            "The test gave partial credit."
            if question.score
            else "The test's result was no credit."
        )

    def _lesson_link(self, lesson: str) -> Markup:
        name, _, section = lesson.partition("#")
        url = lesson_address(self.lessons_url, lesson)
        return Markup('<a href="{}">lesson {}{}</a>').format(
            url, name, section and f", “{section}”"
        )
