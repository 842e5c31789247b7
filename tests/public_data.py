"""The public data sets and reference results, which live outside the repository."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

SHARED = Path(os.environ.get("LASSOBAND_SHARED_DIR", Path(__file__).parents[2] / "shared"))


def shared_file(name):
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"{name} is not in LASSOBAND_SHARED_DIR")
    return path


def load_data(name):
    """X as a DataFrame and y as a Series, for riboflavin, eyedata or diabetes."""
    frame = pd.read_csv(shared_file(f"data/{name}.csv"))
    return frame.drop(columns="y"), frame["y"]


def load_reference(name):
    return json.loads(shared_file(f"reference/{name}.json").read_text())
