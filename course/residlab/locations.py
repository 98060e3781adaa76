"""Where the lessons and the open assignments are, in a wheel and in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_BUNDLED = _PACKAGE / "bundled"
ROOT = _BUNDLED if _BUNDLED.is_dir() else _PACKAGE.parent.parent

LESSONS = ROOT / "course" / "lessons"
MASTERS = ROOT / "source"
RELEASES = ROOT / "release"
OPEN_ASSIGNMENTS = ("counts", "mixed")
