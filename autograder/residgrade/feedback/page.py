"""One student's page for one notebook: what to learn, each score and its reason, then the work."""

import re
from dataclasses import dataclass, replace

from markupsafe import Markup, escape

from residgrade.common.notebooks import (
    Json,
    is_failure,
    is_folded,
    joined,
    nbgrader_metadata,
    output_text,
)
from residgrade.common.pictures import Album
from residgrade.course.assignment.notebook import ReleasedCell, ReleasedNotebook
from residgrade.course.assignment.spec import AssignmentSpec
from residgrade.feedback import lessons, markup
from residgrade.feedback.advice import ADVICE, WAIT
from residgrade.feedback.hidden import HiddenTests
from residgrade.feedback.priorities import priorities
from residgrade.gradebook.results import QuestionResult, StudentResult
from residlab.practice.sections import practice_line

CELLS_IN_A_NOTE = re.compile(r"(\bcells? \(?)([\w-]+(?:, [\w-]+)*)")


@dataclass(frozen=True)
class Block:
    """A cell, as the page shows it."""

    source: Markup
    outputs: list[Markup]
    is_answer: bool
    question: QuestionResult | None


class Pages:
    def __init__(self, spec: AssignmentSpec) -> None:
        self.spec, course = spec, spec.course
        self.hidden = {original: HiddenTests(original) for original in spec.notebooks}
        album = Album(spec.all_files)
        self.illustrated = {  # each released text, with its pictures attached
            cell: album.attach(cell.source, cell.node.get("attachments", {}))
            for original in spec.notebooks
            for cell in original.cells
            if cell.cell_type == "markdown"
        }
        self.templates = markup.templates("residgrade.feedback")
        self.templates.filters |= {
            "comment": markup.comment,
            "lesson_help": lessons.Lessons(course.root, course.grading.lessons_url).help,
            "practice_line": practice_line,
        }

    def render(self, original: ReleasedNotebook, notebook: Json, result: StudentResult) -> str:
        """The page for work that has a graded notebook."""
        questions = {one.name: one for one in result.questions if one.notebook == original.name}
        blocks = [self._block(original, node, questions) for node in notebook["cells"]]
        others = tuple(f"in {one.name}.ipynb, " for one in self.spec.notebooks if one != original)
        notes = [note for note in result.notes if not note.startswith(others)]
        return self._page(
            "page.html",
            original,
            result,
            priorities=priorities(list(questions.values())),
            questions=list(questions.values()),
            notes=[] if result.override else [_with_links(note, notebook) for note in notes],
            blocks=blocks,
        )

    def render_notice(self, original: ReleasedNotebook, result: StudentResult) -> str:
        """The page for work that has none: it is held, or its score was set by hand."""
        advice = ADVICE.get(result.reason, WAIT) if result.reason else WAIT
        return self._page("notice.html", original, result, advice=advice)

    def _page(
        self, template: str, original: ReleasedNotebook, result: StudentResult, **parts: object
    ) -> str:
        return self.templates.get_template(template).render(
            assignment=self.spec.assignment,
            notebook=original.name,
            is_one_of_several=len(self.spec.notebooks) > 1,
            result=result,
            lesson_style=lessons.STYLE,
            **parts,
        )

    def _block(
        self, original: ReleasedNotebook, node: Json, questions: dict[str, QuestionResult]
    ) -> Block:
        released = original.named.get(nbgrader_metadata(node).get("grade_id", ""))
        # The graded copy holds hidden tests and marking schemes; the released text does not.
        source, attachments = joined(node["source"]), node.get("attachments")
        if released and released.is_locked:
            source, attachments = self.illustrated.get(released, (released.source, {}))
        outputs = self.hidden[original].showable(released, node.get("outputs", []))
        question = questions.get(released.name or "") if released else None
        if released and question:
            message = question.message or self._explain(original, released, question, node, outputs)
            questions[question.name] = question = replace(question, message=message)
        if released and released.question:
            return Block(Markup(), [], False, question)  # its verdict says all
        if released and released.is_locked and is_folded(released.node):
            html = Markup()
        elif node["cell_type"] == "code":
            html = markup.code(source, original.language)
        else:
            html = markup.prose(source, attachments)
        is_answer = bool(released and released.is_answer)
        return Block(html, [markup.output(output) for output in outputs], is_answer, question)

    def _explain(
        self,
        original: ReleasedNotebook,
        cell: ReleasedCell,
        question: QuestionResult,
        node: Json,
        shown: list[Json],
    ) -> str:
        """The reason for a score that came from a person or from an ordinary test."""
        if question.score is None:
            return "Waiting for your marker."
        if question.manual:
            return "" if question.comment or question.rubric else "Marked by hand."
        if question.score >= question.points:
            return "Every test passed."
        for failure in filter(is_failure, shown):
            last_line = output_text(failure).strip().rpartition("\n")[2]
            return f"A test failed: {last_line[:300]}"
        if self.hidden[original].in_cell(cell) and any(map(is_failure, node.get("outputs", []))):
            return "A test failed. Its details are not shown, as they may involve a hidden test."
        if question.score:
            return "The test gave partial credit."
        return "The test's result was no credit."


def _with_links(note: str, notebook: Json) -> Markup:
    """A note names cells by grade id, which students never see. They get a number, and a link."""
    places = {
        nbgrader_metadata(node).get("grade_id"): n for n, node in enumerate(notebook["cells"], 1)
    }

    def link(name: str) -> str:
        place = places.get(name) or (name.isdecimal() and name)
        return f'<a href="#cell-{place}">{place}</a>' if place else name

    def links(match: re.Match[str]) -> str:
        return match[1] + ", ".join(map(link, match[2].split(", ")))

    return Markup(CELLS_IN_A_NOTE.sub(links, str(escape(note))))
