"""Gives nbgrader's own commands, and Formgrader's buttons, residgrade's engine."""

import sys
from pathlib import Path

from traitlets.config import Config

# Named by text, so that reading the configuration imports none of them.
GRADE = "residgrade.stock.converters.Grade"
EXCHANGE = {
    "collect": "residgrade.stock.exchange.Collect",
    "release_assignment": "residgrade.stock.exchange.ReleaseAssignment",
    "release_feedback": "residgrade.stock.exchange.ReleaseFeedback",
}


def use_residgrade(c: Config) -> None:
    """Call this last in ``nbgrader_config.py``. A plug-in that the course set stays in place."""
    c.GenerateAssignment.exporter_class = "residgrade.stock.converters.Release"
    c.Autograde.exporter_class = GRADE
    c.GenerateFeedback.exporter_class = "residgrade.stock.converters.Feedback"
    c.ExportApp.setdefault("plugin_class", "residgrade.stock.export.CsvExport")
    for step, plugin in EXCHANGE.items():
        c.ExchangeFactory.setdefault(step, plugin)
    config_file = Path(sys._getframe(1).f_globals.get("__file__", ""))
    root = (config_file.resolve().parent / c.CourseDirectory.get("root", "")).resolve()
    _name_the_gradebook(c, root)
    if "nbgrader.apps.api" in sys.modules:  # one of nbgrader's own programs is reading this
        from residgrade.stock.formgrader import adapt_formgrader
        from residgrade.stock.globbing import take_literally

        adapt_formgrader()
        take_literally(root)
        take_literally(root / c.Exchange.get("root", ""))


def _name_the_gradebook(c: Config, root: Path) -> None:
    """nbgrader puts the course's path into a URL as it is, where ? and % mean something else."""
    is_course = (root / c.CourseDirectory.get("source_directory", "source")).is_dir()
    if is_course and {"?", "%"} & set(str(root)):
        from residgrade.course import gradebook_url

        c.CourseDirectory.setdefault("db_url", gradebook_url(root))
