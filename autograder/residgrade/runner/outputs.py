"""Collect a notebook's outputs by nbclient's rules, within a bounded size."""

import json
from dataclasses import dataclass

from residgrade.runner.model import MB, Json, Limits
from residgrade.runner.validation import error_output, stream_output, valid_output

_ANSWER_MIMES = "application/vnd.residlab.answer"  # of any version
_OVERHEAD = 200  # charged for each output, so that empty ones cannot pile up
_BRIEF = 2000  # characters kept of an output that matters but does not fit
_ANSWER_BYTES = 4 * MB  # in one cell, apart from all other output
_CELLS_WORTH = 10


@dataclass
class _Kept:
    output: Json
    size: int = 0
    display_id: str | None = None


def largest_transcript(limits: Limits) -> int:
    """About the most bytes that are kept of one notebook's outputs."""
    return _CELLS_WORTH * (limits.output_kb * 1024 + _ANSWER_BYTES)


class Transcript:
    """One notebook's outputs. Errors, results, answers and the fact of stderr survive a flood."""

    def __init__(self, limits: Limits) -> None:
        self._cell_bytes = limits.output_kb * 1024
        self._notebook_room = _CELLS_WORTH * self._cell_bytes
        self._answer_room = _CELLS_WORTH * _ANSWER_BYTES
        self._cells: list[list[_Kept]] = []
        self._displays: dict[str, list[_Kept]] = {}

    def start_cell(self) -> None:
        self._kept: list[_Kept] = []
        self._cells.append(self._kept)
        self._capturing: set[str] = set()
        self._used = 0
        self._clear()
        self.replied = False
        self.error: str | None = None

    def add(self, kind: str, content: Json) -> None:
        if self.replied:
            return
        if kind == "execute_reply":
            self._reply(content)
        elif kind == "comm_msg":
            self._follow_output_widget(content)
        elif kind == "update_display_data":
            self._update(content)
        elif self._capturing:
            return  # it belongs to an Output widget, and counts for nothing in a real kernel
        elif kind == "clear_output":
            self._clear_later = True
            if not content.get("wait"):
                self._clear()
        elif output := valid_output(kind, content, len(self._cells)):
            if self._clear_later:
                self._clear()
            self._update(content)
            self._keep(output, _display_id(content))

    def end_cell(self, stopped: str | None) -> None:
        if self._cut:
            note = "\n[The rest of this output was too long to keep.]\n"
            self._kept.append(_Kept(stream_output("stdout", note)))
        if stopped:
            # First, because nbgrader scores a cell by its first error or result.
            text = f"This cell {stopped}."
            error = {"ename": "CellStopped", "evalue": text, "traceback": [text]}
            self._kept.insert(0, _Kept({"output_type": "error", **error}))

    def cells(self) -> list[list[Json]]:
        return [[kept.output for kept in cell] for cell in self._cells]

    def _clear(self) -> None:
        for kept in self._kept:
            if kept.display_id in self._displays:
                others = self._displays.pop(kept.display_id)
                if rest := [other for other in others if not _among(other, self._kept)]:
                    self._displays[kept.display_id] = rest
        self._kept.clear()
        self._charge(-self._used)
        self._answers: list[_Kept] = []
        self._briefs: dict[str, list[_Kept]] = {}
        self._clear_later = self._cut = False

    @property
    def _room(self) -> int:
        return min(self._cell_bytes - self._used, self._notebook_room)

    def _charge(self, size: int) -> None:
        self._used += size
        self._notebook_room -= size

    def _keep(self, output: Json, display_id: str | None = None) -> None:
        if output["output_type"] == "stream":
            self._keep_text(output["name"], output["text"])
            return
        kept = _Kept(output, _size(output), display_id)
        if _is_answer(output) and kept.size <= _ANSWER_BYTES:
            self._keep_answer(kept)
        elif kept.size <= self._room:
            self._charge(kept.size)
            self._kept.append(kept)
            if display_id:
                self._displays.setdefault(display_id, []).append(kept)
        else:
            self._cut = True
            if output["output_type"] != "display_data":
                self._keep_brief(output["output_type"], _shortened(output))

    def _keep_text(self, name: str, text: str) -> None:
        fitting = text.encode()[: max(0, self._room - _OVERHEAD)].decode(errors="ignore")
        if fitting:
            last = self._kept[-1].output if self._kept else {}
            # Joining stops at a length where copying the text again would cost more than it saves.
            if last.get("name") == name and len(last["text"]) < 65536:
                last["text"] += fitting
            else:
                self._kept.append(_Kept(stream_output(name, fitting)))
                self._charge(_OVERHEAD)
            self._charge(len(fitting.encode()))
        self._cut |= fitting != text
        if name == "stderr" and not fitting:
            self._keep_brief(name, stream_output(name, text[:_BRIEF]))

    def _keep_brief(self, kind: str, output: Json) -> None:
        """Past the cap, keep the first and the latest of a kind."""
        briefs = self._briefs.setdefault(kind, [])
        if len(briefs) == 2:
            self._drop(briefs.pop())
        briefs.append(_Kept(output))
        self._kept.append(briefs[-1])

    def _keep_answer(self, kept: _Kept) -> None:
        """The latest answers win, since the test's own comes after any that student code shows."""
        self._answers.append(kept)
        self._kept.append(kept)
        self._answer_room -= kept.size
        while self._answers and (
            len(self._answers) > 100
            or self._answer_room < 0
            or sum(answer.size for answer in self._answers) > _ANSWER_BYTES
        ):
            self._answer_room += self._answers[0].size
            self._drop(self._answers.pop(0))

    def _drop(self, kept: _Kept) -> None:
        del self._kept[next(i for i in reversed(range(len(self._kept))) if self._kept[i] is kept)]

    def _update(self, content: Json) -> None:
        targets = self._displays.get(_display_id(content) or "")
        if targets and (output := valid_output("display_data", content, 0)):
            size = _size(output)
            for kept in targets:
                if size - kept.size <= self._room and not _is_answer(output):
                    self._charge(size - kept.size)
                    kept.size = size
                    kept.output.update(data=output["data"], metadata=output["metadata"])

    def _follow_output_widget(self, content: Json) -> None:
        match content:
            case {"comm_id": str(widget), "data": {"state": {"msg_id": request}}}:
                if not request:
                    self._capturing.discard(widget[:64])
                elif len(self._capturing) < 1000:
                    self._capturing.add(widget[:64])

    def _reply(self, content: Json) -> None:
        """A cell that failed holds an error, even if the code hid its traceback."""
        self.replied = True
        if content.get("status") == "ok":
            return
        error = error_output(content)
        self.error = error["ename"]
        shown = [kept.output.get("ename") for kept in self._kept]
        if self.error not in shown:
            self._keep(error)


def _shortened(output: Json) -> Json:
    if output["output_type"] == "error":
        value = output["evalue"][:_BRIEF]
        return {**output, "evalue": value, "traceback": [f"{output['ename']}: {value}"]}
    return {**output, "data": {"text/plain": output["data"]["text/plain"][:_BRIEF]}, "metadata": {}}


def _is_answer(output: Json) -> bool:
    return any(mime.startswith(_ANSWER_MIMES) for mime in output.get("data", ()))


def _size(output: Json) -> int:
    return len(json.dumps(output)) + _OVERHEAD


def _display_id(content: Json) -> str | None:
    match content:
        case {"transient": {"display_id": str(display_id)}}:
            return display_id[:200]
    return None


def _among(kept: _Kept, cell: list[_Kept]) -> bool:
    return any(kept is other for other in cell)
