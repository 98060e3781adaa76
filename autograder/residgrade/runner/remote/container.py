"""A worker in a Docker or Podman container, which gets no mount and no network."""

import subprocess
import sys
import tempfile
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from residgrade.common.files import digest, write_folder
from residgrade.runner.remote import installing, messages
from residlab.errors import InputError

ENGINES = ("docker", "podman")
_RUN = (
    "run", "--rm", "--interactive", "--pull=never", "--network=none",
    "--log-driver=none",  # or the engine would keep a copy of every student's outputs
    "--security-opt=no-new-privileges",
    "--cap-add=SYS_PTRACE",  # for the supervisor to measure another account's processes
)  # fmt: skip


def recipe(imported: Iterable[str], libraries: Iterable[str]) -> dict[str, bytes]:
    """What it takes to install a worker of this very build: by pip, or as an image."""
    steps = files(__package__).joinpath("Dockerfile").read_text(encoding="utf-8")
    return {
        "Dockerfile": steps.replace("ARG PYTHON", f"ARG PYTHON={installing.PYTHON}").encode(),
        "requirements.txt": installing.requirements(imported, libraries).encode(),
        **installing.wheel(),
    }


def container_command(engine: str, contents: dict[str, bytes]) -> list[str]:
    """The command that starts a worker. The image is built first, if its recipe is new."""
    image = f"localhost/residgrade-worker:{digest(contents)[:12]}"
    if _ask(engine, "image", "inspect", image).returncode:
        if (running := _ask(engine, "info")).returncode:
            said = messages.harmless(running.stderr.decode(errors="replace"))
            raise InputError(f"{engine} is not running. Start it, and try again. It said: {said}")
        print(f"Building {image}. That takes a few minutes, once.", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            write_folder(Path(folder), contents)
            built = _ask(engine, "build", "--tag", image, folder)
        if built.returncode:
            said = (built.stdout + built.stderr).decode(errors="replace")[-2000:]
            raise InputError(f"{engine} could not build the image. Its last words:\n{said}")
    return [engine, *_RUN, image]


def _ask(engine: str, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            [engine, *arguments], stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
    except OSError as error:
        raise InputError(f"Could not run {engine}: {error.strerror}. Is it installed?") from None
