"""Grading the master and a blank notebook, exactly as students' work will be graded."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from residgrade.assignment.blueprint import Blueprint
from residgrade.grading.execute import Run, execute
from residgrade.grading.extras import Extras
from residgrade.grading.judge import Judge, Marks
from residgrade.grading.rehearsal import filled, master_files
from residgrade.reasons import Held
from residgrade.release.generate import Draft
from residgrade.submission.repair import Rebuilt


def disprove(
    blueprint: Blueprint, drafts: Sequence[Draft], judge: Judge, extras: Extras, run: Run
) -> Iterator[str]:
    """Names each test that the solutions fail, or that passes with no work at all."""
    pairs = list(zip(blueprint.sheets, drafts, strict=True))
    solved = [filled(sheet, draft.master) for sheet, draft in pairs]
    blank = [filled(sheet, None) for sheet, _ in pairs]

    def run_through(notebooks: list[Rebuilt]) -> None:
        extras.apply(extras.before, notebooks, "instructor")
        execute(notebooks, master_files(blueprint, notebooks), run)
        extras.apply(extras.after, notebooks, "instructor")

    try:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(run_through, [solved, blank]))
        solved_marks, blank_marks = (
            judge.mark(work, "instructor", None) for work in (solved, blank)
        )
    except Held as held:
        yield f"The master could not be graded: {held}."
        return
    for notebook in solved:
        yield from _faults(notebook, solved_marks, blank_marks)


def _faults(notebook: Rebuilt, solved: Marks, blank: Marks) -> Iterator[str]:
    name = notebook.sheet.name
    first_error = ""
    for number, cell in enumerate(notebook.cells, 1):
        released = cell.origin
        assert released is not None
        errors = [f"{out['ename']}: {out['evalue']}" for out in cell.outputs if "ename" in out]
        if errors and not released.is_test and not first_error:
            first_error = f" Before it, cell {released.name or number} raised {errors[0][:200]}."
        if not (released.is_test and released.name and released.points):
            continue
        place, mark = f"{name}.ipynb, cell {released.name}", solved[name][released.name]
        if mark.score != released.points:
            why = mark.reason.get("message") or "".join(errors)[:200]
            earned = f"{mark.score:g} of {released.points:g}"
            yield f"{place}: the solution earns {earned}. {why}{first_error}"
        if free := blank[name][released.name].score:
            yield f"{place}: a blank notebook earns {free:g} of {released.points:g}."
