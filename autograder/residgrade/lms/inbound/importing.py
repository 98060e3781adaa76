"""``residgrade import``: an LMS's download into nbgrader's ``submitted/`` folder."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from residgrade.common.files import digest
from residgrade.course import Course
from residgrade.course.groups import AssignmentGroups, groups
from residgrade.course.names import is_notebook, original_of
from residgrade.course.submissions import RECEIPTS
from residgrade.lms.attempts import attempts_folder
from residgrade.lms.gradesheet import GradeSheet
from residgrade.lms.history import AttemptRecord, History, Listing, Submitter
from residgrade.lms.inbound.archive import open_archive
from residgrade.lms.inbound.download import (
    ANONYMOUS,
    AttemptFiles,
    Download,
    SubmitterFiles,
    read_download,
)
from residgrade.lms.inbound.layout import lay_out
from residgrade.lms.inbound.placing import Placer
from residgrade.lms.outstanding import undecided_groups
from residgrade.lms.people.listings import publish_listings
from residgrade.lms.people.matching import Matcher
from residgrade.lms.people.register import Register, open_register
from residgrade.lms.reports import Imported, ImportReport, Placement, describe_doubt, short_path
from residgrade.lms.services import FOLDER
from residgrade.lms.services.base import Clues, Service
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
        clues = _clues(register, history, released, sheet)
        download = read_download(archive, clues, course.timezone, service, zipped=path.is_file())
        submitters = list(_enter(history, download))
        if not replace:
            _refuse_other_assignment(course, assignment, path, download)
        if sheet:
            _check_sheet(sheet, download, submitters)
            register.require_own(sheet, assignment)
        elif remembered := GradeSheet.remembered(course, download.service, assignment):
            history.listings |= remembered.listings(assignment, course.timezone)
        register.tie(assignment, matches)

        # Nothing is written before here, so a refused import leaves no trace.
        if sheet:
            sheet.remember(course, assignment)
        if download.service is not FOLDER:
            history.service, history.title = download.service.name, download.title
        register.settle()
        report = ImportReport(assignment, download.service.name, left_out=download.left_out)
        placer, listings = Placer(course, history, replace), history.submissions_listed()
        for one, files in zip(submitters, download.submitters, strict=True):
            _place(placer, one, files, listings.get(one.label), released, report)
            if progress:
                progress(len(report.students), len(submitters))
        history.save(course)
        publish_listings(course, history, Matcher(register.roster))
        _report_class(register, download.service, set(listed.values()), report)
    return report


def _clues(
    register: Register, history: History, released: Sequence[str], sheet: GradeSheet | None
) -> Clues:
    matcher = Matcher(register.roster)

    def listed_name(kind: str, key: str) -> str | None:
        student = matcher.student_with(f"{kind}:{key}")
        return register.roster.people[student].name if student else None

    return Clues(
        history.assignment,
        released,
        is_student=lambda typed: bool(matcher.typed.find(typed)),
        assignments=list(register.histories),
        expected=sheet.service.name if sheet else history.service,
        listed_name=listed_name,
    )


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
        for submitter in download.submitters
        for _, file, _ in submitter.attempts[-1].files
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


def _check_sheet(sheet: GradeSheet, download: Download, submitters: list[Submitter]) -> None:
    if FOLDER in (sheet.service, download.service):
        return
    if sheet.service is not download.service:
        raise InputError(
            f"The submissions come from {download.service.title}, but {sheet.file} comes from "
            f"{sheet.service.title}. Get the sheet from {download.service.sheet_help}."
        )
    if named := [one for one in submitters if not one.kind.startswith(ANONYMOUS)]:
        sheet.require_any(named)


def _enter(history: History, download: Download) -> Iterator[Submitter]:
    """The download's submitters, as the history now has them."""
    by_serial = {attempt.serial: one for one in history.submitters.values() for attempt in one.seen}
    for files in download.submitters:
        one = Submitter(files.kind, files.key, files.name, download.service.match_names)
        if one.label not in history.submitters and (
            known := _same_upload(one, files.attempts[-1], by_serial)
        ):
            if not one.kind.startswith(ANONYMOUS):
                del history.submitters[known.label]
                known.kind, known.key = one.kind, one.key
            one = known
        one = history.submitters.setdefault(one.label, one)
        one.name = files.name or one.name
        yield one


def _same_upload(
    one: Submitter, attempt: AttemptFiles, by_serial: dict[int, Submitter]
) -> Submitter | None:
    """The submitter under whose id an earlier download gave this very file."""
    if not attempt.serial:
        return None
    # Canvas names it in another way once grading is no longer anonymous.
    known = by_serial.get(attempt.serial)
    if known and (known.kind.startswith(ANONYMOUS) or one.kind.startswith(ANONYMOUS)):
        return known
    # Without a roster, the number in "team_101" passes for the user's, and that for the file's.
    known = by_serial.get(int(one.key)) if one.key.isdecimal() else None
    if known and known.feedback and attempt.feedback.startswith(known.feedback):
        for misread in [known.current, *known.seen]:
            if misread:
                misread.serial = 0
        return known
    return None


def _place(
    placer: Placer,
    one: Submitter,
    files: SubmitterFiles,
    listing: Listing | None,
    released: Sequence[str],
    report: ImportReport,
) -> None:
    course, assignment = placer.course, placer.assignment
    line = Imported(one.student, one.key, one.name, reason=one.doubt)
    if one.rival:
        line.notes.append(f"{one.rival} has {describe_doubt(course, assignment, one)}")
    elif one.doubt:
        line.doubt = describe_doubt(course, assignment, one)
    for sent in files.attempts:
        work = lay_out(sent.files, released)
        time = sent.time.isoformat() if sent.time else ""
        attempt = AttemptRecord(digest(work.files), time, sent.late, sent.serial)
        folder = course.submitted(one.student, assignment)
        if sent is not files.attempts[-1]:
            folder = placer.keep(one, attempt, work.files)
        else:
            if listing and not attempt.time:
                _take_listing(one, attempt, listing, placer.force, line)
            line.outcome = placer.place(one, attempt, work.files)
            if line.outcome is Placement.OLDER:
                folder = placer.earlier_folder(one.student, attempt)
            else:
                one.feedback = sent.feedback
                line.time, line.late, line.draft = attempt.time, attempt.late, attempt.draft
                line.notes += [
                    f"their own {name.removeprefix('student-')} is not trusted, and is now {name}"
                    for name in work.files
                    if name.lower().removeprefix("student-") in RECEIPTS
                ]
                if not any(map(is_notebook, work.files)):
                    line.notes.append(_no_notebook(list(work.files), line))
        shown = short_path(course, folder)
        line.files |= {origin: f"{shown}/{name}" for origin, name in work.origins.items()}
        report.left_out += work.left_out
    report.students.append(line)


def _take_listing(
    one: Submitter, attempt: AttemptRecord, listing: Listing, force: bool, line: Imported
) -> None:
    """A sheet speaks of whichever attempt was the last when the sheet was downloaded."""
    others = [seen for seen in one.seen if seen.digest != attempt.digest]
    is_in_place = one.current is not None and one.current.digest == attempt.digest
    was_replaced = one.current is not None and not is_in_place and len(others) < len(one.seen)
    if was_replaced and not force:
        return
    if force or all(seen.time < listing.submitted for seen in others):
        attempt.time, attempt.draft = listing.submitted, listing.draft
    elif not (is_in_place and one.current and one.current.time):
        line.notes.append("the sheet's time is an earlier attempt's; import with a new --roster")


def _no_notebook(files: list[str], line: Imported) -> str:
    note = f"no notebook among {', '.join(files[:3])}" if files else "no file could be placed"
    earlier = [path for path in line.files.values() if is_notebook(path)]
    return f"{note}; an earlier attempt has {earlier[-1]}" if earlier else note


def _report_class(
    register: Register, service: Service, listed: set[str], report: ImportReport
) -> None:
    """Add what holds for the whole class, now that the work is in place."""
    course, assignment, people = register.course, report.assignment, register.roster.people
    report.students.sort(key=lambda line: line.student)
    report.moved, report.groups = register.moved, groups(course, assignment)
    folder_of = {member: folder for folder, members in report.groups.items() for member in members}
    submitters = set(course.submitters(assignment))
    report.missing = sorted(
        student for student in listed or people if folder_of.get(student, student) not in submitters
    )
    named = {
        one for group in AssignmentGroups.load(course, assignment).named for one in group.members
    }
    for line in report.students:
        counting = folder_of.get(line.student)
        if line.student in named and counting not in (None, line.student):
            line.notes.append(f"does not count, as the group's work is {counting}'s")
        name = people[line.student].name if line.student in people else ""
        if not counting and name and line.name and service.names_group(line.name, name):
            report.unknown_groups.append(line.name)
    report.undecided_groups = undecided_groups(course, assignment)
    if (earlier := attempts_folder(course, "", assignment)).exists():
        report.earlier_attempts = short_path(course, earlier)
