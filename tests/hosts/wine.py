"""Tries the product on Windows' own Python, under Wine: `python bootstrap.py wine [FOR PYTEST]`.

It needs micromamba, and Debian's wine, wine64, gcc-mingw-w64-x86-64-win32 and openssh-server. All is
kept in this environment's folder. Wine is evidence that our code is portable, and no test of Windows.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support import ssh
from uv import find_uv_bin

ROOT = Path(__file__).parents[2]
# Not right under this environment, whose pyvenv.cfg it would take for its own.
WINDOWS = Path(sys.prefix, "windows/python")
PACKAGES = WINDOWS / "Lib/site-packages"
PREFIX = Path(sys.prefix, "wine")
COMPILER = "x86_64-w64-mingw32-gcc"
TESTS = "tests/hosts/test_windows.py tests/residlab/test_lessons.py"
COVERED = """\
  residlab start, and a kernel in its JupyterLab
  every lesson
  residlab report
  a term of residgrade, with the desk
  grade --via, through ssh to Linux"""
VARIABLES = {
    "WINEPREFIX": str(PREFIX),
    "WINEDEBUG": "-all",
    "PYTHONDONTWRITEBYTECODE": "",  # the standard library comes uncompiled
    # Python's own C runtime, and no offer to download .NET or a browser.
    "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml=",
    "WINEPATH": ";".join(f"Z:{WINDOWS / part}" for part in ("", "Scripts", "Library/bin")),
}
# Wheels written in Rust need this function, which Wine 8 lacks.
RANDOM = """
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
    return SystemFunction036(data, size);
}
"""
# uv, working from Linux, writes no .exe for a package's commands.
COMMANDS = """
import sysconfig
from importlib.metadata import entry_points
from pip._vendor.distlib.scripts import ScriptMaker
maker = ScriptMaker(None, sysconfig.get_path("scripts"))
maker.variants, maker.clobber = {""}, True
maker.make_multiple(f"{e.name} = {e.value}" for e in entry_points(group="console_scripts"))
"""


def run(*command, **options):
    subprocess.run(command, check=True, cwd=ROOT, env=os.environ | VARIABLES, **options)


def python(*arguments):
    """Gives the exit status. Under Wine a pipe is a valid standard stream, and a file is not."""
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    command = ["wine", WINDOWS / "python.exe", *arguments]
    wineserver("--persistent")
    process = subprocess.Popen(command, env=os.environ | VARIABLES, **streams)
    with subprocess.Popen(["cat"], stdin=process.stdout):
        try:
            return process.wait()
        finally:  # a server that a failed test left in this prefix would hold the pipe open
            wineserver("--kill")


def wineserver(option):
    """Left to share our output, it would list its own leaks there as it ends."""
    subprocess.run(["wineserver", option], env=os.environ | VARIABLES, stderr=subprocess.DEVNULL)


def make_windows():
    shutil.rmtree(WINDOWS, ignore_errors=True)
    conda = ["--yes", "--quiet", "--platform", "win-64", "--channel", "conda-forge"]
    run("micromamba", "create", *conda, "--prefix", WINDOWS, f"python=3.{sys.version_info.minor}")
    shutil.rmtree(WINDOWS / "lib", ignore_errors=True)  # pip, where only Linux would look
    run("wine", "winecfg", "-v", "win10")
    library = PREFIX / "drive_c/windows/system32/bcryptprimitives.dll"
    run(COMPILER, "-shared", "-xc", "-", "-o", library, "-ladvapi32", input=RANDOM, text=True)
    # Wine 8 lacks what these two use.
    (WINDOWS / "DLLs/_wmi.pyd").unlink()
    (PACKAGES / "sitecustomize.py").write_text("import _winapi\ndel _winapi.CopyFile2\n")


def install():
    platform = ["--python-platform", "x86_64-pc-windows-msvc", "--python", sys.executable]
    options = ["--quiet", "--compile-bytecode", "--reinstall-package=residlab", *platform]
    wanted = ["--editable", ".[test]", "pip", "paramiko"]
    run(find_uv_bin(), "pip", "install", *options, "--target", PACKAGES, *wanted)
    for data in ("etc", "share"):
        shutil.copytree(PACKAGES / data, WINDOWS / data, dirs_exist_ok=True)
    if python("-c", COMMANDS):
        sys.exit("Windows' Python did not run.")


def run_tests(arguments):
    with tempfile.TemporaryDirectory() as folder, ssh.ssh_server(Path(folder)) as server:
        client = f"python.exe 'Z:{ssh.__file__}' 'Z:{folder}' {server.port}"
        os.environ["RESIDGRADE_TEST_VIA"] = f"{client} {server.worker}"
        return python("-u", "-m", "pytest", "-o", f"testpaths={TESTS}", *arguments)


def main(arguments):
    tools = ("micromamba", "wine", COMPILER, ssh.SSHD)
    if lacking := [tool for tool in tools if not shutil.which(tool)]:
        return f"Install {', '.join(lacking)} first.\n{__doc__}"
    began = time.monotonic()
    if not (PACKAGES / "sitecustomize.py").exists():  # which is written last
        print("Setting up Wine, and Windows' Python. This happens once.", flush=True)
        make_windows()
    print("Installing Windows' packages.", flush=True)
    install()
    failed = run_tests(arguments)
    minutes = (time.monotonic() - began) / 60
    where = f"on Windows' Python 3.{sys.version_info.minor} under Wine, in {minutes:.1f} minutes"
    if failed:
        return f"FAILED {where}. The lines above name each failure."
    print(f"Passed {where}:\n{'  only the tests that you chose' if arguments else COVERED}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
