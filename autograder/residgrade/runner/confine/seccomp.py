"""seccomp: the system calls that student code may make. Any other seems not to exist."""

import ctypes
import errno
import os
import socket
import struct
import tempfile
import termios
from collections.abc import Iterator

import pyseccomp
from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, NOTIFY, Arg

from residgrade.runner.confine import landlock
from residgrade.runner.confine.broker import BROKERED, TIOCGPTPEER
from residgrade.runner.confine.linux import call

# Each acts on the caller alone, on descriptors it holds, or on paths that Landlock guards.
_HARMLESS = """
    read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek close close_range
    dup dup2 dup3 pipe pipe2 sendfile copy_file_range splice tee fsync fdatasync ftruncate flock
    fadvise64 readahead getdents getdents64 creat stat fstat lstat newfstatat statx statfs fstatfs
    access faccessat faccessat2 readlink readlinkat getcwd chdir fchdir umask mkdir mkdirat rmdir
    rename renameat renameat2 link linkat symlink symlinkat unlink unlinkat mknod mknodat
    brk mmap munmap mremap mprotect madvise msync mincore membarrier get_mempolicy
    fork vfork execve execveat exit exit_group wait4 waitid pidfd_open arch_prctl rseq
    set_tid_address set_robust_list futex futex_waitv restart_syscall sched_yield
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack
    signalfd signalfd4 pause alarm getitimer setitimer nanosleep clock_nanosleep clock_gettime
    clock_getres gettimeofday time times timer_create timer_settime timer_gettime timer_getoverrun
    timer_delete timerfd_create timerfd_settime timerfd_gettime
    select pselect6 poll ppoll epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait
    epoll_pwait2 eventfd eventfd2
    bind listen accept accept4 shutdown getsockname getpeername getsockopt setsockopt sendto
    recvfrom sendmsg recvmsg
    getpid getppid gettid getuid geteuid getgid getegid getresuid getresgid getgroups getpgrp
    getpgid getsid getpriority getrlimit setrlimit getrusage getcpu getrandom uname sysinfo capget
    sched_getaffinity sched_getparam sched_getscheduler sched_get_priority_max
    sched_get_priority_min
"""
_ATTRIBUTES = [
    f"{prefix}{verb}xattr" for prefix in ("", "l", "f") for verb in ("get", "set", "list", "remove")
]
_IOCTLS = """
    FIONREAD FIONBIO FIOCLEX FIONCLEX TCGETS TCSETS TCSETSW TCSETSF TCFLSH TIOCGWINSZ TIOCSWINSZ
    TIOCSCTTY TIOCGPGRP TIOCSPGRP
"""
_TIOCGPTN, _TIOCSPTLCK, _TCGETS2, _TCSETS2 = 0x80045430, 0x40045431, 0x802C542A, 0x402C542B
# Not F_SETOWN, which aims signals at another process, nor leases and notices on outside files.
# By number, since a Python that was built for older systems lacks some of the names.
_FCNTLS = {
    "DUPFD": 0, "GETFD": 1, "SETFD": 2, "GETFL": 3, "SETFL": 4, "GETLK": 5, "SETLK": 6, "SETLKW": 7,
    "OFD_GETLK": 36, "OFD_SETLK": 37, "OFD_SETLKW": 38, "DUPFD_CLOEXEC": 1030, "GETPIPE_SZ": 1032,
}  # fmt: skip
_PRCTLS = {"SET_PDEATHSIG": 1, "GET_DUMPABLE": 3, "SET_NAME": 15, "GET_NAME": 16, "CAP_READ": 23}
_NEW_NAMESPACES = 0x7E020000
_SET_MODE_FILTER, _NEW_LISTENER = 1, 8
_LISTENER_TAKEN = (
    "another program holds the one seccomp listener that Linux allows (WSL does under mirrored "
    "networking: set networkingMode=nat in .wslconfig, and run `wsl --shutdown`)"
)

Rule = tuple[int, str, *tuple[Arg, ...]]


class Filter:
    """Compiled once. ``version`` is Landlock's, or 0 where a separate account stands in for it."""

    def __init__(self, version: int) -> None:
        rules = pyseccomp.SyscallFilter(ERRNO(errno.ENOSYS))
        self.names: dict[int, str] = {}
        for action, name, *conditions in _rules(version):
            if (number := _number(name)) >= 0:  # not every architecture has every call
                rules.add_rule(action, number, *conditions)
                self.names[number] = name
        for number in landlock.CALLS:  # they only take rights away, as a template's fork must
            rules.add_rule(ALLOW, number)
        with tempfile.TemporaryFile() as file:
            rules.export_bpf(file)
            file.seek(0)
            self._program = ctypes.create_string_buffer(file.read())
        self._flags = _NEW_LISTENER if version else 0
        self._seccomp = _number("seccomp")

    def load(self) -> list[int]:
        """Apply the filter. Returns the descriptor on which brokered calls arrive, if any."""
        header = struct.pack("HP", len(self._program) // 8, ctypes.addressof(self._program))
        try:
            listener = call("syscall", self._seccomp, _SET_MODE_FILTER, self._flags, header)
        except OSError as error:
            said = f"the kernel refuses a seccomp filter ({error.strerror})"
            raise OSError(_LISTENER_TAKEN if error.errno == errno.EBUSY else said) from None
        return [listener] if self._flags else []


def _number(name: str) -> int:
    return int(pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name))


def _rules(version: int) -> Iterator[Rule]:
    for name in _HARMLESS.split():
        yield ALLOW, name
    for name in BROKERED:
        yield NOTIFY if version else ALLOW, name
    yield from _file_rules(version)
    yield from _socket_rules(version)
    yield ALLOW, "clone", Arg(0, MASKED_EQ, _NEW_NAMESPACES, 0)
    for name in ("prlimit64", "sched_setaffinity"):
        yield ALLOW, name, Arg(0, EQ, 0)  # on itself
    yield ALLOW, "setpriority", Arg(0, EQ, os.PRIO_PROCESS), Arg(1, EQ, 0)
    for name in ("sched_setscheduler", "sched_setparam"):
        yield ERRNO(0), name  # does nothing, but ZeroMQ aborts unless it seems to succeed
    for option in _PRCTLS.values():
        yield ALLOW, "prctl", Arg(0, EQ, option)
    # posix_spawn resets the effective ids. With no capabilities they can only stay the same.
    for name in ("setuid", "setgid", "setreuid", "setregid", "setresuid", "setresgid"):
        yield ALLOW, name


def _file_rules(version: int) -> Iterator[Rule]:
    for name, flags in (("open", 1), ("openat", 2)):
        # Early Landlock lets O_RDONLY | O_TRUNC empty a file, and never checks access mode 3.
        yield ALLOW, name, Arg(flags, MASKED_EQ, os.O_ACCMODE | os.O_TRUNC, os.O_RDONLY)
        for mode in (os.O_WRONLY, os.O_RDWR):
            yield ALLOW, name, Arg(flags, MASKED_EQ, os.O_ACCMODE, mode)
    for name in ("fallocate", *_ATTRIBUTES):
        yield ERRNO(errno.EOPNOTSUPP), name
    requests = [getattr(termios, name) for name in _IOCTLS.split()]
    for request in (*requests, _TIOCGPTN, _TIOCSPTLCK, _TCGETS2, _TCSETS2):
        yield ALLOW, "ioctl", Arg(1, EQ, request)
    yield NOTIFY if version else ALLOW, "ioctl", Arg(1, EQ, TIOCGPTPEER)
    for command in _FCNTLS.values():
        yield ALLOW, "fcntl", Arg(1, EQ, command)


def _socket_rules(version: int) -> Iterator[Rule]:
    for family in (socket.AF_INET, socket.AF_INET6):
        yield ERRNO(errno.EACCES), "socket", Arg(0, EQ, family)
    # ZeroMQ aborts on any other error from listing the network interfaces.
    yield ERRNO(errno.EOPNOTSUPP), "socket", Arg(0, EQ, socket.AF_NETLINK)
    for name in ("socket", "socketpair"):
        # A datagram socket could send to any path without connecting.
        for kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET):
            yield ALLOW, name, Arg(0, EQ, socket.AF_UNIX), Arg(1, MASKED_EQ, 0xF, kind)
    yield ALLOW if version >= landlock.SOCKET_ABI else ERRNO(errno.EACCES), "connect"
