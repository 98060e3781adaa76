"""Messages from a student's process are hostile data."""

import json

import nbformat
from hypothesis import given, settings
from hypothesis import strategies as st

from residgrade.runner import Limits
from residgrade.runner.interpreter import parse
from residgrade.runner.outputs import Transcript
from residlab.questions.checking import ANSWER_MIME


def outputs_of(*cells):
    transcript = Transcript(Limits(output_kb=8))
    for messages in cells:
        transcript.start_cell()
        for kind, content in messages:
            transcript.add(kind, content)
        transcript.end_cell(None)
    return transcript.cells()


def stream(name, text):
    return "stream", {"name": name, "text": text}


def display(data, kind="display_data"):
    return kind, {"data": data, "metadata": {}}


def test_a_flood_drops_nothing_that_decides_a_score():
    flood = [stream("stdout", "x" * 999), display({"text/html": "y" * 999})] * 200
    decisive = [
        *[display({ANSWER_MIME: {"forged": "z" * 99}})] * 500,
        display({ANSWER_MIME: {"question": "q"}}),
        stream("stderr", "complaint"),
        ("error", {"ename": "AssertionError", "evalue": "v" * 10**6, "traceback": ["t" * 10**6]}),
        display({"text/plain": "0.5", "text/html": "h" * 10**6}, "execute_result"),
    ]
    *floods, last = outputs_of(*[flood] * 30, flood + decisive)
    assert len(json.dumps(floods)) < 100_000
    assert len(json.dumps(last)) < 50_000
    answer, stderr, error, value, note = last[-5:]
    assert answer["data"] == {ANSWER_MIME: {"question": "q"}}
    assert (stderr["name"], error["ename"]) == ("stderr", "AssertionError")
    assert value["data"] == {"text/plain": "0.5"}
    assert "too long" in note["text"]


def test_clearing_gives_the_room_back():
    frames = [stream("stdout", "x" * 5000), ("clear_output", {"wait": True})] * 100
    assert outputs_of([*frames, stream("stdout", "last")]) == [
        [{"output_type": "stream", "name": "stdout", "text": "last"}]
    ]


def test_a_failed_cell_holds_an_error_even_if_it_showed_none():
    ((error,),) = outputs_of([("execute_reply", {"status": "error", "ename": "AssertionError"})])
    assert error["ename"] == "AssertionError"


def test_deep_nesting_is_dropped():
    assert parse(b"[" * 10**6) is None
    ((output,),) = outputs_of([display({"application/json": parse(b"[" * 200 + b"]" * 200)})])
    assert output["data"] == {}


WORDS = st.sampled_from(
    ["stdout", "stderr", "text/plain", "application/json", "display_id", "\ud800"]
)
VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=3) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=4,
)
FIELDS = ["name", "text", "data", "metadata", "ename", "evalue", "traceback", "transient"]
KINDS = ["stream", "error", "display_data", "execute_result", "update_display_data", "comm_msg"]
MESSAGES = st.tuples(
    st.sampled_from([*KINDS, "clear_output", "execute_reply"]),
    st.fixed_dictionaries({}, optional=dict.fromkeys(FIELDS, VALUES)),
)


@settings(max_examples=150)
@given(st.lists(MESSAGES, max_size=4))
def test_any_messages_make_a_valid_notebook(messages):
    (outputs,) = outputs_of(messages)
    cell = nbformat.v4.new_code_cell() | {"outputs": outputs}
    text = json.dumps(
        {**nbformat.v4.new_notebook(), "cells": [cell]}, ensure_ascii=False, allow_nan=False
    )
    nbformat.validate(json.loads(text.encode()))
