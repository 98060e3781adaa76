"""The clean environment that a runner's processes live in."""

import os
import site
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from jupyter_core.paths import jupyter_path
from platformdirs import user_cache_path

# These say where programs and libraries are, or what the local time is. None holds a secret.
_INHERITED = (
    "PATH", "LD_LIBRARY_PATH", "CONDA_PREFIX", "R_HOME", "R_LIBS", "R_LIBS_USER", "JAVA_HOME",
    "TZ", "SYSTEMROOT", "COMSPEC", "PATHEXT",
)  # fmt: skip
_THREAD_COUNTS = (
    "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMEXPR_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS", "LOKY_MAX_CPU_COUNT",
)  # fmt: skip


@dataclass(frozen=True)
class Places:
    """Folders that only the grader's own environment can find."""

    kernels: tuple[str, ...]
    temporary: Path
    cache: Path

    @classmethod
    def find(cls) -> Self:
        temporary = Path(tempfile.gettempdir()).resolve()
        return cls(tuple(jupyter_path("kernels")), temporary, user_cache_path("residgrade"))


def clean_environment() -> dict[str, str]:
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    path = [str(Path(sys.executable).parent), environment.get("PATH", os.defpath)]
    if entries := os.environ.get("PYTHONPATH"):
        absolute = (str(Path(entry).absolute()) for entry in entries.split(os.pathsep))
        environment["PYTHONPATH"] = os.pathsep.join(absolute)
    return {
        **environment,
        **dict.fromkeys(_THREAD_COUNTS, "1"),
        "PATH": os.pathsep.join(path),
        "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
        "PYTHONUTF8": "1",  # Windows ignores LANG
        "USER": "student",
        "PYTHONUSERBASE": site.getuserbase(),
        # Forks share one hash seed anyway. A fixed one makes a regrade give the same set order.
        "PYTHONHASHSEED": "0",
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "RESIDLAB_GRADING": "1",
        "NBGRADER_EXECUTION": "autograde",
    }


def home_environment(home: Path) -> dict[str, str]:
    """The variables that point a process at its own home and temporary folder."""
    names = ("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP", "MPLCONFIGDIR", "IPYTHONDIR")
    return dict.fromkeys(names, str(home))
