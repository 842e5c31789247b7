"""Data sets and other tools' results: from tests/reference/, or else the shared folder."""

import json
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import load_diabetes

from benchmarks import report

REFERENCE = Path(__file__).with_name("reference")


def shared_file(name):
    return report.shared_file(name) or pytest.skip(f"{name} is not in LASSOBAND_SHARED_DIR")


def _file(folder, name):
    return REFERENCE / name if (REFERENCE / name).exists() else shared_file(f"{folder}/{name}")


def load_data(name):
    """X as a DataFrame and y as a Series. Those that need no download are `diabetes`, and the
    generated `linear` and `logistic`."""
    if name == "diabetes":
        return load_diabetes(return_X_y=True, as_frame=True)
    frame = pd.read_csv(_file("data", f"{name}.csv"))
    return frame.drop(columns="y"), frame["y"]


def load_reference(name):
    return json.loads(_file("reference", f"{name}.json").read_text())
