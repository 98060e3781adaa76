"""The cell that gets a notebook ready on a hosted service, such as Colab.

It is an ordinary cell, without nbgrader's metadata, so a student may change, move or delete it.
"""

import json
import re

import nbformat
from nbformat import NotebookNode

from residgrade.course.assignment.master import FOLDED

ID = "get-ready"
USES_RESIDLAB = re.compile(r"^\s*(?:import|from) +residlab\b", re.MULTILINE)

# A package of that name in an index is not ours, so pip is only ever given a file or an address.
# A browser saves a second download as "NAME-any (1).whl", which pip would refuse.
_SOURCE = """\
# @title Run this cell first. It installs residlab if that is missing, as it is on Colab.
def _get_ready(address=ADDRESS):
    import importlib.util, pathlib, shutil, site, subprocess, sys, tempfile

    if getattr(importlib.util.find_spec("residlab"), "origin", None):
        return
    name, here = "residlab_course-*.whl", pathlib.Path.cwd()
    if not address and not any(here.glob(name)) and "google.colab" in sys.modules:
        print(f"Choose the file {name}, from your course's handout.")
        importlib.import_module("google.colab.files").upload()
    if wheels := [*here.glob(name), *here.parent.glob(name)]:
        newest = max(wheels, key=lambda wheel: wheel.stat().st_mtime)
        plain = newest.name.partition("-any")[0] + "-any.whl"
        address = shutil.copy(newest, pathlib.Path(tempfile.mkdtemp(), plain))
    if not address:
        raise RuntimeError(f"Put the handout's file {name} in {here}, and run this cell again.")
    print("Installing residlab...")
    command = [sys.executable, "-m", "pip", "install", "--quiet", address]
    pip = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if pip.returncode:
        raise RuntimeError(f"residlab could not be installed.\\n{pip.stderr}")
    site.addusersitepackages(None)  # where pip puts it on a shared server
    importlib.invalidate_caches()
    print("Ready.")


_get_ready()"""


def add_ready_cell(notebook: NotebookNode, address: str = "") -> None:
    """Put the cell before the first code of a notebook that uses residlab, in place of any other.

    ``address`` is where the light wheel is posted. Without one, the student supplies the file.
    """
    cells = [cell for cell in notebook.cells if not cell.source.endswith("\n_get_ready()")]
    code = [at for at, cell in enumerate(cells) if cell.cell_type == "code"]
    if not any(USES_RESIDLAB.search(cells[at].source) for at in code):
        return

    source = _SOURCE.replace("ADDRESS", json.dumps(address))
    ready = nbformat.v4.new_code_cell(source, id=ID, metadata=FOLDED)
    if notebook.nbformat_minor < 5:  # cells had no ids before then
        del ready["id"]
    cells.insert(code[0], ready)
    notebook.cells = cells
