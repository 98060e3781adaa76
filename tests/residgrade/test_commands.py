import json

import pytest
from click.testing import CliRunner

from residgrade.cli import main
from support.notebooks import Work, hand_in


def test_json_holds_each_students_outcome(new_course, monkeypatch):
    course = new_course()
    Work(course).solved().hand_in("ada", "mine.ipynb")
    hand_in(course, "bo", {"\x1b[2J.pdf": b"%PDF"})
    monkeypatch.chdir(course.root)
    ada, bo = json.loads(CliRunner().invoke(main, ["grade", "source/hw/", "--json"]).stdout)[
        "students"
    ]
    assert (ada["status"], ada["score"], ada["score_so_far"]) == ("graded after repair", None, 10)
    assert (bo["status"], bo["score"], bo["score_so_far"]) == ("held", None, None)
    assert "?[2J.pdf is a PDF" in CliRunner().invoke(main, ["grade", "hw"]).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["init", "."], "not an empty folder"),
        (["init", "new", "--from", "source"], "not a checkout"),
        (["demo", "source"], "not an empty folder"),
        (["grade", "hww"], "Did you mean 'hw'"),
        (["grade", "hw", "--student", "nobody"], "'nobody' has no submission"),
        (["feedback", "../elsewhere"], "no assignment 'elsewhere'"),
    ],
)
def test_a_mistake_gets_a_sentence(new_course, monkeypatch, arguments, cause):
    monkeypatch.chdir(new_course().root)
    result = CliRunner().invoke(main, arguments)
    assert (result.exit_code, type(result.exception)) == (1, SystemExit)
    assert cause in result.stderr


def test_outside_a_course(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "not a course folder" in CliRunner().invoke(main, ["grade", "hw"]).stderr
    assert list(tmp_path.iterdir()) == []
