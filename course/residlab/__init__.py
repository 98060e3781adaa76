"""Residual plots for count and binary models.

Names load on first use (see ``__init__.pyi``), so that checking an answer does not wait for
SciPy, SymPy or Matplotlib.
"""

import importlib

import lazy_loader

# A package's first import puts it in its parent, where it would hide the function of that name.
importlib.import_module("residlab.practice")
del globals()["practice"]

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
