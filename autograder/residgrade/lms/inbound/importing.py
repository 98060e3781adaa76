"""``residgrade import``: an LMS's download into nbgrader's ``submitted/`` folder."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from residgrade.course import Course
from residgrade.course.names import is_notebook, original_of
from residgrade.files import digest
from residgrade.lms.history import Attempt, History, Submitter
from residgrade.lms.inbound.archive import open_archive
from residgrade.lms.inbound.handins import ANONYMOUS, Download, Handin, read_download
from residgrade.lms.inbound.layout import lay_out
from residgrade.lms.inbound.placing import Outcome, Placer, stamp
from residgrade.lms.people.matching import Matcher
from residgrade.lms.people.register import (
    Register,
    attempts_folder,
    open_register,
    short_path,
    two_submissions,
)
from residgrade.lms.reports import Imported, ImportReport
from residgrade.lms.service import Clues, Service
from residgrade.lms.services import FOLDER
from residgrade.lms.sheet import GradeSheet
from residgrade.submission.intake import RECEIPTS
from residlab.errors import InputError
from residlab.terminal import Progress


def import_submissions(
    course: Course,
    assignment: str,
    path: Path,
    *,
    roster: Path | None = None,
    service: Service | None = None,
    matches: Sequence[tuple[str, str]] = (),
    replace: bool = False,
    progress: Progress | None = None,
) -> ImportReport:
    """Import a zip or a folder. With ``replace``, its attempts count even if they seem older."""
    _refuse_own_folder(course, assignment, path)
    sheet = GradeSheet.read(roster) if roster else None
    released = sorted(notebook.name for notebook in course.source(assignment).glob("*.ipynb"))
    with open_archive(path) as archive, open_register(course) as register:
        history = register.histories[assignment]
        listed = register.learn(sheet, assignment) if sheet else {}
        typed = Matcher(register.roster).typed
        expected = sheet.service.name if sheet else history.service
        clues = Clues(
            assignment, released, lambda id: bool(typed.find(id)), course.assignments(), expected
        )
        download = read_download(archive, clues, course.timezone, service, zipped=path.is_file())
        if not replace:
            _refuse_other_assignment(course, assignment, path, download)
        if sheet:
            _check_sheet(sheet, download)
        worksheet = sheet or GradeSheet.remembered(course, download.service, assignment)
        times = worksheet.submission_times(assignment, course.timezone) if worksheet else {}
        submitters = list(_enter(history, download))
        register.tie(assignment, matches)

        report = ImportReport(assignment, download.service.name, left_out=download.left_out)
        try:
            register.settle()
            if sheet:
                sheet.remember(course, assignment)
            if download.service is not FOLDER:
                history.service, history.title = download.service.name, download.title
            register.save()  # so that whatever is placed has a known owner, come what may
            placer = Placer(course, history, replace)
            for one, handin in zip(submitters, download.handins, strict=True):
                _place(placer, one, handin, stamp(times.get(one.label)), released, report)
                if progress:
                    progress(len(report.students), len(submitters))
        finally:
            register.save()
        report.missing = _missing(register, assignment, set(listed.values()))
        report.moved = register.moved
        if (earlier := attempts_folder(course, "", assignment)).exists():
            report.earlier_attempts = short_path(course, earlier)
    report.students.sort(key=lambda one: one.student)
    return report


def _refuse_own_folder(course: Course, assignment: str, path: Path) -> None:
    folder = course.submitted("student", assignment)
    if folder.parent.is_relative_to(path.resolve()):
        raise InputError(
            f"{path} holds the course's own submitted folder. What is there needs no import: "
            f"run `residgrade grade {assignment}`."
        )


def _refuse_other_assignment(
    course: Course, assignment: str, path: Path, download: Download
) -> None:
    """It would replace the whole class's work, as if everyone had resubmitted."""
    names = Counter(
        PurePosixPath(file).name
        for handin in download.handins
        for _, file, _ in handin.parcels[-1].files
        if is_notebook(file)
    )

    def named_after(other: str) -> int:
        masters = [notebook.name for notebook in course.source(other).glob("*.ipynb")]
        return sum(count for name, count in names.items() if original_of(name, masters))

    likeliest = max(course.assignments(), key=named_after)
    if named_after(likeliest) > max(2 * named_after(assignment), names.total() / 2, 1):
        raise InputError(
            f"{path.name} seems to hold {likeliest}, not {assignment}: most of its notebooks are "
            "named so. Nothing was imported; --replace overrules."
        )


def _check_sheet(sheet: GradeSheet, download: Download) -> None:
    if FOLDER in (sheet.service, download.service):
        return
    if sheet.service is not download.service:
        raise InputError(
            f"The submissions come from {download.service.title}, but {sheet.file} comes from "
            f"{sheet.service.title}. Get the sheet from {download.service.sheet_help}."
        )
    sheet.require_any({one.key for one in download.handins if not one.kind.startswith(ANONYMOUS)})


def _enter(history: History, download: Download) -> Iterator[Submitter]:
    """The download's submitters, as the history now has them."""
    # Canvas names the same upload in another way once grading is no longer anonymous.
    by_upload = {attempt.serial: one for one in history.submitters.values() for attempt in one.seen}
    for handin in download.handins:
        one = Submitter(handin.kind, handin.key, handin.name, download.service.match_names)
        serial = handin.parcels[-1].serial
        known = by_upload.get(serial) if serial and one.label not in history.submitters else None
        if known and known.kind.startswith(ANONYMOUS):
            del history.submitters[known.label]
            known.kind, known.key = one.kind, one.key
            one = known
        elif known and one.kind.startswith(ANONYMOUS):
            one = known
        one = history.submitters.setdefault(one.label, one)
        one.name = handin.name or one.name
        yield one


def _place(
    placer: Placer,
    one: Submitter,
    handin: Handin,
    listed_time: str,
    released: Sequence[str],
    report: ImportReport,
) -> None:
    line = Imported(one.student, one.key, one.name, "" if one.rival else one.doubt)
    if one.rival:
        line.notes.append(
            f"{one.rival} has {two_submissions(placer.course, placer.assignment, one)}"
        )
    for parcel in handin.parcels:
        work = lay_out(parcel.files, released)
        attempt = Attempt(digest(work.files), stamp(parcel.time), parcel.late, parcel.serial)
        folder = placer.course.submitted(one.student, placer.assignment)
        if parcel is not handin.parcels[-1]:
            folder = placer.keep(one, attempt, work.files)
        else:
            if listed_time and not attempt.time:
                _take_listed_time(one, attempt, listed_time, placer.force, line)
            line.outcome = placer.place(one, attempt, work.files)
            if line.outcome is Outcome.OLDER:
                folder = placer.earlier_folder(one, attempt)
            else:
                one.feedback, line.time, line.late = parcel.feedback, attempt.time, attempt.late
                line.notes += [
                    f"their own {name.removeprefix('student-')} is not trusted, and is now {name}"
                    for name in work.files
                    if name.lower().removeprefix("student-") in RECEIPTS
                ]
                if not any(map(is_notebook, work.files)):
                    line.notes.append(_no_notebook(list(work.files), line))
        shown = short_path(placer.course, folder)
        line.files |= {origin: f"{shown}/{name}" for origin, name in work.origins.items()}
        report.left_out += work.left_out
    report.students.append(line)


def _take_listed_time(
    one: Submitter, attempt: Attempt, time: str, force: bool, line: Imported
) -> None:
    """A sheet's time is that of whichever attempt was the last when the sheet was downloaded."""
    others = [seen for seen in one.seen if seen.digest != attempt.digest]
    superseded = (
        one.current and one.current.digest != attempt.digest and len(others) < len(one.seen)
    )
    if superseded and not force:
        return
    if force or all(seen.time < time for seen in others):
        attempt.time = time
    elif not (one.current and one.current.time and one.current.digest == attempt.digest):
        line.notes.append("the sheet's time is an earlier attempt's; import with a new --roster")


def _no_notebook(files: list[str], line: Imported) -> str:
    note = f"no notebook among {', '.join(files[:3])}" if files else "no file could be placed"
    earlier = [path for path in line.files.values() if is_notebook(path)]
    return f"{note}; an earlier attempt has {earlier[-1]}" if earlier else note


def _missing(register: Register, assignment: str, listed: set[str]) -> list[str]:
    submitters = register.course.submitters(assignment)
    return sorted((listed or register.roster.people.keys()) - set(submitters))
