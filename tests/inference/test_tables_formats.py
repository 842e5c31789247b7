"""The files of statistics programs give the table that was saved."""

import datetime
import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import lassoband
from lassoband import InputError
from lassoband_schemas.errors import LimitError
from tests.sample_tables import INPUTS, assert_same, example, read, study, zipped

DOSES = ["placebo", "low", "high"]
DAYS = ["2024-01-30", "2024-01-30", "2024-02-02", "2024-02-02", None, "2024-02-02"]
TRIAL = pd.DataFrame(
    {
        "y": [1.5, -2.25, None, 4, 0.5, 7],
        "dose": pd.Categorical.from_codes([0, 1, 2, 1, 0, 2], DOSES),
        "visit": DAYS,
        "count": [1, 5, 2, None, 4, 4],
    },
    pd.Index([f"S{at}" for at in range(1, 7)], name="id"),
)


def assert_trial(frame, expected=TRIAL):
    assert frame.to_csv(index_label="id") == expected.to_csv()


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize("name", ["trial.rds", "trial.xls", "trial.ods", "trial.sas7bdat"])
def test_saved_trials(name):
    assert_trial(example(name), TRIAL.drop(columns=["dose"] * name.endswith("bdat")))


@pytest.mark.parametrize("kind", ["dta", "sav"])
def test_value_labels_are_categories_in_the_order_of_their_codes(kind, tmp_path):
    days = [day and datetime.date.fromisoformat(day) for day in DAYS]
    coded = TRIAL.assign(dose=TRIAL.dose.cat.codes.astype("int32"), visit=days).reset_index()
    labels = {"dose": dict(enumerate(DOSES)), "count": {1: "least", 5: "most"}}
    getattr(pyreadstat, f"write_{kind}")(coded, tmp_path / "file", variable_value_labels=labels)
    frame = lassoband.read_table(tmp_path / "file")
    assert_trial(frame)
    assert list(frame.dose.cat.categories) == DOSES


def test_sas_transport_and_old_stata(tmp_path):
    numbers = TRIAL[["y", "count"]]
    pyreadstat.write_xport(numbers.reset_index(), tmp_path / "a")
    numbers.to_stata(tmp_path / "b", version=114)
    for name in "ab":
        assert_trial(lassoband.read_table(tmp_path / name), numbers)


def test_an_r_workspace_with_several_tables():
    with pytest.raises(InputError, match=r"'trial', 'genes'\. Choose one with sheet"):
        example("trial.RData")
    assert list(example("trial.RData", sheet="trial").dose.cat.categories) == DOSES
    genes = example("trial.RData", sheet="genes", transpose=True)
    assert genes.loc["S2"].to_dict() == {"TP53": 0.75, "EGFR": 1}


def test_a_tibble_with_labels_and_long_ids():
    frame = example("labelled.rds")
    assert list(frame.index) == [str(2**53 + at) for at in range(1, 7)]
    assert list(frame.dose.cat.categories) == DOSES
    assert frame.wave.tolist() == [1, 2, 3, 4, 5, 6]


def test_a_long_r_sequence_is_refused_unexpanded():
    with pytest.raises(LimitError, match="values in a sequence"):
        example("sequence.rds")


@pytest.mark.parametrize("options", [{}, {"skip": "count"}])
def test_parquet_keeps_the_order_of_levels(options):
    from_pandas = read(TRIAL.to_parquet(), **options)
    assert_trial(from_pandas, TRIAL.drop(columns=list(options.values())))
    file = io.BytesIO()
    dose = pl.Series(DOSES[::-1], dtype=pl.Enum(DOSES)).append(
        pl.Series(["low"], dtype=pl.Enum(DOSES))
    )
    pl.DataFrame({"dose": dose, "count": [1, 2, 2, 3]}).write_parquet(file)
    for frame in (from_pandas, read(file.getvalue(), **options)):
        assert list(frame.dose.cat.categories) == DOSES


def test_npy():
    assert read(npy(np.arange(6).reshape(3, 2))).to_dict("list") == {
        "x1": [0, 2, 4],
        "x2": [1, 3, 5],
    }
    numbers = study().select_dtypes("number")
    assert_same(read(npy(numbers.to_records(index=False))), numbers, labels=False)
    turned = read(npy(numbers.to_numpy().T), transpose=True)
    assert turned.values.tolist() == numbers.values.tolist()


def test_one_file_in_a_zip_archive():
    parts = {"a/": "", "a/t.rds": (INPUTS / "trial.rds").read_bytes(), "__MACOSX/a/._t.rds": "x"}
    assert_trial(read(zipped(parts)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (npy(np.array([{}], object)), "allow_pickle=False"),
        (pickle.dumps(TRIAL), "read_pickle"),
        (b"\x89HDF\r\n\x1a\n", "read_h5ad"),
        (b"MATLAB 5.0 MAT-file", "writematrix"),
        (b"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 3\n", "mmread"),
        (b"\x6c\x1b\x01\xff", "zip data.zip"),
        ((INPUTS / "trial.sas7bdat").read_bytes()[:2000], "SAS file is damaged"),
        (b"X\n\0\0\0\3\0\4", "R file is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_read_is_named(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)
