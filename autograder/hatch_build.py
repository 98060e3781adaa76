"""Gives the whole product its dependencies: those of course/, and the grader's own."""

import tomllib
from pathlib import Path

from hatchling.metadata.plugin.interface import MetadataHookInterface


class Dependencies(MetadataHookInterface):
    def update(self, metadata):
        course = tomllib.loads(Path(self.root, "course/pyproject.toml").read_text(encoding="utf-8"))
        metadata["dependencies"] = course["project"]["dependencies"] + self.config["dependencies"]
