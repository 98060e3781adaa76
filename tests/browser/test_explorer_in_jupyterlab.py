import base64

import nbformat
import pytest
from playwright.sync_api import expect

import residlab as rl

CELLS = [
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


@pytest.fixture
def lab(start_lab, tmp_path):
    cells = [nbformat.v4.new_code_cell(source) for source in CELLS]
    kernel = {"name": "python3", "display_name": "Python 3"}
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    nbformat.write(notebook, tmp_path / "explore.ipynb")
    lab = start_lab(tmp_path)
    lab.open("explore.ipynb")
    lab.run_all()
    return lab


@pytest.fixture
def explorers(lab, page):
    expect.set_options(timeout=30_000)
    found = page.locator(".residlab-explorer")
    expect(found).to_have_count(2)
    return found.all()


def test_a_student_moves_a_slider_by_mouse_and_keyboard(lab, explorers, page):
    bands, slow = explorers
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
