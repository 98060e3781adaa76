"""The course's results, derived by SymPy step by step. End a notebook cell with one to read it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
