"""Moved to ``deadlines``."""

from residgrade.course.deadlines import lms_due_dates

__all__ = ["lms_due_dates"]
