"""The course's settings, for both nbgrader and residgrade."""

from pathlib import Path

from residgrade.stock import use_residgrade

c = get_config()  # noqa: F821

c.CourseDirectory.course_id = "residlab"

# Where nbgrader hands work out and takes it in. On JupyterHub, name the folder that all can reach.
c.Exchange.root = str(Path(__file__).resolve().parent / "exchange")

# An untouched notebook then runs without errors, and scores 0.
c.ClearSolutions.code_stub = {"python": "# YOUR CODE HERE"}

# Deadlines. A time with no zone is in the course's zone; a date alone means the end of that day.
# c.Deadlines.timezone = "America/New_York"
# c.Deadlines.due = {"counts": "2027-02-01 23:59"}
# c.Deadlines.extensions = {"counts": {"student-id": "2 days"}}
# c.Deadlines.penalty_per_day = 0.1

# Limits on students' code.
# c.Grading.limits = {"cell_seconds": 30, "memory_mb": 2048}

use_residgrade(c)
