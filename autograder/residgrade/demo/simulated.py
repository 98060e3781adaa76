"""Simulated students, who answer rightly, make the known mistakes, or leave questions blank."""

import copy
import json
import random
from collections.abc import Iterator

from residgrade.common.notebooks import Json, joined, nbgrader_metadata, read_notebook
from residgrade.course import Course
from residgrade.demo.essays import COPIED, essay
from residgrade.marking.questions import DELIMITER
from residlab.questions import simulated_answers

ESSAY = "explain_bands"
Files = dict[str, bytes]

# By the student's number: those with a fixed (skill, effort), and those with a mishap.
HABITS = {1: (1.0, 1.0), 2: (0.0, 0.0)}
RENAMES_FILE, LOSES_METADATA, CUTS_FILE_SHORT = 4, 6, 8
SHARE_AN_ESSAY = (10, 12)


class SimulatedClass:
    def __init__(self, course: Course, assignment: str, seed: int = 0) -> None:
        self.filename = f"{assignment}.ipynb"
        self.released = read_notebook(course.release(assignment) / self.filename)
        master = read_notebook(course.source(assignment) / self.filename)
        self.solutions = {name: _solution(cell) for name, cell in _answers(master)}
        self.mistakes = simulated_answers(assignment)
        self.chance = random.Random(seed)
        self._prose_chance = random.Random(f"prose {seed}")

    def notebook(self, skill: float, effort: float = 0.95) -> Json:
        """``effort`` is the chance of trying a question, and ``skill`` that of then being right."""
        notebook = copy.deepcopy(self.released)
        for name, cell in _answers(notebook):
            if self.chance.random() >= effort:
                continue
            slips = list(self.mistakes.get(name.removeprefix("answer_"), {}).values())
            is_right = self.chance.random() < skill or not slips
            if name == ESSAY and skill < 1:
                cell["source"] = essay(skill, self._prose_chance)
            elif is_right:
                cell["source"] = self.solutions[name]
            else:  # as in a real class, some mistakes are commoner than others
                weights = [1 / rank**2 for rank in range(1, len(slips) + 1)]
                (cell["source"],) = self.chance.choices(slips, weights)
        return notebook

    def submissions(self, students: int, mishaps: bool = True) -> Iterator[tuple[str, Files]]:
        """The first is perfect and the second blank. Three more have a mishap with their file,
        and two hand in the same written answer.
        """
        for number in range(1, students + 1):
            usual = (self.chance.betavariate(5, 2), 0.95)
            notebook, name = self.notebook(*HABITS.get(number, usual)), self.filename
            mishap = number if mishaps else 0
            if mishap == RENAMES_FILE:
                name = name.replace(".ipynb", " (1).ipynb")
            if mishap == LOSES_METADATA:
                for cell in notebook["cells"]:
                    cell["metadata"] = {}
            if mishap in SHARE_AN_ESSAY and (written := dict(_answers(notebook)).get(ESSAY)):
                written["source"] = COPIED
            data = json.dumps(notebook, indent=1).encode()
            student = f"simulated-{number:0{len(str(students))}}"
            yield student, {name: data[: len(data) // 2] if mishap == CUTS_FILE_SHORT else data}


def _solution(cell: Json) -> str:
    text = DELIMITER.sub("", joined(cell["source"])).strip()
    # A model written answer is followed by a note for the marker.
    return text.partition("\n\n")[0] if cell["cell_type"] == "markdown" else text


def _answers(notebook: Json) -> Iterator[tuple[str, Json]]:
    for cell in notebook["cells"]:
        marks = nbgrader_metadata(cell)
        if marks.get("solution"):
            yield marks["grade_id"], cell
