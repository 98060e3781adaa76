"""Whose an archive's files are: which LMS wrote it, and each submitter's attempts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import PurePosixPath
from zoneinfo import ZoneInfo

from residgrade.course.names import is_notebook, original_of
from residgrade.lms.history import ANONYMOUS
from residgrade.lms.inbound.archive import Archive, Entry, Routine
from residgrade.lms.inbound.layout import SentFile
from residgrade.lms.services import FOLDER, SERVICES
from residgrade.lms.services.base import Clues, ParsedName, Service
from residlab.errors import InputError
from residlab.tables.dates import read_time

_MOST_LEVELS = 5
_CLASS_FOLDERS = ("submitted", "submission", "submissions")


@dataclass
class AttemptFiles:
    """The files of one attempt."""

    time: datetime | None
    late: bool = False
    serial: int = 0
    feedback: str = ""
    files: list[SentFile] = field(default_factory=list)


@dataclass(frozen=True)
class SubmitterFiles:
    kind: str  # of id
    key: str
    name: str
    attempts: list[AttemptFiles]  # the last one counts


@dataclass(frozen=True)
class Download:
    service: Service
    title: str  # the LMS's own for the assignment, if its names give one
    submitters: list[SubmitterFiles]
    left_out: list[tuple[str, str]]


def read_download(
    archive: Archive, clues: Clues, zone: ZoneInfo, service: Service | None, zipped: bool
) -> Download:
    service, top, by_path = _recognise(archive.entries, clues, service, zipped)
    left_out = list(archive.left_out)
    by_key: defaultdict[str, list[tuple[str, ParsedName]]] = defaultdict(list)
    for path, entry in archive.entries.items():
        if parsed := by_path.get(path.removeprefix(top)):
            by_key[parsed.key].append((path, parsed))
            if parsed.file is None:
                left_out.append((path, Routine.LMS_NOTE))
        elif path.removeprefix(top) in service.own_files:
            left_out.append((path, Routine.LMS_NOTE))
        elif entry.refused:
            left_out.append((path, f"refused: {entry.refused}"))
        else:
            left_out.append((path, "its name does not say whose it is"))
    if not by_key:
        examples = "; ".join(f"{path}: {reason}" for path, reason in left_out[:3])
        raise InputError(f"No submissions were found ({examples or 'there are no files'}).")
    titles = sorted({parsed.assignment for parsed in by_path.values()})
    if len(titles) > 1:
        raise InputError(
            f"The files belong to several {service.title} assignments ({titles[0]!r} and "
            f"{titles[1]!r}). Import one download at a time."
        )
    submitters = [
        _submitter_files(service, files, archive, clues, zone) for files in by_key.values()
    ]
    return Download(service, titles[0], sorted(submitters, key=lambda one: one.key), left_out)


def _submitter_files(
    service: Service,
    files: list[tuple[str, ParsedName]],
    archive: Archive,
    clues: Clues,
    zone: ZoneInfo,
) -> SubmitterFiles:
    names = sorted({parsed.name for _, parsed in files} - {""})
    first = files[0][1]
    if len(names) > 1:
        raise InputError(
            f"The names look like {service.title}'s, but {first.key} is the id of both "
            f"{names[0]!r} and {names[1]!r}. If they are not {service.title}'s, add --from folder."
        )
    attempts: dict[datetime | None, AttemptFiles] = {}
    for path, parsed in sorted(files, key=lambda file: file[0]):
        try:
            time = read_time(parsed.time, zone).astimezone(UTC) if parsed.time else None
        except InputError as error:
            raise InputError(f"{path}: {error} Or download with the LMS set to English.") from error
        attempt = attempts.setdefault(time, AttemptFiles(time))
        attempt.late |= parsed.late
        attempt.serial = max(attempt.serial, parsed.serial)
        if parsed.file is not None:
            attempt.files.append(SentFile(path, parsed.file, archive.entries[path]))
            if not attempt.feedback or is_notebook(parsed.file):
                attempt.feedback = parsed.feedback or attempt.feedback
    kind = f"{ANONYMOUS}/{clues.assignment}" if first.anonymous else service.kind(clues.assignment)
    in_order = sorted(attempts.values(), key=lambda one: one.time.timestamp() if one.time else 0)
    return SubmitterFiles(kind, first.key, "".join(names), in_order)


def _recognise(
    entries: Mapping[str, Entry], clues: Clues, chosen: Service | None, zipped: bool
) -> tuple[Service, str, dict[str, ParsedName]]:
    """The LMS whose form most names have, the folder that encloses them, and what they say."""
    levels = list(_levels(entries))
    if chosen is not FOLDER:
        services = [chosen] if chosen else SERVICES.values()
        notebooks = sum(map(is_notebook, entries))
        for top, inside in levels:
            readings = {service: service.parse_names(inside, clues) for service in services}
            service, by_path = min(readings.items(), key=lambda reading: _misfit(clues, *reading))
            fits_most = 2 * sum(map(is_notebook, by_path)) >= notebooks
            if by_path and (chosen or fits_most):
                return service, top, by_path
        if chosen:
            return chosen, "", {}
    top, inside = levels[0]
    for folder, within in levels[1:]:
        if not _encloses_class(PurePosixPath(folder).name, within, clues, zipped):
            break
        top, inside = folder, within
    return FOLDER, top, FOLDER.parse_names(inside, clues)


def _misfit(clues: Clues, service: Service, by_path: Mapping[str, ParsedName]) -> tuple[int, ...]:
    """Orders readings, the best first. A student's file name can look like another LMS's."""
    names = by_path.values()
    identities = {(one.key, one.name, one.assignment) for one in names if one.name}
    has_several_titles = len({one.assignment for one in names}) > 1
    has_shared_keys = len(identities) > len({one.key for one in names})
    is_unexpected = service.name != clues.expected
    return -len(names), is_unexpected, has_several_titles or has_shared_keys, service.loose_names


def _levels(entries: Mapping[str, Entry]) -> Iterator[tuple[str, Mapping[str, Entry]]]:
    """The entries, and then the same from within each folder that holds all the notebooks."""
    top = ""
    for _ in range(_MOST_LEVELS):
        yield top, entries
        work = [path for path in entries if is_notebook(path)] or entries
        folders = {path[: path.find("/") + 1] for path in work}  # "" for a file at the top
        if len(folders) != 1 or folders == {""}:
            return
        folder = folders.pop()
        top += folder
        entries = {
            path.removeprefix(folder): entry
            for path, entry in entries.items()
            if path.startswith(folder)
        }


def _encloses_class(name: str, inside: Mapping[str, Entry], clues: Clues, zipped: bool) -> bool:
    """Whether the only folder holds the class's work, rather than one student's."""
    if clues.is_student(name):
        return False
    owners = {
        parsed.key
        for path, parsed in FOLDER.parse_names(inside, clues).items()
        if is_notebook(path) and not original_of(path, clues.notebooks)
    } - {clues.assignment}
    has_class_name = name == clues.assignment or name.lower() in _CLASS_FOLDERS
    holds_students = any(map(clues.is_student, owners))
    # Zipping a folder adds a level. A folder that is given as it is has none to spare.
    return bool(owners) and (has_class_name or holds_students or (zipped and len(owners) > 1))
