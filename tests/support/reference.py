"""R's results in tests/reference."""

import json
from pathlib import Path

import pandas as pd

FOLDER = Path(__file__).parents[1] / "reference"
PUBLIC = json.loads((FOLDER / "public.json").read_text())
SIMULATED_FITS = pd.read_csv(FOLDER / "simulated.tsv", sep="\t", dtype=str)


def simulated_data():
    return pd.read_csv(FOLDER / "simulated.csv")
