import os
import shutil
import sysconfig

import pytest
from hypothesis import settings

# nbgrader and Jupyter start their helpers by name, and the environment may not be activated.
os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
# Tests run on every core already.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
pytest.register_assert_rewrite("support")


@pytest.fixture(scope="session", autouse=True)
def unconfined_where_need_be(tmp_path_factory):
    """The tests' submissions are our own, so they also run where nothing can be confined."""
    from residgrade.run import can_confine

    if not can_confine():
        folder = tmp_path_factory.mktemp("jupyter")
        (folder / "nbgrader_config.py").write_text("c.Grading.confined = False")
        os.environ["JUPYTER_CONFIG_PATH"] = str(folder)


@pytest.fixture(scope="session")
def new_course(tmp_path_factory):
    """Makes a copy of an ordinary nbgrader course, with the assignment `hw` released."""
    from residgrade.release import release
    from support.notebooks import configure, master_cells, write_master

    original = tmp_path_factory.mktemp("ordinary")
    write_master(original, master_cells())
    release(configure(original), "hw")

    def make(*config_lines):
        root = tmp_path_factory.mktemp("course")
        shutil.copytree(original, root, dirs_exist_ok=True)
        return configure(root, *config_lines)

    return make
