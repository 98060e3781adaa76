from residgrade.grading.preload import imported_modules
from support.notebooks import marked, write_master

CODE = """%matplotlib inline
import json, scipy
import matplotlib.pyplot as plt; x = 1
from sympy import (
    Symbol,
    stats as st,
)
from . import nearby
from math import *
scipy.stats.norm(); plt.plot(); other.scipy.io
from here to there"""


def test_every_form_of_import_and_lazy_use_is_found(tmp_path):
    prose = "import prose\nUse `scipy.fft`."
    write_master(tmp_path, [marked("code", "a", CODE), marked("markdown", "b", prose)])
    assert imported_modules(tmp_path.rglob("*.ipynb")) == [
        "json",
        "math",
        "matplotlib.pyplot",
        "matplotlib.pyplot.plot",
        "scipy",
        "scipy.fft",
        "scipy.stats.norm",
        "sympy.Symbol",
        "sympy.stats",
    ]
