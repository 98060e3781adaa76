"""Run students' cells: fast, confined and capped. ``docs/security.md`` describes the model."""

from residgrade.run.model import (
    WARNING_MIME,
    CannotConfine,
    CellRun,
    Job,
    Limits,
    Outcome,
    RunFailure,
    Script,
)
from residgrade.run.runner import Runner, can_confine

__all__ = [
    "WARNING_MIME",
    "CannotConfine",
    "CellRun",
    "Job",
    "Limits",
    "Outcome",
    "RunFailure",
    "Runner",
    "Script",
    "can_confine",
]
