"""Putting each submitter's work under its student's id, and never in the place of other work.

Every submitter has an id: a student's, or else a provisional one, with the doubt that keeps it so.

    The matcher finds                                   The work goes
    --------------------------------------------------  ------------------------------------------
    no student                                          under a provisional id
    a student, but a move would overwrite their folder  the same, as a second submission
    a student, but another of the LMS's ids has them    the same, as a second submission
    a student, otherwise                                under the student's id, with its marks
"""

from collections import Counter

from residgrade.course.names import safe_id, unused, words
from residgrade.course.roster import TYPED
from residgrade.lms.attempts import Placer
from residgrade.lms.history import Doubt, History, Submitter
from residgrade.lms.people.listings import store_listings
from residgrade.lms.people.matching import Match, Matcher
from residgrade.lms.people.register import Register


def settle_owners(register: Register) -> None:
    """Bring every assignment's work in line with today's roster, and save."""
    register.save()  # a run that is killed among the moves leaves the next all that it knew
    matcher = Matcher(register.roster)
    for history in register.histories.values():
        _Owners(register, history, matcher).settle()
    register.save()
    for history in register.histories.values():
        store_listings(register.course, history, matcher.student_with)


class _Owners:
    """The owners of one assignment's work."""

    def __init__(self, register: Register, history: History, matcher: Matcher) -> None:
        self.register, self.history, self.assignment = register, history, history.assignment
        self.submitters = list(history.submitters.values())
        self.matches = matcher.match(history, self._has_folder)
        self.enrolled = {student.casefold() for student in register.roster.people}
        self.taken_ids = self.enrolled | {submitter.student for submitter in self.submitters}
        self.namesakes = Counter(words(submitter.name) for submitter in self.submitters)
        self.left: set[str] = set()  # the ids that work has left
        self.vacated: set[str] = set()  # the same, since the last save

    def settle(self) -> None:
        # Work in doubt goes first, which may free a student's folder for its true owner.
        for submitter in self.submitters:
            match = self.matches[submitter.label]
            if match.student is None:
                self._set_aside(submitter, match)
            elif submitter.rival:  # it is aside already, unless a crash came before its move
                self._set_aside(submitter, Match.doubted(Doubt.SECOND_SUBMISSION, submitter.rival))
        self._give_matched()
        self._give_matched()  # of two who swap students, the first had to wait for the second
        for student in self.left & self.register.roster.people.keys():
            self._restore_displaced(student)

    def _give_matched(self) -> None:
        claimants = {(one.kind, one.student): one for one in self.submitters}
        for submitter in self.submitters:
            student = self.matches[submitter.label].student
            if student is None:
                continue
            if self._would_displace(submitter, student, claimants.get((submitter.kind, student))):
                self._set_aside(submitter, Match.doubted(Doubt.SECOND_SUBMISSION, student))
            else:
                self._give(submitter, student)
                submitter.doubt, submitter.candidates = None, []
                claimants[submitter.kind, student] = submitter

    def _would_displace(
        self, submitter: Submitter, student: str, claimant: Submitter | None
    ) -> bool:
        """Whether giving the student this submitter's work would put it in the place of other work.

        ``claimant`` is the submitter from the same source, if any, who has that student already.
        """
        if submitter.student == student:
            return False
        if submitter.current is not None:
            # Its work is in place under another id. A folder never moves onto another.
            return self._has_folder(submitter.student) and self._has_folder(student)
        # Its work is yet to be placed, and will replace whatever the student has.
        if claimant is None:
            return False  # work from another source, such as email, is an earlier attempt
        if not submitter.is_from_folder:
            return True  # an LMS has one id for a student, so a second id is someone else's
        # A plain folder may bear any of the student's ids, so this is a resubmission. But if the
        # claimant's work is yet to be placed too, both came in one download.
        return claimant.current is None

    def _has_folder(self, student: str) -> bool:
        return self.register.course.submitted(student, self.assignment).exists()

    def _set_aside(self, submitter: Submitter, match: Match) -> None:
        # A new roster may have given its provisional id to a student.
        is_aside = submitter.doubt is not None and submitter.student.casefold() not in self.enrolled
        submitter.doubt, submitter.candidates = match.doubt, list(match.candidates)
        if is_aside:
            return
        if submitter.rival and submitter.current:
            self.register.save()  # once the folder has moved, nothing else shows why
        wanted = _provisional_id(submitter, is_namesake=self.namesakes[words(submitter.name)] > 1)
        self._give(submitter, unused(wanted, self.taken_ids.__contains__))
        self.taken_ids.add(submitter.student)

    def _give(self, submitter: Submitter, student: str) -> None:
        if submitter.student and submitter.student != student:
            if submitter.current:
                self._move_work(submitter, student)
            else:
                submitter.seen.clear()  # so that importing it again places it
        submitter.student = student

    def _move_work(self, submitter: Submitter, student: str) -> None:
        old = submitter.student
        if student in self.vacated:
            self.register.save()  # or, after a crash, the newcomer would pass for the one who left
            self.vacated.clear()
        holders = [one for one in self.submitters if one.student == student and one.current]
        # Of two submissions, the instructor has removed one. That whose folder is left counts.
        if self._has_folder(old):
            for holder in holders:
                holder.current = None
        elif holders:
            submitter.current = None
        self.register.move(self.assignment, old, student, submitter.seen)
        self.left.add(old)
        self.vacated.add(old)

    def _restore_displaced(self, student: str) -> None:
        """Work that was not the student's has left, so what it had replaced counts again."""
        own = [one for one in self.submitters if one.student == student and one.seen]
        if own and not self._has_folder(student):
            self.register.save()  # or, after a crash, it would pass for the work that left
            last = max(own, key=lambda submitter: submitter.imported)
            Placer(self.register.course, self.history).restore(last)


def _provisional_id(submitter: Submitter, is_namesake: bool) -> str:
    """The id under which work waits until a roster says whose it is."""
    if submitter.kind in TYPED or submitter.is_from_folder:
        return safe_id(submitter.key)
    if submitter.has_passing_key and submitter.name and not is_namesake:
        return safe_id(submitter.name)
    return safe_id(f"{submitter.name[:40] or submitter.kind.partition('/')[0]}_{submitter.key}")
