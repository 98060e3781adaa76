"""Adds to the light distribution what lies outside course/: the open assignments and the licence.

A source distribution holds them inside the package, so a wheel built from it needs no more.
"""

from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

OUTSIDE = ("release/counts/counts.ipynb", "release/mixed/mixed.ipynb", "LICENSE")


class Bundle(BuildHookInterface):
    def initialize(self, version, build_data):
        package = "residlab_course/residlab" if self.target_name == "wheel" else "residlab"
        for name in OUTSIDE:
            if (path := Path(self.root).parent / name).exists():
                build_data["force_include"][str(path)] = f"{package}/bundled/{name}"
