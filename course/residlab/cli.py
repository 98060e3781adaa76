"""The ``residlab`` command. Each command imports its own work, which keeps --help quick."""

from pathlib import Path
from typing import Any

import click

from residlab import terminal
from residlab.version import VERSION


@click.group(cls=terminal.Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION)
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
    from residlab.start import (
        FIRST_LESSON,
        copy_course,
        default_folder,
        gather_assignments,
        open_lab,
    )

    folder = folder or default_folder()
    for note in gather_assignments(folder):
        click.echo(note)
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
    from residlab.offline import write_offline_copy

    with terminal.progress_bar("Running the lessons") as progress:
        index = write_offline_copy(folder, progress=progress)
    click.echo(f"Open {index}")


@main.command()
@click.argument("data", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("formula")
@click.option(
    "--family",
    required=True,
    help="poisson, negative_binomial, negative_binomial_1, binomial or beta_binomial. R's "
    "spellings, such as nbinom1, work too.",
)
@click.option("--link", help="For the binomials: logit (the default), probit or cloglog.")
@click.option(
    "--zero-inflation",
    "--ziformula",
    metavar="FORMULA",
    help='A formula for extra zeros, such as "~ 1" or "~ z".',
)
@click.option("--hurdle", metavar="FORMULA", help="A formula for whether a count is zero at all.")
@click.option("--truncated", is_flag=True, help="Zeros could not be observed.")
@click.option("--drop", multiple=True, type=int, metavar="LINE", help="Leave out this line's row.")
@click.option("--exclude", multiple=True, metavar="COLUMN", help="Never propose it in a remedy.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write. By default a page is NAME-report.html here, and JSON is printed.",
)
@click.option("--json", "as_json", is_flag=True, help="Write JSON instead of a page.")
@click.option("--covariate", "covariates", multiple=True, help="Also test for a trend along it.")
@click.option("--group", "groups", multiple=True, help="Also test for dependence within it.")
@click.option("--order", help="Also test for dependence along this column, such as time.")
@click.option("--sheet", help="The sheet to read, if a workbook holds several tables.")
@click.option("--decimal", type=click.Choice([".", ","]), help="For numbers such as 1.234.")
@click.option("--refits", default=249, show_default=True, help="Simulations behind each test.")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0))
def report(
    data: Path,
    formula: str,
    output: Path | None,
    as_json: bool,
    sheet: str | None,
    decimal: str | None,
    **options: Any,
) -> None:
    """Fit a model to DATA, read its residuals, and look for remedies.

    DATA is a CSV, TSV or xlsx file of up to 100 MB. FORMULA is written as in R:

    \b
      residlab report ticks.csv "y ~ x + (1 | site)" --family poisson
      residlab report trial.xlsx "cbind(dead, n - dead) ~ log(dose)" --family binomial
    """
    from residlab.report.analysis import analyse, read_data
    from residlab.report.output import check_destination, to_html, to_json

    as_json = as_json or (output is not None and output.suffix.lower() == ".json")
    if output is None and not as_json:
        output = Path(f"{data.stem}-report.html")
    if output:
        check_destination(output)
    also = [*options["covariates"], *filter(None, [options["order"]])]
    zero_terms = (options["zero_inflation"] or options["hurdle"] or "").rpartition("~")[2].strip()
    # A zero part's dot repeats the formula's terms, and so needs no further column.
    every_term = formula if zero_terms in ("", ".") else f"{formula} + {zero_terms}"
    reading = {"sheet": sheet, "decimal": decimal}
    with terminal.progress_bar("Reading"):
        table = read_data(data, every_term, also, options["groups"], **reading)
    arguments = [str(data), *(f"--{name}={value}" for name, value in reading.items() if value)]
    with terminal.progress_bar("Fitting, refitting and trying remedies") as progress:
        analysis = analyse(
            table, formula, source=data.name, file_arguments=arguments, progress=progress, **options
        )
    with terminal.progress_bar("Drawing") as progress:
        text = to_json(analysis) if as_json else to_html(analysis, progress)
    for note in analysis.model.notes:
        click.echo(f"Note: {note}", err=True)
    if output is None:
        click.echo(text, nl=False)
    else:
        output.write_text(text, encoding="utf-8")
        lines = [analysis.success, analysis.diagnosis.verdict]
        lines += [f"{proposal.heading}:\n  {proposal.command}" for proposal in analysis.proposals]
        click.echo("\n".join(filter(None, [*lines, *analysis.remedies.notes, f"Wrote {output}"])))
