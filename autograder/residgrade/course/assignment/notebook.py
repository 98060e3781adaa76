"""One released notebook, with the hidden tests and the points that belong to it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from residgrade.common.notebooks import Json, joined, nbgrader_metadata

# Only the judge reads the keys, so `points=` affects nothing that a student's code does.
CHECK = re.compile(
    r"""(?P<call>^(?:rl|residlab)\.check\(\s*["'](?P<question>\w+)["'].*?\bpoints\s*=\s*)[\d.]+""",
    re.DOTALL | re.MULTILINE,
)
LETTERED = "lettered-options"  # the tag on a question whose text says what each letter means
LONGEST_CHECK = 10_000  # characters; the pattern could take long on a student's larger cell


def with_points(source: str, points: float) -> str:
    """The source of a test cell, with this number of points in its call to ``rl.check``."""
    return CHECK.sub(rf"\g<call>{points:g}", source)


def wording(source: str) -> tuple[str, ...]:
    """A cell's text, less what may differ without anyone's editing it: spacing and weight."""
    return tuple((with_points(source, 0) if len(source) <= LONGEST_CHECK else source).split())


@dataclass(frozen=True, eq=False)
class ReleasedCell:
    node: Json  # as in the released file
    source: str
    full_source: str  # with hidden tests or a marking scheme
    points: float | None  # None when the cell earns no marks

    @cached_property
    def nbgrader(self) -> Json:
        """nbgrader's metadata."""
        return nbgrader_metadata(self.node)

    @cached_property
    def name(self) -> str | None:
        """nbgrader's grade id."""
        active = any(self.nbgrader.get(role) for role in ("grade", "solution", "locked", "task"))
        return self.nbgrader.get("grade_id") if active else None

    @cached_property
    def cell_type(self) -> str:
        return str(self.node["cell_type"])

    @cached_property
    def is_answer(self) -> bool:
        return bool(self.nbgrader.get("solution"))

    @cached_property
    def is_locked(self) -> bool:
        return self.name is not None and not self.is_answer

    @cached_property
    def is_test(self) -> bool:
        return bool(self.nbgrader.get("grade")) and not self.is_answer and self.cell_type == "code"

    @cached_property
    def question(self) -> str | None:
        """The question that this cell hands to the judge, if it is one of ours."""
        call = CHECK.search(self.full_source) if self.is_test else None
        return call["question"] if call else None


@dataclass(frozen=True, eq=False)
class ReleasedNotebook:
    name: str
    metadata: Json
    cells: tuple[ReleasedCell, ...]
    kernel_name: str

    @classmethod
    def build(
        cls,
        name: str,
        released: Json,
        full_sources: Mapping[str, str],
        points: Mapping[str, float],
        kernel: str = "",
    ) -> Self:
        """``kernel`` names one to run in, in place of the notebook's own."""
        cells = []
        for node in released["cells"]:
            grade_id = nbgrader_metadata(node).get("grade_id", "")
            source = joined(node["source"])
            full_source = full_sources.get(grade_id, source)
            cells.append(ReleasedCell(node, source, full_source, points.get(grade_id)))
        metadata = released["metadata"]
        kernel = kernel or metadata.get("kernelspec", {}).get("name", "")
        # Jupyter itself takes "python" for its native kernel.
        return cls(name, metadata, tuple(cells), "python3" if kernel in ("", "python") else kernel)

    @property
    def language(self) -> str:
        return str(self.metadata.get("kernelspec", {}).get("language", "python")).lower()

    @cached_property
    def named(self) -> dict[str, ReleasedCell]:
        return {cell.name: cell for cell in self.cells if cell.name is not None}

    @cached_property
    def points(self) -> dict[str, float]:
        return {name: cell.points for name, cell in self.named.items() if cell.points is not None}

    @cached_property
    def lines(self) -> frozenset[str]:
        return frozenset(line for cell in self.cells for line in distinctive_lines(cell.source))


def distinctive_lines(source: str) -> list[str]:
    """The lines that are long enough to tell one notebook, or one test, from another."""
    return [line for line in map(str.strip, source.splitlines()) if len(line) >= 8]
