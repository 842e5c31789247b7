"""The public data sets and reference results, which live outside the repository."""

import json

import pandas as pd
import pytest

from benchmarks import report


def shared_file(name):
    return report.shared_file(name) or pytest.skip(f"{name} is not in LASSOBAND_SHARED_DIR")


def load_data(name):
    """X as a DataFrame and y as a Series, for riboflavin, eyedata or diabetes."""
    frame = pd.read_csv(shared_file(f"data/{name}.csv"))
    return frame.drop(columns="y"), frame["y"]


def load_reference(name):
    return json.loads(shared_file(f"reference/{name}.json").read_text())
