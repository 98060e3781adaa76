"""Run students' cells: fast, confined and capped. ``docs/security.md`` describes the model."""

from residgrade.runner.local import LocalRunner, can_confine
from residgrade.runner.model import (
    WARNING_MIME,
    CannotConfine,
    CellRun,
    Job,
    Limits,
    Outcome,
    RunFailure,
    Runner,
    RunOptions,
    Script,
)

__all__ = [
    "WARNING_MIME",
    "CannotConfine",
    "CellRun",
    "Job",
    "Limits",
    "LocalRunner",
    "Outcome",
    "RunFailure",
    "RunOptions",
    "Runner",
    "Script",
    "can_confine",
]
