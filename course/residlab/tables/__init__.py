"""The one reader of CSV, TSV and xlsx files, and of the numbers and dates in them.

``read_grid`` gives text cells without importing pandas. ``read_table`` turns those cells into
numbers, dates and categories.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
