"""Pay once, in the warm process, for everything that is slow the first time."""

import asyncio
import contextlib
import gc
import os
import pkgutil
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from residgrade.runner.machine import Machine
from residgrade.runner.shell import Shell

# Each runs only if its library was loaded. None may change a setting that a student would see.
_EXERCISES = {
    "IPython": [
        "import multiprocessing.connection, concurrent.futures.thread",
        "def f(x):\n    assert x, 'message'\nprint([1.5]); display({'a': 1}); f(0)",
        "1.5",
    ],
    "numpy": [
        "import numpy as np, numpy.testing\n"
        "x = np.random.default_rng(0).poisson(3, (4, 4)) + np.eye(4)\n"
        "np.testing.assert_allclose(np.linalg.solve(x, x @ x), x, atol=1e-6)\n"
        "np.unique(x), np.quantile(x, 0.5), np.median(x), x"
    ],
    "pandas": [
        "import pandas as pd\n"
        "frame = pd.DataFrame({'a': [1.5, 2], 'b': ['x', 'y']})\n"
        "frame.groupby('b').mean().describe()"
    ],
    "sympy": [
        "import sympy as sp\n"
        "x, y = sp.symbols('x y', positive=True)\n"
        "e = y * sp.log(x) - x + sp.exp(x) / (1 + sp.exp(x))\n"
        "sp.lambdify((x, y), e)(1, 2), e.subs(x, 2).evalf(), sp.solve(y / x - 1, x)\n"
        "sp.integrate(x**2, (x, 0, 1))\n"
        "sp.simplify(sp.diff(e, x))"
    ],
    "matplotlib.pyplot": [
        "import matplotlib.pyplot as plt\n"
        "figure, ax = plt.subplots()\n"
        "ax.scatter([0, 1], [-1, 2], label='a'); ax.plot([0, 1], '--'); ax.hist([0, 1], 2)\n"
        "ax.axhline(0); ax.set(xlabel='x', ylabel=r'$\\hat\\mu$', title='t'); ax.legend()"
    ],
    "ipywidgets": [
        "import ipywidgets\nipywidgets.interact(lambda x=1.0: x)\nipywidgets.Widget.close_all()"
    ],
}


def warm_shell(machine: Machine) -> Shell:
    gc.disable()  # collections during imports find nothing, and take a fifth of the time
    for font_list in machine.fonts:
        shutil.copyfile(font_list, Path(os.environ["MPLCONFIGDIR"], font_list.name))
    shell = Shell(confined=machine.sandbox.confines)
    with _silence():
        for name in machine.options.preload:
            # The assignment's own modules are not here. Students will meet any real error.
            with contextlib.suppress(Exception, SystemExit):
                pkgutil.resolve_name(name)
        if "matplotlib.pyplot" in sys.modules:
            from residgrade.runner import figures

            figures.install(hidden=lambda: bool(shell.wire.capturing))
        _exercise(shell)
    # Frozen objects are never visited by the collector, so forks keep sharing their pages.
    gc.freeze()
    gc.enable()
    return shell


def _exercise(shell: Shell) -> None:
    loop = asyncio.new_event_loop()
    ipython = shell.ipython
    spaces = [(space, dict(space)) for space in (ipython.user_ns, ipython.user_ns_hidden)]
    for library, cells in _EXERCISES.items():
        for code in cells if library in sys.modules else ():
            shell.run(loop, code, history=False)
    loop.close()
    for space, names in spaces:
        space.clear()
        space.update(names)
    ipython.user_ns["Out"].clear()
    ipython.displayhook._ = ipython.displayhook.__ = ipython.displayhook.___ = ""


@contextlib.contextmanager
def _silence() -> Iterator[None]:
    saved = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
