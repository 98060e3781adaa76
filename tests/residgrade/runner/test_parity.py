"""Honest cells give the outputs that stock nbgrader gets from a real kernel."""

import base64
import io
import os

import nbformat
import pytest
from PIL import Image

from residgrade.runner import WARNING_MIME, CellRun
from support.running import errors, local, needs_confinement, of_type, printed, result, run

pytestmark = needs_confinement

# Low-level output reaches a real kernel through a thread, which needs a moment.
CELLS = {
    "imports": "import asyncio, os, subprocess, sys, time, ipywidgets, numpy as np",
    "result": "x = 3\nx / 2",
    "last result": "_ * 2",
    "semicolon": "x;",
    "empty": "  ",
    "numpy scalar": "np.float64(0)",
    "assert": "assert x == 4, 'no'",
    "syntax error": "def (",
    "failing repr": "class R:\n    def __repr__(self): raise KeyError\nR()",
    "stderr": "print('a'); print('b', file=sys.stderr); 1",
    "low-level stderr": "os.write(2, b'low'); time.sleep(0.5)",
    "subprocess stderr": "os.system('echo child >&2'); time.sleep(0.5)",
    "logging": "import logging; logging.error('logged')",
    "captured warning": (
        "import warnings\nwith warnings.catch_warnings(record=True) as seen:\n"
        "    warnings.warn('w')\nlen(seen)"
    ),
    "asyncio.run": "work = asyncio.sleep(0)\ntry: asyncio.run(work)\nfinally: work.close()",
    "await": "task = asyncio.create_task(asyncio.sleep(0.01, 7))\nawait asyncio.sleep(0, 5)",
    "await an earlier task": "await task",
    "kernel": "type(get_ipython().kernel).__name__, type(get_ipython()).__name__",
    "input": "input('name?')",
    "getpass": "import getpass; getpass.getpass()",
    "sys.exit": "with warnings.catch_warnings(): sys.exit(1)",
    "output widget": "out = ipywidgets.Output()\nwith out:\n    print('in'); 1 / 0\nprint('out')",
    "interact": "ipywidgets.interact(lambda n=1: print(n) or 1 / 0);",
    "display": "from IPython.display import *\ndisplay(Markdown('*a*'), JSON({'a': [1]}))",
    "clear": "print('gone', file=sys.stderr); clear_output(); print('kept')",
    "clear later": "print('kept'); clear_output(wait=True)",
    "display id": "handle = display('old', display_id=True)",
    "update": "handle.update('new')",
    "line magic": "%precision 2\n1 / 3",
    "cell magic": "%%capture caught\nprint('hidden', file=sys.stderr)",
    "captured": "caught.stderr",
    "unknown magic": "%nonesuch",
    "writefile": "%%writefile made.py\nVALUE = 9",
    "local import": "import made, given; made.VALUE + given.VALUE",
    "shell": "!echo {x} | tr 3 4; echo oops >&2",
    "shell capture": "lines = !cat given.py\nlines",
    "bash": "%%bash\necho $((1 + 1))",
    "python child": "subprocess.check_output([sys.executable, '-c', 'import residlab; print(1)'])",
    "help": "len?",
    "escapes": "1\n,print a b\n;print c d\nif x:\n    /print 1, 2",
    "bad indent": "if x:\n        1\n    2",
    "async with": "async with asyncio.Lock(): print('in')",
    "source": "import inspect\ndef square(n): return n * n\ninspect.getsource(square)",
    "pool": (
        # Only forks find a notebook's functions, and Python 3.14 no longer forks by default.
        "import multiprocessing as mp\nmp.set_start_method('fork', force=True)\n"
        "with mp.Pool(2) as pool: r = pool.map(square, [2, 3])\nr"
    ),
    "process": (
        "v = mp.Value('i')\ndef work(): v.value = 4; print('child', flush=True)\n"
        "p = mp.Process(target=work); p.start(); p.join(); time.sleep(0.5); v.value"
    ),
    "threads": (
        "from concurrent.futures import *\n"
        "with ThreadPoolExecutor(2) as a, ProcessPoolExecutor(1) as b:\n"
        "    r = b.submit(square, 2).result(), a.submit(square, 3).result()\nr"
    ),
    "terminate": "child = subprocess.Popen(['sleep', '9']); child.terminate(); child.wait()",
    "own files": (
        "import shutil, tempfile\nopen('s', 'w').write('#!/bin/sh\\necho ran')\n"
        "os.chmod('s', 0o755); os.utime('s', (5, 7)); copy = shutil.copy2('s', tempfile.mkdtemp())\n"
        "subprocess.check_output(copy), os.stat(copy).st_mtime"
    ),
    "sqlite": "import sqlite3; sqlite3.connect('d.db').execute('create table t (a)').fetchall()",
    "figure": "%matplotlib inline\nimport matplotlib.pyplot as plt\nplt.plot([1, 2]);",
    "bad figure": "plt.title(r'$\\nonesuch$');",
    "figures closed": "plt.get_fignums(), plt.rcParams['figure.dpi']",
}
BY_ERROR = {"sys.exit": "SystemExit", "bad figure": "ValueError"}  # their other output differs
FILES = {"given.py": b"VALUE = 1\n"}
PRELOAD = ["numpy", "matplotlib.pyplot", "ipywidgets", "given", "nonesuch.module"]


def essentials(cell):
    shown = [
        (output["output_type"], sorted(output["data"]), output["data"]["text/plain"])
        for output in cell.outputs
        if "data" in output and WARNING_MIME not in output["data"]
    ]
    return shown, errors(cell), printed(cell), printed(cell, "stderr")


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    from nbgrader.preprocessors import Execute

    folder = tmp_path_factory.mktemp("stock")
    (folder / "given.py").write_bytes(FILES["given.py"])
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS.values())))
    with pytest.MonkeyPatch.context() as patch:
        patch.delitem(os.environ, "PYTEST_CURRENT_TEST")  # it turns off low-level capture
        patch.delitem(os.environ, "MPLBACKEND", raising=False)
        Execute(kernel_name="python3").preprocess(notebook, {"metadata": {"path": str(folder)}})
    return dict(zip(CELLS, (CellRun(cell.outputs) for cell in notebook.cells), strict=True))


@pytest.fixture(scope="module", params=["fork", "kernel"])
def runner(request):
    with local(executor=request.param, preload=PRELOAD) as runner:
        yield runner


@pytest.fixture(scope="module")
def ours(runner):
    return dict(zip(CELLS, run(runner, *CELLS.values(), files=FILES), strict=True))


@pytest.mark.parametrize("name", [name for name in CELLS if name not in BY_ERROR])
def test_outputs_equal_stock(name, ours, stock):
    assert essentials(ours[name]) == essentials(stock[name])
    assert ours[name].stopped is None


@pytest.mark.parametrize("name", BY_ERROR)
def test_errors_equal_stock(name, ours, stock):
    assert errors(ours[name])[0] == errors(stock[name])[0] == BY_ERROR[name]


def test_a_warning_is_shown_but_not_on_stderr_and_exit_ends_nothing(runner):
    warned, _, after = run(
        runner, "import numpy as np\nfloat(np.log(0))", "exit()", "import time; time.sleep(0.2); 1"
    )
    assert printed(warned, "stderr") == ""
    assert warned.outputs[0]["data"][WARNING_MIME]["category"] == "RuntimeWarning"
    assert (result(warned), result(after)) == ("-inf", "1")


def test_students_draw_different_random_numbers_and_hash_alike():
    code = "import random, numpy, sympy.core.random as s\n"
    cells = [code + "random.random()", "numpy.random.rand()", "s.random()", "hash('a')"]
    with local(preload=["numpy", "sympy"]) as runner:
        first, second = ([result(cell) for cell in run(runner, *cells)] for _ in range(2))
    assert [a == b for a, b in zip(first, second, strict=True)] == [False, False, False, True]


def test_warming_up_leaves_no_names_and_a_local_module_wins(runner):
    names, shadowed = run(
        runner,
        "%who_ls",
        "import ipywidgets; ipywidgets.MINE",
        files={"ipywidgets.py": b"MINE = 1"},
    )
    assert (result(names), result(shadowed)) == ("[]", "1")


@pytest.mark.parametrize("anchor", [1.05, 2.0])
def test_a_legend_outside_the_axes_is_in_the_picture(runner, anchor):
    (cell,) = run(
        runner,
        "import matplotlib.pyplot as plt\nplt.plot([1, 2], label='a long label')\n"
        f"plt.legend(loc='center left', bbox_to_anchor=({anchor}, 0.5), facecolor='red',"
        " framealpha=1);",
    )
    png = base64.b64decode(of_type(cell, "display_data")[0]["data"]["image/png"])
    image = Image.open(io.BytesIO(png)).convert("RGB")
    row = [image.getpixel((x, image.height // 2 - 8)) for x in range(image.width)]
    assert (255, 0, 0) in row
    assert row[-1] == (255, 255, 255)


def test_a_fork_draws_a_figure_once_and_a_widgets_figure_never():
    counted = (
        "import matplotlib.pyplot as plt, ipywidgets\ndraws = []\ndef plot(n=1):\n"
        "    plt.plot([n]); plt.gcf().canvas.mpl_connect('draw_event', draws.append)"
    )
    with local(executor="fork", preload=["matplotlib.pyplot"]) as runner:
        cells = run(runner, counted, "plot()", "ipywidgets.interact(plot)", "len(draws)")
    assert result(cells[-1]) == "1"
