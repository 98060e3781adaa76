"""What a grader and a worker say to each other, in JSON.

The worker runs hostile code, so the grader checks each reply as a supervisor checks a student's
messages.
"""

import base64
import hashlib
import json
import os
import re
from collections.abc import MutableMapping
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from pathlib import Path, PureWindowsPath
from typing import Any

import residlab
from residgrade import runner
from residgrade.runner.interpreter import parse
from residgrade.runner.model import (
    MB,
    CannotConfine,
    CellRun,
    Job,
    Json,
    Limits,
    Outcome,
    RunFailure,
    RunOptions,
    Script,
)
from residgrade.runner.outputs import largest_transcript
from residgrade.runner.validation import valid_output
from residlab.errors import InputError

MOST_JOBS = 512
_SMALL_FILE = 16 * 1024  # cheaper to send again than to keep
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*]|[. ]$|^(CON|PRN|AUX|NUL|COM\d|LPT\d) *(\.|$)', re.I)
_SAME_CODE = (
    "`residgrade recipe DIR` writes this one as a wheel, with its libraries, to install there."
)


class MissingFiles(RunFailure):
    """A request only named some files, and the worker does not have them."""


@cache
def build() -> str:
    """The version, and a fingerprint of the code that runs beside students' and reduces answers."""
    code = hashlib.sha256()
    for package in (residlab, runner):
        folder = Path(package.__path__[0])
        for name in sorted(path.relative_to(folder).parts for path in folder.rglob("*.py")):
            if "bundled" not in name:
                code.update(folder.joinpath(*name).read_bytes().replace(b"\r\n", b"\n"))
    return f"{version('residlab')} (build {code.hexdigest()[:8]})"


def write_greeting(options: RunOptions, jobs: int | None) -> bytes:
    return _encode(build=build(), options=asdict(options), jobs=jobs)


def read_greeting(data: bytes) -> tuple[RunOptions, int | None]:
    greeting = json.loads(data)
    if greeting["build"] != build():
        raise InputError(
            f"it has residlab {build()}, and the grader has {greeting['build']}. {_SAME_CODE}"
        )
    options = greeting["options"]
    return RunOptions(**options | {"limits": Limits(**options["limits"])}), greeting["jobs"]


def write_welcome(jobs: int) -> bytes:
    return _encode(jobs=jobs)


def read_welcome(data: bytes) -> int:
    match _reply(data):
        case {"jobs": int(jobs)} if jobs > 0:
            return min(jobs, MOST_JOBS)
    raise RunFailure("the worker's reply was malformed")


def write_job(job: Job, sent: set[str]) -> bytes:
    """A large file goes once, and afterwards by its fingerprint, which is added to ``sent``."""
    files = {}
    for name, data in job.files.items():
        key = hashlib.sha256(data).hexdigest() if len(data) > _SMALL_FILE else None
        files[name] = [key, None if key in sent else _as_text(data)]
        if key:
            sent.add(key)
    return _encode(**vars(job) | {"scripts": list(map(asdict, job.scripts)), "files": files})


def read_job(data: bytes, kept: MutableMapping[str, bytes]) -> Job:
    """``kept`` holds large files by fingerprint, with the last used at the end."""
    request = json.loads(data)
    files = {}
    for name, (key, text) in request["files"].items():
        if text is None and key not in kept:
            raise MissingFiles("the worker lacks a file")
        files[name] = kept.pop(key) if text is None else base64.b64decode(text)
        if key:
            kept[key] = files[name]
    scripts = [Script(**script) for script in request["scripts"]]
    return Job(**request | {"scripts": scripts, "files": files})


def largest_reply(job: Job, limits: Limits) -> int:
    """In bytes, with room for the escapes of JSON and for base64."""
    files = limits.disk_mb * MB + sum(map(len, job.files.values()))
    return 2 * files + 6 * len(job.scripts) * largest_transcript(limits)


def write_outcome(outcome: Outcome) -> bytes:
    scripts = [[vars(cell) for cell in cells] for cells in outcome.scripts]
    written = {name: _as_text(data) for name, data in outcome.written.items()}
    return _encode(**vars(outcome) | {"scripts": scripts, "written": written})


def read_outcome(data: bytes, job: Job) -> Outcome:
    match _reply(data):
        case {"scripts": list(scripts), "written": dict(written)}:
            try:
                runs = [_cells(*pair) for pair in zip(scripts, job.scripts, strict=True)]
                files = {name: base64.b64decode(text) for name, text in written.items()}
            except (TypeError, ValueError):
                pass
            else:
                return Outcome(runs, {name: files[name] for name in filter(_is_safe, files)})
    raise RunFailure("the worker's reply was malformed")


def write_error(error: Exception) -> bytes:
    if isinstance(error, MissingFiles):
        return _encode(error="missing", text=str(error))
    if isinstance(error, CannotConfine):
        return _encode(error="refusal", text=f"it cannot confine student code: {error.args[0]}.")
    return _encode(error="refusal" if isinstance(error, InputError) else "failure", text=str(error))


def harmless(text: str) -> str:
    """Another machine's words, short and on one line, with nothing that a terminal would obey."""
    return " ".join("".join(c if c.isprintable() else " " for c in text[:1000]).split())


def _reply(data: bytes) -> Any:
    match reply := parse(data):
        case {"error": "refusal", "text": str(text)}:
            raise InputError(f"The worker cannot grade: {harmless(text)}")
        case {"error": kind, "text": str(text)}:
            raise (MissingFiles if kind == "missing" else RunFailure)(harmless(text))
    return reply


def _cells(cells: Any, script: Script) -> list[CellRun]:
    runs = []
    for count, (cell, _) in enumerate(zip(cells, script.cells, strict=True), 1):
        match cell:
            case {"outputs": list(outputs), "stopped": str() | None as stopped, "ran": bool(ran)}:
                checked = [_output(output, count) for output in outputs]
                runs.append(CellRun(checked, stopped and harmless(stopped), ran))
            case _:
                raise ValueError("not a cell")
    return runs


def _output(output: Any, count: int) -> Json:
    match output:
        case {"output_type": str(kind)} if valid := valid_output(kind, output, count):
            return valid
    raise ValueError("not an output")


def _is_safe(name: str) -> bool:
    """Whether a name from Linux stays inside its folder here, where \\ or C: may mean more."""
    parts = name.split("/")
    if not name.isprintable() or "\\" in name or PureWindowsPath(name).anchor:
        return False
    if os.name == "nt" and any(map(_NOT_ON_WINDOWS.search, parts)):
        return False
    return {"", ".", ".."}.isdisjoint(parts)


def _encode(**message: object) -> bytes:
    return json.dumps(message).encode()


def _as_text(data: bytes) -> str:
    return base64.b64encode(data).decode()
