"""People's and files' names: comparing them, and making them safe on every platform."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from itertools import chain, count
from pathlib import PurePosixPath

_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³]) *(\.|$)", re.IGNORECASE)
_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f\ud800-\udfff]')


def fold(text: str) -> str:
    """The text without case or accents."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text).casefold()
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", letters))


def words(name: str) -> tuple[str, ...]:
    """A name's words, sorted, so that "Núñez, Cy" equals "Cy Nunez"."""
    return tuple(sorted(re.findall(r"[^\W_]+", re.sub("['’]", "", fold(name)))))


def could_be_one_person(name: str, other: str) -> bool:
    """Whether two names share a word. An unknown name could be anyone's."""
    ours, theirs = set(words(name)), set(words(other))
    return not ours or not theirs or bool(ours & theirs)


def split_name(name: str) -> tuple[str, str]:
    """First and last name, from "Quill, Ada" or "Ada Quill"."""
    name = " ".join(name.split())
    if "," in name:
        last, _, first = name.partition(",")
    else:
        first, _, last = name.rpartition(" ")
    return first.strip(), last.strip()


def plain_group_name(name: str) -> str:
    """A group's name, less what Moodle changes in it to make a file's name."""
    kept = re.sub(r"""amp;|lt;|gt;|[&<>"`|':\\/]""", "", name)
    return " ".join(kept.replace("_", " ").split()).casefold()


def safe_id(text: str) -> str:
    """A student id that serves as a folder name, and holds nothing that nbgrader would glob."""
    name = re.sub(r"[^\w.@-]+", "_", fold(text))[:60].strip("._-@") or "student"
    return f"_{name}" if _WINDOWS_DEVICE.match(name) else name


def safe_file_name(name: str) -> str:
    name = _FORBIDDEN.sub("_", name)
    if len(name.encode()) > 150:
        suffix = PurePosixPath(name).suffix[:10]
        name = name.encode()[:110].decode(errors="ignore") + suffix
    name = name.rstrip(". ") or "_"
    return f"_{name}" if _WINDOWS_DEVICE.match(name) else name


def unused(stem: str, taken: Callable[[str], bool], suffix: str = "") -> str:
    """The name itself, or else the first of NAME-2, NAME-3, ... that is free."""
    names = chain([stem + suffix], (f"{stem}-{n}{suffix}" for n in count(2)))
    return next(name for name in names if not taken(name))


def is_notebook(path: str) -> bool:
    """Browsers add .txt or .json when they save a notebook."""
    return path.lower().endswith((".ipynb", ".ipynb.txt", ".ipynb.json"))


def original_of(notebook: str, released: Iterable[str]) -> str | None:
    """The released notebook whose name this is, but for what copying adds: ``HW1 (2)-1.ipynb``."""
    added = r"(?: ?\(\d+\)|[ -]+copy ?\d*|-\d)*(?:\.ipynb)+(?:\.txt|\.json)?"
    for name in sorted(released, key=len, reverse=True):
        stem = re.escape(fold(name.removesuffix(".ipynb")))
        if re.fullmatch(f"(?:copy[ _]of[ _])*{stem}{added}", fold(notebook)):
            return name
    return None
