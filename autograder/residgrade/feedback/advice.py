"""What a student whose work is held can do about it."""

from residgrade.common.reasons import Reason

WAIT = "Nothing. Your instructor sees this too, and will settle it."
_AGAIN = "Then hand it in again, and tell your instructor, since the new file has a later date."
_RUN_ALL = f"run all the cells from the top, and save. {_AGAIN}"
_OWN_ID = f"Set student_id once, at the top, to the id under which you hand in, {_RUN_ALL}"

ADVICE = {
    Reason.UNREADABLE: f"Save your notebook as an .ipynb file, and check that it opens. {_AGAIN}",
    Reason.DOUBTFUL_FILE: f"Find the notebook in which you did this assignment. {_AGAIN}",
    Reason.TWO_VERSIONS: "Tell your instructor which of the files should count.",
    Reason.TOO_LARGE: f"Keep only the notebook and the files that it reads. {_AGAIN}",
    Reason.LATE_WITHOUT_TIME: "Tell your instructor when you handed it in, and of any extension.",
    Reason.DRAFT: "Submit the draft on your course's site, and tell your instructor.",
    Reason.OTHER_CASES: f"Download the assignment afresh, copy your code into it, {_RUN_ALL}",
    Reason.NO_ID: _OWN_ID,
    Reason.OTHER_ID: f"If that id is yours, or a slip, tell your instructor. If not: {_OWN_ID}",
    Reason.SEVERAL_IDS: _OWN_ID,
    Reason.MISSING_LIBRARY: (
        "Your instructor can install it, or grade the work as it runs without. If it is a file of "
        "your own, or a misspelling, tell them so."
    ),
    Reason.NEEDS_OUTSIDE: f"Read your data from a file beside the notebook, {_RUN_ALL}",
    Reason.CHANGED_GIVEN: (
        "Your instructor will decide whether those lines count. In future, put your own code in "
        "cells of your own."
    ),
}
