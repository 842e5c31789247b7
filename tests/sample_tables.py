"""A small study, and the ways in which tests save and read it."""

import io
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

import lassoband

INPUTS = Path(__file__).with_name("inputs")


def study(n=24, genes=4, seed=0):
    rng = np.random.default_rng(seed)
    columns = {
        "y": rng.normal(size=n).round(3),
        "age": rng.integers(20, 80, n).astype(float),
        "sex": np.resize(["female", "male", "male"], n),
        "site": np.resize(["Lyon, FR", "São Paulo", "Zürich", "St John's"], n),
    }
    columns |= {f"gene {j}": rng.normal(8, 2, n).round(3) for j in range(genes)}
    return pd.DataFrame(columns, pd.Index([f"S{i:02}" for i in range(n)], name="sample"))


def xlsx(**sheets):
    """A workbook with these lists of rows."""
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def rows_of(frame):
    return [[frame.index.name, *frame.columns], *map(list, frame.itertuples())]


def read(content, **options):
    content = content.encode() if isinstance(content, str) else content
    return lassoband.read_table(io.BytesIO(content), **options)


def notes(frame):
    return " ".join(frame.attrs["notes"])


def assert_same(frame, clean, labels=True):
    assert frame.to_dict("list") == clean.to_dict("list")
    assert list(frame.columns) == list(clean.columns)
    assert not labels or list(frame.index) == list(clean.index)


def example(name, **options):
    return lassoband.read_table(INPUTS / name, **options)


def zipped(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()
