"""The pictures in a Markdown cell, however they were put there, as plainly named attachments."""

import base64
import mimetypes
import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import cached_property
from html.parser import HTMLParser
from itertools import islice
from typing import NamedTuple
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt, rules_inline

from residgrade.common.notebooks import PICTURES, Json, pictures

# Colab writes a pasted picture into the text itself.
PASTED = re.compile(r"data:(image/[\w+]+);base64,([A-Za-z0-9+/]+=*)")
# The one form that is written.
ATTACHED = re.compile(r"(?<!\\)!\[[\w .,-]{0,300}\]\(attachment:(picture-\d+)\)")
KINDS = (*PICTURES, "image/svg+xml")  # an SVG runs no script when shown through <img>
MOST_IN_A_CELL = 200
ROOM = 60_000_000  # characters of pictures in one notebook, counted each time that one is shown
MOST_PARSED = 100_000  # characters, in all of a notebook's cells that have pictures


class _Use(NamedTuple):
    text: str  # as it stands in the cell
    address: str
    description: str
    is_block: bool = False  # Markdown is not read inside a block of HTML


class Album:
    """The pictures of one notebook. ``files`` are those beside it, by relative path."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files, self._room, self._to_parse = files, ROOM, MOST_PARSED

    def attach(self, source: str, attachments: Json) -> tuple[str, Json]:
        """The cell's text and attachments, with every picture in the form ``ATTACHED``.

        A picture on the web is left as it is. One that cannot be found is named in words.
        """
        if "![" not in source and "<img" not in source.lower():
            return source, {}
        source, held = _set_aside(source, attachments)
        parsed = source[: self._to_parse]
        self._to_parse -= len(parsed)
        found = (use for use in _uses(parsed) if not re.match(r"https?:|//", use.address))
        uses = {use.text: use for use in islice(found, MOST_IN_A_CELL)}
        bundles = {use.address: self._find(use.address, held) for use in uses.values()}
        names = {address: f"picture-{number}" for number, address in enumerate(bundles, 1)}
        shown: Json = {}

        def rewritten(match: re.Match[str]) -> str:
            use = uses[match[0]]
            name, bundle = names[use.address], bundles[use.address]
            size = sum(map(len, bundle.values()))
            if bundle and size <= self._room:
                self._room -= size
                shown[name] = bundle
                text = f"![{_plain(use.description) or 'A picture'}](attachment:{name})"
            else:
                file = _plain(_key(use.address).rpartition("/")[2].removeprefix("attachment:"))
                text = f"(The picture {file} is {'too large to show' if bundle else 'missing'}.)"
            return f"\n\n{text}\n\n" if use.is_block else text

        longest_first = sorted(uses, key=len, reverse=True)
        pattern = "|".join(map(re.escape, longest_first))
        return (re.sub(pattern, rewritten, source) if uses else source), shown

    def _find(self, address: str, attachments: Json) -> dict[str, str]:
        if address.startswith("attachment:"):
            name = address.removeprefix("attachment:")
            return pictures(attachments.get(name) or attachments.get(unquote(name)) or {}, KINDS)
        # A path on the writer's own machine still ends in the file's name.
        parts = _key(address).split("/")[-20:]
        for start in range(len(parts)):
            if name := self._names.get("/".join(parts[start:]), ""):
                kind = mimetypes.guess_type(f"/{name}")[0] or ""
                return {kind: base64.b64encode(self._files[name]).decode()} if kind in KINDS else {}
        return {}

    @cached_property
    def _names(self) -> dict[str, str]:
        by_file_name = {_key(name).rpartition("/")[2]: name for name in self._files}
        return by_file_name | {_key(name): name for name in self._files}


def _set_aside(source: str, attachments: Json) -> tuple[str, Json]:
    """Take pasted pictures out of the text, and encode names that a space would cut short."""
    held = dict(attachments)
    for name in islice(attachments, MOST_IN_A_CELL):
        source = source.replace(f"attachment:{name}", f"attachment:{quote(name)}")

    def attached(pasted: re.Match[str]) -> str:
        held[name := f"pasted-{len(held)}"] = {pasted[1].replace("jpg", "jpeg"): pasted[2]}
        return f"attachment:{name}"

    return PASTED.sub(attached, source), held


def _key(path: str) -> str:
    """Windows and macOS find a file whatever its case, and macOS stores accents apart."""
    return unicodedata.normalize("NFC", unquote(path)).replace("\\", "/").casefold()


def _plain(text: str) -> str:
    return " ".join(re.sub(r"[^\w.,-]", " ", text[:300]).split())


def _uses(source: str) -> Iterator[_Use]:
    for block in _PARSER.parse(source):
        for token in block.children or [block]:
            if token.type == "image":
                yield _Use(token.meta["text"], str(token.attrs["src"]), token.content)
            elif token.type in ("html_inline", "html_block"):
                (tags := _ImageTags(is_block=token.block)).feed(token.content)
                yield from tags.uses


class _ImageTags(HTMLParser):
    def __init__(self, is_block: bool) -> None:
        super().__init__()
        self.is_block = is_block
        self.uses: list[_Use] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "img" and (address := dict(attrs).get("src")):
            text, description = self.get_starttag_text() or "", dict(attrs).get("alt") or ""
            self.uses.append(_Use(text, address, description, self.is_block))

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        return i + 3  # the base class raises on a `<![` that is none of the few it knows


def _image_with_its_text(state: rules_inline.StateInline, silent: bool) -> bool:
    start = state.pos
    if (is_image := rules_inline.image(state, silent)) and not silent:
        state.tokens[-1].meta["text"] = state.src[start : state.pos]
    return is_image


_PARSER = MarkdownIt("commonmark")
_PARSER.inline.ruler.at("image", _image_with_its_text)
_PARSER.parse("*")  # it builds its tables on first use, which two threads must not do at once
