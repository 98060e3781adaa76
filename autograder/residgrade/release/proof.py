"""Grading the master and a blank notebook, exactly as students' work will be graded."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from residgrade.common.reasons import Held
from residgrade.common.wording import some
from residgrade.grading.execute import Run
from residgrade.grading.judge import Judge, Marks
from residgrade.grading.master_check import filled, run_master
from residgrade.grading.preprocessors import CoursePreprocessors
from residgrade.grading.submission.repair import Rebuilt
from residgrade.release.generate import GeneratedAssignment

WAIVER = "no-proof"  # the tag on a test that need not be proved


@dataclass
class Proof:
    faults: list[str] = field(default_factory=list)  # any one stops the release
    unproved: list[str] = field(default_factory=list)  # what could not be shown, and why
    passed: dict[str, list[str]] = field(default_factory=dict)  # the proved tests, by notebook


def prove(generated: GeneratedAssignment, preprocessors: CoursePreprocessors, run: Run) -> Proof:
    """Names each test that the solutions fail, or that passes with no work at all."""
    spec, judge = generated.spec, Judge(generated.keys, generated.secret)
    solved, blank = generated.solved(), [filled(original, None) for original in spec.notebooks]

    def run_through(notebooks: list[Rebuilt], edited: dict[str, bytes]) -> None:
        run_master(spec, notebooks, edited, preprocessors, run)

    try:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(run_through, [solved, blank], [spec.solved_files, {}]))
        solved_marks, blank_marks = judge.mark_master(solved), judge.mark_master(blank)
    except Held as held:
        return Proof([f"The master could not be graded: {held}."])
    # An editable file that goes out unchanged holds no solution, so some tests have to fail.
    stubs = [name for name, data in spec.editable_files.items() if data == spec.solved_files[name]]
    proof = Proof()
    for notebook in solved:
        _examine(notebook, solved_marks, blank_marks, stubs, proof)
        if generated.bare_answers:  # these are right whatever went wrong above them
            proof.faults += _errors(notebook)[:1]
    return proof


def _errors(notebook: Rebuilt) -> list[str]:
    return [
        f"{notebook.original.name}.ipynb, "
        f"the cell that begins {cell.source.splitlines()[0][:60]!r}: "
        f"it raised {output['ename']}: {output['evalue'][:200]}"
        for cell in notebook.cells
        for output in cell.errors
    ]


def _examine(
    notebook: Rebuilt, solved: Marks, blank: Marks, stubs: list[str], proof: Proof
) -> None:
    name = notebook.original.name
    first_error = ""
    for number, cell in enumerate(notebook.cells, 1):
        released = cell.origin
        if released is None:
            continue  # a course's preprocessor added it
        errors = [f"{out['ename']}: {out['evalue']}" for out in cell.errors]
        if errors and not released.is_test and not first_error:
            first_error = f" Before it, cell {released.name or number} raised {errors[0][:200]}."
        if not (released.is_test and released.name and released.points):
            continue
        place, mark = f"{name}.ipynb, cell {released.name}", solved[name][released.name]
        if WAIVER in released.node["metadata"].get("tags", []):
            proof.unproved.append(f"{place}: it has the tag {WAIVER}.")
            continue
        if mark.score == released.points:
            proof.passed.setdefault(name, []).append(released.name)
        elif stubs and not released.question:
            proof.unproved.append(
                f"{place}: the master fails it, and {some(stubs)} holds no solution. To prove it, "
                "write one there between ### BEGIN SOLUTION and ### END SOLUTION."
            )
        else:
            why = mark.reason.get("message") or "".join(errors)[:200]
            earned = f"{mark.score:g} of {released.points:g}"
            proof.faults.append(f"{place}: the solution earns {earned}. {why}{first_error}")
        if free := blank[name][released.name].score:
            given = f"Is the answer in {some(stubs)}, outside ### BEGIN SOLUTION? " if stubs else ""
            proof.faults.append(
                f"{place}: a blank notebook earns {free:g} of {released.points:g}. {given}"
                f"If that is meant, give the cell the tag {WAIVER}."
            )
