"""The kinds of question. Each is a module here: a `Form` reduces, and a `Key` judges."""

import pkgutil
from importlib import import_module

from residlab.questions.kinds.base import FORMS

__all__ = ["FORMS"]

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")  # which adds its forms to FORMS
