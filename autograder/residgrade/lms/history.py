"""What has been imported and exported for each assignment."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from residgrade.course import Course, state


@dataclass
class Attempt:
    digest: str  # of its files
    time: str = ""  # ISO 8601, in UTC
    late: bool = False
    serial: int = 0

    @property
    def moment(self) -> datetime | None:
        return datetime.fromisoformat(self.time) if self.time else None


@dataclass
class Submitter:
    """Someone as an LMS's archive names them."""

    kind: str
    key: str
    name: str
    match_name: bool  # a unique name may stand in for the key
    student: str = ""
    doubt: str = ""  # why no student on the roster has this work; the id is then provisional
    rival: str = ""  # the student whose work this is, but who has another submission
    current: Attempt | None = None  # the attempt in submitted/, if it is this submitter's
    imported: float = 0.0  # when that one arrived
    seen: list[Attempt] = field(default_factory=list)
    feedback: str = ""

    @property
    def label(self) -> str:
        return f"{self.kind}:{self.key}"


@dataclass
class Export:
    file: str
    time: float
    scores: str  # a digest of the scores at that time
    column: str = ""


@dataclass
class History:
    assignment: str
    service: str = ""  # the LMS that the submissions came from
    title: str = ""  # its name for the assignment
    submitters: dict[str, Submitter] = field(default_factory=dict)  # by label
    exports: dict[str, Export] = field(default_factory=dict)  # by target

    @classmethod
    def load(cls, course: Course, assignment: str) -> "History":
        def build(data: dict[str, Any]) -> "History":
            submitters = {label: _submitter(one) for label, one in data["submitters"].items()}
            exports = {target: Export(**one) for target, one in data["exports"].items()}
            return cls(assignment, data["service"], data["title"], submitters, exports)

        return state.load(course.state / "history" / f"{assignment}.json", build) or cls(assignment)

    def save(self, course: Course) -> None:
        if self.submitters or self.exports:
            state.save(course.state / "history" / f"{self.assignment}.json", vars(self))

    def holders(self) -> dict[str, Submitter]:
        """For each student, the submitter whose attempt is in their folder."""
        return {one.student: one for one in self.submitters.values() if one.current}


def _submitter(data: dict[str, Any]) -> Submitter:
    data["current"] = data["current"] and Attempt(**data["current"])
    data["seen"] = [Attempt(**attempt) for attempt in data["seen"]]
    return Submitter(**data)
