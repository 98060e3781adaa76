"""Questions: reduce a student's object to plain data, then judge that data.

Self-checks, practice and grading all use this one piece of logic.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
