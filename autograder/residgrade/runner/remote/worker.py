"""The far end of every transport: a local runner that takes requests and gives replies."""

import stat
import threading
from dataclasses import replace
from pathlib import Path

from residgrade.runner import processes
from residgrade.runner.local import LocalRunner
from residgrade.runner.model import MB, RunFailure, RunOptions
from residgrade.runner.remote import messages
from residlab.cores import usable_cores
from residlab.errors import InputError

_KEPT_BYTES = 512 * MB
_COMMON_FOLDERS = ("/tmp", "/var/tmp", "/run/lock", "/dev/shm", "/dev/mqueue")


class Worker:
    """Serves one grader. ``jobs`` is for a transport that decides how many run at once."""

    def __init__(self, greeting: bytes, jobs: int | None = None, container: bool = False) -> None:
        options, asked = messages.read_greeting(greeting)
        self.jobs = jobs or asked or usable_cores()
        self._runner = LocalRunner(_for_this_machine(options, container), self.jobs).__enter__()
        self._files: dict[str, bytes] = {}
        self._reading = threading.Lock()

    def answer(self, request: bytes) -> bytes:
        """Run a job. Safe to call from many threads."""
        try:
            with self._reading:
                job = messages.read_job(request, self._files)
                while sum(map(len, self._files.values())) > _KEPT_BYTES:
                    del self._files[next(iter(self._files))]
            return messages.write_outcome(self._runner.run(job))
        except (RunFailure, InputError) as error:
            return messages.write_error(error)
        except Exception as error:
            return messages.write_error(RunFailure(f"the worker failed: {error!r}"))

    def close(self) -> None:
        self._runner.__exit__()


def _for_this_machine(options: RunOptions, container: bool) -> RunOptions:
    for folder in options.readable:
        if not Path(folder).exists():
            raise InputError(
                f"it has no {folder}, which c.Grading.readable names. Give the path that the data "
                "has there, or put the data beside the master, from where it travels with the work."
            )
    if container:
        _require_nothing_in_common()
        return replace(options, confined="in a container", private=())
    # The grader's private paths matter too if the two share a disk. Those of Windows mean nothing.
    return replace(options, private=[path for path in options.private if Path(path).is_absolute()])


def _require_nothing_in_common() -> None:
    """Under spare accounts, one student could leave files or processes for the next to meet."""
    for folder in map(Path, _COMMON_FOLDERS):
        if folder.exists() and folder.stat().st_mode & stat.S_IWOTH:
            raise InputError(f"every account in its container can write in {folder}.")
    if not processes.adopt_orphans():
        raise InputError("its container cannot keep track of the processes that students start.")
