"""The desk's buttons for long work. Each runs the very command that a terminal would."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from sqlalchemy import make_url

from residgrade.course import CONFIG_FILE
from residgrade.course.names import safe_id
from residgrade.desk.visit import Visit
from residgrade.lms.services import SERVICES
from residlab.errors import InputError


class FormOptions(NamedTuple):
    """Those of a command that a form may give."""

    flags: Sequence[str] = ()
    values: Sequence[str] = ()
    uploads: Sequence[str] = ()


COMMANDS = {
    "release": FormOptions(flags=["drop-marks", "scale-marks", "keep-marks"]),
    "import": FormOptions(flags=["replace"], uploads=["roster"]),
    "grade": FormOptions(flags=["force", "unconfined"]),
    "feedback": FormOptions(),
    "export": FormOptions(flags=["scale", "no-scale"], values=["to", "column"], uploads=["roster"]),
    "marks": FormOptions(values=["section"], uploads=["from"]),
    "likeness": FormOptions(),
}
OFFERED_SECONDS = 600  # also because a gradebook on a database server has no file to watch
_STARTING = threading.Lock()


class Command:
    """It runs on if the desk is closed, and like any command it is safe to interrupt."""

    def __init__(self, name: str, visit: Visit) -> None:
        self.name, self._root, self._who = name, visit.root, visit.who
        database = make_url(visit.course.directory.db_url).database or ""
        self._score_files = [visit.root / CONFIG_FILE, visit.course.root / database]
        self._times_at_end: list[int] = []
        self._ended = 0.0
        self.output = ""
        self.status: int | None = None  # None while it runs
        self.files: list[Path] = []  # what it writes for the instructor to download
        self.scratch = TemporaryDirectory(prefix="residgrade-desk-")
        self._progress = Path(self.scratch.name, "progress")

    @property
    def is_outdated(self) -> bool:
        """Whether what it printed and wrote may no longer hold today's scores."""
        is_old = time.monotonic() - self._ended > OFFERED_SECONDS
        return is_old or self._times_at_end != self._times()

    def _times(self) -> list[int]:
        return [path.stat().st_mtime_ns if path.exists() else 0 for path in self._score_files]

    def run(self, arguments: Sequence[str]) -> None:
        variables = {
            "RESIDLAB_PROGRESS": str(self._progress),
            "RESIDGRADE_NO_NEXT_STEP": "1",  # the page shows it as a button
            "LOGNAME": self._who,  # where getpass looks first, so that the log names this person
            "PYTHONUTF8": "1",
            "COLUMNS": "110",
        }
        try:
            done = subprocess.run(
                [sys.executable, "-P", "-m", "residgrade", self.name, *arguments],
                cwd=self._root,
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
        self._times_at_end, self._ended = self._times(), time.monotonic()
        self.status = status

    def progress(self) -> dict[str, Any]:
        description, done, total = "Starting", 0, None
        with suppress(OSError, ValueError):  # it is not there yet, or half written
            description, done, total = json.loads(self._progress.read_bytes())
        return {"running": self.status is None, "text": description, "done": done, "total": total}


def start(visit: Visit) -> dict[str, str]:
    name = visit["command"]
    if name not in COMMANDS:
        raise InputError(f"The desk has no command {name!r}.")
    is_for_totals = name == "export" and not visit.get("assignment")
    assignment = "" if is_for_totals else visit.assignment
    command, allowed = Command(name, visit), COMMANDS[name]
    ticked = {*visit.fields, visit.get("flag")}  # "flag" is a menu of flags that exclude each other
    arguments = [f"--{flag}" for flag in allowed.flags if flag in ticked]
    arguments += [f"--{key}={visit[key]}" for key in allowed.values if visit.get(key)]
    arguments += [
        f"--{key}={_keep(visit, key, command)}" for key in allowed.uploads if key in visit.uploads
    ]
    if output := _output(visit, name, assignment, command):
        arguments.append(f"--output={output}")
        path = visit.course.root / output
        command.files = [path, path.with_name(f"{path.stem}-feedback.zip")]
    if assignment:
        arguments += ["--", assignment]
    if name == "import":
        arguments.append(str(_keep(visit, "zip", command)))
    launch(visit, assignment, command, arguments)
    return {}


def launch(visit: Visit, assignment: str, command: Command, arguments: Sequence[str]) -> None:
    with _STARTING:
        last = visit.memory.commands.get(assignment)
        if last and last.status is None:
            raise InputError(f"Wait for {last.name} to finish.")
        visit.memory.commands[assignment] = command
    threading.Thread(target=command.run, args=[arguments], daemon=True).start()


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
