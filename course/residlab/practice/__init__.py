"""Practice without end: fresh numbers, an instant diagnosis, hints and a worked solution."""

from residlab.practice.session import Practice, practice
from residlab.practice.topics import TOPICS

__all__ = ["TOPICS", "Practice", "practice"]
