"""Making a new course folder."""

import re
import shutil
from pathlib import Path

from residgrade.course import CONFIG_FILE, Course
from residgrade.course.secret import SECRET_FILE, make_secret
from residlab import locations
from residlab.errors import InputError

PRIVATE = (
    SECRET_FILE,
    "gradebook.db*",
    ".residgrade/",
    "autograded/",
    "exchange/",
    "feedback/",
    "insights/",
    "previews/",
    "submitted/",
)
CLUTTER = shutil.ignore_patterns(".ipynb_checkpoints", "__pycache__")


def init(folder: Path, checkout: Path | None = None, *, empty: bool = False) -> Course:
    """A course with the open assignments, with all of those in a checkout, or with none."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"{folder} is not an empty folder. Name a new one, so that nothing is lost."
        )
    if empty:
        parts = []
    elif checkout is None:
        parts = [locations.MASTERS / name for name in locations.OPEN_ASSIGNMENTS]
    elif (checkout / "source").is_dir() and (checkout / "keys").is_dir():
        parts = [checkout / "source", checkout / "keys"]
    else:
        raise InputError(f"{checkout} is not a checkout of residlab: it lacks source/ or keys/.")
    for part in parts:
        shutil.copytree(part, folder / part.relative_to(checkout or locations.ROOT), ignore=CLUTTER)
    for name in ("source", "keys", "exchange"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    config = (locations.ROOT / CONFIG_FILE).read_text(encoding="utf-8")
    if empty:
        # nbgrader's exchange makes a folder of the id, and patterns of it.
        course_id = re.sub(r"[^\w-]+", "-", folder.resolve().name).strip("-") or "course"
        config = config.replace('course_id = "residlab"', f'course_id = "{course_id}"')
        config = config.replace('"counts"', '"ASSIGNMENT"')
    (folder / CONFIG_FILE).write_text(config, encoding="utf-8")
    (folder / ".gitignore").write_text("".join(f"/{name}\n" for name in PRIVATE))
    course = Course.open(folder)
    make_secret(course)
    return course
