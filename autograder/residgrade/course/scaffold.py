"""Making a new course folder."""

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
    "submitted/",
)
CLUTTER = shutil.ignore_patterns(".ipynb_checkpoints", "__pycache__")


def init(folder: Path, checkout: Path | None = None) -> Course:
    """A course with the open assignments, or with all of those in a checkout."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"{folder} is not an empty folder. Name a new one, so that nothing is lost."
        )
    if checkout is None:
        parts = [locations.MASTERS / name for name in locations.OPEN_ASSIGNMENTS]
    elif (checkout / "source").is_dir() and (checkout / "keys").is_dir():
        parts = [checkout / "source", checkout / "keys"]
    else:
        raise InputError(f"{checkout} is not a checkout of residlab: it lacks source/ or keys/.")
    for part in parts:
        shutil.copytree(part, folder / part.relative_to(checkout or locations.ROOT), ignore=CLUTTER)
    for name in ("keys", "exchange"):
        (folder / name).mkdir(exist_ok=True)
    shutil.copyfile(locations.ROOT / CONFIG_FILE, folder / CONFIG_FILE)
    (folder / ".gitignore").write_text("".join(f"/{name}\n" for name in PRIVATE))
    course = Course.open(folder)
    make_secret(course)
    return course
