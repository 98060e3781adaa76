"""Decide the system calls that are fine on a student's own files and processes, and on no others.

Landlock does not guard modes and times, nor signals before its sixth version, and a seccomp
filter cannot tell whose file or process is meant. So the kernel asks the supervisor.
"""

import contextlib
import ctypes
import errno
import fcntl
import os
import re
import select
import stat
import struct
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from residgrade.runner.confine.linux import call

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_REQUEST = struct.Struct("QIIiIQ6Q")
_PROCEED = 1
TIOCGPTPEER = 0x5441

# For each call: what it does, and which arguments hold the descriptor, path, value and flags.
_FILE_CALLS: dict[str, tuple[str, int | None, int | None, int, int | None]] = {
    "chmod": ("mode", None, 0, 1, None),
    "fchmod": ("mode", 0, None, 1, None),
    "fchmodat": ("mode", 0, 1, 2, None),
    "utimensat": ("times", 0, 1, 2, 3),
    "truncate": ("size", None, 0, 1, None),
    "chown": ("owner", None, 0, 1, None),
    "lchown": ("owner", None, 0, 1, None),
    "fchown": ("owner", 0, None, 1, None),
    "fchownat": ("owner", 0, 1, 2, 4),
}
_SIGNALS = ("kill", "tkill", "tgkill")
_NEW_GROUPS = ("setsid", "setpgid")
BROKERED = (*_FILE_CALLS, *_SIGNALS, *_NEW_GROUPS)


class Broker:
    def __init__(
        self,
        listener: int,
        names: dict[int, str],
        root: Path,
        pids: Callable[[], list[int]],
        largest_file: int,
    ) -> None:
        self._listener, self._names, self._root, self._pids = listener, names, root, pids
        self._largest_file = largest_file
        self._thread: threading.Thread | None = None
        self.resume()

    def resume(self) -> None:
        self._stop = os.eventfd(0)
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def pause(self) -> None:
        """Brokered calls wait from now on."""
        if self._thread:
            os.eventfd_write(self._stop, 1)
            self._thread.join()
            os.close(self._stop)
            self._thread = None

    def close(self) -> None:
        self.pause()
        os.close(self._listener)

    def _serve(self) -> None:
        poll = select.poll()
        poll.register(self._listener, select.POLLIN)
        poll.register(self._stop, select.POLLIN)
        while poll.poll() == [(self._listener, select.POLLIN)]:
            with contextlib.suppress(OSError):  # the caller was killed or interrupted
                self._answer(fcntl.ioctl(self._listener, _RECEIVE, bytes(_REQUEST.size)))

    def _answer(self, request: bytes) -> None:
        token, thread, _, number, _, _, *arguments = _REQUEST.unpack(request)
        name = self._names[number]
        value = error = flags = 0
        try:
            if name in _FILE_CALLS:
                # Done here rather than allowed, as another thread could swap the path meanwhile.
                self._change_file(thread, name, arguments)
            elif name == "ioctl":
                value = self._open_terminal(token, thread, _signed(arguments[0]))
            elif name in _NEW_GROUPS or self._is_own(_signed(arguments[0])):
                flags = _PROCEED
            else:
                error = errno.EPERM
        except (OSError, ValueError, OverflowError) as refusal:
            error = getattr(refusal, "errno", None) or errno.EINVAL
        fcntl.ioctl(self._listener, _SEND, struct.pack("QqiI", token, value, -error, flags))

    def _is_own(self, target: int) -> bool:
        """Whether a signal's target, a thread, process or group, is in the student's sessions."""
        if target in (0, -1):
            return target == 0
        for pid in self._pids():
            with contextlib.suppress(ProcessLookupError):
                if os.getpgid(pid) == -target or Path(f"/proc/{pid}/task/{target}").exists():
                    return True
        if target > 0:
            os.getpgid(target)  # a process that has ended must be reported as such
        return False

    def _change_file(self, thread: int, name: str, arguments: Sequence[int]) -> None:
        what, at, named, given, flagged = _FILE_CALLS[name]
        descriptor = _AT_FDCWD if at is None else _signed(arguments[at])
        address = 0 if named is None else arguments[named]
        path = _memory(thread, address, 4096).partition(b"\0")[0] if address else b""
        flags = 0 if flagged is None else arguments[flagged]
        follow = not path or not (name == "lchown" or flags & _AT_SYMLINK_NOFOLLOW)
        value = arguments[given]
        with self._own_file(thread, descriptor, os.fsdecode(path), follow) as (file, mode):
            if stat.S_ISLNK(mode) or what == "owner":
                return
            if what == "mode":
                # The supervisor must still be able to measure and remove it.
                file.chmod(value & 0o777 | (0o700 if stat.S_ISDIR(mode) else 0o400))
            elif what == "size":
                if value > self._largest_file:
                    raise OSError(errno.EFBIG, "too large")
                os.truncate(file, value)
            else:
                times = _memory(thread, value, 32).ljust(32, b"\0") if value else None
                call("utimensat", _AT_FDCWD, bytes(file), times, 0)

    @contextlib.contextmanager
    def _own_file(
        self, thread: int, descriptor: int, path: str, follow: bool
    ) -> Iterator[tuple[Path, int]]:
        """Pin the file that the thread means, and refuse it unless it is in the job's folder."""
        base = "cwd" if descriptor == _AT_FDCWD else f"fd/{descriptor}"
        target = Path(f"/proc/{thread}", base, re.sub("^/proc/self/", f"/proc/{thread}/", path))
        pinned = os.open(target, os.O_PATH | (0 if follow else os.O_NOFOLLOW))
        try:
            file = Path(f"/proc/self/fd/{pinned}")
            if self._root not in file.readlink().parents:
                raise OSError(errno.EPERM, "outside the working folder")
            yield file, os.fstat(pinned).st_mode
        finally:
            os.close(pinned)

    def _open_terminal(self, token: int, thread: int, master: int) -> int:
        """Hand over the other end of the caller's pseudo-terminal, for ``!`` commands.

        Letting it open /dev/pts itself would let it open the instructor's terminal too.
        """
        about = Path(f"/proc/{thread}/fdinfo/{master}")
        if not (index := re.search(r"^tty-index:\s*(\d+)$", about.read_text(), re.MULTILINE)):
            raise OSError(errno.ENOTTY, "not a pseudo-terminal")
        terminal = os.open(f"/dev/pts/{index[1]}", os.O_RDWR | os.O_NOCTTY)
        try:
            # Had the caller closed its end, the number could now be someone else's.
            if index[0] not in about.read_text().splitlines():
                raise OSError(errno.EBADF, "closed meanwhile")
            request = bytearray(struct.pack("QIIII", token, 0, terminal, 0, 0))
            return int(fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, request))
        finally:
            os.close(terminal)


def _signed(argument: int) -> int:
    return ctypes.c_int(argument).value


def _memory(thread: int, address: int, size: int) -> bytes:
    with Path(f"/proc/{thread}/mem").open("rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, address)
