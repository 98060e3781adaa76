"""The desk's pages and requests, called without a server."""

import csv
import time

import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell

from residgrade.course.roster import Person, Roster
from residgrade.desk import commands, files, marking, pages
from residgrade.desk.visit import Memory, Visit
from residgrade.grading import grade
from residgrade.marking.spreadsheet import write_marks
from residgrade.release import Options, release
from residlab.errors import InputError
from support.markup import ACTIVE_TEXT, active_parts
from support.notebooks import Work, answer, configure, hand_in, marked, results, write_master

KEY = """
from residlab.questions import Number, pool, question

@pool({n: f"Planted number {n}." for n in range(40)}, size=40, balanced=True)
def trap(rng, truth):
    return {"n": truth}

@question("Twice n", ask="Double it.")
def double(trap):
    return Number(2 * trap.n)
"""
TASK = "Comment your code.\n\n=== BEGIN MARK SCHEME ===\nBe kind.\n- (+1) Has a comment.\n=== END MARK SCHEME ==="
HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = configure(tmp_path_factory.mktemp("course"))
    (course.root / "keys").mkdir()
    (course.root / "keys/hw.py").write_text(KEY)
    cells = [
        new_code_cell("student_id = ..."),
        new_code_cell("import residlab as rl\n\nmine = rl.homework('hw')"),
        new_code_cell("double = ..."),
        new_markdown_cell("## Show it\n\nPrint your $n$."),
        answer("shown", "print(mine.trap.n)", "code", 2),
        marked("markdown", "style", TASK, 1, task=True),
    ]
    write_master(course.root, cells)
    release(course, "hw", Options(prove=False))
    people = {
        "ada": Person(HOSTILE, "Quill", {"login": "ada", "sis": "0042"}, ["A"]),
        "bo": Person("Bo", "Marsh", {"login": "bo"}, ["B"]),
    }
    Roster(people).save(course)
    for student, typed in [("ada", "0042"), ("bo", "bo")]:
        work = Work(course).write(student_id=f"student_id = {typed!r}", answer_double="double = -1")
        work.write(shown="print('n is', mine.trap.n)").add(
            ACTIVE_TEXT, "style", "markdown"
        ).hand_in(student)
    hand_in(
        course, "cy", {f"{HOSTILE}.ipynb".replace("<", "'").replace(">", "'"): HOSTILE.encode()}
    )
    grade(course, "hw")
    return course


@pytest.fixture
def visit(course):
    memory = Memory()
    return lambda **fields: Visit(
        course.root,
        memory,
        "/desk",
        "tester",
        "",
        {"assignment": "hw", "marker": "m", **fields},
        {},
    )


def text_of(html):
    return " ".join(BeautifulSoup(html, "html.parser").get_text().split())


def test_a_code_answer_stands_beside_the_truth_of_the_id_that_was_typed(visit):
    reply = marking.answer(visit(question="shown", section="a"))
    shown = text_of(reply["answer"]["html"])
    n = int(shown.split("n is ")[1].split()[0])  # as the student's own code printed it
    assert f"Planted number {n}." in shown and f"Right: {2 * n}" in shown
    assert (reply["waiting"], reply["total"]) == (1, 1)
    assert "ada" not in shown
    assert "ada" in text_of(
        marking.answer(visit(question="shown", section="a", names="on"))["answer"]["html"]
    )


def test_a_task_shows_all_of_the_students_work_and_takes_a_mark(course, visit):
    page = text_of(marking.page(visit(question="style")))
    assert "Comment your code." in page and "Be kind." in page
    reply = marking.answer(visit(question="style", section="B"))
    assert "print('n is'" in text_of(reply["answer"]["html"])
    assert active_parts(reply["answer"]["html"]) == []
    mark = reply["answer"] | {
        "marked": True,
        "ticks": [reply["rubric"][0]["id"]],
        "comment": "Good.",
    }
    assert marking.save(visit(question="style", section="B", marks=[mark]))["waiting"] == 0
    assert "overtaken" in marking.save(
        visit(question="style", section="B", marks=[mark | {"marked": False}])
    )
    task = results(course)["bo"].questions[-1]
    assert (task.score, task.comment) == (1, "Good.")


@pytest.mark.parametrize("marks", [None, [1], [{"id": "x"}]])
def test_a_malformed_save_is_refused(visit, marks):
    with pytest.raises(InputError):
        marking.save(visit(question="style", marks=marks))


def test_a_student_is_found_by_name(visit):
    assert 'href="/desk/feedback?assignment=hw&amp;student=bo' in pages.student(
        visit(student="marsh")
    )


def test_insights_lead_back_to_the_desk(visit):
    links = BeautifulSoup(files.insights(visit()).content, "html.parser").select("nav a")
    assert [link["href"] for link in links[:2]] == ["/desk/", "/desk/needs?assignment=hw"]


def test_a_refusal_shows_with_its_options_and_only_where_it_belongs(visit):
    refused = visit().memory.commands["hw"] = commands.Command("export", visit())
    refused.status, refused.output = 1, "Add --scale"
    card = BeautifulSoup(pages.card(visit()), "html.parser")
    assert "Add --scale" in card.get_text()
    assert card.select(".others[open] .options[open] option[value=scale]")
    assert "Add --scale" not in pages.student(visit(student="bo")) + pages.needs_you(visit())


def test_a_spreadsheet_from_the_desk_is_logged_under_who_sent_it(course, visit, tmp_path):
    write_marks(course, "hw", path := tmp_path / "marks.csv", section="A")
    with path.open(encoding="utf-8-sig", newline="") as file:
        key = next(csv.DictReader(file))["key"]
    sent = visit(command="marks")
    sent.uploads["from"] = "marks.csv", f"key,mark,comment\n{key},,Tidy\n".encode()
    commands.start(sent)
    while commands.progress(sent)["running"]:
        time.sleep(0.05)
    printed = sent.memory.commands["hw"].output
    assert printed == "Saved 1 rows. 0 held nothing new.\n"  # the page shows the next step
    page = BeautifulSoup(pages.student(visit(student="ada")), "html.parser")
    logged = [cell.get_text() for cell in page.select(".history td")]
    assert logged[1:] == ["tester", "comment on shown", "no comment", "“Tidy”", "from marks.csv"]


def test_no_page_writes_to_the_course_or_runs_a_students_text(course, visit):
    with course.gradebook() as gradebook:
        gradebook.update_or_create_student("ada", first_name=HOSTILE)
    before = (course.root / "gradebook.db").read_bytes()
    views = [
        pages.overview,
        pages.needs_you,
        pages.students,
        pages.student,
        pages.likeness,
        marking.page,
    ]
    shown = "".join(view(visit(student="42")) for view in views)
    (name,) = (path.name for path in course.submitted("cy", "hw").iterdir())
    shown += files.submitted(visit(student="cy", name=name)).content.decode()
    assert text_of(shown).count(HOSTILE) >= 3
    assert BeautifulSoup(shown, "html.parser").select("[onerror]") == []
    assert (course.root / "gradebook.db").read_bytes() == before
