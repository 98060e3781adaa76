"""A cell as two streams of tokens, code and prose, less all that renaming or respacing changes."""

import keyword
import re
from collections.abc import Container
from dataclasses import dataclass
from enum import Enum

_UNBROKEN = r"\S{200,}"  # such as a pasted picture
_COMMENT_OR_STRING = re.compile(
    r"#.*|(?s:'''.*?(?:'''|\Z)|\"\"\".*?(?:\"\"\"|\Z))"
    r"""|'(?:\\.|[^\\'\n])*+'?|"(?:\\.|[^\\"\n])*+"?"""
)
_NUMBER = r"(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"


class Stream(Enum):
    CODE = re.compile(
        rf"""{_NUMBER}|def +\w+\(|\.?\w+\(?|'[^'\n]*+'?|"[^"\n]*+"?|[-+*/<>=!]=|\*\*|[^\s\\;]"""
    )
    PROSE = re.compile(rf"{_UNBROKEN}|[\u3040-\u30ff\u3400-\u9fff]|\d+(?:\.\d+)?|[^\W_]+")


@dataclass(frozen=True)
class WrittenCell:
    file: str
    number: int  # its place in the notebook, from 1
    cell_type: str
    source: str


def split_streams(cell_type: str, source: str, given_lines: Container[str]) -> dict[Stream, str]:
    """The source twice, with all else blanked, so that a token has the same place in each.

    Comments, and strings that are sentences, are prose. Lines that were given are neither.
    """
    lines = source.split("\n")
    own = "\n".join(" " * len(line) if line.strip() in given_lines else line for line in lines)
    if own.isspace() or cell_type != "code":
        return {Stream.CODE: "", Stream.PROSE: own.rstrip()}
    code, prose, start = [], [], 0
    for match in _COMMENT_OR_STRING.finditer(own):
        text = match[0]
        if text.startswith("#") or text.count(" ") >= 3:
            code += [own[start : match.start()], " " * len(text)]
            prose += [" " * (match.start() - start), text]
            start = match.end()
    return {Stream.CODE: "".join([*code, own[start:]]), Stream.PROSE: "".join(prose)}


class Vocabulary(dict[str, int]):
    """Numbers a stream's tokens from 1, as they come. Those that mean the same get one number."""

    def __init__(self, stream: Stream, numbers_differ: bool) -> None:
        self.stream, self.numbers_differ = stream, numbers_differ
        self._meanings: dict[str, int] = {}

    def __missing__(self, token: str) -> int:
        self[token] = self._meanings.setdefault(self._meaning(token), len(self._meanings) + 1)
        return self[token]

    def _meaning(self, token: str) -> str:
        if re.fullmatch(_NUMBER, token):
            return str(float(token)) if self.numbers_differ else "0"
        if self.stream is Stream.PROSE:
            return token.casefold()
        if token.startswith("def "):
            return "def name("
        # What is called, or follows a dot, is mostly a library's. Any other name is the student's.
        is_variable = token.isidentifier() and not keyword.iskeyword(token)
        return "name" if is_variable else token.replace("'", '"')
