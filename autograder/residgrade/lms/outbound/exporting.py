"""``residgrade export``: scores into the LMS's own sheet, and feedback into its archive."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from residgrade.common.files import require_replaceable, write_atomically
from residgrade.common.wording import number, some
from residgrade.course import Course
from residgrade.course.roster import Person
from residgrade.gradebook.results import Status, StudentResult
from residgrade.gradebook.spreadsheet import as_text, grade_table, why_no_score
from residgrade.lms.gradesheet import GradeSheet, sheet_path
from residgrade.lms.history import Export, History
from residgrade.lms.outbound.columns import choose_column, identity, read_maximum, scale_factor
from residgrade.lms.outbound.feedback_zip import feedback_prefixes, write_feedback_zip
from residgrade.lms.outbound.scores import results_and_doubts
from residgrade.lms.outbound.upload import Closed, UploadFile
from residgrade.lms.outstanding import scores_digest
from residgrade.lms.people.listings import submitters_by_row
from residgrade.lms.people.ownership import settle_owners
from residgrade.lms.people.register import Register, open_register
from residgrade.lms.reports import ExportReport, NeedsSheet, describe_doubt
from residgrade.lms.services.base import Service
from residlab.errors import InputError


def export_table(
    course: Course, assignment: str, output: Path | None, roster: Path | None = None
) -> tuple[bytes, ExportReport]:
    """The plain CSV, which is also written to ``output`` if there is one."""
    if output:
        check_output(output, roster)
    with course.lock():
        if roster:
            with open_register(course) as register:
                _take_sheet(register, GradeSheet.read(roster), assignment, is_new=True)
        results, doubts = results_and_doubts(course, assignment)
        rows = [
            _held(one, doubts[one.student]) if one.student in doubts else one for one in results
        ]
        data = as_text(grade_table(rows)).encode()
        report = ExportReport(assignment, "csv", str(output or ""))
        report.written = {one.student: one.score for one in rows if one.score is not None}
        report.excused = [one.student for one in rows if one.status is Status.EXCUSED]
        report.blank = {
            one.student: why_no_score(one) for one in rows if one.score is None and not one.override
        }
        if output:
            write_atomically(output, data)
            _record(course, report, Export(report.file, time.time(), scores_digest(results)))
    return data, report


def _held(result: StudentResult, doubt: str) -> StudentResult:
    return replace(result, status=Status.HELD, notes=(doubt,), questions=(), override=None)


def export_sheet(
    course: Course,
    assignment: str,
    service: Service,
    output: Path,
    *,
    roster: Path | None = None,
    column: str | None = None,
    scale: bool | None = None,
) -> ExportReport:
    """Fill in the LMS's sheet. ``scale`` says what to do if its maximum is not ours."""
    check_output(output, roster, tabs="\t" in service.separators)
    with course.lock():
        sheet = _find_sheet(course, assignment, service, roster)
        with open_register(course) as register:
            history = register.histories[assignment]
            submitters = [
                one for one in history.submitters.values() if one.kind == service.kind(assignment)
            ]
            sheet.require_any(submitters)
            own = bool(roster) or sheet_path(course, service, assignment).exists()
            chosen = choose_column(sheet, assignment, register.histories, column, own)
            students = _take_sheet(register, sheet, assignment, is_new=bool(roster))
        results, doubts = results_and_doubts(course, assignment)
        if all(result.status is Status.MISSING for result in results):
            raise InputError(f"{assignment} has no submissions. Run `residgrade import` first.")
        factor = scale_factor(sheet, chosen, results[0].points, scale)
        report = ExportReport(assignment, service.name, str(output), chosen.title, factor)
        upload, last = UploadFile(sheet, chosen, output.suffix), history.exports.get(service.name)
        sent = last.grades if last and last.column == identity(chosen) else {}

        by_student = {one.student: one for one in results}
        for at, student in students.items():
            result = by_student.get(student, StudentResult(student, Status.MISSING, 0))
            upload.restore_zeros(at, register.roster.people.get(student, Person()))
            _fill_row(upload, at, result, doubts.get(student), sent, report)
        _list_unlisted(course, results, set(students.values()), history, sheet, report)
        _add_notes(upload, results, last, bool(register.moved), report)

        write_atomically(output, upload.to_bytes())
        if service.feedback_help:
            prefixes = feedback_prefixes(sheet, students, submitters)
            write_feedback_zip(course, history, prefixes, results, report)
        record = Export(report.file, time.time(), scores_digest(results), identity(chosen))
        record.grades = sent | report.written | dict.fromkeys(report.excused)
        record.excused_there = report.excused_there
        _record(course, report, record)
    return report


def check_output(output: Path, roster: Path | None, tabs: bool = False) -> None:
    if roster and output.exists() and output.samefile(roster):
        raise InputError(f"{output} is the downloaded sheet. Give the new file another name.")
    suffix = output.suffix.lower()
    if suffix in (".xlsx", ".zip", ".ipynb") or (suffix == ".xls" and not tabs):
        raise InputError(f"The grades are written as CSV. Call the file {output.stem}.csv.")
    require_replaceable(output, ".csv", ".tsv", ".txt", ".xls")


def _find_sheet(
    course: Course, assignment: str, service: Service, roster: Path | None
) -> GradeSheet:
    sheet = (
        GradeSheet.read(roster) if roster else GradeSheet.remembered(course, service, assignment)
    )
    advice = f"Get it from {service.sheet_help}, and add --roster FILE."
    if sheet is None:
        raise NeedsSheet(f"The grades go into {service.title}'s own sheet. {advice}")
    if sheet.service is not service:
        raise NeedsSheet(f"{sheet.file} is not {service.title}'s grade sheet. {advice}")
    return sheet


def _take_sheet(
    register: Register, sheet: GradeSheet, assignment: str, is_new: bool
) -> dict[int, str]:
    """Take in the sheet, and give the student of each row."""
    students = register.take_sheet(sheet, assignment, is_new)
    if is_new:
        register.refuse_other_worksheet(sheet, assignment)
        sheet.remember(register.course, assignment)
    settle_owners(register)
    # Under blind marking, a row has only the provisional id of its work.
    submitters = submitters_by_row(register.histories[assignment])
    for at in sheet.students.keys() - students.keys():
        if one := submitters.get(sheet.label(at, assignment)):
            students[at] = one.student
    return dict(sorted(students.items()))


def _fill_row(
    upload: UploadFile,
    at: int,
    result: StudentResult,
    doubt: str | None,
    sent: Mapping[str, float | None],
    report: ExportReport,
) -> None:
    """``sent`` holds what earlier exports told the LMS."""
    student, closed, old = result.student, upload.why_closed(at), upload.old_score(at)
    we_excused = student in sent and sent[student] is None
    if closed is Closed.EXCUSED and we_excused:
        closed = None  # ours to give, and so ours to take back
    elif closed is Closed.EXCUSED:
        report.excused_there.append(student)
    if result.status is Status.EXCUSED and not closed:
        upload.excuse(at)
        (report.excused if upload.sheet.service.excused else report.to_excuse).append(student)
    elif closed or doubt or result.score is None:
        report.blank[student] = closed or doubt or why_no_score(result)
        if old is not None:
            report.blank[student] += f" (the sheet's {number(old)} stays)"
        elif student in sent and not closed:
            earlier = "excuse" if we_excused else number(sent[student])
            report.blank[student] += f" (an earlier export's {earlier} stays)"
    else:
        score = report.written[student] = round(result.score * report.scale + 1e-9, 2)
        upload.fill(at, score, result)
        maximum = read_maximum(upload.column)
        if maximum is not None and score > maximum:
            report.remarks[student] = f"{number(score)} is over the maximum; the LMS may refuse it"
        elif old is not None and old != score:
            report.remarks[student] = f"{number(score)} replaces the sheet's {number(old)}"


def _list_unlisted(
    course: Course,
    results: Sequence[StudentResult],
    listed: set[str],
    history: History,
    sheet: GradeSheet,
    report: ExportReport,
) -> None:
    holders = history.holders()
    for result in results:
        if result.student not in listed and result.status is not Status.MISSING:
            one = holders.get(result.student)
            doubt = (
                f" ({describe_doubt(course, report.assignment, one)})" if one and one.doubt else ""
            )
            has = "a score set by hand" if result.override else "work"
            report.blank[result.student] = f"has {has}, but no row in {sheet.file}{doubt}"


def _add_notes(
    upload: UploadFile,
    results: Sequence[StudentResult],
    last: Export | None,
    has_moved: bool,
    report: ExportReport,
) -> None:
    sheet, service = upload.sheet, upload.sheet.service
    # Personal homework is held until a roster says which ids are the student's own.
    waiting = {Status.UNGRADED, Status.HELD} if has_moved else {Status.UNGRADED}
    if any(one.status in waiting for one in results):
        report.notes.append(f"Run `residgrade grade {report.assignment}`, and export again.")
    if read_maximum(upload.column) is None:
        points = number(results[0].points)
        report.notes.append(f"{sheet.file} gives no maximum. The scores are out of {points}.")
    if (days := int(time.time() - sheet.downloaded) // 86_400) > 1:
        report.notes.append(
            f"{sheet.file} is {days} days old. Anyone excused in {service.title} since then is "
            "not known here, and would get a grade."
        )
    sent = [one for one in results if one.student in report.written]
    penalised = [one.student for one in sent if one.late_penalty and not one.override]
    if penalised and service.penalty_help:
        report.notes.append(
            f"Late penalties are already taken off for {some(penalised)}. {service.penalty_help}"
        )
    if last and last.time > sheet.downloaded and service.correction_help:
        changed = [who for who, old in last.grades.items() if report.written.get(who, old) != old]
        news = (
            f"This corrects {some(changed)}."
            if changed
            else "Grades were exported from this sheet before."
        )
        report.notes.append(f"{news} {service.correction_help}")


def _record(course: Course, report: ExportReport, export: Export) -> None:
    history = History.load(course, report.assignment)
    history.exports[report.target] = export
    history.save(course)
