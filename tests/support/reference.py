"""R's results in tests/reference."""

import json
from pathlib import Path

import pandas as pd

import residlab as rl

FOLDER = Path(__file__).parents[1] / "reference"
PUBLIC = json.loads((FOLDER / "public.json").read_text())
REMEDIES = json.loads((FOLDER / "remedies.json").read_text())
INFERENCE = json.loads((FOLDER / "inference.json").read_text())
MIXED_INFERENCE = pd.read_csv(FOLDER / "mixed_inference.tsv", sep="\t")
SIMULATED_FITS = pd.read_csv(FOLDER / "simulated.tsv", sep="\t", dtype=str)


def simulated_data():
    return pd.read_csv(FOLDER / "simulated.csv")


def remedy_data(name):
    if name == "simulated_trays":
        return pd.read_csv(FOLDER / "simulated_trays.csv")
    data = rl.data.load(name.removesuffix("_published"))
    return data[data.art > 0] if name.endswith("_published") else data


def remedy_fit(case):
    zeros = {name: case[name] for name in ("zero_inflation", "hurdle", "truncated")}
    return rl.fit(case["formula"], remedy_data(case["data"]), case["family"], **zeros)
