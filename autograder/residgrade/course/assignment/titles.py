"""Titles for questions that have no key to give them one. A grade id means nothing to a student."""

import re
from collections import Counter

from residgrade.course.assignment.notebook import ReleasedNotebook

FENCED = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)", re.MULTILINE | re.DOTALL)
HEADING = re.compile(r"^ {0,3}(#{1,6})[ \t]+(.*[^#\s])", re.MULTILINE)


def headings(markdown: str) -> list[re.Match[str]]:
    """The groups of each are its # signs and its text. A comment in fenced code is none."""
    return list(HEADING.finditer(FENCED.sub(lambda code: "-" * len(code[0]), markdown)))


def titles(original: ReleasedNotebook) -> dict[str, str]:
    """By cell name: the heading above each cell that has points, or else its number."""
    prose = [cell for cell in original.cells if cell.cell_type == "markdown" and not cell.is_answer]
    found = {cell: [match[2] for match in headings(cell.source)] for cell in prose}
    # A single heading is the notebook's title, and names no question.
    is_divided = sum(map(len, found.values())) > 1
    above, heading = {}, ""
    for cell in original.cells:
        if is_divided and found.get(cell):
            heading = re.sub(r"[*`$]|<[^>]*>", "", found[cell][-1]).strip()
        if cell.name and cell.points is not None:
            above[cell.name] = heading
    totals, seen = Counter(above.values()), Counter[str]()
    result = {}
    for number, (name, heading) in enumerate(above.items(), 1):
        seen[heading] += 1
        part = f", part {seen[heading]}" if totals[heading] > 1 else ""
        result[name] = heading + part if heading else f"Question {number}"
    return result
