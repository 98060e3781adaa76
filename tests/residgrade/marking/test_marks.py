import csv
import random
from dataclasses import replace
from datetime import datetime

import openpyxl
import pytest

from residgrade.feedback.insights import analyse
from residgrade.gradebook.decisions import Source
from residgrade.gradebook.ledger import load_results, open_ledger
from residgrade.gradebook.results import RubricItem
from residgrade.gradebook.rubrics import Ticks
from residgrade.gradebook.tables import DECISIONS
from residgrade.marking.marks import Markbook, NewMark
from residgrade.marking.questions import written_questions
from residgrade.marking.queue import Nearness, Queue
from residlab.errors import InputError
from support.notebooks import Work, give_mark, results


@pytest.fixture
def book(course):
    with open_ledger(course, "hw") as ledger:
        (question,) = written_questions(ledger)
        yield Markbook(ledger, question)


def tick(book, student, *numbers, adjustment=0.0):
    with book.changing():
        ticks = Ticks(tuple(book.rubric()[number].id for number in numbers), adjustment)
        book.save([NewMark(book.answers([student])[0], ticks, "")], Source("tester"))


def essays(course):
    return {name: one.questions[-1].score for name, one in results(course).items() if one.questions}


def test_the_rubric_is_read_from_the_master_and_never_released(course, book):
    assert [(item.points, item.text, item.lesson) for item in book.rubric()] == [
        (1.5, "Says that counts are whole numbers.", "01-bands#Band spacing"),
        (0.5, "Names the bands.", ""),
        (-0.5, "Blames the model.", ""),
    ]
    assert book.question.note == "Counts are whole numbers, so residuals come in bands."
    assert "Blames" not in (course.release("hw") / "hw.ipynb").read_text()


def test_editing_an_item_rescores_those_who_have_it(course, book):
    tick(book, "ada", 0, 2)
    tick(book, "bo", 1, 2, adjustment=-0.25)  # stops at 0
    tick(book, "cy", 2, 0)
    give_mark(course, "cy", 1.75)  # Formgrader has the last word
    blame = book.rubric()[2]
    with book.changing():
        assert book.edit_rubric(blame, replace(blame, points=-0.125), "tester") == 2
    assert essays(course) == {"ada": 1.375, "bo": 0.125, "cy": 1.75}
    with pytest.raises(InputError, match="Someone else"), book.changing():
        book.edit_rubric(blame, None, "slower")
    with book.changing():
        book.edit_rubric(book.rubric()[2], None, "tester")
    assert essays(course) == {"ada": 1.5, "bo": 0.25, "cy": 1.75}
    assert len(book.rubric()) == 2


def test_marks_follow_their_items_through_any_edits(course, book):
    chance, ticked = random.Random(0), {}
    worth = [item.points for item in book.rubric()]
    for _ in range(25):
        if chance.random() < 0.5:
            student = chance.choice(["ada", "bo", "cy"])
            ticked[student] = chance.sample(range(len(worth)), chance.randint(0, 3))
            tick(book, student, *ticked[student])
            continue
        at, points = chance.randrange(len(worth) + 1), chance.randint(-8, 8) / 4
        old = book.rubric()[at] if at < len(worth) else None
        with book.changing():
            book.edit_rubric(old, RubricItem("", points, "An item"), "tester")
        worth[at : at + 1] = [points]
    wanted = {who: min(2, max(0, sum(worth[at] for at in own))) for who, own in ticked.items()}
    assert essays(course) == wanted


def test_missed_items_reach_feedback_and_teach_again(course, book, command):
    tick(book, "ada", 1)
    (section,) = analyse("hw", load_results(course, "hw")).sections
    assert (section.lesson, section.students) == ("01-bands#Band spacing", 1)
    command("feedback", "hw")
    page = (course.feedback("ada", "hw") / "hw.html").read_text()
    assert "Says that counts are whole numbers." in page and "Blames the model" not in page


def test_a_later_item_is_not_held_against_earlier_answers(course, book):
    tick(book, "ada", 1)
    master = course.source("hw") / "hw.ipynb"
    master.write_text(master.read_text().replace("Names the bands", "Names the stripes"))
    edited = Markbook(book.ledger, *written_questions(book.ledger))
    assert edited.master_has_changed() and not book.master_has_changed()
    assert edited.rubric() == book.rubric()
    with edited.changing():
        edited.edit_rubric(None, RubricItem("", 0.5, "Draws it."), "tester")
    missed = results(course)["ada"].questions[-1].missed
    assert [item.text for item in missed] == ["Says that counts are whole numbers."]


def test_a_rewritten_answer_is_not_marked_by_an_edit_to_the_rubric(course, book, command):
    tick(book, "ada", 0)
    Work(course).solved(essay="Something else.").hand_in("ada")
    command("grade", "hw", "--student", "ada")
    with book.changing():
        book.edit_rubric(book.rubric()[0], replace(book.rubric()[0], points=1), "tester")
    assert (essays(course)["ada"], book.answers(["ada"])[0].earlier_mark) == (None, 1.5)


def test_two_markers_get_different_answers(book):
    queue = Queue(book, list(book.ledger.results()))
    queue.read_all()
    assert [queue.students[grade] for grade in queue.blank] == ["cy"]
    with book.changing():
        first = queue.claim("one", None, [])
        taken = [first, queue.claim("one", first, []), queue.claim("two", None, [])]
        assert sorted(map(queue.students.get, taken)) == ["ada", "bo", "cy"]
        assert queue.claim("three", None, []) is None
        queue.hold("two", [])
        assert queue.claim("three", None, []) == taken[2]


def test_an_answer_handed_in_since_is_no_longer_known_to_be_blank(course, book, command):
    queue = Queue(book, list(book.ledger.results()))
    queue.read_all()
    assert queue.is_as_read(book.answers(["cy"])[0])
    Work(course).solved().hand_in("cy")
    command("grade", "hw", "--student", "cy")
    assert not queue.is_as_read(book.answers(["cy"])[0])


def test_like_answers_come_together():
    texts = {
        "a": "the zeros make the floor",
        "b": "it is the log link",
        "c": "zeros make a floor",
        "d": "",
    }
    assert Nearness(texts).nearest("a", ["b", "d", "c"]) == "c"


def fill_in(path, changes, separator=",", encoding="utf-8-sig", again=False):
    """Saves the sheet as an assistant might: filled in, sorted, and in their own locale."""
    with path.open(encoding=encoding if again else "utf-8-sig", newline="") as file:
        reader = csv.DictReader(file, delimiter=separator if again else ",")
        rows = [row | changes.get(row["student"], {}) for row in reader]
    with path.open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, sorted(rows[0]), delimiter=separator)
        writer.writeheader()
        writer.writerows(reversed(rows))
    return {row["student"]: row for row in rows}


def test_a_sheet_comes_back_sorted_partly_filled_and_in_another_locale(course, command):
    path = course.root / "marks.csv"
    command("marks", "hw", "-o", path)
    changes = {"ada": {"mark": "1,5", "comment": "Très bien"}, "bo": {"comment": "- see me"}}
    rows = fill_in(path, changes, ";", "cp1252")
    assert rows["ada"]["answer"] == '\'=1+1 is łatwe,\nsaid "Ada"; twice'
    assert "holds 2 marks or comments" in command("marks", "hw", "-o", path, status=1)
    assert "Saved 2 rows" in command("marks", "hw", "--from", path)
    assert "Saved 0 rows" in command("marks", "hw", "--from", path)
    assert essays(course) == {"ada": 1.5, "bo": None, "cy": None}
    assert [results(course)[one].questions[-1].comment for one in changes] == [
        "Très bien",
        "- see me",
    ]
    fill_in(path, {"ada": {"mark": "1", "comment": "Bien"}}, ";", "cp1252", again=True)
    assert "Saved 1 rows" in command("marks", "hw", "--from", path)
    assert essays(course)["ada"] == 1
    command("marks", "hw", "-o", path)


def test_a_row_may_correct_itself_but_not_someone_who_came_after(course, command):
    path = course.root / "marks.csv"
    give_mark(course, "bo", 1)
    command("marks", "hw", "-o", path)
    for mark in ("2", "1"):  # back to what the sheet first showed
        fill_in(path, {"ada": {"mark": mark}, "bo": {"mark": mark}})
        assert "Saved 2 rows" in command("marks", "hw", "--from", path)
    give_mark(course, "ada", 2)  # a mark that the row once had
    give_mark(course, "bo", None)
    printed = command("marks", "hw", "--from", path, status=1)
    assert "changed to 2 after" in printed and "changed to nothing after" in printed
    assert essays(course) == {"ada": 2, "bo": None, "cy": None}
    command("marks", "hw", "-o", path)  # all that it holds was taken in


def test_a_row_that_was_taken_in_by_0_2_0_can_be_corrected(course, command):
    path = course.root / "marks.csv"
    command("marks", "hw", "-o", path)
    key = fill_in(path, {"ada": {"mark": "1", "comment": "Better"}})["ada"]["key"]
    give_mark(course, "ada", 0.5, "Good")
    logged = {"assignment": "hw", "student": "ada", "kind": "mark", "value": "essay", "work": key}
    logged |= {"who": "ta", "time": datetime(2026, 10, 3, 16), "why": "from marks.csv"}
    with course.gradebook() as gradebook:
        for before, after in [("no mark", "0.5"), ("“”", "“Good”")]:
            gradebook.db.execute(DECISIONS.insert(), logged | {"before": before, "after": after})
        gradebook.db.commit()
    assert "Saved 1 rows" in command("marks", "hw", "--from", path)
    assert [line.split("  ")[2] for line in command("log", "hw", "ada").splitlines()] == [
        "mark on essay: no mark -> 0.5 (from marks.csv)",
        "comment on essay: “” -> “Good” (from marks.csv)",
        "mark on essay: 0.5 -> 1 (from marks.csv)",
        "comment on essay: “Good” -> “Better” (from marks.csv)",
    ]


def test_rows_that_cannot_be_trusted_are_refused_and_the_rest_saved(course, command):
    path = course.root / "marks.csv"
    Work(course).solved().hand_in("di")
    Work(course).solved().hand_in("ed")
    command("grade", "hw")
    command("marks", "hw", "-o", path)
    marks = {"ada": "2.5", "bo": "1", "cy": "1", "di": "0.5", "ed": "1-May"}
    fill_in(path, {student: {"mark": mark} for student, mark in marks.items()})
    give_mark(course, "bo", 2)
    Work(course).solved(essay="A second thought.").hand_in("cy")
    printed = command("marks", "hw", "--from", path, status=1)
    assert printed.splitlines()[2:] == [
        "  Row 2: ed, essay: the mark '1-May' is not a number",
        "  Row 4: cy, essay: the answer, or its points, changed after the sheet was written",
        "  Row 5: bo, essay: its mark was changed to 2 after the sheet was written",
        "  Row 6: ada, essay: the mark 2.5 is not between 0 and 2",
    ]
    assert essays(course) == {"ada": None, "bo": 2, "di": 0.5, "ed": None}


def test_a_workbook_holds_no_formula_and_an_untouched_row_changes_nothing(course, command):
    path = course.root / "marks.xlsx"
    give_mark(course, "bo", 1, "Fair.")
    command("marks", "hw", "-o", path)
    workbook = openpyxl.load_workbook(path)
    header, ada, *_ = workbook.active.rows
    cells = {heading.value: cell for heading, cell in zip(header, ada, strict=True)}
    assert (cells["answer"].data_type, cells["answer"].value[:4]) == ("s", "=1+1")
    cells["mark"].value = 0
    workbook.save(path)
    give_mark(course, "bo", 2)
    command("marks", "hw", "--from", path)
    assert essays(course) == {"ada": 0, "bo": 2, "cy": None}
