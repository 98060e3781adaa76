"""Confinement on Linux, with no namespaces and no privileges. See ``docs/security.md``."""

import contextlib
import grp
import os
import pwd
import resource
import socket
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from residgrade.runner.confine import landlock, linux, readable
from residgrade.runner.confine.broker import Broker
from residgrade.runner.model import MB, CannotConfine, Limits, RunFailure, RunOptions
from residgrade.runner.sandbox import Sandbox

_FIRST_SPARE_ID = 61000  # above ordinary accounts, and within what containers map
# Otherwise scikit-learn's n_jobs fails for want of /dev/shm, and git for want of /etc/gitconfig.
_WORKAROUNDS = {"JOBLIB_MULTIPROCESSING": "0", "GIT_CONFIG_NOSYSTEM": "1"}
_READY = b"\0"


def working_sandbox(options: RunOptions, scratch: Path) -> Sandbox:
    os.environ.update(_WORKAROUNDS)
    try:
        return LandlockSandbox(options, scratch).tried(scratch)
    except CannotConfine:
        if options.confined != "in a container" or os.geteuid():
            raise
    return AccountSandbox(options, scratch).tried(scratch)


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


class SeccompSandbox(Sandbox):
    """Limits the system calls. Each subclass has its own way to limit the files."""

    confines = True

    def __init__(self, options: RunOptions, scratch: Path, landlock_version: int) -> None:
        try:
            from residgrade.runner.confine.seccomp import Filter
        except (ImportError, OSError, RuntimeError):
            raise CannotConfine(
                "libseccomp (libseccomp2 in Debian and Ubuntu), or the Python package pyseccomp, "
                "is not installed"
            ) from None
        self._limits = options.limits
        self._filter = Filter(landlock_version)
        self._private = {Path(path).resolve() for path in options.private}

    def _restrict(self, root: Path, extra: Iterable[Path], template: bool) -> None:
        raise NotImplementedError

    def enter(
        self, root: Path, line: socket.socket, readable: Iterable[Path] = (), template: bool = False
    ) -> None:
        try:
            self._restrict(root, readable, template)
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
        first, listeners, _, _ = socket.recv_fds(line, 1, 1)
        if not first:
            raise RunFailure("the student's process ended before it was confined")
        if first != _READY:
            raise CannotConfine((first + line.recv(4096)).decode(errors="replace"))
        if not listeners:
            return None
        return Broker(listeners[0], self._filter.names, root, pids, self._limits.disk_mb * MB)

    def tried(self, scratch: Path) -> Sandbox:
        """This sandbox, once a process has entered it and made a call that is brokered."""
        ours, theirs = socket.socketpair()
        if not (pid := os.fork()):
            try:
                self.enter(scratch / "home", theirs)
                os.setsid()
                os._exit(0)
            finally:
                os._exit(1)
        theirs.close()
        broker = None
        try:
            with ours, contextlib.suppress(RunFailure):
                broker = self.attend(ours, scratch, list)
        finally:
            _, status = os.waitpid(pid, 0)
            if broker:
                broker.close()
        if status:
            raise CannotConfine("a process that took on the restrictions did not survive them")
        return self


class LandlockSandbox(SeccompSandbox):
    """The kernel lets the process open its own folder and the libraries, and nothing else."""

    def __init__(self, options: RunOptions, scratch: Path) -> None:
        self._version = landlock.abi()
        if not self._version:
            raise CannotConfine("the kernel lacks Landlock (Linux 5.13), or a container hides it")
        super().__init__(options, scratch, self._version)
        self._private.add(scratch)
        self._libraries = readable.libraries(self._private)
        loose = readable.loose_packages(self._libraries, self._private, options.preload)
        data = {Path(path).resolve() for path in options.readable}
        self._rules = [
            *readable.without({*self._libraries, *loose.values(), *data}, self._private),
            *readable.devices(),
            (_link(loose, scratch / "packages"), landlock.READ),
        ]

    def _restrict(self, root: Path, extra: Iterable[Path], template: bool) -> None:
        linux.drop_privileges()
        more = readable.without(set(extra) - self._libraries, self._private)
        if template:  # a rule holds for one folder that exists, and each fork will have new ones
            self._allow(root.parent, Path("/proc"), more)
        else:
            self._allow(root, Path("/proc/self"), more)

    def enter_fork(self, root: Path) -> None:
        self._allow(root, Path("/proc/self"), [])

    def _allow(self, folder: Path, process: Path, more: readable.Rules) -> None:
        own = [(folder, landlock.OWN), (process, landlock.READ)]
        landlock.restrict([*self._rules, *more, *own], self._version)


class AccountSandbox(SeccompSandbox):
    """Each slot's processes run under an unused account, so file modes keep them apart."""

    account: int

    def __init__(self, options: RunOptions, scratch: Path) -> None:
        super().__init__(options, scratch, landlock_version=0)
        taken = {user.pw_uid for user in pwd.getpwall()}
        taken |= {group.gr_gid for group in grp.getgrall()}
        self._spare = [number for number in range(_FIRST_SPARE_ID, 65534) if number not in taken]
        self.take_slot(0)
        scratch.chmod(0o711)

    def take_slot(self, number: int) -> None:
        self.account, self._templates_account = self._spare[2 * number : 2 * number + 2]

    def park(self) -> None:
        # A signal needs its target's real or saved id. The effective one lets a fork change over.
        os.setresuid(self._templates_account, self.account, self._templates_account)

    def enter_fork(self, root: Path) -> None:
        os.setresuid(self.account, self.account, self.account)

    def _restrict(self, root: Path, extra: Iterable[Path], template: bool) -> None:
        os.setgroups([])
        os.setresgid(self.account, self.account, self.account)
        saved = self._templates_account if template else self.account
        os.setresuid(self.account, self.account, saved)
        cap = 2 * self._limits.processes
        resource.setrlimit(resource.RLIMIT_NPROC, (cap, cap))
        linux.drop_privileges()
        for path in self._private:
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
