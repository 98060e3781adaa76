"""Explorers: figures that follow their sliders. End a notebook cell with one to show it.

Each function returns an `Explorer`, and its arguments are where the controls start. There is a
module for each lesson, and the other modules are what those are built from.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
