"""Make valid nbformat outputs of messages that hostile code may have written."""

import json
import re
from collections.abc import Iterable

from residgrade.runner.model import Json

_JSON_MIME = re.compile(r"application/(.*\+)?json")
_DEEPEST = 64


def valid_output(kind: str, content: Json, count: int) -> Json | None:
    if kind == "stream":
        name, text = content.get("name"), _text(content.get("text"))
        return stream_output(name, text) if name in ("stdout", "stderr") and text else None
    if kind == "error":
        return error_output(content)
    if kind not in ("display_data", "execute_result"):
        return None
    data = content.get("data")
    metadata = _plain(content["metadata"]) if content.get("metadata") else {}
    bundle = {}
    for mime, value in data.items() if isinstance(data, dict) else ():
        value = _plain(value) if _JSON_MIME.fullmatch(mime) else _text(value)
        if value is not None and mime.isprintable():
            bundle[mime] = value
    output = {
        "output_type": kind,
        "data": bundle,
        "metadata": metadata if isinstance(metadata, dict) else {},
    }
    if kind == "execute_result":
        bundle["text/plain"] = bundle.get("text/plain") or " "  # nbgrader fails without one
        return {**output, "execution_count": count}
    return output


def stream_output(name: str, text: str) -> Json:
    return {"output_type": "stream", "name": name, "text": text}


def error_output(content: Json) -> Json:
    lines = content.get("traceback")
    name, value = (_text(content.get("ename")) or "Error")[:200], _text(content.get("evalue")) or ""
    traceback = [_text(line) or "" for line in lines] if isinstance(lines, list) else []
    error = {"ename": name, "evalue": value, "traceback": traceback or [f"{name}: {value}"]}
    return {"output_type": "error", **error}


def _text(value: object) -> str | None:
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        value = "".join(value)
    return value.encode(errors="replace").decode() if isinstance(value, str) else None


def _plain(value: object) -> object:
    """JSON that any later reader can save and load, or None."""
    level = [value]
    for _ in range(_DEEPEST):
        level = [part for item in level for part in _parts(item)]
        if not level:
            try:
                text = json.dumps(value, ensure_ascii=False, allow_nan=False)
            except ValueError:
                return None
            return json.loads(text.encode(errors="replace"))
    return None


def _parts(value: object) -> Iterable[object]:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else ()
