"""The course's secret, from which personal homework is drawn."""

import hashlib
import json
import secrets

from residgrade.common.files import digest, write_atomically
from residgrade.common.notebooks import Json, read_notebook
from residgrade.course import Course
from residlab.errors import InputError

SECRET_FILE = "course.secret"
SAMPLE = b"This sample secret is public. Nothing made from it may be handed to a class."


def read_secret(course: Course) -> bytes | None:
    path = course.root / SECRET_FILE
    if not path.exists():
        return None
    secret = path.read_bytes().strip()
    if len(secret) < 32 or secret == SAMPLE:
        raise InputError(f"{path} does not hold a secret. Restore it from your backup.")
    return secret


def make_secret(course: Course) -> bytes:
    secret = secrets.token_hex(32).encode()
    write_atomically(course.root / SECRET_FILE, secret + b"\n", mode=0o600)
    return secret


def seal(secret: bytes) -> str:
    """Names a secret in a released notebook without giving it away."""
    return "sample" if secret == SAMPLE else hashlib.sha256(b"seal" + secret).hexdigest()[:16]


def seal_of(notebook_metadata: Json) -> str | None:
    found: str | None = notebook_metadata.get("residgrade", {}).get("seal")
    return found


def released_metadata(course: Course, assignment: str) -> list[Json]:
    return [read_notebook(path)["metadata"] for path in course.release(assignment).glob("*.ipynb")]


def released_seal(course: Course, assignment: str) -> str | None:
    """The seal of an earlier release to a real class."""
    seals = set(map(seal_of, released_metadata(course, assignment))) - {None, seal(SAMPLE)}
    return seals.pop() if seals else None


def cases_mark(cases: bytes) -> str:
    """Names the drawn cases in a released notebook, so that a submission shows which it had."""
    content = json.loads(cases)
    banks = [content["banks"]] if content.get("banks") else []  # their text decides the letters
    return digest(content["pools"], *banks)[:16]


def cases_of(notebook_metadata: Json) -> str | None:
    found: str | None = notebook_metadata.get("residgrade", {}).get("cases")
    return found


def require_secret(course: Course, assignment: str, sealed: str | None) -> bytes:
    """The course's secret, provided that the release was made with it."""
    if sealed in (None, seal(SAMPLE)):
        raise InputError(
            f"release/{assignment} is a sample: its cases are public, or it has none. "
            f"Run `residgrade release {assignment}` to draw your own class's cases."
        )
    secret = read_secret(course)
    if secret is None or seal(secret) != sealed:
        raise InputError(
            f"{assignment} was released with another secret than the one in {SECRET_FILE}, or that "
            "file is gone. Restore it. If no student has the cases yet, you can instead delete "
            f"release/{assignment} and release again."
        )
    return secret
