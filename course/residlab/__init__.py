"""Residual plots for count and binary models.

Names load on first use (see ``__init__.pyi``), so that checking an answer does not wait for
SciPy, SymPy or Matplotlib.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
