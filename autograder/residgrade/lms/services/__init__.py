"""One module for each LMS. A module here with a subclass of ``Service`` is all that one needs."""

import importlib
import pkgutil

from residgrade.lms.services.base import Service

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

SERVICES: dict[str, Service] = {service.name: service() for service in Service.__subclasses__()}
FOLDER = SERVICES.pop("folder")
