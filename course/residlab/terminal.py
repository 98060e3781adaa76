"""What both command lines share: plain error messages, and a progress bar."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from residlab.errors import InputError

Progress = Callable[[int, int], None]
"""Called with the steps done and the steps in all."""

INTERRUPTED = 130  # the shell's status for Ctrl-C


class Group(click.Group):
    """A group of commands in which neither a user's mistake nor Ctrl-C ends in a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise  # click ends quietly when its reader, such as `head`, has left
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(message) from error
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(INTERRUPTED)


@contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    """Show a bar on standard error, if that is a terminal, and yield the call that moves it."""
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
        yield lambda done, total: bar.update(task, completed=done, total=total)
