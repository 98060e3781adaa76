"""The public data sets of the lessons. ``catalogue.py`` holds their citations and licences."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from residlab.data.catalogue import CATALOGUE, DataSet
from residlab.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["NAMES", "about", "load"]

NAMES = tuple(CATALOGUE)


def about(name: str) -> DataSet:
    """A data set's columns, citation and licence.

    Parameters
    ----------
    name : str
        One of `NAMES`.

    Returns
    -------
    DataSet

    Examples
    --------
    >>> rl.data.about("horse_kicks").licence
    'R package vcd (Meyer, Zeileis and Hornik), GPL-2'
    """
    if name not in CATALOGUE:
        raise InputError(f"There is no data set {name!r}. Choose from {', '.join(NAMES)}.")
    return CATALOGUE[name]


def load(name: str) -> pd.DataFrame:
    """A fresh copy of a data set, with its categories in the order that R gives them.

    Parameters
    ----------
    name : str
        One of `NAMES`.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> rl.data.load("horse_kicks").deaths.sum().item()
    196
    """
    import pandas as pd

    categories = about(name).categories
    frame = pd.read_csv(Path(__file__).with_name(f"{name}.csv"))
    for column, order in categories.items():
        levels = order.split() if order else sorted(frame[column].unique())
        frame[column] = pd.Categorical(frame[column].astype(str), [str(each) for each in levels])
    return frame
