import importlib.util
import os
import shutil
import signal
import sys
import sysconfig

import psutil
import pytest
from hypothesis import is_hypothesis_test, settings

# nbgrader and Jupyter start their helpers by name, and the environment may not be activated.
os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
# Tests run on every core already.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# As the commands do: jsonschema would spend a second on a grammar that no notebook uses.
sys.modules.setdefault("rfc3987_syntax", None)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def capped_fuzzing(request):
    """A property test fails when some input takes a further gigabyte, or hangs."""
    if sys.platform != "linux" or not is_hypothesis_test(request.function):
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_DATA)
    cap = psutil.Process().memory_info().data + 2**30
    resource.setrlimit(resource.RLIMIT_DATA, (cap, before[1]))
    handler = signal.signal(signal.SIGALRM, lambda *_: pytest.fail("Still running after 180 s"))
    signal.alarm(180)
    yield
    signal.alarm(0)
    signal.signal(signal.SIGALRM, handler)
    resource.setrlimit(resource.RLIMIT_DATA, before)


@pytest.fixture(scope="session", autouse=True)
def unconfined_where_need_be(tmp_path_factory):
    """The tests' submissions are our own, so they also run where nothing can be confined."""
    if not importlib.util.find_spec("nbgrader"):  # the light install
        return
    from residgrade.runner import can_confine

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
