import pytest

from residgrade.common.notebooks import notebook_text
from residgrade.course.assignment.notebook import ReleasedNotebook
from residgrade.course.assignment.titles import titles
from residgrade.feedback.lessons import Lessons
from support.notebooks import check, marked

TEXT = "# Sums\n\nintro\n\n## One\n\nfirst\n\n```\n## no heading\n```\n\n### Deeper\n\nsecond\n\n## Two\n\nthird"


@pytest.fixture
def lessons(tmp_path):
    (tmp_path / "lessons").mkdir()
    (tmp_path / "lessons/sums.ipynb").write_text(notebook_text([marked("markdown", "a", TEXT)], {}))
    return Lessons(tmp_path, "https://example.org/{lesson}#{section}")


@pytest.mark.parametrize(
    ("section", "shown"),
    [
        ("sums#One", ["first", "second"]),
        ("sums#Deeper", ["second"]),
        ("sums#Two", ["third"]),
        ("sums", ["intro"]),
        ("sums#Gone", []),
        ("../lessons/sums#One", []),
    ],
)
def test_a_section_of_the_courses_own_lesson(lessons, section, shown):
    html = lessons.help(section)
    assert [word for word in ("intro", "first", "second", "third") if word in html] == shown
    assert 'href="https://example.org/' in html


def test_questions_take_their_titles_from_the_headings():
    cells = [
        marked("markdown", "a", "# Sums\n\n## The `mean` ##"),
        check("x", "", 1),
        check("y", "", 1),
        marked("markdown", "b", "## Spread\n\n```python\n# a comment\n```"),
        check("z", "", 1),
    ]
    original = ReleasedNotebook.build(
        "hw", {"cells": cells, "metadata": {}}, {}, dict.fromkeys("xyz", 1)
    )
    assert titles(original) == {"x": "The mean, part 1", "y": "The mean, part 2", "z": "Spread"}
