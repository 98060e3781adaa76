"""One module for each LMS. A module here that defines a ``Service`` is all that one needs."""

import importlib
import inspect
import pkgutil
from collections.abc import Iterator

from residgrade.lms.services.base import Service


def _defined() -> Iterator[Service]:
    for found in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{found.name}")
        for _, kind in inspect.getmembers(module, inspect.isclass):
            if issubclass(kind, Service) and "name" in vars(kind):
                yield kind()


SERVICES = {service.name: service for service in _defined()}
FOLDER = SERVICES.pop("folder")
