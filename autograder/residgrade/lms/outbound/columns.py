"""Which of a sheet's columns takes an assignment's grades, and on what scale."""

import math
import re
from collections.abc import Mapping, Sequence

from residgrade.common.wording import number
from residgrade.course.names import fold
from residgrade.lms.gradesheet import GradeSheet
from residgrade.lms.history import History
from residgrade.lms.reports import NeedsColumn, NeedsScale
from residgrade.lms.services.base import GradeColumn
from residlab.errors import InputError
from residlab.tables.numbers import to_number


def choose_column(
    sheet: GradeSheet,
    assignment: str,
    histories: Mapping[str, History],
    wanted: str | None,
    own: bool,
) -> GradeColumn:
    """The column asked for, used before, or plainly meant. ``own``: the sheet was given for it."""
    columns = sheet.service.grade_columns(sheet)
    if not columns:
        raise InputError(
            f"{sheet.file} has no grade column. Get it from {sheet.service.sheet_help}."
        )
    if wanted:
        fitting = [one for one in columns if wanted in (one.id, sheet.header[one.position])]
        fitting = fitting or [one for one in columns if _terms(one.title) == _terms(wanted)]
    elif sheet.service.per_assignment:
        fitting = columns
    else:
        fitting = _meant(columns, sheet.service.name, assignment, histories, own)
    if len(fitting) != 1:
        shown = (fitting or columns)[:30]
        listing = "".join(f"\n  {one.title}{f' ({one.id})' if one.id else ''}" for one in shown)
        if fitting:
            problem = f"Several columns of {sheet.file} could be"
        else:
            problem = f"No column of {sheet.file} is plainly"
        raise NeedsColumn(
            f"{problem} {wanted or assignment!r}. Give its title or number with --column, "
            f"or a newer sheet with --roster. The columns are:{listing}",
            [(identity(one), one.title) for one in fitting or columns],
        )
    if not fitting[0].takes_points:
        raise InputError(
            f"{fitting[0].title!r} in {sheet.file} does not take points. Set it to points "
            f"(a score) in {sheet.service.title}, and download the sheet again."
        )
    return fitting[0]


def identity(column: GradeColumn) -> str:
    """What a column is remembered by. Its id survives a new title."""
    return column.id or column.title


def _meant(
    columns: list[GradeColumn],
    lms: str,
    assignment: str,
    histories: Mapping[str, History],
    own: bool,
) -> list[GradeColumn]:
    """The columns that could be the assignment's, by the surest sign that any of them shows."""
    used = {name: one.exports[lms].column for name, one in histories.items() if lms in one.exports}
    free = [column for column in columns if identity(column) not in used.values()]
    ours, others = _terms(assignment), [_terms(name) for name in histories if name != assignment]

    def names_another(column: GradeColumn) -> bool:
        title = column.title
        return any(_terms(title) == other or _shortens(title, other) for other in others)

    def has_other_number(column: GradeColumn) -> bool:
        its, our = (set(filter(str.isdecimal, terms)) for terms in (_terms(column.title), ours))
        return bool(its and our) and its.isdisjoint(our)

    only_one = free if own and len(columns) == 1 else []
    return (
        [column for column in columns if identity(column) == used.get(assignment)]
        or [column for column in free if column.title == histories[assignment].title]
        or [column for column in free if _terms(column.title) == ours]
        or [one for one in free if _shortens(one.title, ours) and not names_another(one)]
        or [one for one in only_one if not has_other_number(one) and not names_another(one)]
    )


def _terms(title: str) -> list[str]:
    """ "Homework #01: Bands" and "hw1-bands" have the same terms."""
    terms = re.findall(r"\d+|[^\W\d_]+", re.sub(r"home ?work", "hw", fold(title)))
    return [term.lstrip("0") or "0" for term in terms]


def _shortens(title: str, terms: Sequence[str]) -> bool:
    """Whether the title is a name's start, up to its number: "Homework 1" of "hw1-bands"."""
    start = _terms(title)
    return len(start) > 1 and start[-1].isdecimal() and list(terms[: len(start)]) == start


def read_maximum(column: GradeColumn) -> float | None:
    points = column.points.strip()
    maximum = to_number(points, ".") or to_number(points, ",")
    if points and maximum is None:
        raise InputError(f"The maximum of {column.title!r}, {points[:40]!r}, is not a number.")
    return maximum


def scale_factor(
    sheet: GradeSheet, column: GradeColumn, points: float, scale: bool | None
) -> float:
    maximum = read_maximum(column)
    if maximum is None and scale:
        raise InputError(
            f"{sheet.file} does not give the maximum for {column.title!r} to scale to."
        )
    if maximum is None or scale is False or math.isclose(maximum, points, abs_tol=0.005):
        return 1.0
    if scale and maximum > 0 and points > 0:
        return maximum / points
    raise NeedsScale(
        f"The assignment is out of {number(points)} points, but {column.title!r} in {sheet.file} "
        f"is out of {number(maximum)}. Add --scale to convert the scores, or --no-scale to write "
        f"them as they are, or change the maximum in {sheet.service.title} and download it again."
    )
