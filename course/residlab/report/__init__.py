"""``residlab report``: from a data file and a formula to one page, or JSON."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
