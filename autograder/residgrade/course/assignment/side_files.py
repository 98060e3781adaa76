"""The files beside an instructor's notebooks. nbgrader's own search reads a path as a glob."""

from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from residgrade.course import Course
from residlab.errors import InputError


def is_ignored(course: Course, name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in course.directory.ignore)


def editable_names(course: Course, assignment: str) -> list[str]:
    """The files that students edit, so that their own versions are the ones graded."""
    return list(course.config.Autograde.get("exclude_overwriting", {}).get(assignment, []))


def side_files(course: Course, folder: Path) -> dict[str, bytes]:
    """By relative path, without any notebook. The instructor's links are followed."""
    paths = _walk(course, folder, []) if folder.is_dir() else []
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _walk(course: Course, folder: Path, parents: list[Path]) -> Iterator[Path]:
    parents = [*parents, folder.resolve()]
    for path in sorted(folder.iterdir()):
        if is_ignored(course, path.name) or path.suffix.lower() == ".ipynb":
            continue
        if path.is_file():
            yield path
        elif path.is_dir():
            inside = _walk(course, path, parents)
            yield from _linked(course, path, inside, parents) if path.is_symlink() else inside
        elif path.is_symlink() and not path.name.startswith(".#"):  # Emacs's lock is such a link
            raise InputError(f"{path} is a link to {path.readlink()}, which does not exist.")


def _linked(
    course: Course, link: Path, inside: Iterator[Path], parents: list[Path]
) -> Iterator[Path]:
    """Students get a copy of a linked folder, so it may be neither private nor huge."""
    target = link.resolve()
    if any(path.resolve().is_relative_to(target) for path in [*parents, *course.private_paths]):
        raise InputError(
            f"{link} is a link to {target}, which holds the course's own files. "
            "Students would get them all. Link to the data's folder only."
        )
    limit, size = course.directory.max_dir_size, 0
    for path in inside:
        if (size := size + path.stat().st_size) > 1000 * limit:
            raise InputError(
                f"{link} is a link to over {limit / 1000:g} MB, which every student would get "
                "(c.CourseDirectory.max_dir_size). Remove the link, have the notebook read "
                f"{target}, and name that folder in c.Grading.readable."
            )
        yield path
