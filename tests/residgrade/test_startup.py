import subprocess
import sys

from support.lms import write_zip

PROGRAM = """
import sys
sys.modules["rfc3987_syntax"] = None
from residgrade.cli.startup import open_course

open_course()
assert not {"jupyter_server", "setuptools"} & sys.modules.keys()

from nbgrader.server_extensions.formgrader import formgrader
from nbgrader.utils import unzip

unzip("a.zip", ".")
"""


def test_what_is_deferred_is_not_imported_and_still_works(tmp_path):
    write_zip(tmp_path / "a.zip", {"inside.txt": b"text"})
    (tmp_path / "nbgrader_config.py").touch()
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, check=True)
    assert (tmp_path / "inside.txt").read_bytes() == b"text"
