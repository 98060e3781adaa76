"""``residgrade import``: an LMS's download into nbgrader's ``submitted/`` folder."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from residgrade.common.files import digest
from residgrade.course import Course
from residgrade.course.groups import AssignmentGroups, groups
from residgrade.course.names import is_notebook, original_of
from residgrade.course.submissions import RECEIPTS
from residgrade.lms.attempts import Placement, Placer, attempts_folder
from residgrade.lms.gradesheet import GradeSheet
from residgrade.lms.history import AttemptRecord, History, Listing, Submitter
from residgrade.lms.inbound.archive import open_archive
from residgrade.lms.inbound.download import (
    AttemptFiles,
    Download,
    SubmitterFiles,
    read_download,
)
from residgrade.lms.inbound.layout import lay_out
from residgrade.lms.outstanding import undecided_groups
from residgrade.lms.people.listings import listed_submissions, store_listings
from residgrade.lms.people.matching import Matcher
from residgrade.lms.people.ownership import settle_owners
from residgrade.lms.people.register import Register, open_register
from residgrade.lms.reports import Imported, ImportReport, describe_doubt, short_path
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
        listed = register.take_sheet(sheet, assignment) if sheet else {}
        clues = _clues(register, history, released, sheet)
        download = read_download(archive, clues, course.timezone, service, zipped=path.is_file())
        submitters = list(_add_submitters(history, download))
        if not replace:
            _refuse_other_assignment(course, assignment, path, download)
        if sheet:
            _check_sheet(sheet, download, submitters)
            register.refuse_other_worksheet(sheet, assignment)
        elif remembered := GradeSheet.remembered(course, download.service, assignment):
            history.listings |= remembered.listings(assignment, course.timezone)
        for key, student in matches:
            register.match(assignment, key, student)

        # Nothing is written before here, so a refused import leaves no trace.
        if sheet:
            sheet.remember(course, assignment)
        if download.service is not FOLDER:
            history.service, history.title = download.service.name, download.title
        settle_owners(register)
        report = ImportReport(assignment, download.service.name, left_out=download.left_out)
        placer, listings = Placer(course, history, replace), listed_submissions(history)
        for submitter, files in zip(submitters, download.submitters, strict=True):
            _place(placer, submitter, files, listings.get(submitter.label), released, report)
            if progress:
                progress(len(report.students), len(submitters))
        history.save(course)
        store_listings(course, history, Matcher(register.roster).student_with)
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
        is_student=lambda typed: bool(matcher.by_typed_id.find(typed)),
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
        PurePosixPath(file.path).name
        for submitter in download.submitters
        for file in submitter.attempts[-1].files
        if is_notebook(file.path)
    )

    def named_after(other: str) -> int:
        masters = [notebook.name for notebook in course.source(other).glob("*.ipynb")]
        return sum(count for name, count in names.items() if original_of(name, masters))

    likeliest = max(course.assignments(), key=named_after)
    theirs, ours = named_after(likeliest), named_after(assignment)
    if theirs > 1 and theirs > names.total() / 2 and theirs > 2 * ours:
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
    if named := [one for one in submitters if not one.is_anonymous]:
        sheet.require_any(named)


def _add_submitters(history: History, download: Download) -> Iterator[Submitter]:
    """The download's submitters, as the history now has them."""
    by_serial = {attempt.serial: one for one in history.submitters.values() for attempt in one.seen}
    for files in download.submitters:
        submitter = Submitter(files.kind, files.key, files.name, download.service.match_names)
        is_new = submitter.label not in history.submitters
        if is_new and (known := _known_by_upload(submitter, files.attempts[-1], by_serial)):
            if not submitter.is_anonymous:
                del history.submitters[known.label]
                known.kind, known.key = submitter.kind, submitter.key
            submitter = known
        submitter = history.submitters.setdefault(submitter.label, submitter)
        submitter.name = files.name or submitter.name
        yield submitter


def _known_by_upload(
    submitter: Submitter, attempt: AttemptFiles, by_serial: dict[int, Submitter]
) -> Submitter | None:
    """The submitter under whose id an earlier download gave this very file."""
    if not attempt.serial:
        return None
    # Canvas names it in another way once grading is no longer anonymous.
    known = by_serial.get(attempt.serial)
    if known and (known.is_anonymous or submitter.is_anonymous):
        return known
    # Without a roster, "team_101_1101_9001_hw.ipynb" was read as user 101's upload number 1101.
    known = by_serial.get(int(submitter.key)) if submitter.key.isdecimal() else None
    if known and known.feedback and attempt.feedback.startswith(known.feedback):
        for misread in filter(None, [known.current, *known.seen]):
            misread.serial = 0
        return known
    return None


def _place(
    placer: Placer,
    submitter: Submitter,
    files: SubmitterFiles,
    listing: Listing | None,
    released: Sequence[str],
    report: ImportReport,
) -> None:
    """Place one submitter's last attempt, keep their earlier ones, and report it."""
    course, assignment = placer.course, placer.assignment
    line = Imported(submitter.student, submitter.key, submitter.name, reason=submitter.doubt)
    doubt = describe_doubt(course, assignment, submitter)
    if submitter.rival:
        line.notes.append(f"{submitter.rival} has {doubt}")
    else:
        line.doubt = doubt
    for sent in files.attempts:
        work = lay_out(sent.files, released)
        time = sent.time.isoformat() if sent.time else ""
        attempt = AttemptRecord(digest(work.files), time, sent.late, sent.serial)
        folder = course.submitted(submitter.student, assignment)
        if sent is not files.attempts[-1]:
            folder = placer.keep(submitter, attempt, work.files)
        else:
            if listing and not attempt.time:
                _take_listing(submitter, attempt, listing, placer.replacing, line)
            line.outcome = placer.place(submitter, attempt, work.files)
            if line.outcome is Placement.OLDER:
                folder = placer.earlier_folder(submitter.student, attempt)
            else:
                submitter.feedback = sent.feedback
                _report_attempt(attempt, list(work.files), line)
        shown = short_path(course, folder)
        line.files |= {origin: f"{shown}/{name}" for origin, name in work.origins.items()}
        report.left_out += work.left_out
    report.students.append(line)


def _take_listing(
    submitter: Submitter, attempt: AttemptRecord, listing: Listing, replacing: bool, line: Imported
) -> None:
    """Give an attempt the sheet's time, unless that is another attempt's.

    A sheet speaks of whichever attempt was the last when the sheet was downloaded.
    """
    current = submitter.current
    is_in_place = current is not None and current.digest == attempt.digest
    was_imported = any(seen.digest == attempt.digest for seen in submitter.seen)
    was_replaced = was_imported and current is not None and not is_in_place
    others = [seen for seen in submitter.seen if seen.digest != attempt.digest]
    is_after_others = all(seen.time < listing.submitted for seen in others)
    has_time = is_in_place and current is not None and bool(current.time)
    if replacing or (is_after_others and not was_replaced):
        attempt.time, attempt.draft = listing.submitted, listing.draft
    elif not was_replaced and not has_time:
        line.notes.append("the sheet's time is an earlier attempt's; import with a new --roster")


def _report_attempt(attempt: AttemptRecord, files: list[str], line: Imported) -> None:
    line.time, line.late, line.draft = attempt.time, attempt.late, attempt.draft
    for name in files:
        if (own := name.removeprefix("student-")).lower() in RECEIPTS:
            line.notes.append(f"their own {own} is not trusted, and is now {name}")
    if not any(map(is_notebook, files)):
        line.notes.append(_no_notebook(files, line))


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
    by_student = {one.student: one for one in register.histories[assignment].submitters.values()}
    for line in report.students:
        counting = folder_of.get(line.student)
        if line.student in named and counting not in (None, line.student):
            line.notes.append(f"does not count, as the group's work is {counting}'s")
        submitter = by_student[line.student]
        if submitter.rival and submitter.label in register.roster.matches:
            line.notes.append(f"if it is not {submitter.rival}'s, add --match {line.key}=auto")
        name = people[line.student].name if line.student in people else ""
        if not counting and name and line.name and service.names_group(line.name, name):
            report.unknown_groups.append(line.name)
    report.undecided_groups = undecided_groups(course, assignment)
    if (earlier := attempts_folder(course, "", assignment)).exists():
        report.earlier_attempts = short_path(course, earlier)
