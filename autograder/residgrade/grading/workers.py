"""Starting the runner that a course's settings ask for."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from residgrade.course import Course
from residgrade.run import Runner
from residlab.locations import OPEN_ASSIGNMENTS

if TYPE_CHECKING:
    from residgrade.run.cluster import ClusterRunner

# Read from the file's text, where each line of a cell starts a JSON string or follows a "\n".
IMPORT = re.compile(r'(?:"|\\n) *(?:import ([\w.]+)|from ([\w.]+) import (\w+))')
RESIDLAB_PART = re.compile(r"(?:\b|\\n)rl\.([\w.]+)")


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


def imported_modules(notebooks: Iterable[Path]) -> list[str]:
    """What to import ahead. Some names are not modules, and the runner passes over those."""
    names: set[str] = set()
    for path in notebooks:
        text = path.read_text("utf-8", "replace")
        for module, package, member in IMPORT.findall(text):
            names |= {module} if module else {package, f"{package}.{member}"}
        if "residlab" in names:  # its parts load only when they are used
            names |= {f"residlab.{part}" for part in RESIDLAB_PART.findall(text)}
            names |= {f"residlab.questions.open.{name}" for name in OPEN_ASSIGNMENTS}
    if any(name.startswith("residlab.plots") for name in names):
        names.add("matplotlib.pyplot")
    return sorted(names)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
