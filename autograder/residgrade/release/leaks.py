"""Looking for solutions, hidden tests and marking schemes in what students will get."""

import io
import mimetypes
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from bs4 import BeautifulSoup

from residgrade.common.notebooks import nbgrader_metadata
from residgrade.lms.inbound.archive import list_zip
from residgrade.release.generate import GeneratedNotebook, cell_label, mentions
from residlab.errors import InputError

HIDDEN_PARTS = r"(?:solutions?|hidden[ _-]*tests?|mark(?:ing)?[ _-]*scheme)"
DELIMITER = re.compile(rf"^\W*(?:begin|end)[ _-]*{HIDDEN_PARTS}\W*$", re.IGNORECASE | re.MULTILINE)
STOCK_DELIMITER = re.compile("BEGIN (?:SOLUTION|HIDDEN TESTS|MARK SCHEME)")
SHORTEST = 30  # characters; anything shorter, such as `return x`, recurs by chance


def find_leaks(notebooks: Sequence[GeneratedNotebook], files: Mapping[str, bytes]) -> Iterator[str]:
    places = {}
    for name, data in _unpacked(files):
        places[f"the file {name}"] = text = _readable(name, data)
        if delimiter := STOCK_DELIMITER.search(text):
            yield (
                f"the file {name} holds {delimiter[0]!r}, and so probably a solution. If students "
                "are to edit it, name it in c.Autograde.exclude_overwriting, which clears it."
            )
        if name in (f"{notebook.name}.pdf" for notebook in notebooks):
            yield f"the file {name} may be a printout of the master. If it is not, rename it."
    for notebook in notebooks:
        for index, cell in enumerate(notebook.released.cells):
            place = f"{notebook.name}.ipynb, {cell_label(cell, index)}"
            places[place] = cell.source
            if delimiter := DELIMITER.search(cell.source):
                yield f"{place}: nbgrader did not recognise {delimiter[0].strip()!r}."
    yield from _hidden_pictures(notebooks, files)
    squeezed = {place: _squeeze(text) for place, text in places.items()}
    for notebook in notebooks:
        for owner, passage in _removed_passages(notebook):
            for place, text in squeezed.items():
                if passage in text:
                    origin = f"{notebook.name}.ipynb, cell {owner}"
                    yield f"{origin}: what is hidden there can be read in {place}."


def _hidden_pictures(
    notebooks: Sequence[GeneratedNotebook], files: Mapping[str, bytes]
) -> Iterator[str]:
    """A picture file that only a model answer shows is part of that answer."""
    released = "\n".join(cell.source for notebook in notebooks for cell in notebook.released.cells)
    cells = [cell for notebook in notebooks for cell in notebook.master.cells]
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    for name in files:
        is_picture = (mimetypes.guess_type(f"/{name}")[0] or "").startswith("image/")
        if is_picture and mentions(prose, name) and not mentions(f"{released}\n{code}", name):
            yield (
                f"the file {name} is shown only in a model answer or a marking scheme. Move it "
                "out of the folder. A picture that is attached to a model answer is not released."
            )


def _unpacked(files: Mapping[str, bytes]) -> Iterator[tuple[str, bytes]]:
    for name, data in files.items():
        yield name, data
        if name.lower().endswith(".zip"):
            with suppress(InputError):  # not a zip after all, or too large to look through
                entries = list_zip(io.BytesIO(data)).entries
                yield from ((f"{name}/{path}", entry.read()) for path, entry in entries.items())


def _readable(name: str, data: bytes) -> str:
    """An exported page breaks the code up with tags."""
    text = data.decode(errors="replace")
    is_page = name.lower().endswith((".html", ".htm"))
    return BeautifulSoup(text, "html.parser").get_text() if is_page else text


def _removed_passages(notebook: GeneratedNotebook) -> Iterator[tuple[str, str]]:
    """All that was taken out of each cell. One line of it alone may well be shown elsewhere."""
    released = notebook.original().named
    for cell in notebook.master.cells:
        name = nbgrader_metadata(cell).get("grade_id")
        if name in released:
            kept = set(released[name].source.splitlines())
            removed = [line for line in cell.source.splitlines() if line not in kept]
            if len(passage := _squeeze("\n".join(removed))) >= SHORTEST:
                yield name, passage


def _squeeze(text: str) -> str:
    return "".join(DELIMITER.sub("", text).split())
