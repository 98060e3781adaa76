"""The ``residlab`` command. Each command imports its own work, which keeps --help quick."""

from pathlib import Path

import click

from residlab import terminal


@click.group(cls=terminal.Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="residlab")
def main() -> None:
    """Learn to read residual plots for count and binary models, and check your own."""


@main.command()
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
@click.option("--no-open", is_flag=True, help="Only copy; do not start JupyterLab.")
@click.option("--no-browser", is_flag=True, help="Print JupyterLab's address; open no browser.")
@click.option("--port", type=click.IntRange(1, 65535), help="The port for JupyterLab.")
def start(folder: Path | None, no_open: bool, no_browser: bool, port: int | None) -> None:
    """Copy the lessons to DIR and open JupyterLab.

    DIR is residlab-lessons unless you name another. Files already there are never changed, so
    run this again whenever you want to carry on. For a fresh copy of a lesson, rename yours first.
    """
    from residlab.start import FIRST_LESSON, copy_course, default_folder, open_lab

    folder = folder or default_folder()
    new, kept = copy_course(folder)
    click.echo(f"The course is in {folder}. Files copied: {len(new)}. Yours, kept: {len(kept)}.")
    if not no_open:
        click.echo("Starting JupyterLab. To stop it, press Ctrl-C twice.")
        options = ["--no-browser"] * no_browser + [f"--port={port}"] * bool(port)
        open_lab(folder, first_visit=Path(FIRST_LESSON) in new, options=options)


@main.command()
@click.argument(
    "folder",
    metavar="[DIR]",
    default="residlab-html",
    type=click.Path(file_okay=False, path_type=Path),
)
def html(folder: Path) -> None:
    """Write the lessons as web pages, to read without Python.

    DIR is residlab-html unless you name another. A picture stands in for each explorer.
    """
    from residlab.site import build_site

    with terminal.progress_bar("Running the lessons") as progress:
        index = build_site(folder, progress=progress)
    click.echo(f"Open {index}")
