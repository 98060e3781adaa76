"""Guards on nbgrader's exchange."""

import glob
import shutil
from pathlib import Path

from nbgrader.exchange.default import (
    ExchangeCollect,
    ExchangeReleaseAssignment,
    ExchangeReleaseFeedback,
)
from nbgrader.utils import ignore_patterns, notebook_hash, temp_attrs

from residgrade.course.secret import SAMPLE, seal, seal_of
from residgrade.notebooks import read_notebook
from residgrade.wording import some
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
                results = {one.student: one for one in load_results(course, assignment)}
                wanted = matching(results, self.coursedir.student_id or "*")
                stale = {one for one in wanted if not is_current(course, assignment, results[one])}
                write_feedback(course, assignment, stale)
                imported = []
                for student in wanted:
                    pages = course.feedback(student, assignment)
                    if not is_current(course, assignment, results[student]):
                        self._withdraw(
                            course.submitted(student, assignment), course.release(assignment)
                        )
                    elif (pages / SECRET).exists():
                        with temp_attrs(self, src_path=glob.escape(str(pages))):
                            super().copy_files()
                    else:
                        imported.append(student)
            if imported:
                self.log.warning(
                    "Not from the exchange, so return these yourself: %s", some(imported)
                )
            require_graded((results[student] for student in wanted), assignment)
        except InputError as error:
            self.fail(str(error))

    def _withdraw(self, submitted: Path, release: Path) -> None:
        """A page that was released before no longer shows this submission's score."""
        receipt = submitted / SECRET
        if receipt.is_file() and not receipt.is_symlink():
            secret = receipt.read_text(errors="replace")
            for notebook in release.glob("*.ipynb"):
                name = notebook_hash(secret=secret, notebook_id=notebook.stem)
                Path(self.dest_path, f"{name}.html").unlink(missing_ok=True)
