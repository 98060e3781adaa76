"""From a fresh clone and empty caches to a moving slider, with `python bootstrap.py start`.

    python tests/benchmarks/first_minute.py [COMMIT...]

Each commit (HEAD by default) is cloned and timed in turn. The browser is already open.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from playwright.sync_api import expect

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.jupyterlab import Lab, chromium

ROOT = Path(__file__).parents[2]
PYTHON = getattr(sys, "_base_executable", sys.executable)


def first_minute(commit, page, scratch):
    clone, runtime = scratch / "clone", scratch / "runtime"
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, clone], check=True)
    subprocess.run(["git", "checkout", "--quiet", commit], cwd=clone, check=True)
    (scratch / "jupyter_server_config.py").write_text("c.LabApp.expose_app_in_browser = True")
    empty = ["PIP_CACHE_DIR", "UV_CACHE_DIR", "MPLCONFIGDIR", "IPYTHONDIR", "JUPYTER_DATA_DIR"]
    variables = {name: str(scratch / name) for name in empty}
    variables |= {"JUPYTER_CONFIG_DIR": str(scratch), "JUPYTER_RUNTIME_DIR": str(runtime)}
    variables["PYTHONDONTWRITEBYTECODE"] = ""
    began, times = time.monotonic(), {}
    with (scratch / "log").open("w") as log:
        start = psutil.Popen(
            [PYTHON, "bootstrap.py", "start", "--no-browser"],
            cwd=clone,
            env=os.environ | variables,
            stdout=log,
            stderr=log,
        )
    try:
        while not any(runtime.glob("jpserver-*-open.html")):
            assert start.poll() is None, (scratch / "log").read_text()
            if any(clone.glob(".venv/installed-*")):
                times.setdefault("installed", time.monotonic() - began)
            time.sleep(0.05)
        times["server"] = time.monotonic() - began
        server = json.loads(next(runtime.glob("jpserver-*.json")).read_text())
        lab = Lab(page, server["url"], server["token"])
        lab.open("01-bands.ipynb")
        times["lesson open"] = time.monotonic() - began
        move_the_first_slider(lab, page)
        times["slider moves"] = time.monotonic() - began
        family = [start, *start.children(recursive=True)]
        times["CPU, less the browser's"] = sum(sum(each.cpu_times()[:4]) for each in family)
    finally:
        for process in [*start.children(recursive=True), start]:
            process.kill()
    return times


def move_the_first_slider(lab, page):
    page.evaluate("""() => {
        const notebook = window.jupyterapp.shell.currentWidget.content;
        const has = cell => cell.model.sharedModel.source.startsWith("rl.explore.");
        notebook.activeCellIndex = notebook.widgets.findIndex(has) + 1;
    }""")
    lab.command("notebook:run-all-above")
    page.evaluate("""() => {
        const notebook = window.jupyterapp.shell.currentWidget.content;
        return notebook.scrollToItem(notebook.activeCellIndex - 1, "center");
    }""")
    picture = page.locator(".jp-OutputArea .jupyter-widgets img").last
    expect(picture).to_have_attribute("src", re.compile("."), timeout=120_000)
    before = picture.get_attribute("src")
    page.locator(".noUi-handle").first.press("ArrowRight")
    expect(picture).not_to_have_attribute("src", before, timeout=120_000)


if __name__ == "__main__":
    with chromium() as browser:
        for commit in sys.argv[1:] or ["HEAD"]:
            with tempfile.TemporaryDirectory() as scratch, browser.new_context() as context:
                times = first_minute(commit, context.new_page(), Path(scratch))
            print(commit, *(f"{name}: {value:.1f} s" for name, value in times.items()), sep=" | ")
