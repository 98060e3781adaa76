"""Grading a class: many submissions run at once, and one thread judges and records them."""

import errno
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice

from residgrade.files import digest, write_folder
from residgrade.gradebook.records import Record
from residgrade.gradebook.results import Status
from residgrade.grading.execute import Run, execute
from residgrade.grading.folder import kept_files, working_files
from residgrade.grading.inert import graded_notebook
from residgrade.grading.judge import Marks
from residgrade.grading.recorder import Recorder
from residgrade.grading.rehearsal import Rehearsal
from residgrade.grading.setup import Setup
from residgrade.reasons import Held, Reason
from residgrade.submission.cases import require_released_cases
from residgrade.submission.intake import Submission, read_submission
from residgrade.submission.recognise import recognise
from residgrade.submission.repair import Rebuilt, describe_stops, not_handed_in, rebuild
from residlab.errors import InputError
from residlab.terminal import Progress


@dataclass
class Tally:
    executed: int = 0  # student code was run
    rejudged: int = 0  # from the outputs of an earlier run
    unchanged: int = 0
    held: int = 0
    raised: int = 0  # the same work earned more than before
    lowered: int = 0


@dataclass
class Attempt:
    """One student's submission, on its way from a worker thread to the recording one."""

    student: str
    record: Record  # starts as held, with the earlier answers' fingerprints
    unchanged: bool = False
    ran: bool = False
    time: datetime | None = None
    notebooks: list[Rebuilt] = field(default_factory=list)
    repairs: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Whatever goes wrong with one submission holds that one, and the others go on."""
        try:
            yield
        except Exception as error:
            disk_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
            if disk_full or isinstance(error, InputError):
                raise  # the next submission would fare no better
            failure = f"the grader failed on it ({type(error).__name__}: {str(error)[:200]})"
            held = error if isinstance(error, Held) else Held(Reason.GRADER_FAILED, failure)
            self.record = replace(
                self.record, reason=held.reason, notes=[str(held)], subjects=list(held.subjects)
            )
            self.notebooks = []


class Batch:
    """``aliases`` are the further ids that each student may type on personal homework."""

    def __init__(
        self,
        setup: Setup,
        run: Run,
        aliases: Mapping[str, set[str]],
        accept: Collection[str] = (),
        force: bool = False,
    ) -> None:
        self.setup, self.aliases, self.accept, self.force = setup, aliases, accept, force
        self.course, self.assignment = setup.course, setup.assignment
        self.blueprint, self.extras = setup.blueprint, setup.extras
        self.run, self.rehearsal = run, Rehearsal(self.blueprint, setup.judge, run)
        self.judging = self.blueprint.keys.fingerprint
        self.file_mode = int(str(self.extras.converter.permissions), 8)

    def grade(self, only: Collection[str] | None, jobs: int, progress: Progress | None) -> Tally:
        students = self.course.submitters(self.assignment)
        if unknown := sorted({*self.accept, *(only or ())} - set(students)):
            raise InputError(f"{unknown[0]!r} has no submission of {self.assignment}.")
        students = students if only is None else [name for name in students if name in only]
        tally = Tally()
        # One more thread than jobs, so that a job is ready whenever a core falls free.
        pool = ThreadPoolExecutor(jobs + 1)
        try:
            with self.course.gradebook() as gradebook:
                recorder = Recorder(gradebook, self.assignment)
                for done, attempt in enumerate(self._attempts(students, recorder, pool, jobs), 1):
                    self._conclude(attempt, recorder, tally)
                    if progress:
                        progress(done, len(students))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return tally

    def _attempts(
        self, students: list[str], recorder: Recorder, pool: ThreadPoolExecutor, jobs: int
    ) -> Iterator[Attempt]:
        """Only a few are under way at a time, so memory does not grow with the class."""
        waiting = iter(students)
        pending: set[Future[Attempt]] = set()
        while True:
            for student in islice(waiting, 3 * jobs + 1 - len(pending)):
                allowed = self.extras.converter.create_student or recorder.knows(student)
                previous, scored = recorder.previous(student), recorder.has_scores(student)
                pending.add(pool.submit(self._attempt, student, previous, scored, allowed))
            if not pending:
                return
            finished, pending = wait(pending, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in finished)

    def _attempt(
        self, student: str, previous: Record | None, scored: bool, allowed: bool
    ) -> Attempt:
        conditions = digest(
            self.setup.conditions, self.judging, sorted(self.aliases.get(student, ()))
        )
        record = Record(Status.HELD, [], "", self.blueprint.fingerprint, conditions)
        if previous:
            record = replace(record, answers=previous.answers, outdated=previous.outdated)
        attempt = Attempt(student, record)
        with attempt.holding():
            submission = read_submission(self.course, student, self.assignment)
            same = previous is not None and previous.work == submission.fingerprint
            accepted = student in self.accept or bool(previous and same and previous.accepted)
            attempt.record = replace(attempt.record, work=submission.fingerprint, accepted=accepted)
            if previous and scored and not self.force and self._still_holds(previous, attempt):
                attempt.unchanged = True
            elif not allowed:
                raise Held(
                    Reason.NOT_ENROLLED,
                    "the student is not in the gradebook (c.Autograde.create_student)",
                )
            else:
                self._run(attempt, submission)
        return attempt

    def _still_holds(self, previous: Record, attempt: Attempt) -> bool:
        return (
            previous.status != Status.HELD
            and replace(previous, status=Status.HELD, notes=[], explanations={}) == attempt.record
            and self.blueprint.has_graded_notebooks(attempt.student)
        )

    def _run(self, attempt: Attempt, submission: Submission) -> None:
        sheets, student = self.blueprint.sheets, attempt.student
        attempt.time = submission.time(self.course)
        found = recognise(submission, sheets, self.setup.other_sheets, attempt.record.accepted)
        paths = {name: candidate.path for name, candidate in found.notebooks.items()}
        if self.blueprint.keys.personal and not attempt.record.accepted:
            require_released_cases(self.blueprint, submission, paths.values())
        attempt.repairs = found.repairs + [
            f"the link {link} was left out" for link in submission.links[:5]
        ]
        for sheet in sheets:
            chosen = found.notebooks.get(sheet.name)
            notebook = rebuild(sheet, chosen.cells) if chosen else not_handed_in(sheet)
            attempt.notebooks.append(notebook)
            where = f"in {sheet.name}.ipynb, " if len(sheets) > 1 else ""
            attempt.repairs += [where + repair for repair in notebook.repairs]
        files = working_files(self.blueprint, submission, paths)
        memo = self.course.state / "runs" / self.assignment / f"{digest(student)[:32]}.json"
        if self.force:
            memo.unlink(missing_ok=True)
        self.rehearsal.require()
        self.extras.call_hook("pre_convert_hook", student)
        self.extras.apply(self.extras.before, attempt.notebooks, student)
        written, attempt.ran = execute(
            attempt.notebooks, files, self.run, memo, self.setup.conditions
        )
        self.extras.apply(self.extras.after, attempt.notebooks, student)
        attempt.files = kept_files(self.blueprint, files | written) | submission.receipts

    def _conclude(self, attempt: Attempt, recorder: Recorder, tally: Tally) -> None:
        if attempt.unchanged:
            tally.unchanged += 1
            return
        student = attempt.student
        with attempt.holding():
            marks = self._mark(attempt) if attempt.notebooks else {}
        if not attempt.notebooks:
            recorder.save_held(student, attempt.record)
            tally.held += 1
            return
        gain = recorder.save(student, _graded_record(attempt, marks), marks, attempt.time)
        self.extras.call_hook("post_convert_hook", student)
        tally.raised += gain > 0
        tally.lowered += gain < 0
        tally.executed += attempt.ran
        tally.rejudged += not attempt.ran

    def _mark(self, attempt: Attempt) -> Marks:
        """Judge, and write the graded copy. Until its record follows, a new run does it again."""
        student = attempt.student
        own_ids = None if attempt.record.accepted else {student, *self.aliases.get(student, ())}
        marks = self.setup.judge.mark(attempt.notebooks, student, own_ids)
        copies = {
            f"{notebook.sheet.name}.ipynb": graded_notebook(notebook, marks[notebook.sheet.name])
            for notebook in attempt.notebooks
        }
        folder = self.course.autograded(student, self.assignment)
        write_folder(folder, attempt.files | copies, self.file_mode)
        return marks


def _graded_record(attempt: Attempt, marks: Marks) -> Record:
    stops = [note for notebook in attempt.notebooks for note in describe_stops(notebook)]
    return replace(
        attempt.record,
        status=Status.REPAIRED if attempt.repairs else Status.GRADED,
        notes=attempt.repairs + stops,
        explanations={
            name: {cell: mark.reason for cell, mark in cells.items()}
            for name, cells in marks.items()
        },
        answers={
            name: {cell: mark.answer_fingerprint for cell, mark in cells.items()}
            for name, cells in marks.items()
        },
    )
