"""What both command lines share: plain error messages, and a progress bar."""

import atexit
import errno
import gc
import io
import json
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from residlab.errors import InputError

Progress = Callable[[int, int], None]
"""Called with the steps done and the steps in all."""

INTERRUPTED = 130  # the shell's status for Ctrl-C


class Group(click.Group):
    """A group of commands in which neither a user's mistake nor Ctrl-C ends in a traceback."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        # On Windows, redirected output is in a code page, which lacks most of the world's letters.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        # jsonschema spends a second building this optional grammar for a format that no notebook
        # uses. Marked as absent, it is passed over.
        sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
        # Python's last search for cycles, through every imported library, takes a quarter second.
        atexit.unregister(gc.freeze)
        atexit.register(gc.freeze)
        return super().main(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise  # click ends quietly when its reader, such as `head`, has left
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                message = "The disk is full. Make room, and run the command again."
            raise click.ClickException(message) from error
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(INTERRUPTED)


@contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    """Show a bar on standard error, if that is a terminal, and yield the call that moves it.

    A program that runs the command can follow it in the file that ``RESIDLAB_PROGRESS`` names.
    """
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(description, total=None)
        file, written = os.environ.get("RESIDLAB_PROGRESS"), -math.inf

        def move(done: int, total: int) -> None:
            nonlocal written
            bar.update(task, completed=done, total=total)
            if file and (done == total or time.monotonic() - written >= 0.1):
                Path(file).write_text(json.dumps([description, done, total]), encoding="utf-8")
                written = time.monotonic()

        yield move
