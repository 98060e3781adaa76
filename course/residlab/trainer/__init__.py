"""A trainer for the eye: simulated plots with a known truth, a score, and explanations."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
