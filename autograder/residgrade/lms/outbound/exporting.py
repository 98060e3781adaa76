"""``residgrade export``: scores into the LMS's own sheet, and feedback into its archive."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from residgrade.course import Course
from residgrade.course.roster import Person
from residgrade.files import digest, require_replaceable, write_atomically
from residgrade.gradebook.ledger import load_results, load_schedule
from residgrade.gradebook.results import Status, StudentResult
from residgrade.gradebook.spreadsheet import as_text, grade_table, why_no_score
from residgrade.lms.history import Export, History
from residgrade.lms.inbound.placing import Placer, stamp
from residgrade.lms.outbound.columns import choose_column, identity, read_maximum, scale_factor
from residgrade.lms.outbound.form import Form
from residgrade.lms.outbound.returning import write_feedback_zip
from residgrade.lms.people.register import Register, open_register, two_submissions
from residgrade.lms.reports import ExportReport
from residgrade.lms.service import Service
from residgrade.lms.sheet import GradeSheet, sheet_path
from residgrade.wording import number
from residlab.errors import InputError

FRESH_HOURS = 24


def scores_digest(results: Sequence[StudentResult]) -> str:
    return digest({one.student: one.score for one in results if one.score is not None})


def export_table(
    course: Course, assignment: str, output: Path | None, roster: Path | None = None
) -> tuple[bytes, ExportReport]:
    """The plain CSV, which is also written to ``output`` if there is one."""
    if output:
        _check_output(output, roster)
    with course.lock():
        if roster:
            with open_register(course) as register:
                _enrol(register, GradeSheet.read(roster), assignment, is_new=True)
        results = load_results(course, assignment)
        data = as_text(grade_table(results)).encode()
        report = ExportReport(assignment, "csv", str(output or ""))
        report.written = {one.student: one.score for one in results if one.score is not None}
        report.blank = {one.student: why_no_score(one) for one in results if one.score is None}
        if output:
            write_atomically(output, data)
            _record(course, report, results, "")
    return data, report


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
    _check_output(output, roster, tabs="\t" in service.separators)
    with course.lock():
        sheet = _find_sheet(course, assignment, service, roster)
        with open_register(course) as register:
            history = register.histories[assignment]
            kind = service.kind(assignment)
            sheet.require_any({one.key for one in history.submitters.values() if one.kind == kind})
            own = bool(roster) or sheet_path(course, service, assignment).exists()
            chosen = choose_column(sheet, assignment, register.histories, column, own)
            students = _enrol(register, sheet, assignment, is_new=bool(roster))
        withheld = _withheld(course, history, sheet)
        results = load_results(course, assignment)
        if all(result.status is Status.MISSING for result in results):
            raise InputError(f"{assignment} has no submissions. Run `residgrade import` first.")
        factor = scale_factor(sheet, chosen, results[0].points, scale)
        report = ExportReport(assignment, service.name, str(output), chosen.title, factor)
        form = Form(sheet, chosen, output.suffix)
        for at, student in students.items():
            form.restore_zeros(at, register.roster.people.get(student, Person()))
        _fill(form, students, results, withheld, report)
        _list_strangers(results, set(students.values()), history, sheet, report)
        stale = _why_stale(sheet, assignment, register.histories)
        if stale:
            report.notes.append(
                f"{sheet.file} {stale}, so the file holds only the new grades. "
                f"Anyone excused in {service.title} since then is not known here."
            )
        # Personal homework is held until a roster says which ids are the student's own.
        waiting = {Status.UNGRADED, Status.HELD} if register.moved else {Status.UNGRADED}
        if any(one.status in waiting for one in results):
            report.notes.append(f"Run `residgrade grade {assignment}`, and export again.")
        if read_maximum(chosen) is None:
            points = number(results[0].points)
            report.notes.append(f"{sheet.file} gives no maximum. The scores are out of {points}.")
        write_atomically(output, form.to_bytes(only_new_grades=bool(stale)))
        if service.feedback_help:
            write_feedback_zip(course, history, kind, results, report)
        _record(course, report, results, identity(chosen))
    return report


def _check_output(output: Path, roster: Path | None, tabs: bool = False) -> None:
    if roster and output.exists() and output.samefile(roster):
        raise InputError(f"{output} is the downloaded sheet. Give the new file another name.")
    if output.suffix.lower() in (".xlsx", ".zip", ".ipynb", *(() if tabs else (".xls",))):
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
        raise InputError(f"The grades go into {service.title}'s own sheet. {advice}")
    if sheet.service is not service:
        raise InputError(f"{sheet.file} is not {service.title}'s grade sheet. {advice}")
    return sheet


def _enrol(register: Register, sheet: GradeSheet, assignment: str, is_new: bool) -> dict[int, str]:
    students = register.learn(sheet, assignment, is_new)
    try:
        register.settle()
    finally:
        register.save()
    if is_new:
        sheet.remember(register.course, assignment)
    submitters, kind = register.histories[assignment].submitters, sheet.service.kind(assignment)
    for at, person in sheet.students.items():
        if at not in students and (one := submitters.get(f"{kind}:{person.ids.get('key')}")):
            students[at] = one.student
    return students


def _withheld(course: Course, history: History, sheet: GradeSheet) -> dict[str, str]:
    """The students whose score may not be for the work that counts. Fills in unknown times."""
    times = sheet.submission_times(history.assignment, course.timezone)
    has_deadline = bool(times) and load_schedule(course, history.assignment).due is not None
    placer, reasons = Placer(course, history), {}
    for one in history.submitters.values():
        moment, current = times.get(one.label), one.current
        if one.rival:
            reasons[one.rival] = two_submissions(course, history.assignment, one)
        elif moment and current and course.submitted(one.student, history.assignment).exists():
            ours = current.moment.timestamp() if current.moment else one.imported
            if moment.timestamp() > ours:
                reasons[one.student] = "submitted again since the import; import a new download"
            elif has_deadline and not current.time:
                if all(seen.time < stamp(moment) for seen in one.seen):
                    placer.retime(one, replace(current, time=stamp(moment)))
                else:
                    reasons[one.student] = "the sheet is older than the submission; get a new one"
    history.save(course)
    return reasons


def _fill(
    form: Form,
    students: Mapping[int, str],
    results: Sequence[StudentResult],
    withheld: Mapping[str, str],
    report: ExportReport,
) -> None:
    by_student = {result.student: result for result in results}
    maximum = read_maximum(form.column)
    for at, student in students.items():
        result = by_student.get(student, StudentResult(student, Status.MISSING, 0))
        reason, old = form.why_closed(at) or withheld.get(student), form.old_score(at)
        if reason or result.score is None:
            kept = "" if old is None else f" (the sheet's {number(old)} stays)"
            report.blank[student] = (reason or why_no_score(result)) + kept
            continue
        score = report.written[student] = round(result.score * report.scale + 1e-9, 2)
        form.fill(at, score, result)
        if maximum is not None and score > maximum:
            report.remarks[student] = f"{number(score)} is over the maximum; the LMS may refuse it"
        elif old is not None and old != score:
            report.remarks[student] = f"{number(score)} replaces the sheet's {number(old)}"


def _list_strangers(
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
            doubt = f" ({one.doubt})" if one and one.doubt else ""
            report.blank[result.student] = f"has work, but no row in {sheet.file}{doubt}"


def _why_stale(sheet: GradeSheet, assignment: str, histories: Mapping[str, History]) -> str:
    """Uploading an old sheet whole would undo every grade that was entered since."""
    others = set() if sheet.service.per_assignment else histories.keys() - {assignment}
    for name in sorted(others):
        export = histories[name].exports.get(sheet.service.name)
        if export and export.time > sheet.downloaded:
            return f"was downloaded before {name}'s grades were exported"
    return "was given over a day ago" if time.time() - sheet.given > FRESH_HOURS * 3600 else ""


def _record(
    course: Course, report: ExportReport, results: Sequence[StudentResult], column: str
) -> None:
    history = History.load(course, report.assignment)
    history.exports[report.target] = Export(
        report.file, time.time(), scores_digest(results), column
    )
    history.save(course)
