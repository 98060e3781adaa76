"""Confinement on Linux, with no namespaces and no privileges. See ``docs/security.md``."""

import ctypes.util
import importlib.util
import os
import resource
import socket
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from residgrade.run.confine import landlock, linux, readable
from residgrade.run.confine.broker import Broker
from residgrade.run.model import MB, CannotConfine, Limits, RunFailure
from residgrade.run.settings import Confined, Settings

_FIRST_SPARE_ID = 61000  # above ordinary accounts, and within what containers map
# Otherwise scikit-learn's n_jobs fails for want of /dev/shm, and git for want of /etc/gitconfig.
_WORKAROUNDS = {"JOBLIB_MULTIPROCESSING": "0", "GIT_CONFIG_NOSYSTEM": "1"}
_READY = b"\0"


def require_support(confined: Confined) -> None:
    if not landlock.abi() and not (confined == "account" and os.geteuid() == 0):
        raise CannotConfine.because("the kernel lacks Landlock, or a container hides it")
    if not importlib.util.find_spec("pyseccomp") or not ctypes.util.find_library("seccomp"):
        raise CannotConfine.because("libseccomp, or the Python package pyseccomp, is not installed")


def apply_limits(limits: Limits, reserved: int = 256 * MB) -> None:
    """Caps on each process, which act at once. The supervisor watches the totals."""
    caps = {
        resource.RLIMIT_DATA: limits.memory_mb * MB + reserved,
        resource.RLIMIT_FSIZE: limits.disk_mb * MB,
        resource.RLIMIT_NOFILE: 1024,
        resource.RLIMIT_CORE: 0,
    }
    for kind, cap in caps.items():
        hard = resource.getrlimit(kind)[1]
        cap = cap if hard == resource.RLIM_INFINITY else min(cap, hard)
        resource.setrlimit(kind, (cap, cap))
    os.nice(4)  # the supervisor must get its turn


class Sandbox:
    """Worked out once in the warm process, then entered by each student's process."""

    def __init__(self, settings: Settings, scratch: Path) -> None:
        require_support(settings.confined)
        self._settings = settings
        self._version = landlock.abi()
        from residgrade.run.confine.seccomp import Filter

        self._filter = Filter(self._version)
        self.account = None if self._version else _spare_account()
        if self.account:
            scratch.chmod(0o711)
        os.environ.update(_WORKAROUNDS)
        self._private = {*settings.private, scratch}
        self._libraries = readable.libraries(self._private)
        loose = readable.loose_packages(self._libraries, self._private, settings.preload)
        self._rules = [
            *readable.without(
                {*self._libraries, *loose.values(), *settings.readable}, self._private
            ),
            *readable.devices(),
            (_link(loose, scratch / "packages"), landlock.READ),
        ]

    def enter(self, root: Path, line: socket.socket, extra: Iterable[Path] = ()) -> None:
        """Confine this process, which must have one thread, and tell the supervisor on ``line``."""
        try:
            if self.account:
                self._become_stranger(self.account)
            linux.drop_privileges()
            if self._version:
                own = [(root, landlock.OWN), (Path("/proc/self"), landlock.READ)]
                more = readable.without(set(extra) - self._libraries, self._private)
                landlock.restrict([*self._rules, *more, *own], self._version)
            listeners = self._filter.load()
            socket.send_fds(line, [_READY], listeners)
            for listener in listeners:
                os.close(listener)
        except Exception as error:
            line.sendall(str(error).encode())
            os._exit(1)

    def attend(
        self, line: socket.socket, root: Path, pids: Callable[[], list[int]]
    ) -> Broker | None:
        """In the supervisor: learn that the process is confined, and answer its brokered calls."""
        first, listeners, _, _ = socket.recv_fds(line, 1, 1)
        if not first:
            raise RunFailure("the student's process ended before it was confined")
        if first != _READY:
            raise CannotConfine.because((first + line.recv(4096)).decode(errors="replace"))
        if not listeners:
            return None
        largest = self._settings.limits.disk_mb * MB
        return Broker(listeners[0], self._filter.names, root, pids, largest)

    def _become_stranger(self, account: int) -> None:
        os.setgroups([])
        os.setresgid(account, account, account)
        os.setresuid(account, account, account)
        cap = 2 * self._settings.limits.processes
        resource.setrlimit(resource.RLIMIT_NPROC, (cap, cap))
        for path in self._settings.private:
            if any(os.access(path, mode) for mode in (os.R_OK, os.W_OK, os.X_OK)):
                raise PermissionError(f"every account can reach {path}")
        if not all(os.access(path, os.R_OK) for path in (os.__file__, __file__)):
            raise PermissionError("only root can read this installation of Python")


def _link(packages: dict[str, Path], folder: Path) -> Path:
    """Make loose packages importable without listing the folders that they really lie in."""
    folder.mkdir()
    for name, path in packages.items():
        (folder / name).symlink_to(path)
    sys.path.append(str(folder))
    entries = filter(None, [os.environ.get("PYTHONPATH"), str(folder)])
    os.environ["PYTHONPATH"] = os.pathsep.join(entries)
    return folder


def _spare_account() -> int:
    import grp
    import pwd

    taken = {user.pw_uid for user in pwd.getpwall()} | {group.gr_gid for group in grp.getgrall()}
    return next(number for number in range(_FIRST_SPARE_ID, 65534) if number not in taken)
