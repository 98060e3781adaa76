"""The mark by which a page shows which result it was written for."""

from residgrade.common.files import digest
from residgrade.gradebook.results import StudentResult


def stamp(result: StudentResult) -> str:
    return digest(repr(result))[:24]
