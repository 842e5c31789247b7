"""Stored pairs, with pandas on the whole table as the oracle."""

import io

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from lassoband.reporting.results import to_csv
from lassoband.scans import pairs
from lassoband.scans.pairs import StoredPairs, batches_of, csv_file, cut_pairs, parquet_file

RNG, COUNT = np.random.default_rng(0), 9000
PAIRS = pd.DataFrame(
    {
        "response": RNG.choice(["g1", "Gène", "=g,2"], COUNT),
        "name": RNG.choice(["m1", 'a "b"', "two\nlines", "g1.*"], COUNT),
        "estimate": np.where(RNG.random(COUNT) < 0.1, np.nan, RNG.normal(size=COUNT) ** 21),
    }
)
VALUES = cut_pairs(PAIRS)


@pytest.mark.parametrize(
    ("query", "matches"),
    [
        ((None, None, None), PAIRS.index >= 0),
        (("g1", "m1", None), (PAIRS.response == "g1") & (PAIRS.name == "m1")),
        ((None, None, "GÈ"), PAIRS.response == "Gène"),
        ((None, None, ".*"), PAIRS.name == "g1.*"),
        (("absent", None, None), PAIRS.index < 0),
    ],
)
def test_files_hold_the_pairs_that_match(query, matches, monkeypatch):
    monkeypatch.setattr(pairs, "_ROWS_AT_ONCE", 2500)
    stored, expected = StoredPairs(VALUES.__getitem__), PAIRS[matches].reset_index(drop=True)
    rows = stored.find(*query)
    parquet = b"".join(parquet_file(stored.batches(rows)))
    assert_frame_equal(pd.read_parquet(io.BytesIO(parquet)), expected)
    text = b"".join(csv_file(stored.batches(rows)))
    assert text == b"".join(csv_file(batches_of(expected)))
    ours, theirs = (
        pd.read_csv(io.StringIO(csv), dtype=object).astype({"estimate": float})
        for csv in (text.decode(), to_csv(expected))
    )
    assert_frame_equal(ours, theirs, check_exact=True)


def test_a_page_reads_only_its_own_parts():
    read = []
    stored = StoredPairs(lambda name: read.append(name) or VALUES[name])
    page = stored.take(stored.find(None, None, None)[4090:4100])
    assert page["name"].to_pylist() == PAIRS.name[4090:4100].tolist()
    assert read == ["count", "1", "2"]


def test_a_scan_that_kept_nothing_still_has_its_columns():
    stored = StoredPairs(cut_pairs(PAIRS[:0]).__getitem__)
    assert stored.take(stored.find("g1", None, "m")).to_pydict() == {name: [] for name in PAIRS}
