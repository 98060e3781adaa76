"""Which files student code may read: the system's and Python's libraries, and no course files."""

import contextlib
import importlib.util
import shutil
import site
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from residgrade.runner.confine.landlock import DEVICE, READ, READ_DIR

# Not all of /usr, /etc or a prefix: /usr/src, /etc/shadow and PREFIX/var are nobody's library.
_IN_PREFIX = """
    bin sbin lib lib32 lib64 libexec include share fonts conda-meta pyvenv.cfg ssl/cacert.pem
    ssl/openssl.cnf etc/fonts etc/ipython *-conda-linux-gnu
"""
_SYSTEM = """
    etc/ld.so.* etc/localtime etc/timezone etc/passwd etc/group etc/nsswitch.conf etc/os-release
    etc/mime.types etc/locale.alias etc/inputrc etc/bash.bashrc etc/terminfo etc/ssl/certs
    etc/ssl/openssl.cnf etc/matplotlibrc etc/python3* etc/R etc/java* etc/texmf etc/papersize
    var/lib/texmf var/cache/fontconfig nix/store proc/cpuinfo proc/meminfo proc/stat proc/loadavg
    proc/uptime proc/filesystems sys/devices/system/cpu sys/fs/cgroup/cpu.max
    sys/fs/cgroup/cpu/cpu.cfs_*
"""
_DEVICES = ("null", "zero", "full", "random", "urandom", "ptmx", "tty")

Rules = list[tuple[Path, int]]


def devices() -> Rules:
    return [(Path("/dev", name), DEVICE) for name in _DEVICES]


def libraries(private: Collection[Path]) -> set[Path]:
    prefixes = {"/", "/usr", "/usr/local", sys.prefix, sys.base_prefix, sys.base_exec_prefix}
    found = {path for prefix in prefixes for path in _matching(Path(prefix), _IN_PREFIX)}
    found |= {Path(path).resolve() for path in site.getsitepackages()}
    found |= {Path(site.getusersitepackages()).resolve(), Path(sys.executable).resolve()}
    # As made by `pip install --target`, or by a computing centre's modules.
    entries = {Path(entry).resolve() for entry in sys.path}
    found |= {
        path for path in entries if path not in private and any(_matching(path, "*.dist-info"))
    }
    return found | set(_matching(Path("/"), _SYSTEM))


def of_kernel(program: str, resources: Path) -> set[Path]:
    """The installation that a kernel's program belongs to, and the one it links to."""
    path = Path(shutil.which(program) or program)
    found = {resources.resolve(), path.resolve()}
    for each in (path, path.resolve()):
        # A home folder's bin/ and .local/bin/ sit beside personal files, not an installation.
        prefix = each.parent.parent
        if each.parent.name == "bin" and prefix.name != ".local" and (prefix / "lib").is_dir():
            found.update(_matching(prefix, _IN_PREFIX))
    return found


def loose_packages(
    installed: Collection[Path], private: Collection[Path], imported: Iterable[str]
) -> dict[str, Path]:
    """Packages that are importable from outside the libraries, such as editable installs."""
    found: dict[str, Path] = {}
    for entry in (Path(entry).resolve() for entry in reversed(sys.path)):
        # In the course folder itself, a package may as well be the instructor's keys or tests.
        if not _within(entry, installed) and entry not in private:
            with contextlib.suppress(OSError):
                found |= {path.name: path for path in entry.iterdir() if _is_code(path, private)}
    for name in {name.partition(".")[0] for name in imported} | set(_redirected()):
        with contextlib.suppress(ImportError, ValueError):
            if spec := importlib.util.find_spec(name):
                places = spec.submodule_search_locations or [spec.origin or ""] * spec.has_location
                found |= {Path(place).name: Path(place) for place in places if place}
    secret = _secret(private)
    return {
        name: path
        for name, path in ((name, path.resolve()) for name, path in found.items())
        if not _within(path, installed) and not _within(path, secret) and path not in private
    }


def without(paths: Iterable[Path], private: Collection[Path]) -> Rules:
    """Rules to read ``paths``. One that holds something private is split into its other parts."""
    rules: Rules = []
    secret = _secret(private)
    waiting = [path for path in paths if not _within(path, secret)]
    while waiting:
        path = waiting.pop()
        if path in private:
            continue
        if not any(path in hidden.parents for hidden in private):
            rules.append((path, READ))
            continue
        if str(path) in sys.path or any(_matching(path, "__init__.py")):
            rules.append((path, READ_DIR))  # Python lists a folder to import from it
        with contextlib.suppress(OSError):
            waiting += [child for child in path.iterdir() if not child.is_symlink()]
    return rules


def _secret(private: Collection[Path]) -> list[Path]:
    """The private places inside the course folder. Unlike it, they hold no libraries."""
    return [path for path in private if any(other in path.parents for other in private)]


def _redirected() -> Iterator[str]:
    """Packages that setuptools installs as editable through an import hook."""
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            yield from (package.partition(".")[0] for package in getattr(module, "MAPPING", ()))


def _is_code(path: Path, private: Collection[Path]) -> bool:
    if path.suffix == ".py":  # a lone script inside the course folder may be a solution
        return not _within(path, private)
    return any(_matching(path, "__init__.py"))


def _matching(folder: Path, patterns: str) -> Iterator[Path]:
    for pattern in patterns.split():
        with contextlib.suppress(OSError):
            yield from (path.resolve() for path in folder.glob(pattern))


def _within(path: Path, folders: Collection[Path]) -> bool:
    return any(folder in folders for folder in (path, *path.parents))
