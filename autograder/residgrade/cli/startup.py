"""Opening the course in a command that needs only nbgrader's gradebook."""

from typing import TYPE_CHECKING

from residgrade.common.startup import import_nbgrader_quickly

if TYPE_CHECKING:
    from residgrade.course import Course


def open_course() -> "Course":
    from residgrade.course import Course

    course = Course.open()
    import_nbgrader_quickly()
    return course
