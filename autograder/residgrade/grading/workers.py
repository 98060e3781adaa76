"""Starting the runner that a course's settings ask for."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from residgrade.course import Course
from residgrade.grading.preload import imported_modules
from residgrade.run import Runner
from residlab.cores import usable_cores

if TYPE_CHECKING:
    from residgrade.run.cluster import ClusterRunner


def open_runner(
    course: Course,
    masters: Iterable[Path],
    jobs: int | None = None,
    scheduler: str | None = None,
    confined: bool | None = None,
) -> "Runner | ClusterRunner":
    settings = course.grading
    options: dict[str, Any] = {
        "executor": settings.executor,
        "confined": settings.confined if confined is None else confined,
        "private": course.private_paths,
        "readable": [course.root / Path(path).expanduser() for path in settings.readable],
        "preload": imported_modules(masters),
    }
    if scheduler:
        from residgrade.run.cluster import ClusterRunner

        return ClusterRunner(scheduler, settings.run_limits(), **options)
    return Runner(settings.run_limits(), jobs=jobs or usable_cores(), **options)
