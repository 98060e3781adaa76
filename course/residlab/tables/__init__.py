"""The one reader of CSV, TSV and xlsx files as people save them.

``read_grid`` gives text cells and their dialect without importing pandas; ``read_table`` turns
those cells into numbers and categories.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
