"""Sets up an environment beside this file, if need be, and runs one task in it. Needs only Python.

python bootstrap.py start    open the lessons in JupyterLab
python bootstrap.py demo     grade a simulated class
python bootstrap.py test     run the tests
python bootstrap.py lint     run ruff and mypy
python bootstrap.py docs     build the manual as a searchable site, in site/
python bootstrap.py lowest   run the tests on the lowest declared versions
python bootstrap.py colab    run the students' tests on Colab's versions, with the light install
python bootstrap.py wine     try the lessons and a term of grading on Windows' Python, under Wine

Further arguments go to the task.
"""

# Newer types are quoted, as an old Python must run this far enough to say that it is too old.
import ast
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent
# A change in any of these calls for another install.
DECLARATIONS = (
    "pyproject.toml",
    "course/pyproject.toml",
    "course/residlab/version.py",
    "tests/hosts/colab.txt",
)
NO_VENV = """\
This Python cannot make an environment, because it lacks the module venv or ensurepip.
On Debian, Ubuntu or a Chromebook, run: sudo apt install python{}.{}-venv
Elsewhere, install Python from python.org. Then run this command again.""".format(*sys.version_info)
# Run while JupyterLab starts: compile what lesson 1 imports and list the fonts, then do the rest.
WARM_UP = """\
import compileall, os, sysconfig, ipykernel.kernelapp, matplotlib.pyplot, residlab as rl
rl.fit, rl.explore.bands, rl.derive.poisson_deviance
if hasattr(os, "nice"): os.nice(19)
compileall.compile_dir(sysconfig.get_path("purelib"))"""
UNFINISHED = "The install did not finish. Run the same command again, and it will carry on."


class Environment(NamedTuple):
    folder: str
    requirements: str
    version: str = ""  # of Python, if not this one

    @property
    def home(self) -> Path:
        return ROOT / self.folder

    @property
    def python(self) -> Path:
        return self.home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


PLAIN = Environment(".venv", "--editable .")
TOOLS = Environment(".venv", "--editable .[test,lint]")
DOCS = Environment(".venv", "--editable .[docs]")
LOWEST = Environment(".venv-lowest", "--resolution lowest-direct --editable .[test]", "3.11")
COLAB = Environment(".venv-colab", "-r tests/hosts/colab.txt hypothesis pytest-xdist", "3.13")
WINE = Environment(".venv-wine", "--editable . uv", "3.12")
PYTEST = "pytest --numprocesses=auto --dist=loadfile"
# Each task's steps: an environment, and the module to run in it.
TASKS = {
    "start": [(PLAIN, "residlab start")],
    "demo": [(PLAIN, "residgrade demo")],
    "test": [(TOOLS, PYTEST)],
    "lint": [(TOOLS, "ruff check"), (TOOLS, "ruff format --check"), (TOOLS, "mypy")],
    "docs": [(DOCS, "sphinx docs site"), (DOCS, "residlab html site/lessons")],
    "lowest": [(LOWEST, PYTEST)],
    # The first step leaves the light wheel installed, as a student's first cell does.
    "colab": [
        (TOOLS, "pytest tests/hosts/on_colab.py"),
        (COLAB, f"{PYTEST} tests/residlab --ignore=tests/residlab/questions/test_masters.py"),
    ],
    "wine": [(WINE, "tests.hosts.wine")],
}


def prepare(environment: Environment) -> bool:
    """Install, unless these very requirements were installed here. Says whether it did."""
    declared = [(ROOT / name).read_bytes() for name in DECLARATIONS]
    wanted = hashlib.sha256(repr([ROOT, environment, declared]).encode()).hexdigest()
    receipt = environment.home / f"installed-{wanted[:12]}"
    # An install that was cut short may have left a package that looks whole and is not.
    unfinished = environment.home / "unfinished"
    is_suspect = unfinished.exists()
    if receipt.exists() and environment.python.exists() and not is_suspect:
        return False
    print(f"Installing into {environment.home}. This happens once.", flush=True)
    began = time.monotonic()
    environment.home.mkdir(exist_ok=True)
    unfinished.touch()
    try:
        install_with_uv(environment, is_suspect)
    except (subprocess.CalledProcessError, OSError):
        if environment.version:  # only uv finds other Pythons, and lowest versions
            raise
        print("Trying pip, which takes a minute or two.", flush=True)
        again = ["--force-reinstall"] * is_suspect
        run(*own_pip(environment), "install", *again, *environment.requirements.split())
    receipt.touch()
    unfinished.unlink()
    print(f"Installed in {time.monotonic() - began:.0f} s.", flush=True)
    return True


def install_with_uv(environment: Environment, is_suspect: bool) -> None:
    """uv is several times as fast as pip, which only fetches it."""
    pip = [sys.executable, "-m", "pip"] if find_spec("pip") else own_pip(environment)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as tools:
        print("[1/2] Fetching the installer, uv", flush=True)
        quietly = ["--quiet", "--disable-pip-version-check", "--root-user-action=ignore"]
        run(*pip, "install", *quietly, "--only-binary=:all:", "--target", tools, "uv>=0.8,<1")
        uv = shutil.which("uv", path=Path(tools, "bin")) or "uv"
        print("[2/2] Fetching the packages", flush=True)
        if not environment.python.exists():
            python = environment.version or sys.executable
            run(uv, "venv", "--quiet", "--allow-existing", "--python", python, environment.home)
        # uv would not notice that course/pyproject.toml changes what the root requires.
        again = "--reinstall" if is_suspect else "--reinstall-package=residlab"
        wanted = [*environment.requirements.split(), "pip>=23"]  # for %pip in a notebook
        run(uv, "pip", "install", "--python", environment.python, again, *index_of(pip), *wanted)


def own_pip(environment: Environment) -> "list[str]":
    if not (find_spec("venv") and find_spec("ensurepip")):
        sys.exit(NO_VENV)
    run(sys.executable, "-m", "venv", environment.home)
    return [str(environment.python), "-m", "pip"]


def index_of(pip: "list[str]") -> "list[str]":
    """uv does not read pip's settings, in which a campus may name its mirror."""
    lines = subprocess.check_output([*pip, "config", "list"], text=True).splitlines()
    settings = dict(line.partition("=")[::2] for line in lines)
    for section in (":env:", "install", "global"):
        address = settings.get(f"{section}.index-url")
        if address:
            return ["--default-index", ast.literal_eval(address)]
    return []


def run(*command: "str | Path", folder: "Path | None" = ROOT) -> None:
    subprocess.run(command, cwd=folder, check=True)


def run_steps(task: str, arguments: "tuple[str, ...]") -> int:
    # Ctrl-C reaches the task too, and is left to it: JupyterLab asks first, and ends its kernels.
    signal.signal(signal.SIGINT, lambda *_: None)
    try:
        for environment, command in TASKS[task]:
            folder = None if environment is PLAIN else ROOT  # users' files go where they stand
            run(environment.python, "-m", *command.split(), *arguments, folder=folder)
    except subprocess.CalledProcessError as failure:
        return failure.returncode
    return 0


def main(task: str = "", *arguments: str) -> "int | str | None":
    if sys.version_info < (3, 11):  # noqa: UP036
        return "residlab needs Python 3.11 or newer."
    if task not in TASKS:
        return __doc__
    if task != "start":  # which cannot wait for the compiler, and runs WARM_UP instead
        os.environ.setdefault("UV_COMPILE_BYTECODE", "1")
    if task in ("test", "lowest", "colab"):  # tests name no encoding for their own files
        os.environ.setdefault("PYTHONUTF8", "1")
    try:
        installed = [environment for environment, _ in TASKS[task] if prepare(environment)]
    except (subprocess.CalledProcessError, KeyboardInterrupt):
        return UNFINISHED
    except OSError as error:
        return f"{error}\n{UNFINISHED}"
    if installed and task == "start":
        quiet = subprocess.DEVNULL
        subprocess.Popen([PLAIN.python, "-c", WARM_UP], cwd=ROOT, stdout=quiet, stderr=quiet)
    return run_steps(task, arguments)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
