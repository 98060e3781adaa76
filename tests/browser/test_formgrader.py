"""An instructor grades with Formgrader's buttons, and a student's markup does not run there."""

import getpass

from playwright.sync_api import expect

from residgrade.gradebook.decisions import history
from support.markup import ACTIVE_CODE, ACTIVE_TEXT, active_parts
from support.notebooks import Work, results

expect.set_options(timeout=60_000)


def test_grade_mark_and_give_feedback(new_course, start_lab):
    course = new_course("from residgrade.stock import use_residgrade", "use_residgrade(c)")
    work = (
        Work(course)
        .solved(essay=ACTIVE_TEXT)
        .add(ACTIVE_CODE, "total")
        .add(ACTIVE_TEXT, "why", "markdown")
    )
    work.cells[-2].cell_type = "raw"
    work.delete("test_total").hand_in("ada", "hw (1).ipynb", "2026-10-01 12:00:00 UTC")
    lab = start_lab(course.root)
    page = lab.page
    page.set_default_timeout(60_000)
    page.route(lambda url: not url.startswith((lab.url, "file:")), lambda route: route.abort())

    lab.visit("lab")  # signs in
    page.goto(f"{lab.url}formgrader/manage_submissions/hw")
    page.locator("td.autograde a").click()
    expect(page.locator("#success-modal")).to_contain_text("graded after repair")
    assert results(course)["ada"].unmarked == ("essay",)

    with course.gradebook() as gradebook:
        submission = gradebook.find_submission_notebook("hw", "hw", "ada").id
    page.goto(f"{lab.url}formgrader/submissions/{submission}/")
    expect(page.locator("#test_total")).to_have_attribute("placeholder", "5")
    expect(page.locator("#notebook").first).to_contain_text("I think")
    assert active_parts(page.locator("#notebook").first.inner_html()) == []
    assert page.evaluate("window.ran") is None

    def enter(field, text):
        with page.expect_response(lambda response: response.request.method == "PUT"):
            page.locator(field).fill(text)
            page.locator(field).blur()

    enter("#essay", "1.5")
    enter("#essay-comment", "Too many scripts.")
    assert results(course)["ada"].score == 11.5
    with course.gradebook() as gradebook:  # as when the answer is rewritten after it was marked
        gradebook.find_grade("essay", "hw", "hw", "ada").needs_manual_grade = True
        gradebook.db.commit()
    enter("#essay_extra_credit", "0.25")
    assert results(course)["ada"].score == 11.75
    with course.gradebook() as gradebook:
        logged = history(gradebook.db, "hw", "ada", "ada")
    assert [(one.subject, one.before, one.after) for one in logged] == [
        ("mark on essay", "no mark", "1.5"),
        ("comment on essay", "no comment", "“Too many scripts.”"),
        ("mark on essay", "1.5", "1.5"),  # any save lets the earlier mark stand
        ("extra credit on essay", "no extra credit", "0.25"),
    ]
    assert {(one.who, one.why) for one in logged} == {(getpass.getuser(), "in Formgrader")}

    page.goto(f"{lab.url}formgrader/manage_submissions/hw")
    page.locator("td.generate-feedback a").click()
    expect(page.locator("#success-modal")).to_be_visible()
    page.goto((course.feedback("ada", "hw") / "hw.html").as_uri())
    expect(page.locator(".marks")).to_contain_text("Too many scripts.")
    assert page.evaluate("window.ran") is None
