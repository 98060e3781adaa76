"""Looking for solutions, hidden tests and marking schemes in what students will get."""

import re
from collections.abc import Iterator, Mapping, Sequence

from residgrade.release.generate import Draft, cell_label

SECRETS = r"(?:solutions?|hidden[ _-]*tests?|mark(?:ing)?[ _-]*scheme)"
DELIMITER = re.compile(rf"^\W*(?:begin|end)[ _-]*{SECRETS}\W*$", re.IGNORECASE | re.MULTILINE)
SHORTEST = 30  # characters; anything shorter, such as `return x`, recurs by chance


def find_leaks(drafts: Sequence[Draft], files: Mapping[str, bytes]) -> Iterator[str]:
    places = {f"the file {name}": data.decode(errors="replace") for name, data in files.items()}
    for draft in drafts:
        for index, cell in enumerate(draft.released.cells):
            place = f"{draft.name}.ipynb, {cell_label(cell, index)}"
            places[place] = cell.source
            if delimiter := DELIMITER.search(cell.source):
                yield f"{place}: nbgrader did not recognise {delimiter[0].strip()!r}."
    squeezed = {place: _squeeze(text) for place, text in places.items()}
    for draft in drafts:
        for owner, passage in _removed_passages(draft):
            for place, text in squeezed.items():
                if passage in text:
                    origin = f"{draft.name}.ipynb, cell {owner}"
                    yield f"{origin}: what is hidden there can be read in {place}."


def _removed_passages(draft: Draft) -> Iterator[tuple[str, str]]:
    """All that was taken out of each cell. One line of it alone may well be shown elsewhere."""
    released = draft.sheet().named
    for cell in draft.master.cells:
        name = cell.metadata.get("nbgrader", {}).get("grade_id")
        if name in released:
            kept = set(released[name].source.splitlines())
            removed = [line for line in cell.source.splitlines() if line not in kept]
            if len(passage := _squeeze("\n".join(removed))) >= SHORTEST:
                yield name, passage


def _squeeze(text: str) -> str:
    return "".join(DELIMITER.sub("", text).split())
