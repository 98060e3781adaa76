"""The results that every export starts from, and the doubts that keep a score out of it."""

from dataclasses import replace
from datetime import datetime

from residgrade.course import Course
from residgrade.course.groups import groups
from residgrade.gradebook.ledger import load_schedule
from residgrade.gradebook.mirror import final_results
from residgrade.gradebook.results import Status, StudentResult
from residgrade.lms.attempts import Placer
from residgrade.lms.history import History
from residgrade.lms.outstanding import contested
from residgrade.lms.people.listings import listed_submissions


def results_and_doubts(
    course: Course, assignment: str
) -> tuple[list[StudentResult], dict[str, str]]:
    """A doubt says, by student, why their score may be for other work than that which counts."""
    with course.lock():
        outdated = _apply_listed_times(course, History.load(course, assignment))
        results = final_results(course, assignment)
    # A score set by hand settles which work counts, but not work that came after it.
    settled = {result.student for result in results if result.override}
    excused = {result.student for result in results if result.status is Status.EXCUSED}
    rivalries = contested(course, assignment).items()
    doubts = {student: doubt for student, doubt in rivalries if student not in settled} | outdated
    return results, {student: doubt for student, doubt in doubts.items() if student not in excused}


def _apply_listed_times(course: Course, history: History) -> dict[str, str]:
    """Pass on the times and drafts that a worksheet gives. Says where it is of another attempt."""
    assignment, listings = history.assignment, listed_submissions(history)
    if not listings:
        return {}
    has_deadline = load_schedule(course, assignment).due is not None
    placer, outdated = Placer(course, history), {}
    for label, listing in listings.items():
        submitter = history.submitters[label]
        student, current = submitter.student, submitter.current
        if submitter.rival or not current or not course.submitted(student, assignment).exists():
            continue
        as_listed = replace(current, time=listing.submitted, draft=listing.draft)
        arrived_by = current.moment.timestamp() if current.moment else submitter.imported
        if datetime.fromisoformat(listing.submitted).timestamp() > arrived_by:
            outdated[student] = "submitted again since the import; import a new download"
        elif current.time:
            if current.time == listing.submitted and current.draft != listing.draft:
                placer.retime(submitter, as_listed)
        elif has_deadline or listing.draft:
            if all(seen.time < listing.submitted for seen in submitter.seen):
                placer.retime(submitter, as_listed)
            else:
                outdated[student] = "the sheet is older than the submission; get a new one"
    history.save(course)
    for folder, members in groups(course, assignment).items():
        if folder in outdated:
            outdated |= dict.fromkeys(members, outdated[folder])
    return outdated
