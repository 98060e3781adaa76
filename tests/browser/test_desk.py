"""An instructor runs an assignment on the desk, under a URL prefix, with no terminal."""

import csv
import json
import shutil
import sys

import pytest
from playwright.sync_api import expect

from support.desk import TOKEN, Desk
from support.lms import ADA, BO, CY, Canvas, Pupil, write_sheet, write_zip
from support.markup import ACTIVE_TEXT, active_parts
from support.notebooks import Work, give_mark, results

expect.set_options(timeout=60_000)
DI, ED, FAY, GUS = (
    Pupil(n, name, "Oak", name.lower()) for n, name in enumerate(["Di", "Ed", "Fay", "Gus"], 4)
)
ESSAYS = {
    ADA: "Whole counts, so $y - \\mu$ jumps.",
    BO: ACTIVE_TEXT,
    CY: "?",
    FAY: "Whole counts, so $y - \\mu$ jumps.",
}


@pytest.fixture(scope="module")
def course(new_course):
    return new_course()


@pytest.fixture(scope="module")
def desk(course):
    with Desk(course.root, "/user/staff/") as desk:
        yield desk


def marks(course):
    return {name: one.questions[-1].score for name, one in results(course).items() if one.questions}


def test_from_the_zip_to_the_upload_file(course, desk, page, tmp_path):
    canvas, pupils = Canvas(), [*ESSAYS, DI, ED, GUS]
    files = {
        canvas.path(one): Work(course).solved(essay=text).bytes() for one, text in ESSAYS.items()
    }
    files[canvas.path(GUS)] = Work(course).solved(essay="The link.").bytes()
    write_zip(tmp_path / "submissions.zip", files | {canvas.path(DI, "hw.pdf"): b"%PDF-1.4"})
    write_sheet(tmp_path / "sheet.csv", canvas.sheet(pupils))
    shutil.rmtree(course.release("hw"))
    page.set_default_timeout(60_000)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    desk.sign_in(page)
    card = page.get_by_role("region", name="hw")
    step = card.locator(".next")

    step.get_by_role("button", name="Release").click()
    step.get_by_label("Drop the LMS's zip").set_input_files(tmp_path / "submissions.zip")
    step.get_by_label("its grade sheet").set_input_files(tmp_path / "sheet.csv")
    step.get_by_role("button", name="Import").click()
    step.get_by_role("button", name="Grade").click()
    expect(step).to_contain_text("Mark written answers")

    card.get_by_role("link", name="Needs you").click()
    held = page.get_by_role("region", name="di")
    expect(held.get_by_role("button")).to_have_text(["Set the score"])
    pdf = page.request.get(
        desk.url + "/file?" + held.locator("iframe").get_attribute("src").split("?")[1]
    )
    assert (pdf.headers["content-type"], pdf.body()) == ("application/pdf", b"%PDF-1.4")
    held.get_by_label("Score").fill("80")
    held.get_by_label("Reason").fill("from the PDF")
    held.get_by_role("button").click()
    expect(held.get_by_role("alert")).to_contain_text("has 12 points")
    held.get_by_label("Score").fill("8")
    held.get_by_role("button").click()
    expect(held).to_have_count(0)

    page.get_by_role("link", name="Marking").click()
    page.wait_for_selector("#answer")
    mark_by_keyboard(course, desk, page)

    page.keyboard.press("Enter")
    step.get_by_role("button", name="Write feedback").click()
    step.get_by_role("button", name="Make the upload file").click()
    with page.expect_download() as download:
        card.get_by_role("link", name="Download hw-canvas.csv").click()
    with open(download.value.path(), encoding="utf-8-sig") as file:  # noqa: PTH123
        grades = {
            name: grade for name, grade in canvas.grades(list(csv.reader(file))).items() if grade
        }
    assert grades == {
        "aquill": "11.25", "fay": "11.25", "b_marsh": "10.50", "cnunez": "10.00", "di": "8.00", "gus": "12.00",
    }  # fmt: skip

    page.get_by_role("searchbox").fill(DI.sis)
    page.keyboard.press("Enter")
    expect(page.locator(".history")).to_contain_text("from the PDF")
    give_mark(course, "gus", 1)
    page.goto(desk.url)
    expect(page.get_by_role("link", name="Download")).to_have_count(0)  # it has the old mark
    assert [url for url in requests if not url.startswith((desk.url, "data:"))] == []


def mark_by_keyboard(course, desk, page):
    def open_answer(student):
        page.goto(f"{desk.url}/mark?assignment=hw&student={student}")
        page.wait_for_selector("#answer")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    def type_in(*fields):
        for text, key in zip(fields, [*["Tab"] * (len(fields) - 1), "Enter"], strict=True):
            if page.evaluate("document.activeElement.value"):
                press("Control+a")
            page.keyboard.type(text)
            press(key)

    open_answer("aquill")
    expect(page.locator("#answer math")).to_have_count(1)
    expect(page.locator("main")).not_to_contain_text("Quill")
    press("i")
    type_in("1,5", "Says that counts are whole")
    expect(page.locator("#saved")).to_have_text("Saved")
    press("t")
    expect(page.locator("#left")).to_have_text("3 of 5 left")
    press("b")
    expect(page.locator("#left")).to_have_text("2 of 5 left")
    press("u")
    expect(page.locator("#left")).to_have_text("3 of 5 left")
    press("0", "Enter")
    expect(page.locator("#left")).to_have_text("2 of 5 left")
    page.get_by_label("Edit item 1").click()
    type_in("1.25")
    expect(page.locator("#saved")).to_have_text("2 marks changed")

    # Keys that outrun a slow server land on the answers that they were meant for.
    open_answer("gus")
    waiting = []
    page.route("**/save", lambda route: waiting.append(route), times=1)
    for word in ("first", "second"):
        press("c")
        type_in(word)
    while not waiting:
        page.wait_for_timeout(20)
    waiting[0].continue_()
    expect(page.locator("#finished")).to_be_visible()
    found = results(course)
    assert [found[one].questions[-1].comment for one in ("gus", "b_marsh")] == ["first", "second"]

    open_answer("gus")
    give_mark(course, "gus", 2)  # in Formgrader, meanwhile
    press("1", "Enter")
    expect(page.locator("#problem")).to_contain_text("someone else has just marked")
    page.get_by_role("button", name="Show theirs").click()
    expect(page.locator("#mark")).to_have_text("2")

    open_answer("b_marsh")
    assert active_parts(page.locator("#answer").inner_html().replace("data-key", "")) == []
    assert page.evaluate("window.ran") is None
    desk.kill()
    press("a")
    type_in("0.5", "Is <b> not enough?")
    expect(page.locator("#problem")).to_contain_text("Not saved")
    expect(page.locator("#comment")).to_have_value("Is <b> not enough?")
    desk.start()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#finished")).to_contain_text("Every answer")
    assert marks(course) == {"aquill": 1.25, "fay": 1.25, "b_marsh": 0.5, "cnunez": 0, "gus": 2}
    assert results(course)["b_marsh"].questions[-1].comment == "Is <b> not enough?"


@pytest.mark.skipif(sys.platform == "win32", reason="It makes a link")
def test_only_the_signed_in_get_anything_and_only_from_the_course(course, desk, page, tmp_path):
    form = {"assignment": "hw", "kind": "score", "student": "linker", "value": "12", "reason": "x"}
    (outside := tmp_path / "outside.txt").write_text("private")
    (Work(course).hand_in("linker") / "link.txt").symlink_to(outside)
    assert "/login" in page.request.get(f"{desk.url}/students?assignment=hw").url
    assert page.request.post(f"{desk.url}/decide", form=form).status == 403
    desk.sign_in(page)
    assert page.request.post(f"{desk.url}/decide", form=form).status == 403  # with no XSRF token
    assert results(course)["linker"].override is None
    for student, name in [
        ("linker", "link.txt"),
        ("linker", outside),
        ("linker", "../../../nbgrader_config.py"),
        ("../source", "hw.ipynb"),
    ]:
        query = {"assignment": "hw", "student": student, "name": str(name), "save": 1}
        assert page.request.get(f"{desk.url}/file", params=query).status == 400
    assert page.request.get(desk.url.replace("desk", "files/gradebook.db")).status == 404
    headers = {"Authorization": f"token {TOKEN}", "Content-Type": "application/json"}
    assert page.request.post(f"{desk.url}/decide", data=json.dumps(form), headers=headers).ok
    assert results(course)["linker"].score == 12
    shutil.rmtree(course.submitted("linker", "hw"))
