import nbformat
import pytest

import residlab as rl
from residlab.locations import LESSONS
from residlab.practice import practice
from residlab.practice.sections import LINES, practice_line


@pytest.mark.parametrize("path", sorted(LESSONS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_every_lesson_has_lines_that_run_under_headings_that_exist(path, monkeypatch):
    monkeypatch.setattr(rl, "practice", practice)  # lazy-loader 0.5 lets the package hide it
    text = "\n".join(cell.source for cell in nbformat.read(path, 4).cells).splitlines()
    assert "" in LINES[path.stem]
    for heading, line in LINES[path.stem].items():
        assert not heading or f"## {heading}" in text
        assert hasattr(eval(line), "_ipython_display_")


@pytest.mark.parametrize(
    ("section", "line"),
    [
        ("01-bands#Band spacing", 'rl.practice("spacing")'),
        ("04-trends#Smoothers and sparse data", 'rl.train("trends")'),
        ("02-zeros-exposure", 'rl.practice("zeros")'),
        ("week-3#Our own notes", None),
        (None, None),
    ],
)
def test_a_section_gets_its_own_line_or_its_lessons(section, line):
    assert practice_line(section) == line
