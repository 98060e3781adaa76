"""Formgrader's buttons use the setting `via`. A shell that keeps a log stands in for ssh."""

import sys

from nbgrader.apps.api import NbGraderAPI
from nbgrader.server_extensions.formgrader.formgrader import FormgradeExtension

from support.notebooks import Work, results, scores
from support.running import needs_confinement


@needs_confinement
def test_the_buttons_go_through_the_command_and_say_what_to_do_when_it_fails(
    new_course, tmp_path, monkeypatch
):
    (line := tmp_path / "ssh").write_text(f'tee -a {tmp_path}/sent | {sys.executable} -m "$@"')
    takeover = ("from residgrade.stock import use_residgrade", "use_residgrade(c)")
    course = new_course(*takeover, f"c.Grading.via = 'sh {line}'")
    monkeypatch.chdir(course.root)
    (formgrader := FormgradeExtension()).initialize([])
    api = NbGraderAPI(formgrader.coursedir, formgrader.authenticator, parent=formgrader)

    Work(course).solved(total="total = 5050  # by ada").hand_in("ada")
    assert api.autograde("hw", "ada")["success"]
    assert b"by ada" in (tmp_path / "sent").read_bytes()

    line.write_text("echo Connection refused >&2; exit 255")
    for outcome in (api.autograde("hw", "ada"), api.generate_assignment("hw")):
        assert not outcome["success"]
        assert "Connection refused" in outcome["log"] and "in a terminal" in outcome["log"]
    assert scores(results(course)["ada"]) == {"test_square": 5, "test_total": 5, "essay": None}
