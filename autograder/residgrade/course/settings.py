"""The options that a course sets in ``nbgrader_config.py``."""

from dataclasses import asdict
from difflib import get_close_matches
from typing import Any

from traitlets import Bool, Dict, Enum, Float, Int, List, TraitError, Unicode
from traitlets.config import Config, Configurable

from residgrade.runner import Limits
from residlab.errors import InputError


class Settings(Configurable):
    """Refuses a misspelt option, which traitlets would only log."""

    def __init__(self, config: Config) -> None:
        section = type(self).__name__
        known = self.class_trait_names(config=True)
        if near := get_close_matches(section, config.keys() - {section}, cutoff=0.85):
            raise InputError(
                f"nbgrader_config.py: c.{near[0]} is unknown. Did you mean c.{section}?"
            )
        for option in config.get(section, {}):
            if option not in known:
                raise InputError(
                    f"nbgrader_config.py: c.{section}.{option} is not an option. "
                    f"The options are {', '.join(sorted(known))}."
                )
        try:
            super().__init__(config=config)
        except TraitError as error:
            raise InputError(f"nbgrader_config.py: {error}") from error


def stock_execution(config: Config) -> dict[str, Any]:
    """What the course told stock nbgrader about running notebooks, under either class's name."""
    return {**config.get("ExecutePreprocessor", {}), **config.get("Execute", {})}


class Grading(Settings):
    confined = Bool(True).tag(config=True)
    executor = Enum(["auto", "fork", "kernel"], "auto").tag(config=True)
    limits = Dict(key_trait=Enum(list(asdict(Limits()))), value_trait=Int(min=1)).tag(config=True)
    readable = List(Unicode()).tag(config=True)
    via = Unicode("").tag(config=True)  # a command that reaches Linux, or wsl, docker or podman
    libraries = List(Unicode()).tag(config=True)  # for pip, in a container or Gradescope's image
    lessons_url = Unicode("").tag(config=True)

    def run_limits(self) -> Limits:
        """Our limits, starting from the cell timeout that the course gave stock nbgrader."""
        stock, inherited = stock_execution(self.config), {}
        if "timeout" in stock:
            unlimited = (stock["timeout"] or -1) < 0
            seconds = 3600 if unlimited else stock["timeout"]
            inherited = {
                "cell_seconds": seconds,
                "notebook_seconds": max(Limits().notebook_seconds, 10 * seconds),
            }
        return Limits(**{**inherited, **self.limits})


class Deadlines(Settings):
    timezone = Unicode("").tag(config=True)
    due = Dict(key_trait=Unicode(), value_trait=Unicode()).tag(config=True)
    extensions = Dict(
        key_trait=Unicode(),
        value_trait=Dict(key_trait=Unicode(), value_trait=Unicode()),
    ).tag(config=True)
    penalty_per_day = Float(0.0, min=0.0, max=1.0).tag(config=True)
    grace_minutes = Float(0.0, min=0.0).tag(config=True)
