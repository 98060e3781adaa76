"""Explorers, practice and the trainer, worked in JupyterLab."""

import base64
import re

import nbformat
import pytest
from playwright.sync_api import expect

import residlab as rl
from support.jupyterlab import jupyterlab

expect.set_options(timeout=60_000)
EXERCISES = ["import residlab as rl", "rl.practice('spacing', seed=0)", "rl.train(seed=1)"]
EXPLORERS = [
    "import time\nimport residlab as rl",
    "rl.explore.bands()",
    """\
slow, drawn = rl.explore.bands(mean=0.1), []
quick_frame = slow.frame

def slow_frame():
    drawn.append(slow.values["mean"])
    time.sleep(1)
    picture, caption = quick_frame()
    return type(quick_frame())(picture, f"{caption} Frames: {len(drawn)}")

slow.frame = slow_frame
slow""",
]
WATCH = """image => {
    window.heights = new Set();
    const look = () => {
        window.heights.add(image.isConnected && image.getBoundingClientRect().height);
        requestAnimationFrame(look);
    };
    look();
}"""
PICTURE = """async image => {
    const bytes = new Uint8Array(await (await fetch(image.src)).arrayBuffer());
    return btoa(Array.from(bytes, byte => String.fromCharCode(byte)).join(""));
}"""


def drag_to_right_end(page, explorer):
    explorer.locator(".noUi-handle").hover()
    track = explorer.locator(".noUi-base").bounding_box()
    page.mouse.down()
    page.mouse.move(track["x"] + track["width"] + 5, track["y"], steps=40)


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("widgets")
    kernel = {"name": "python3", "display_name": "Python 3"}
    for name, sources in {"explore": EXPLORERS, "exercises": EXERCISES}.items():
        cells = [nbformat.v4.new_code_cell(source) for source in sources]
        notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
        nbformat.write(notebook, folder / f"{name}.ipynb")
    with (
        browser.new_context(viewport={"width": 1280, "height": 1000}) as context,
        jupyterlab(context.new_page(), folder) as lab,
    ):
        lab.visit("lab?reset")
        expect(lab.page.locator(".jp-Launcher")).to_be_visible()
        yield lab


def test_a_student_practises_and_plays_a_round(lab):
    lab.open_beside("exercises.ipynb")
    lab.run_all()
    panel = lab.page.locator(".residlab-practice")
    panel.get_by_label("Spacing").fill("1")
    panel.get_by_label("Spacing").press("Enter")
    expect(panel.get_by_role("status")).to_contain_text("raw residual")

    panel.get_by_label("Spacing").fill(f"1/√{panel.locator('mn').text_content()}")
    panel.get_by_role("button", name="Check").click()
    expect(panel.get_by_role("status")).to_contain_text("Solved")

    panel.get_by_role("button", name="Hint").click()
    expect(panel).to_contain_text("Hints (1 of 2)")
    panel.get_by_role("button", name="New numbers").click()
    expect(panel).to_contain_text("Problem 2")
    expect(panel).not_to_contain_text(re.compile(r"\$|Hints"))

    trainer = lab.page.locator(".residlab-trainer")
    trainer.get_by_role("button", name=rl.train(seed=1).round.answer).press("Enter")
    expect(trainer.get_by_role("status")).to_contain_text("1 of 1. Right.")
    assert "average residuals" in trainer.locator("img").get_attribute("alt")
    trainer.get_by_role("button", name="Next plot").press("Enter")
    expect(trainer.get_by_role("status")).to_have_text("Score: 1 of 1.")


def test_a_student_moves_a_slider_by_mouse_and_keyboard(lab):
    page = lab.page
    lab.open_beside("explore.ipynb")
    lab.run_all()
    expect(page.locator(".residlab-explorer")).to_have_count(2)
    bands, slow = page.locator(".residlab-explorer").all()
    caption, image = bands.get_by_role("status"), bands.locator("img")
    expect(bands.get_by_role("img", name="Left: one horizontal bar")).to_have_count(1)
    expect(caption).to_contain_text("At mean 2 the bands are 0.707 apart")
    image.evaluate(WATCH)

    drag_to_right_end(page, bands)
    expect(caption).to_contain_text("At mean 10 the bands are 0.316 apart")  # before letting go
    page.mouse.up()
    assert base64.b64decode(image.evaluate(PICTURE)) == rl.explore.bands(mean=10).frame().png

    page.keyboard.press("ArrowLeft")  # the handle keeps the focus, as lesson 1 promises
    expect(caption).to_contain_text("At mean 9.5")
    expect(bands.get_by_text("9.5", exact=True).filter(visible=True)).to_have_count(1)
    expect(bands.locator("[contenteditable]").filter(visible=True)).to_have_count(0)
    bands.get_by_label("Residual", exact=True).select_option(label="Raw")
    expect(caption).to_contain_text("The floor is at −9.500")
    assert len(page.evaluate("[...window.heights]")) == 1, "the picture was replaced or resized"

    # The drag passes 25 values. A queue would draw them all before it reached the last.
    drag_to_right_end(page, slow)
    page.mouse.up()
    expect(slow.get_by_role("status")).to_contain_text("At mean 10 ")
    assert int(slow.get_by_role("status").inner_text().split()[-1]) < 13

    # The kernel is restarted. The next day, the saved notebook opens with yet another.
    stills = page.locator(".residlab-still img").filter(visible=True)
    expect(stills).to_have_count(0)
    page.evaluate("() => window.jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(stills).to_have_count(2)
    expect(bands).to_be_hidden()
    lab.command("docmanager:save")
    page.evaluate("() => window.jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    lab.open("explore.ipynb")
    error = page.get_by_text("model not found")
    expect(error).to_have_count(2)
    expect(error.filter(visible=True)).to_have_count(0)
    expect(stills).to_have_count(2)
    expect(page.get_by_text("Run All Cells").first).to_be_visible()
    lab.run_all()
    expect(page.locator(".residlab-explorer")).to_have_count(2)
    expect(stills).to_have_count(0)
