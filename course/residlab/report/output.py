"""An analysis as one self-contained page, or as JSON."""

import json
from pathlib import Path

from residlab.errors import InputError
from residlab.report.analysis import Analysis
from residlab.stats.display import for_json
from residlab.stats.repair.result import NOTHING
from residlab.terminal import Progress
from residlab.version import VERSION

FORMAT_VERSION = 2
_SIGNATURES = (b'<meta name="generator" content="residlab', b'"format": "residlab report"')


def check_destination(path: Path) -> None:
    """Refuse, before any work is done, to write where a report cannot or must not go."""
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} for the report.")
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            start = file.read(1000)
        if not any(signature in start for signature in _SIGNATURES):
            raise InputError(f"{path} exists and is not an earlier report. Choose another with -o.")


def to_json(analysis: Analysis) -> str:
    model = analysis.model
    effects = {
        name: {"levels": len(effect.modes), "sd": effect.sd, "correlation": effect.correlation}
        for name, effect in model.random_effects.items()
    }
    content = {
        "format": "residlab report",
        "version": FORMAT_VERSION,
        "data": analysis.source,
        "seed": analysis.seed,
        "model": {
            "formula": model.formula,
            "family": model.family.name,
            "link": model.link.name,
            "zero_inflation": model.zero_inflation,
            "hurdle": model.hurdle,
            "truncated": model.truncated,
            "success": model.success,
            "rows": len(model.y),
            "converged": model.converged,
            "notes": model.notes,
            "coefficients": model.table(),
            "zero_coefficients": model.table(part="zero"),
            "family_parameters": model.family.parameters,
            "random_effects": effects,
            "theta": model.theta,
            "loglik": model.loglik,
            "aic": model.aic,
        },
        "diagnosis": analysis.diagnosis.to_dict(),
        "remedies": [
            {
                "step": proposal.remedy.step,
                "cause": proposal.remedy.cause,
                "finding": proposal.remedy.finding,
                "columns": proposal.remedy.columns,
                "lines_dropped": proposal.remedy.rows,
                "gain": proposal.remedy.gain,
                "alarms": proposal.diagnosis.flagged,
                "call": proposal.remedy.call,
                "command": proposal.command,
            }
            for proposal in analysis.proposals
        ],
        "remedy_notes": analysis.remedies.notes,
    }
    return json.dumps(for_json(content), indent=2, allow_nan=False) + "\n"


def to_html(analysis: Analysis, progress: Progress) -> str:
    import jinja2

    from residlab.report import figures

    galleries, comparison = figures.galleries(analysis), figures.comparison(analysis)
    panels = [panel for gallery in galleries for panel in gallery.panels]
    # Plots of one model and target share their refits only while they follow each other.
    panels = [*comparison.panels[::2], *panels, *comparison.panels[1::2]]
    pictures = {}
    for done, panel in enumerate(panels, 1):
        pictures[panel] = figures.draw(panel)
        progress(done, len(panels))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("residlab.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    return environment.get_template("page.html.j2").render(
        analysis=analysis,
        galleries=galleries,
        comparison=comparison,
        nothing=NOTHING,
        pictures=pictures,
        version=VERSION,
    )
