"""Reading what an earlier release stored. This is the one place where logic reads sentences."""

import re
from typing import Any

from residgrade.common.files import digest
from residgrade.common.reasons import Reason
from residgrade.common.wording import read_number
from residgrade.gradebook.results import Status, StudentResult

# Format 1 kept only the sentence. Those that start with a student's file name come last.
_SENTENCES = {
    r"the grader failed on it": Reason.GRADER_FAILED,
    r"the key failed on it|test .* ended in .* which is more than": Reason.FAULTY_TEST,
    r"it could not be run|\d+ of its cells were never run": Reason.NOT_RUN,
    r"it was done under no student id": Reason.NO_ID,
    r"it was done under several ids": Reason.SEVERAL_IDS,
    r"it was done under the id": Reason.OTHER_ID,
    r"it was done on other cases": Reason.OTHER_CASES,
    r"the student is not in the gradebook": Reason.NOT_ENROLLED,
    r"it has over|it is larger than": Reason.TOO_LARGE,
    r"timestamp\.txt cannot be read": Reason.BAD_TIMESTAMP,
    r"(.+) has more answers than (.+); remove|(.+) are different versions": Reason.TWO_VERSIONS,
    r".*(?:does not resemble the released|is another assignment's)": Reason.DOUBTFUL_FILE,
    r"": Reason.UNREADABLE,
}


def record_from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """It is rewritten when its work is next graded."""
    fields["explanations"] = fields.pop("reasons")
    fields["arrival"] = {"whole": whole} if (whole := fields.pop("work")) else None
    if fields["status"] != Status.HELD:
        return fields | {"reason": None}
    sentence = "; ".join(fields["notes"])
    match = next(filter(None, (re.match(start, sentence, re.DOTALL) for start in _SENTENCES)))
    names = " and ".join(filter(None, match.groups()))
    files = re.split(r"(?<=\.ipynb) and ", names) if names else []
    return fields | {"reason": _SENTENCES[match.re.pattern], "subjects": files}


def mark_edit_from_words(row: Any) -> dict[str, Any]:
    """0.2.0 logged a comment in quotation marks, and a sheet's row in place of the work."""
    is_comment = row.after.startswith("“")
    return {
        "question": row.value,
        "part": "comment" if is_comment else "mark",
        "value": row.after[1:-1] if is_comment else read_number(row.after),
        "sheet_row": row.work if row.work.startswith("k") else "",
    }


def earlier_fingerprint(result: StudentResult) -> str:
    """The one in the feedback pages of 0.2.0."""
    return digest(repr(result))[:24]
