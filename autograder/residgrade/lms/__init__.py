"""Submissions from a learning management system (LMS), and grades back to it."""

from residgrade.course.roster import known_ids

__all__ = ["known_ids"]
