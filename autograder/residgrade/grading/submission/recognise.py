"""Deciding, by content, which of a student's files is which released notebook."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass
from pathlib import PurePosixPath

from residgrade.common.notebooks import is_folded
from residgrade.common.reasons import Held, Reason
from residgrade.course.assignment.notebook import ReleasedNotebook, distinctive_lines
from residgrade.course.submissions import Submission
from residgrade.grading.submission.parse import SubmittedCell, Unreadable, parse_cells


@dataclass(frozen=True)
class Candidate:
    path: str
    cells: list[SubmittedCell]
    lines: frozenset[str]


@dataclass(frozen=True)
class Recognised:
    notebooks: dict[str, Candidate]  # by the released notebook's name
    repairs: list[str]


def recognise(
    submission: Submission,
    originals: Sequence[ReleasedNotebook],
    others: Sequence[ReleasedNotebook],
    trusting: bool,
) -> Recognised:
    """Pair files with released notebooks. ``others`` are those of the other assignments.

    When ``trusting``, a notebook that resembles none is taken for the one that is missing.
    """
    candidates, damaged = _read_candidates(submission)
    chosen: dict[str, Candidate] = {}
    repairs = []
    strays = list(candidates)
    can_accept = not trusting and _could_be_accepted(candidates, originals)
    doubt = Reason.DOUBTFUL_FILE if can_accept else Reason.UNREADABLE
    for original in originals:
        expected = f"{original.name}.ipynb"
        if expected in damaged and not trusting:
            raise Held(doubt, damaged[expected])  # any other copy may be an older one
        rivals = [other for other in [*originals, *others] if other is not original]
        fitting = [
            candidate
            for candidate in strays
            if _resembles(candidate, original) and not _better_fit(candidate, original, rivals)
        ]
        if not fitting and trusting:
            fitting = [candidate for candidate in strays if candidate.path == expected]
            fitting = fitting or (strays if len(originals) == 1 else [])
        if fitting:
            chosen[original.name] = pick = _pick(fitting, original, trusting)
            strays = [candidate for candidate in strays if candidate not in fitting]
            if pick.path not in (expected, *_colab_names(original)):
                repairs.append(f"{pick.path} was recognised as {expected}")
            repairs += [f"{copy.path} was not graded" for copy in fitting if copy is not pick]
    missing = [original for original in originals if original.name not in chosen]
    if missing:
        problems = [*damaged.values(), *(_misfit(stray, missing[0], others) for stray in strays)]
        if not chosen or (problems and not trusting):
            handed_in = ", ".join(list(submission.files)[:5]) or "nothing"
            raise Held(
                doubt, "; ".join(problems[:5]) or f"no notebook was handed in (found {handed_in})"
            )
        repairs += [
            f"{original.name}.ipynb was not handed in, and earns nothing" for original in missing
        ]
    return Recognised(chosen, repairs)


def _could_be_accepted(candidates: list[Candidate], originals: Sequence[ReleasedNotebook]) -> bool:
    """Whether there would be something to grade if the instructor said to trust the files."""
    return any(
        len(originals) == 1
        or candidate.path == f"{original.name}.ipynb"
        or _resembles(candidate, original)
        for candidate in candidates
        for original in originals
    )


def _colab_names(original: ReleasedNotebook) -> list[str]:
    """Colab works on a copy, and changes a name's hyphens and spaces as it downloads it."""
    names = [original.name, f"Copy of {original.name}"]
    return [f"{each}.ipynb" for name in names for each in (name, re.sub(r"[ .-]", "_", name))]


def _read_candidates(submission: Submission) -> tuple[list[Candidate], dict[str, str]]:
    candidates = []
    damaged = {path: f"{path} is a link, and links are never followed" for path in submission.links}
    for path, data in submission.files.items():
        suffixes = [suffix.lower() for suffix in PurePosixPath(path).suffixes]
        claims_to_be_work = bool({".ipynb", ".pdf", ".zip", ".docx"} & set(suffixes))
        if not claims_to_be_work and b'"cells"' not in data:
            continue
        try:
            cells = parse_cells(data)
        except Unreadable as problem:
            if claims_to_be_work:
                damaged[path] = f"{path} {problem}"
        else:
            lines = frozenset(line for cell in cells for line in distinctive_lines(cell.source))
            candidates.append(Candidate(path, cells, lines))
    return candidates, damaged


def _resembles(candidate: Candidate, original: ReleasedNotebook) -> bool:
    """Grade ids such as q1 recur between assignments, so they count only with some of the text."""
    # Folded cells are much the same in every notebook.
    fixed = [cell for cell in original.cells if not (cell.is_answer or is_folded(cell.node))]
    lines = {line for cell in fixed for line in distinctive_lines(cell.source)}
    checksums = {cell.nbgrader.get("checksum") for cell in fixed if cell.is_locked}
    same_lines = _share(lines, candidate.lines)
    same_ids = _share(set(original.named), {cell.name for cell in candidate.cells})
    same_checksums = _share(
        checksums, {str(cell.nbgrader.get("checksum")) for cell in candidate.cells}
    )
    has_some_text = same_lines >= 0.2 or not lines
    return same_lines >= 0.5 or same_checksums >= 0.5 or (same_ids >= 0.5 and has_some_text)


def _share(wanted: Set[object], found: Set[object]) -> float:
    return len(wanted & found) / len(wanted) if wanted else 0.0


def _better_fit(
    candidate: Candidate, original: ReleasedNotebook, rivals: Sequence[ReleasedNotebook]
) -> ReleasedNotebook | None:
    """Another notebook of the course, of whose own lines the file has more."""
    ours = len(candidate.lines & original.lines)
    best = max(rivals, key=lambda rival: len(candidate.lines & rival.lines), default=None)
    if best and len(candidate.lines & best.lines) > ours and _resembles(candidate, best):
        return best
    return None


def _misfit(
    candidate: Candidate, original: ReleasedNotebook, others: Sequence[ReleasedNotebook]
) -> str:
    if other := _better_fit(candidate, original, others):
        return f"{candidate.path} is another assignment's notebook, {other.name}.ipynb"
    return f"{candidate.path} does not resemble the released {original.name}.ipynb"


def _pick(fitting: list[Candidate], original: ReleasedNotebook, trusting: bool) -> Candidate:
    """Of several copies, the one with work in it; or else the one with the right name."""
    released = {cell.source.strip() for cell in original.cells} | {""}
    work = {
        candidate.path: tuple(
            cell.source.strip() for cell in candidate.cells if cell.source.strip() not in released
        )
        for candidate in fitting
    }
    worked_on = [candidate for candidate in fitting if work[candidate.path]] or fitting
    paths = [candidate.path for candidate in worked_on]
    for candidate in worked_on:
        if candidate.path == f"{original.name}.ipynb":
            # A browser saves a second download as "NAME (1)", and that may be the one worked in.
            fullest = min(worked_on, key=lambda copy: _blanks(copy, original))
            if _blanks(fullest, original) < _blanks(candidate, original) and not trusting:
                raise Held(
                    Reason.TWO_VERSIONS,
                    f"{fullest.path} has more answers than {candidate.path}",
                    paths,
                )
            return candidate
    if len({work[candidate.path] for candidate in worked_on}) > 1:
        names = " and ".join(paths[:4])
        raise Held(Reason.TWO_VERSIONS, f"{names} are different versions", paths)
    return worked_on[0]


def _blanks(candidate: Candidate, original: ReleasedNotebook) -> int:
    stubs = {cell.source.strip() for cell in original.cells if cell.is_answer}
    return sum(cell.source.strip() in stubs for cell in candidate.cells)
