"""Gives nbgrader's own commands, and Formgrader's buttons, residgrade's engine."""

from traitlets.config import Config


def use_residgrade(c: Config) -> None:
    """Call this last in ``nbgrader_config.py``. A plug-in that the course set stays in place."""
    # Named by text, so that reading the configuration imports none of them.
    c.GenerateAssignment.exporter_class = "residgrade.stock.converters.Release"
    c.Autograde.exporter_class = "residgrade.stock.converters.Grade"
    c.GenerateFeedback.exporter_class = "residgrade.stock.converters.Feedback"
    c.ExportApp.setdefault("plugin_class", "residgrade.stock.export.CsvExport")
    c.ExchangeFactory.setdefault("collect", "residgrade.stock.exchange.Collect")
    c.ExchangeFactory.setdefault(
        "release_assignment", "residgrade.stock.exchange.ReleaseAssignment"
    )
