"""What all of a runner's jobs share on this machine: scratch space, kernels and the sandbox."""

import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Self

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager, NoSuchKernel

from residgrade.runner.environment import Places
from residgrade.runner.folder import JobFolder, Snapshot
from residgrade.runner.model import RunFailure, RunOptions
from residgrade.runner.sandbox import Sandbox, choose_sandbox

_THIS_PYTHON = ("python", "python3", f"python3.{sys.version_info.minor}", sys.executable)


@dataclass(frozen=True)
class Machine:
    options: RunOptions
    places: Places
    scratch: Path
    fonts: tuple[Path, ...]
    sandbox: Sandbox

    @classmethod
    def prepare(cls, options: RunOptions, places: Places, scratch: Path) -> Self:
        fonts = _font_lists(places.cache, scratch)
        return cls(options, places, scratch, fonts, choose_sandbox(options, scratch))

    def job_folder(
        self, root: Path, files: dict[str, bytes], snapshot: Snapshot | None = None
    ) -> JobFolder:
        owner = self.sandbox.account
        return JobFolder(root, files, self.options.limits, self.fonts, owner, snapshot)

    def kernel(self, name: str) -> KernelSpec:
        return _find_kernel(name, self.places.kernels)


def is_this_python(spec: KernelSpec) -> bool:
    """Whether the kernel is plain ipykernel in the grader's own environment."""
    program, *arguments = spec.argv
    beside = Path(program).parent == Path(sys.executable).parent
    return (program in _THIS_PYTHON or beside) and "ipykernel_launcher" in arguments


@cache
def _find_kernel(name: str, folders: tuple[str, ...]) -> KernelSpec:
    try:
        return KernelSpecManager(kernel_dirs=list(folders)).get_kernel_spec(name)
    except NoSuchKernel:
        raise RunFailure(
            f"the kernel {name!r} is not installed on the grading machine; install it, or name "
            "another in c.ExecutePreprocessor.kernel_name"
        ) from None


def _font_lists(cache_folder: Path, scratch: Path) -> tuple[Path, ...]:
    """Matplotlib's list of fonts, which takes seconds to build, so it is kept between runs."""
    folder = cache_folder / f"matplotlib-{version('matplotlib')}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        folder = scratch / "fonts"
    if not any(folder.glob("fontlist-*.json")):
        subprocess.run(
            [sys.executable, "-c", "import matplotlib.font_manager"],
            env={**os.environ, "MPLCONFIGDIR": str(folder)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    return tuple(folder.glob("fontlist-*.json"))
