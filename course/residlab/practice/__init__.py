"""Practice without end: fresh numbers, an instant diagnosis, hints and a worked solution."""

from .session import Practice, practice
from .topics import TOPICS

__all__ = ["TOPICS", "Practice", "practice"]
