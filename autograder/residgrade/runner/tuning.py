"""How a graded Python shell differs from a plain one, under both executors.

A kernel in another environment receives this file as text, so it imports nothing of ours.
"""

import ctypes
import mmap
import os
import sys
import warnings
import weakref
from typing import Any


def tune(shell: Any, confined: bool) -> None:
    shell.InteractiveTB.set_mode(mode="Plain")  # a tenth of the cost of the default
    shell.ask_exit = lambda: None  # exit() would end a kernel part-way through some later cell
    _display_warnings(shell)
    if confined:
        _keep_locks_private()
    if thread := getattr(shell.kernel, "iopub_thread", None):
        # A full queue drops messages, and a test's result could be among them.
        thread.schedule(lambda: setattr(thread.socket, "sndhwm", 0))
        if confined:
            os.register_at_fork(after_in_child=_print_at_low_level)


def _display_warnings(shell: Any) -> None:
    """nbgrader gives no marks to a cell that writes to stderr, so warnings go elsewhere."""
    original, stderr = warnings.showwarning, sys.stderr

    def show(
        message: Any, category: Any, filename: str, lineno: int, file: Any = None, line: Any = None
    ) -> None:
        if file is not None or sys.stderr is not stderr:  # a test is capturing it
            original(message, category, filename, lineno, file, line)
            return
        details = {"category": category.__name__, "message": str(message)}
        text = f"{category.__name__}: {message}"
        bundle = {"text/plain": text, "application/vnd.residlab.warning+json": details}
        shell.display_pub.publish(bundle)

    warnings.showwarning = show


def _print_at_low_level() -> None:
    """A kernel's forks print through a TCP socket, which confinement forbids."""
    sys.stdout, sys.stderr = (os.fdopen(number, "w", 1, closefd=False) for number in (1, 2))
    warnings.showwarning = lambda message, *_, **__: print(message)


def _keep_locks_private() -> None:
    """multiprocessing keeps its locks in /dev/shm, which is everyone's. Forks need no names."""
    import _multiprocessing  # type: ignore[import-not-found]
    from multiprocessing import context, heap

    named: Any = _multiprocessing.SemLock
    initialise = ctypes.CDLL(None).sem_init

    class SemLock(named):  # type: ignore[misc]
        def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> Any:
            if not unlink:
                return named(kind, value, maxvalue, name, unlink)
            memory = mmap.mmap(-1, mmap.PAGESIZE)
            address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
            initialise(ctypes.c_void_p(address), 1, value)
            lock = cls._rebuild(address, kind, maxvalue, None)
            weakref.finalize(lock, memory.close).atexit = False
            return lock

    _multiprocessing.SemLock = SemLock
    # Python 3.14 starts children another way, which needs names. A student may still choose one.
    context._default_context._default_context = context.ForkContext()  # type: ignore[attr-defined]
    heap.Arena._dir_candidates = []  # type: ignore[attr-defined]
