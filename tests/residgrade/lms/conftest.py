import pytest

from residgrade.course.groups import groups
from residgrade.gradebook.results import Override, QuestionResult, Status, StudentResult
from residgrade.lms.inbound.importing import import_submissions
from residgrade.lms.outbound.exporting import export_sheet
from residgrade.lms.services import SERVICES
from support.lms import files_in, read_sheet, write_sheet, write_zip


class Desk:
    """An instructor's course, with a folder for what they download."""

    def __init__(self, course, downloads):
        self.course, self.downloads, self.overrides = course, downloads, {}

    def sheet(self, rows):
        return write_sheet(self.downloads / "sheet.csv", rows) if isinstance(rows, list) else rows

    def take(self, files, sheet=None, assignment="hw", **options):
        archive = write_zip(self.downloads / "all.zip", files) if isinstance(files, dict) else files
        return import_submissions(
            self.course, assignment, archive, roster=self.sheet(sheet), **options
        )

    def export(self, lms, sheet=None, assignment="hw", name="upload.csv", **options):
        self.output = self.downloads / name
        service, roster = SERVICES[lms.name], self.sheet(sheet)
        return export_sheet(self.course, assignment, service, self.output, roster=roster, **options)

    def uploaded(self):
        return read_sheet(self.output)

    def submitted(self):
        return files_in(self.course.root / "submitted")

    def work(self, assignment="hw"):
        """Each student's notebook."""
        ending = f"/{assignment}/{assignment}.ipynb"
        files = self.submitted().items()
        return {name.removesuffix(ending): data for name, data in files if name.endswith(ending)}

    def earlier(self):
        files = files_in(self.course.state / "attempts")
        return sorted(data for name, data in files.items() if name.endswith(".ipynb"))

    def students(self):
        with self.course.gradebook() as gradebook:
            return {one.id: (one.first_name, one.last_name) for one in gradebook.students}


@pytest.fixture
def desk(new_course, tmp_path):
    return Desk(new_course("c.Deadlines.timezone = 'America/New_York'"), tmp_path)


@pytest.fixture
def scored(desk, monkeypatch):
    """A desk on which a notebook's bytes are its score, which spares running the grader."""

    def results(course, assignment):
        work = desk.work(assignment)
        shared = groups(course, assignment).items()
        work |= {member: work.get(folder) for folder, members in shared for member in members}
        return [result(student, work.get(student)) for student in sorted({*desk.students(), *work})]

    def result(student, text):
        if student in desk.overrides:
            score = desk.overrides[student]
            status = Status.EXCUSED if score is None else Status.OVERRIDDEN
            return StudentResult(student, status, 12, override=Override(score, "for staff only"))
        if text in (None, b"held"):
            status, notes = (Status.HELD, ("it is a PDF",)) if text else (Status.MISSING, ())
            return StudentResult(student, status, 12, notes=notes)
        score = None if text == b"unmarked" else float(text)
        return StudentResult(
            student, Status.GRADED, 12, questions=(QuestionResult("hw", "q", 12, score),)
        )

    monkeypatch.setattr("residgrade.lms.outbound.scores.final_results", results)
    return desk
