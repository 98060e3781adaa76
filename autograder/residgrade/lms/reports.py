"""What import and export did, as plain data. ``--json`` prints these."""

from dataclasses import dataclass, field

from residgrade.lms.inbound.placing import Outcome


@dataclass
class Imported:
    student: str
    key: str  # the LMS's id for the submitter
    name: str
    doubt: str  # why no student on the roster has this work
    outcome: Outcome = Outcome.UNCHANGED
    time: str = ""
    late: bool = False
    notes: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # path in the archive -> in the course


@dataclass
class ImportReport:
    assignment: str
    service: str
    students: list[Imported] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # on the roster, with no submission
    left_out: list[tuple[str, str]] = field(default_factory=list)  # path, reason
    moved: list[tuple[str, str, str]] = field(default_factory=list)  # assignment, old id, new id
    earlier_attempts: str = ""  # their folder, if there are any


@dataclass
class ExportReport:
    assignment: str
    target: str
    file: str = ""
    column: str = ""
    scale: float = 1.0
    written: dict[str, float] = field(default_factory=dict)  # by student
    blank: dict[str, str] = field(default_factory=dict)  # student -> why there is no grade
    remarks: dict[str, str] = field(default_factory=dict)  # student -> what to know of a grade
    notes: list[str] = field(default_factory=list)
    feedback_file: str = ""
    feedback: list[str] = field(default_factory=list)  # the students in that file
