"""Late penalties: the course's rate, or else its nbgrader plug-in."""

import logging
import math
from typing import Any

from residgrade.course import CONFIG_FILE, Course
from residlab.errors import InputError

SECONDS_A_DAY = 86_400


def _plugin(course: Course) -> Any:
    """nbgrader's late plug-in, if the course sets one. Its imports are slow, so only then."""
    if not any("Late" in section or "Plugin" in section for section in course.config):
        return None
    from nbgrader.plugins import LateSubmissionPlugin
    from nbgrader.preprocessors import AssignLatePenalties

    stock = AssignLatePenalties(config=course.config, log=logging.getLogger("residgrade"))
    stock.init_plugin()
    plugin = stock.plugin_inst
    is_idle = type(plugin) is LateSubmissionPlugin and plugin.penalty_method == "none"
    return None if is_idle else plugin


class LatePolicy:
    def __init__(self, course: Course) -> None:
        self.rate = course.deadlines.penalty_per_day
        self.grace = course.deadlines.grace_minutes * 60
        self.plugin = _plugin(course)
        if self.rate and self.plugin:
            raise InputError(
                f"{CONFIG_FILE} sets two late policies: c.Deadlines.penalty_per_day and an "
                "nbgrader plug-in. Keep one."
            )
        self.is_active = bool(self.rate or self.plugin)

    def penalty(self, student: str, score: float, seconds_late: float) -> float | None:
        """For one notebook. Each day begun costs the rate's share of the score earned."""
        if seconds_late <= self.grace or not self.is_active:
            return None
        if self.rate:
            penalty = score * self.rate * math.ceil((seconds_late - self.grace) / SECONDS_A_DAY)
        else:
            penalty = self.plugin.late_submission_penalty(student, score, seconds_late)
        return None if penalty is None else round(min(max(penalty, 0.0), score), 10)
