"""How fast every explorer follows its controls, and how long every lesson takes to run.

    python tests/benchmarks/explorers.py [--no-browser] [--no-lessons] [EXPLORER ...]

Kernel: in a real kernel, every control steps through its values by the call that a message from
the browser makes. Times include first visits and sending the picture. `interact` builds and shows
the same figure afresh. Browser: from a real key press or click in JupyterLab to the first screen
refresh after the new picture has loaded.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import nbformat

import residlab as rl
from residlab.explore.controls import SeedButton
from residlab.locations import LESSONS
from residlab.offline import lesson_kernel

MOVE_MS, REFIT_MS, RATIO, BROWSER_MS, LESSON_SECONDS = 12, 150, 10, 60, 10
CLICKS, INTERACT_MOVES, BROWSER_MOVES = 5, 5, 16
# These fit a model on every move.
REFITTING = {
    "trend",
    "group_averages",
    "dispersion_and_zeros",
    "clusters",
    "mystery_model",
    "mended_model",
}
sys.path.insert(0, str(Path(__file__).parents[1]))
TIME_INPUTS = """box => {
    let start;
    window.delays = [];
    for (const type of ["keydown", "click"])
        box.addEventListener(type, event => { start = event.timeStamp }, true);
    box.querySelector("img").addEventListener("load", () =>
        requestAnimationFrame(() => window.delays.push(performance.now() - start)));
}"""

# What JupyterLab itself costs: a slider that swaps a one-pixel picture.
BARE_SLIDER = """
import ipywidgets, numpy
from residlab.explore.canvas import encode_png
slider, image = ipywidgets.SelectionSlider(options=range(9), value=4), ipywidgets.Image()
pixel = lambda change: encode_png(numpy.full((1, 1, 4), change.new, numpy.uint8))
slider.observe(lambda change: image.set_trait("value", pixel(change)), "value")
ipywidgets.VBox([slider, image]).add_class("residlab-explorer")
"""


def milliseconds(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return 1000 * (time.perf_counter() - start)


def time_moves(explorer):
    start, times = dict(explorer.values), []
    for name, control in explorer.controls.items():
        widget = explorer.view.inputs[name]
        if isinstance(control, SeedButton):
            times += [milliseconds(widget.click) for _ in range(CLICKS)]
        else:
            others = [index for index in range(len(control.values)) if index != widget.index]
            times += [milliseconds(widget.set_state, {"index": index}) for index in others]
        explorer.set(**start)
    return times


def time_interact(explorer):
    import ipywidgets
    import matplotlib.pyplot as plt

    from residlab.explore.canvas import DPI

    name, control = next(iter(explorer.controls.items()))
    drawn = []

    def redraw(step):
        with plt.rc_context(rl.plots.style.RC):
            figure = plt.figure(figsize=explorer.size, dpi=DPI, layout="constrained")
            value = control.values[step % len(control.values)]
            print(explorer.scene(figure)(**explorer.values | {name: value}))
        for artist in figure.findobj():
            artist.set_animated(False)
        plt.show()
        drawn.append(step)

    plt.close(plt.figure())  # start the notebook's backend outside the timing
    slider = ipywidgets.IntSlider()
    ipywidgets.interact(redraw, step=slider)
    steps = range(1, INTERACT_MOVES + 1)
    times = [milliseconds(slider.set_state, {"value": step}) for step in steps]
    assert drawn[-INTERACT_MOVES:] == list(steps), "interact swallowed an error"
    return times


def measure_in_this_kernel(names, file):
    results = {}
    for name in names:
        explorer = getattr(rl.explore, name)()
        results[name] = {"moves": time_moves(explorer), "interact": time_interact(explorer)}
    Path(file).write_text(json.dumps(results))


def write_notebook(path, sources):
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), path)
    return path


def run_lesson(path):
    with lesson_kernel() as run:
        run(path)


def kernel_times(names, folder):
    file = folder / "times.json"
    script = f"runpy.run_path({str(Path(__file__).resolve())!r})"
    source = f"import runpy\n{script}['measure_in_this_kernel']({names!r}, {str(file)!r})"
    run_lesson(write_notebook(folder / "kernel.ipynb", [source]))
    return json.loads(file.read_text())


def browser_times(names, folder):
    from support.jupyterlab import chromium, jupyterlab

    sources = ["import residlab as rl", *(f"rl.explore.{name}()" for name in names), BARE_SLIDER]
    write_notebook(folder / "browser.ipynb", sources)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 1000})
        with jupyterlab(page, folder) as lab:
            lab.open("browser.ipynb")
            lab.run_all()
            boxes = page.locator(".residlab-explorer")
            shown = enumerate([*names, "bare"])
            return {name: time_inputs(page, boxes.nth(place)) for place, name in shown}


def time_inputs(page, box):
    box.scroll_into_view_if_needed()
    page.wait_for_timeout(500)
    box.evaluate(TIME_INPUTS)
    slider = box.get_by_role("slider").first
    keys = ["ArrowLeft", "ArrowRight"]
    if slider.count() and float(slider.get_attribute("aria-valuenow")) == 0:
        keys.reverse()
    for move in range(BROWSER_MOVES):
        if slider.count():
            slider.press(keys[move % 2])
        else:
            box.get_by_role("button").click()
        page.wait_for_function("count => window.delays.length > count", arg=move)
        page.wait_for_timeout(50)
    return page.evaluate("window.delays")


def beside(value, relation, target):
    met = value <= target if relation == "<=" else value >= target
    return f"{value:6.1f} {relation} {target:<3} {'ok' if met else 'MISSED':6}"


def report(names, kernel, browser):
    print(f"{'explorer':21}{'median ms a move':21}{'slowest':>7}{'interact':>10}   ", end="")
    print(f"{'ratio':20}{'browser ms' if browser else ''}")
    for name in names:
        refits = name in REFITTING
        moves, interact = kernel[name]["moves"], median(kernel[name]["interact"])
        ratio = interact / median(moves)
        line = f"{name:21}{beside(median(moves), '<=', REFIT_MS if refits else MOVE_MS):21}"
        line += f"{max(moves):7.0f}{interact:10.0f} "
        line += f"{ratio:6.1f} (refits)     " if refits else beside(ratio, ">=", RATIO)
        if browser:
            line += beside(median(browser[name]), "<=", REFIT_MS if refits else BROWSER_MS)
        print(line)
    if browser:
        print(f"A bare slider with a one-pixel picture: {median(browser['bare']):.1f} browser ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="EXPLORER", default=list(rl.explore.__all__))
    parser.add_argument("--no-browser", action="store_true")
    parser.add_argument("--no-lessons", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        kernel = kernel_times(options.names, Path(folder))
        browser = {} if options.no_browser else browser_times(options.names, Path(folder))
    report(options.names, kernel, browser)
    if not options.no_lessons:
        print("\nlesson, with its kernel's start   seconds")
        for path in sorted(LESSONS.glob("*.ipynb")):
            seconds = milliseconds(run_lesson, path) / 1000
            print(f"{path.stem:32}{beside(seconds, '<=', LESSON_SECONDS)}")


if __name__ == "__main__":
    main()
