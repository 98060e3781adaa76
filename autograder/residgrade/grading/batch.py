"""Grading a class: many submissions run at once, and one thread judges and records them."""

import errno
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice

from residgrade.common.files import digest, write_folder
from residgrade.common.reasons import Held, Reason, overruled
from residgrade.course.submissions import DRAFT_MARK, Submission
from residgrade.gradebook.arrivals import Arrival, current_arrival
from residgrade.gradebook.decisions import Decisions, Kind, acceptance, log
from residgrade.gradebook.ledger import Ledger
from residgrade.gradebook.mirror import mirror
from residgrade.gradebook.records import Record
from residgrade.gradebook.results import Status
from residgrade.grading.adapting import execute_adapted
from residgrade.grading.doubts import doubts
from residgrade.grading.execute import Run
from residgrade.grading.folder import kept_files, working_files
from residgrade.grading.graded_copy import graded_notebook
from residgrade.grading.judge import Marks
from residgrade.grading.master_check import MasterCheck
from residgrade.grading.recorder import Recorder
from residgrade.grading.setup import Setup
from residgrade.grading.submission.cases import require_released_cases
from residgrade.grading.submission.recognise import recognise
from residgrade.grading.submission.repair import Rebuilt, describe_stops, not_handed_in, rebuild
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
    unchanged: Record | None = None  # the earlier record, if it still holds
    overruled: tuple[Reason, ...] = ()
    ran: bool = False
    notebooks: list[Rebuilt] = field(default_factory=list)
    repairs: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)  # the working folder, after the run
    receipts: dict[str, bytes] = field(default_factory=dict)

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
    """``aliases`` are the further ids that each student may type on personal homework.

    ``hands_in_again`` says that students learn at once whether their work is held.
    """

    def __init__(
        self,
        setup: Setup,
        run: Run,
        aliases: Mapping[str, set[str]],
        accept: Collection[str] = (),
        force: bool = False,
        hands_in_again: bool = False,
    ) -> None:
        self.hands_in_again = hands_in_again
        self.setup, self.aliases, self.accept, self.force = setup, aliases, accept, force
        self.course, self.assignment = setup.course, setup.assignment
        self.spec, self.preprocessors = setup.spec, setup.preprocessors
        self.run, self.master_check = run, MasterCheck(setup, run)
        self.judging = self.spec.keys.fingerprint
        self.file_mode = int(str(self.preprocessors.converter.permissions), 8)

    def grade(self, only: Collection[str] | None, jobs: int, progress: Progress | None) -> Tally:
        tally = Tally()
        # One more thread than jobs, so that a job is ready whenever a core falls free.
        pool = ThreadPoolExecutor(jobs + 1)
        try:
            with self.course.gradebook() as gradebook:
                recorder = Recorder(gradebook, self.assignment)
                self.ledger = Ledger(gradebook, self.spec)
                students = self._folders(only)
                self._log_acceptance()
                for done, attempt in enumerate(self._attempts(students, recorder, pool, jobs), 1):
                    self._conclude(attempt, recorder, tally)
                    if progress:
                        progress(done, len(students))
                mirror(Ledger(gradebook, self.spec))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return tally

    def _folders(self, typed: Collection[str] | None) -> list[str]:
        """The submissions of these students, or of all. A group has one."""
        ledger = self.ledger
        if typed is None:
            return sorted(ledger.submitters & set(map(ledger.folder_of, ledger.submitters)))
        folders = {ledger.folder_of(ledger.resolver.find(one) or one) for one in typed}
        if unknown := sorted(folders - ledger.submitters):
            raise InputError(f"{unknown[0]!r} has no submission of {self.assignment}.")
        return sorted(folders)

    def _log_acceptance(self) -> None:
        ledger = self.ledger
        for result in list(ledger.results(self._folders(self.accept) if self.accept else [])):
            log(ledger.session, self.assignment, acceptance(result))
        ledger.session.commit()
        ledger.decisions = Decisions(ledger.session, self.assignment)

    def _aliases(self, folder: str) -> set[str]:
        members = self.ledger.groups.get(folder, [])
        return {*members, *(id for one in [folder, *members] for id in self.aliases.get(one, ()))}

    def _attempts(
        self, students: list[str], recorder: Recorder, pool: ThreadPoolExecutor, jobs: int
    ) -> Iterator[Attempt]:
        """Only a few are under way at a time, so memory does not grow with the class."""
        waiting = iter(students)
        pending: set[Future[Attempt]] = set()
        while True:
            for student in islice(waiting, 3 * jobs + 1 - len(pending)):
                allowed = self.preprocessors.converter.create_student or recorder.knows(student)
                previous, scored = recorder.previous(student), recorder.has_scores(student)
                pending.add(pool.submit(self._attempt, student, previous, scored, allowed))
            if not pending:
                return
            finished, pending = wait(pending, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in finished)

    def _attempt(
        self, student: str, previous: Record | None, scored: bool, allowed: bool
    ) -> Attempt:
        conditions = digest(self.setup.conditions, self.judging, sorted(self._aliases(student)))
        record = Record(Status.HELD, [], None, self.spec.fingerprint, conditions)
        if previous:
            record = replace(record, answers=previous.answers, outdated=previous.outdated)
        attempt = Attempt(student, record)
        with attempt.holding():
            if previous and scored and not self.force:
                arrival = current_arrival(self.course, student, self.assignment, previous.arrival)
                self._take_in(attempt, arrival, previous)
                if self._still_holds(previous, attempt):
                    attempt.unchanged = previous
                    return attempt
            arrival, submission = Arrival.read(self.course, student, self.assignment)
            self._take_in(attempt, arrival, previous)
            if not allowed:
                sentence = "the student is not in the gradebook (c.Autograde.create_student)"
                raise Held(Reason.NOT_ENROLLED, sentence)
            self._run(attempt, submission)
        return attempt

    def _take_in(self, attempt: Attempt, arrival: Arrival, previous: Record | None) -> None:
        decisions, student = self.ledger.decisions, attempt.student
        if decisions.last(student, Kind.ACCEPT):
            accepted = decisions.on(student, Kind.ACCEPT, arrival.work)
        else:  # a record in format 1 has no decision behind it
            accepted = bool(previous and previous.accepted and previous.is_for(arrival))
        terms = self.ledger.terms(student, arrival.work)
        attempt.overruled = overruled(accepted)
        attempt.record = replace(
            attempt.record, arrival=arrival, terms=terms, accepted=bool(accepted)
        )

    def _still_holds(self, previous: Record, attempt: Attempt) -> bool:
        now = attempt.record
        return (
            previous.status != Status.HELD
            and previous.is_for(now.arrival)
            and (previous.marking, previous.conditions) == (now.marking, now.conditions)
            and previous.terms == now.terms
            and self.spec.has_graded_notebooks(attempt.student)
        )

    def _chosen_version(self, attempt: Attempt, submission: Submission) -> Submission:
        assert attempt.record.arrival is not None
        work = attempt.record.arrival.work
        choice = self.ledger.decisions.on(attempt.student, Kind.VERSION, work)
        if not choice:
            return submission
        attempt.repairs.append(f"{choice['file']} was chosen as the version that counts")
        files = submission.files.items()
        return replace(submission, files={k: v for k, v in files if k not in choice["rivals"]})

    def _run(self, attempt: Attempt, submission: Submission) -> None:
        originals, student = self.spec.notebooks, attempt.student
        submission = self._chosen_version(attempt, submission)
        trusted = attempt.overruled
        if DRAFT_MARK in submission.receipts and Reason.DRAFT not in trusted:
            raise Held(Reason.DRAFT, "the LMS has it as a draft, which was never submitted")
        found = recognise(
            submission, originals, self.setup.other_notebooks, Reason.DOUBTFUL_FILE in trusted
        )
        paths = {name: candidate.path for name, candidate in found.notebooks.items()}
        if self.spec.keys.personal and Reason.OTHER_CASES not in trusted:
            require_released_cases(self.spec, submission, paths.values())
        attempt.repairs += found.repairs + [
            f"the link {link} was left out" for link in submission.links[:5]
        ]
        trusting = Reason.CHANGED_GIVEN in trusted
        for original in originals:
            chosen = found.notebooks.get(original.name)
            notebook = (
                rebuild(original, chosen.cells, trusting) if chosen else not_handed_in(original)
            )
            attempt.notebooks.append(notebook)
        files = working_files(self.spec, submission, paths)
        memo = self.course.state / "runs" / self.assignment / f"{digest(student)[:32]}.json"
        if self.force:
            memo.unlink(missing_ok=True)
        self.master_check.require()
        self.preprocessors.call_hook("pre_convert_hook", student)
        self.preprocessors.apply(self.preprocessors.before, attempt.notebooks, student)
        written, attempt.ran = execute_adapted(
            attempt.notebooks, files, self.run, memo, self.setup.conditions
        )
        self.preprocessors.apply(self.preprocessors.after, attempt.notebooks, student)
        attempt.files, attempt.receipts = files | written, submission.receipts
        attempt.repairs += _notes(attempt.notebooks, lambda notebook: notebook.repairs)

    def _conclude(self, attempt: Attempt, recorder: Recorder, tally: Tally) -> None:
        if attempt.unchanged:
            if attempt.unchanged.arrival != attempt.record.arrival:  # the course was copied
                record = replace(attempt.unchanged, arrival=attempt.record.arrival)
                recorder.save_record(attempt.student, record)
            tally.unchanged += 1
            return
        student = attempt.student
        with attempt.holding():
            marks = self._mark(attempt) if attempt.notebooks else {}
        if not attempt.notebooks:
            recorder.save_record(student, attempt.record)
            tally.held += 1
            return
        gain = recorder.save(student, _graded_record(attempt, marks), marks)
        self.preprocessors.call_hook("post_convert_hook", student)
        tally.raised += gain > 0
        tally.lowered += gain < 0
        tally.executed += attempt.ran
        tally.rejudged += not attempt.ran

    def _mark(self, attempt: Attempt) -> Marks:
        """Judge, and write the graded copy. Until its record follows, a new run does it again."""
        student = attempt.student
        own_ids = (
            None if Reason.OTHER_ID in attempt.overruled else {student, *self._aliases(student)}
        )
        marks, whose = self.setup.judge.mark(attempt.notebooks, student, own_ids)
        attempt.record = replace(attempt.record, worked_under=whose)
        for doubt in doubts(attempt.notebooks, None if self.hands_in_again else marks):
            if doubt.reason not in attempt.overruled:
                raise doubt
        copies = {
            f"{notebook.original.name}.ipynb": graded_notebook(
                notebook, marks[notebook.original.name], attempt.files
            )
            for notebook in attempt.notebooks
        }
        folder = self.course.autograded(student, self.assignment)
        kept = kept_files(self.spec, attempt.files)
        write_folder(folder, kept | attempt.receipts | copies, self.file_mode)
        return marks


def _notes(notebooks: list[Rebuilt], describe: Callable[[Rebuilt], list[str]]) -> list[str]:
    return [
        f"in {notebook.original.name}.ipynb, {note}" if len(notebooks) > 1 else note
        for notebook in notebooks
        for note in describe(notebook)
    ]


def _graded_record(attempt: Attempt, marks: Marks) -> Record:
    return replace(
        attempt.record,
        status=Status.REPAIRED if attempt.repairs else Status.GRADED,
        notes=attempt.repairs + _notes(attempt.notebooks, describe_stops),
        explanations={
            name: {cell: mark.reason for cell, mark in cells.items()}
            for name, cells in marks.items()
        },
        answers={
            name: {cell: mark.answer_fingerprint for cell, mark in cells.items()}
            for name, cells in marks.items()
        },
    )
