"""Guards on nbgrader's exchange."""

import shutil
from pathlib import Path

from nbgrader.exchange.default import (
    ExchangeCollect,
    ExchangeReleaseAssignment,
    ExchangeReleaseFeedback,
)
from nbgrader.utils import ignore_patterns, notebook_hash

from residgrade.common.files import write_atomically
from residgrade.common.notebooks import read_notebook
from residgrade.course import Course
from residgrade.course.secret import SAMPLE, seal, seal_of
from residlab.errors import InputError

SECRET = "submission_secret.txt"  # names a submission's pages in the exchange


class Collect(ExchangeCollect):  # type: ignore[misc]
    """nbgrader copies what a link points to, with the instructor's rights. This keeps the link."""

    def do_copy(self, src: str, dest: str, log: object = None) -> None:
        source, rules = Path(src), self.coursedir
        if source.is_symlink() or self.get_size(src) > 1000 * rules.max_dir_size:
            self.log.warning("%s is a link, or too large. It stays in the exchange.", source.name)
            Path(dest).mkdir()  # so that it is listed as held, and not as missing
        elif any(path.is_symlink() for path in source.rglob("*")):
            ignore = ignore_patterns(rules.ignore, rules.include, rules.max_file_size)
            shutil.copytree(src, dest, symlinks=True, ignore=ignore)
        else:
            super().do_copy(src, dest, log)


class ReleaseAssignment(ExchangeReleaseAssignment):  # type: ignore[misc]
    def init_src(self) -> None:
        super().init_src()
        for path in Path(self.src_path).glob("*.ipynb"):
            if seal_of(read_notebook(path)["metadata"]) == seal(SAMPLE):
                self.fail(
                    f"{path.name} is a sample, whose answers anyone can work out. Run `residgrade "
                    f"release {self.coursedir.assignment_id}` to draw your class's own cases."
                )


class ReleaseFeedback(ExchangeReleaseFeedback):  # type: ignore[misc]
    """nbgrader returns whatever pages it finds, however old, and stops at an imported one."""

    def copy_files(self) -> None:
        # Imported here, as students' commands load this module too.
        from residgrade.feedback import is_current, write_feedback
        from residgrade.gradebook.ledger import load_results
        from residgrade.stock.selection import course_of, matching, require_graded

        try:
            course = course_of(self, self.coursedir.root)
            assignment = course.find_assignment(self.coursedir.assignment_id)
            with course.lock():
                everyone = {one.student: one for one in load_results(course, assignment)}
                names = matching(everyone, self.coursedir.student_id or "*")
                wanted = [everyone[name] for name in names]
                stale = {one.student for one in wanted if not is_current(course, assignment, one)}
                write_feedback(course, assignment, stale)
                for result in wanted:
                    has_page = is_current(course, assignment, result)
                    self._return(course, assignment, result.student, has_page)
            require_graded(wanted, assignment)
        except InputError as error:
            self.fail(str(error))

    def _return(self, course: Course, assignment: str, student: str, has_page: bool) -> None:
        """Put the student's pages in the exchange, or take back ones that no longer hold."""
        submitted = course.submitted(student, assignment)
        pages = course.feedback(student, assignment)
        receipt = submitted / SECRET
        if not receipt.is_file() or receipt.is_symlink():
            if has_page:
                self.log.warning("%s did not use the exchange. Return the page yourself.", student)
            return
        names = {path.stem: path.stem for path in course.release(assignment).glob("*.ipynb")}
        if len(names) == 1:  # a student fetches feedback by the name of their own file
            names |= dict.fromkeys((path.stem for path in submitted.glob("*.ipynb")), *names)
        secret = receipt.read_text(errors="replace")
        for name, notebook in names.items():
            page = Path(self.dest_path, f"{notebook_hash(secret=secret, notebook_id=name)}.html")
            if has_page:
                write_atomically(page, (pages / f"{notebook}.html").read_bytes(), 0o644)
            else:
                page.unlink(missing_ok=True)
        if has_page:
            self.log.info("Released feedback on %s for %s", assignment, student)
