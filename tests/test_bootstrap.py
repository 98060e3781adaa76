"""bootstrap.py's decisions, with the installers replaced by a record of their commands."""

import importlib.util
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def bootstrap(tmp_path, monkeypatch):
    spec = importlib.util.spec_from_file_location("bootstrap", ROOT / "bootstrap.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    module.ROOT, module.ran, module.failures, module.settings = tmp_path, [], {}, ""
    for name in module.DECLARATIONS:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)

    def run(*command, **_):
        module.ran.append(line := " ".join(map(str, command)))
        for words, failure in module.failures.items():
            if words in line:
                raise failure
        if "venv" in command:
            module.PLAIN.python.parent.mkdir(exist_ok=True)
            module.PLAIN.python.touch()

    module.run = run
    monkeypatch.setattr(subprocess, "check_output", lambda *_, **__: module.settings)
    monkeypatch.setenv("UV_COMPILE_BYTECODE", "1")
    handler = signal.getsignal(signal.SIGINT)
    yield module
    signal.signal(signal.SIGINT, handler)


def install_for_the_demo(bootstrap):
    """The command that installed the project, if any did."""
    bootstrap.ran.clear()
    assert bootstrap.main("demo") == 0
    assert bootstrap.ran[-1].endswith("-m residgrade demo")
    return "".join([line for line in bootstrap.ran if "--editable" in line][-1:])


def test_it_installs_once_and_again_when_the_courses_dependencies_change(bootstrap):
    assert "uv pip install" in install_for_the_demo(bootstrap)
    assert not install_for_the_demo(bootstrap)
    (bootstrap.ROOT / "course/pyproject.toml").write_text("")
    assert install_for_the_demo(bootstrap)
    bootstrap.PLAIN.python.unlink()  # as when the system's Python is replaced
    assert install_for_the_demo(bootstrap)


def test_an_interrupted_install_is_not_trusted_even_by_a_task_that_was_ready(bootstrap):
    install_for_the_demo(bootstrap)
    bootstrap.failures = {"[test,lint]": KeyboardInterrupt()}
    assert "Run the same command again" in bootstrap.main("test")
    assert " --reinstall " in install_for_the_demo(bootstrap)
    assert not install_for_the_demo(bootstrap)


def test_pip_takes_over_where_uv_fails(bootstrap):
    bootstrap.failures = {"uv pip": subprocess.CalledProcessError(2, "uv")}
    assert install_for_the_demo(bootstrap).endswith("-m pip install --editable .")


def test_uv_is_given_pips_mirror(bootstrap):
    bootstrap.settings = "global.index-url='https://mirror.example.edu/simple?a=1'\n"
    assert "--default-index https://mirror.example.edu/simple?a=1 " in install_for_the_demo(
        bootstrap
    )


def test_a_python_without_venv_is_told_what_to_install_unless_it_has_pip(bootstrap):
    bootstrap.find_spec = lambda name: name == "venv"
    with pytest.raises(SystemExit, match=r"sudo apt install python3\.\d+-venv"):
        bootstrap.main("demo")
    bootstrap.find_spec = lambda name: name == "pip"
    assert install_for_the_demo(bootstrap)


def test_ctrl_c_is_left_to_the_task(bootstrap):
    install_for_the_demo(bootstrap)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    outlived = []

    def task(*_, **__):
        with suppress(KeyboardInterrupt):  # at which subprocess.run kills its child
            signal.raise_signal(signal.SIGINT)
            outlived.append(True)

    bootstrap.run = task
    assert (bootstrap.main("demo"), outlived) == (0, [True])
