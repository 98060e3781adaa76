"""Where the lessons and the open masters are, in a wheel and in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_BUNDLED = _PACKAGE / "bundled"
_ROOT = _BUNDLED if _BUNDLED.is_dir() else _PACKAGE.parent.parent

LESSONS = _ROOT / "course" / "lessons"
MASTERS = _ROOT / "source"
OPEN_ASSIGNMENTS = ("counts", "mixed")
