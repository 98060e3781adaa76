"""Keeping hidden tests off a feedback page, also where a traceback or a printout quotes them."""

import re

from residgrade.common.notebooks import Json, joined, output_text
from residgrade.course.assignment.notebook import ReleasedCell, ReleasedNotebook, distinctive_lines


class HiddenTests:
    def __init__(self, original: ReleasedNotebook) -> None:
        self._lines = {cell: _hidden_lines(cell) for cell in original.cells if cell.is_test}
        every = "\n".join(line for lines in self._lines.values() for line in lines)
        self._distinctive = set(distinctive_lines(every)) - original.lines

    def in_cell(self, cell: ReleasedCell | None) -> bool:
        return bool(cell and self._lines.get(cell))

    def showable(self, cell: ReleasedCell | None, outputs: list[Json]) -> list[Json]:
        if cell and self.in_cell(cell):
            # What such a cell prints may be a hidden test's input.
            outputs = [output for output in outputs if self._is_visible_failure(cell, output)]
        return [output for output in outputs if not self._quotes_a_test(output)]

    def _is_visible_failure(self, cell: ReleasedCell, output: Json) -> bool:
        text = output_text(output) if output["output_type"] == "error" else ""
        # The failing line is known to be a visible one only if no hidden line is in the traceback.
        return any(line in text for line in distinctive_lines(cell.source)) and not any(
            line in text for line in self._lines[cell] if re.search(r"\w", line)
        )

    def _quotes_a_test(self, output: Json) -> bool:
        if not self._distinctive:
            return False
        texts = [joined(text) for mime, text in output.get("data", {}).items() if "text/" in mime]
        text = "\n".join([output_text(output), *texts])
        return any(line in text or repr(line)[1:-1] in text for line in self._distinctive)


def _hidden_lines(cell: ReleasedCell) -> list[str]:
    visible = set(cell.source.splitlines())
    return [
        line.strip()
        for line in cell.full_source.splitlines()
        if line not in visible and line.strip()
    ]
