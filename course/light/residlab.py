"""What `import residlab` finds in the light distribution. It puts the package in its own place.

The whole product's copy wins wherever it is installed, because its grader must match it.
"""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # so that editors can complete names
    from residlab_course.residlab import *  # noqa: F403

places = [*sys.path, Path(__file__).with_name("residlab_course")]
copies = (Path(place, "residlab", "__init__.py") for place in places)
spec = spec_from_file_location("residlab", next(filter(Path.is_file, copies)))
sys.modules["residlab"] = package = module_from_spec(spec)
spec.loader.exec_module(package)

if __name__ == "__main__":
    from residlab.cli import main

    main(prog_name="python -m residlab")
