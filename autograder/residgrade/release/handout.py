"""The folder that an instructor posts: the lessons, the light wheel, and a page for students."""

import io
import shutil
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote, urlsplit

import jinja2
import nbformat
from hatchling.builders.wheel import WheelBuilder

import residlab
from residgrade.common.files import write_folder
from residgrade.course.scaffold import CLUTTER
from residgrade.release.hosted import add_ready_cell
from residlab import locations
from residlab.errors import InputError

PAGE = "START-HERE.html"
ARCHIVE = "residlab-handout.zip"  # of all the rest, since a browser cannot download a folder


def write_handout(folder: Path, releases: Mapping[str, Path], url: str = "") -> str:
    """Fill a new folder, and give the wheel's address, or else its name.

    ``releases`` holds the release folder of each assignment to add. ``url`` is where the folder,
    or only its wheel, will be posted.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"{folder} is not an empty folder. Name a new one, so that nothing is lost."
        )
    lessons = {path.name: path.read_bytes() for path in sorted(locations.LESSONS.glob("*.ipynb"))}
    assignments = _released_files(releases)
    wheel, content = _light_wheel()
    address = _address(url, wheel)
    source = Path(__file__).with_name("handout.html.j2").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True).render(
        archive=ARCHIVE,
        wheel=wheel,
        address=address,
        lessons={name: _title(data) for name, data in lessons.items()},
        assignment_files=list(assignments),
    )
    files = {PAGE: page.encode(), wheel: content}
    for name, data in (lessons | assignments).items():
        files[name] = _with_ready_cell(data, address) if name.endswith(".ipynb") else data
    write_folder(folder, files | {ARCHIVE: _zipped(files)})
    return address or wheel


def _released_files(releases: Mapping[str, Path]) -> dict[str, bytes]:
    files = {}
    for assignment, release in releases.items():
        if not any(release.glob("*.ipynb")):
            raise InputError(f"{assignment} is not released. Run: residgrade release {assignment}")
        for path in sorted(filter(Path.is_file, release.rglob("*"))):
            name = Path(assignment, path.relative_to(release))
            if ".ipynb_checkpoints" not in name.parts:
                files[name.as_posix()] = path.read_bytes()
    return files


def _light_wheel() -> tuple[str, bytes]:
    """The name and content of the wheel that course/ builds, made from the installed code."""
    with tempfile.TemporaryDirectory() as scratch:
        course = Path(scratch, "course")
        releases = [f"release/{name}" for name in locations.OPEN_ASSIGNMENTS]
        for part in ("course/lessons", "course/light", *releases):
            shutil.copytree(locations.ROOT / part, Path(scratch, part), ignore=CLUTTER)
        for part in ("course/pyproject.toml", "LICENSE"):
            shutil.copyfile(locations.ROOT / part, Path(scratch, part))
        unbundled = shutil.ignore_patterns("__pycache__", "bundled")
        shutil.copytree(residlab.__path__[0], course / "residlab", ignore=unbundled)
        (built,) = WheelBuilder(str(course)).build(directory=scratch, versions=["standard"])
        return Path(built).name, Path(built).read_bytes()


def _address(url: str, wheel: str) -> str:
    if not url:
        return ""
    parts = urlsplit(url)
    names_a_wheel = parts.path.endswith(".whl")
    if names_a_wheel and not parts.path.endswith(f"/{wheel}"):
        raise InputError(f"pip needs the wheel to keep its name, {wheel}, and {url} has another.")
    if parts.scheme not in ("https", "http", "file") or (parts.query and not names_a_wheel):
        raise InputError(
            f"{url} is not the address of a folder, such as https://example.edu/stats/handout. "
            "A sharing link will not do. Without --url, students upload the wheel themselves."
        )
    path = parts.path if names_a_wheel else f"{parts.path.rstrip('/')}/{wheel}"
    return parts._replace(path=quote(path, safe="/%~:")).geturl()


def _title(lesson: bytes) -> str:
    opening: str = nbformat.reads(lesson.decode(), 4).cells[0].source
    return opening.partition("\n")[0].removeprefix("# ")


def _with_ready_cell(data: bytes, address: str) -> bytes:
    notebook = nbformat.reads(data.decode(), 4)
    add_ready_cell(notebook, address)
    return f"{nbformat.writes(notebook)}\n".encode()


def _zipped(files: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()
