"""Sets up .venv beside this file, if need be, and runs one task in it. Needs only Python.

python bootstrap.py start    open the lessons in JupyterLab
python bootstrap.py demo     grade a simulated class
python bootstrap.py test     run the tests
python bootstrap.py lint     run ruff and mypy

Further arguments go to the task.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

# Each task's extras, and the modules that it runs.
TASKS = {
    "start": ("", [["residlab", "start"]]),
    "demo": ("", [["residgrade", "demo"]]),
    "test": ("[test,lint]", [["pytest", "--numprocesses=auto", "--dist=loadfile"]]),
    "lint": ("[test,lint]", [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]]),
}


def install(extras: str) -> None:
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + extras.encode()).hexdigest()
    receipt = ENVIRONMENT / f"installed-{wanted[:12]}"
    if receipt.exists():
        return
    print(f"Installing into {ENVIRONMENT}. This takes a minute or two, once.", flush=True)
    if not PYTHON.exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--editable", f".{extras}"], cwd=ROOT, check=True)
    receipt.touch()


def main(task: str = "", *arguments: str) -> "int | str | None":
    if sys.version_info < (3, 11):  # noqa: UP036
        return "residlab needs Python 3.11 or newer."
    if task not in TASKS:
        return __doc__
    extras, commands = TASKS[task]
    try:
        install(extras)
        for command in commands:
            folder = ROOT if extras else None
            subprocess.run([str(PYTHON), "-m", *command, *arguments], cwd=folder, check=True)
    except subprocess.CalledProcessError as failure:
        return failure.returncode
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
