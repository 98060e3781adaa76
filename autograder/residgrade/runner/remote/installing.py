"""What it takes to install this very release, and the instructor's libraries, somewhere else."""

import base64
import hashlib
import io
import sys
import zipfile
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

import residgrade
import residlab
from residlab.errors import InputError

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


def wheel() -> dict[str, bytes]:
    """A wheel of the installed code, by file name. It leaves out the bundled solutions."""
    distribution = metadata.distribution("residlab")
    stem = f"residlab-{distribution.version}"
    contents = {}
    for package in (residlab, residgrade):
        folder = Path(package.__path__[0])
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            name = path.relative_to(folder.parent)
            if not {"__pycache__", "bundled"} & set(name.parts):
                contents[name.as_posix()] = path.read_bytes()
    contents[f"{stem}.dist-info/METADATA"] = (distribution.read_text("METADATA") or "").encode()
    contents[f"{stem}.dist-info/WHEEL"] = (
        b"Wheel-Version: 1.0\nGenerator: residgrade\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    )
    contents[f"{stem}.dist-info/entry_points.txt"] = (
        b"[console_scripts]\nresidgrade = residgrade.cli:main\n"
    )
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={_hash(data)},{len(data)}" for name, data in contents.items()]
    contents[record] = "\n".join([*lines, f"{record},,\n"]).encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for entry, data in contents.items():
            archive.writestr(zipfile.ZipInfo(entry), data)
    return {f"{stem}-py3-none-any.whl": packed.getvalue()}


def requirements(imported: Iterable[str], libraries: Iterable[str]) -> str:
    """Our dependencies and what is imported, at the versions installed here, and ``libraries``."""
    needed = map(Requirement, metadata.requires("residlab") or ())
    names = {need.name for need in needed if not need.marker}
    providers = metadata.packages_distributions()
    for module in imported:
        names.update(providers.get(module.partition(".")[0], ()))
    pins = {"pyseccomp": "pyseccomp"}  # unpinned, as an instructor's Mac does not have it
    for distribution in map(metadata.distribution, names):
        # A package from a folder or a repository is not the one of that name in the index.
        from_index = not distribution.read_text("direct_url.json")
        from_conda = (distribution.read_text("INSTALLER") or "").strip() == "conda"
        if from_index or from_conda:
            name = canonicalize_name(distribution.name)
            pins[name] = f"{name}=={Version(distribution.version).public}"
    for library in libraries:
        try:
            wanted = Requirement(library)
        except InvalidRequirement:
            raise InputError(
                f"c.Grading.libraries: pip cannot read {library!r}. Write 'seaborn' or "
                "'seaborn==0.13.2'."
            ) from None
        name = canonicalize_name(wanted.name)
        if wanted.specifier or wanted.url or wanted.extras or name not in pins:
            pins[name] = str(wanted)
    return "".join(f"{pin}\n" for pin in sorted(pins.values()))


def _hash(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
