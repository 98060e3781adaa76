"""Whose an archive's files are: which LMS wrote it, and each submitter's attempts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import PurePosixPath
from zoneinfo import ZoneInfo

from residgrade.course.names import is_notebook, original_of
from residgrade.lms.inbound.archive import Archive, Entry, Routine
from residgrade.lms.services import FOLDER, SERVICES
from residgrade.lms.services.base import Clues, ParsedName, Service
from residlab.errors import InputError
from residlab.tables.dates import read_time

ANONYMOUS = "anonymous"


@dataclass
class AttemptFiles:
    """The files of one attempt."""

    time: datetime | None
    late: bool = False
    serial: int = 0
    feedback: str = ""
    files: list[tuple[str, str, Entry]] = field(default_factory=list)  # archive's path, own path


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
            left_out += [(path, Routine.LMS_NOTE)] * (parsed.file is None)
        elif path.removeprefix(top) in service.own_files:
            left_out.append((path, Routine.LMS_NOTE))
        else:
            reason = f"refused: {entry.refused}" if entry.refused else ""
            left_out.append((path, reason or "its name does not say whose it is"))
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
            attempt.files.append((path, parsed.file, archive.entries[path]))
            if not attempt.feedback or is_notebook(parsed.file):
                attempt.feedback = parsed.feedback or attempt.feedback
    kind = ANONYMOUS if first.anonymous else service.key_kind
    kind = f"{kind}/{clues.assignment}" if first.anonymous or service.per_assignment else kind
    in_order = sorted(attempts.values(), key=lambda one: one.time.timestamp() if one.time else 0)
    return SubmitterFiles(kind, first.key, "".join(names), in_order)


def _recognise(
    entries: Mapping[str, Entry], clues: Clues, chosen: Service | None, zipped: bool
) -> tuple[Service, str, dict[str, ParsedName]]:
    """The LMS whose form most names have, the folder that encloses them, and what they say."""
    levels = list(_levels(entries))
    services = [] if chosen is FOLDER else [chosen] if chosen else SERVICES.values()
    notebooks = sum(map(is_notebook, entries))
    for top, inside in levels:
        readings = [(service, service.parse_names(inside, clues)) for service in services]
        for service, by_path in sorted(readings, key=lambda one: _misfit(clues, *one))[:1]:
            if by_path and (chosen or 2 * sum(map(is_notebook, by_path)) >= notebooks):
                return service, top, by_path
    if chosen and chosen is not FOLDER:
        return chosen, "", {}
    top, inside = levels[0]
    for deeper in levels[1:]:
        if not _encloses_class(PurePosixPath(deeper[0]).name, deeper[1], clues, zipped):
            break
        top, inside = deeper
    return FOLDER, top, FOLDER.parse_names(inside, clues)


def _misfit(clues: Clues, service: Service, by_path: Mapping[str, ParsedName]) -> tuple[int, ...]:
    """A student's file name can look like another LMS's, so several readings may fit."""
    identities = {(one.key, one.name, one.assignment) for one in by_path.values() if one.name}
    titles = {one.assignment for one in by_path.values()}
    muddled = len(titles) > 1 or len(identities) > len({one.key for one in by_path.values()})
    return -len(by_path), service.name != clues.expected, muddled, service.loose_names


def _levels(entries: Mapping[str, Entry]) -> Iterator[tuple[str, Mapping[str, Entry]]]:
    """The entries, and then the same from within each folder that holds all the notebooks."""
    top = ""
    while True:
        yield top, entries
        work = [path for path in entries if is_notebook(path)] or entries
        folders = {path[: path.find("/") + 1] for path in work}
        if len(folders) != 1 or not (folder := folders.pop()) or top.count("/") > 3:
            return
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
    usual = name == clues.assignment or re.fullmatch(r"submi(tted|ssions?)", name, re.IGNORECASE)
    return bool(owners) and bool(
        usual or any(map(clues.is_student, owners)) or (zipped and len(owners) > 1)
    )
