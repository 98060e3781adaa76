"""The desk's buttons for long work. Each runs the very command that a terminal would."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import make_url

from residgrade.course import CONFIG_FILE
from residgrade.course.names import safe_id
from residgrade.desk.visit import Visit
from residgrade.lms.services import SERVICES
from residlab.errors import InputError

# By command: the options that a form may give, as flags and with a value.
FLAGS = {
    "release": ["drop-marks", "scale-marks", "keep-marks"],
    "import": ["replace"],
    "grade": ["force", "unconfined"],
    "feedback": [],
    "export": ["scale", "no-scale"],
    "marks": [],
    "likeness": [],
}
VALUES = {"export": ["to", "column"], "marks": ["section"]}
UPLOADS = {"import": ["roster"], "export": ["roster"], "marks": ["from"]}
OFFERED_SECONDS = 600  # also because a gradebook on a database server has no file to watch
_STARTING = threading.Lock()


class Command:
    """It runs on if the desk is closed, and like any command it is safe to interrupt."""

    def __init__(self, name: str, sources: Iterable[Path] = ()) -> None:
        """``sources`` are the files that the scores come from."""
        self.name = name
        self._sources, self._ended = _times(sources), 0.0
        self.output = ""
        self.status: int | None = None  # None while it runs
        self.files: list[Path] = []  # what it writes for the instructor to download
        self.scratch = TemporaryDirectory(prefix="residgrade-desk-")
        self._progress = Path(self.scratch.name, "progress")

    def start(self, root: Path, arguments: Sequence[str]) -> None:
        threading.Thread(target=self._run, args=(root, arguments), daemon=True).start()

    @property
    def is_outdated(self) -> bool:
        """Whether its files may no longer hold today's scores."""
        if not self.files or self.status is None:
            return False
        is_old = time.monotonic() - self._ended > OFFERED_SECONDS
        return is_old or self._sources != _times(self._sources)

    def _run(self, root: Path, arguments: Sequence[str]) -> None:
        variables = {
            "RESIDLAB_PROGRESS": str(self._progress),
            "RESIDGRADE_NO_NEXT_STEP": "1",  # the page shows it as a button
            "PYTHONUTF8": "1",
            "COLUMNS": "110",
        }
        try:
            done = subprocess.run(
                [sys.executable, "-P", "-m", "residgrade", self.name, *arguments],
                cwd=root,
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )
            self.output, status = done.stdout, done.returncode
        except (OSError, ValueError) as error:
            self.output, status = str(error), 1
        self.files = [file for file in self.files if file.exists() and not status]
        self._sources, self._ended = _times(self._sources), time.monotonic()
        self.status = status

    def progress(self) -> dict[str, Any]:
        description, done, total = "Starting", 0, None
        with suppress(OSError, ValueError):  # it is not there yet, or half written
            description, done, total = json.loads(self._progress.read_bytes())
        return {"running": self.status is None, "text": description, "done": done, "total": total}


def _times(paths: Iterable[Path]) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns if path.exists() else 0 for path in paths}


def start(visit: Visit) -> dict[str, str]:
    name = visit["command"]
    if name not in FLAGS:
        raise InputError(f"The desk has no command {name!r}.")
    # The course's totals are an export with no assignment.
    assignment = visit.assignment if name != "export" or visit.get("assignment") else ""
    database = make_url(visit.course.directory.db_url).database or ""
    command = Command(name, [visit.root / CONFIG_FILE, visit.course.root / database])
    chosen = {*visit.fields, visit.get("flag")}
    options = [f"--{flag}" for flag in FLAGS[name] if flag in chosen]
    options += [f"--{key}={visit[key]}" for key in VALUES.get(name, []) if visit.get(key)]
    uploaded = [key for key in UPLOADS.get(name, []) if key in visit.uploads]
    options += [f"--{key}={_keep(visit, key, command)}" for key in uploaded]
    if output := _output(visit, name, assignment, command):
        options.append(f"--output={output}")
        path = visit.course.root / output
        command.files = [path, path.with_name(f"{path.stem}-feedback.zip")]
    download = [str(_keep(visit, "zip", command))] if name == "import" else []
    run(visit, assignment, command, [*options, "--", *filter(None, [assignment]), *download])
    return {}


def run(visit: Visit, assignment: str, command: Command, arguments: Sequence[str]) -> None:
    with _STARTING:
        last = visit.memory.commands.get(assignment)
        if last and last.status is None:
            raise InputError(f"Wait for {last.name} to finish.")
        visit.memory.commands[assignment] = command
    command.start(visit.root, arguments)


def progress(visit: Visit) -> dict[str, Any]:
    command = visit.memory.commands.get(visit.get("assignment"))
    return command.progress() if command else {"running": False}


def _output(visit: Visit, name: str, assignment: str, command: Command) -> Path | None:
    if name == "export":  # in the course's folder, where the command line would put it
        target = visit.get("to") if visit.get("to") in SERVICES else "grades"
        return Path(f"{assignment or 'course'}-{target}.csv")
    if name == "marks" and "from" not in visit.uploads:
        return Path(command.scratch.name, f"{assignment}-marks.xlsx")
    return None


def _keep(visit: Visit, field: str, command: Command) -> Path:
    if field not in visit.uploads:
        raise InputError(f"Choose the {field} file.")
    name, content = visit.uploads[field]
    path = Path(command.scratch.name, field, safe_id(name))
    path.parent.mkdir()
    path.write_bytes(content)
    return path
