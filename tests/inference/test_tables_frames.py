"""Arrays, lists and DataFrames of any kind become the same numbers."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from lassoband import InputError
from lassoband.preparation.encode import encode_arrays
from lassoband_schemas.intervals import Analysis
from tests.sample_tables import study

X = np.random.default_rng(0).integers(0, 9, (12, 3)).astype(float)
Y = np.arange(12.0)
FRAME = pd.DataFrame(X, columns=["x1", "x2", "x3"])


def encode(X, y=Y, **fields):
    return encode_arrays(X, y, Analysis(**fields))


MATRICES = {
    "lists": X.tolist(),
    "tuples": tuple(map(tuple, X)),
    "integers": X.astype(np.uint8),
    "single precision": X.astype(np.float32),
    "big-endian": X.astype(">f8"),
    "objects": X.astype(object),
    "text": X.astype(str),
    "masked": np.ma.array(X),
    "sparse matrix": sparse.csr_matrix(X),
    "sparse array": sparse.coo_array(X),
    "dict": FRAME.to_dict("list"),
    "records": FRAME.to_dict("records"),
    "structured": FRAME.to_records(index=False),
    "nullable": FRAME.astype({"x1": "Int64", "x2": "Float32", "x3": "string"}),
    "sparse frame": FRAME.astype(pd.SparseDtype(float, 0)),
    "object frame": FRAME.astype(object),
    "decimals": FRAME.map(Decimal),
    "durations": FRAME.assign(x2=pd.to_timedelta(X[:, 1], unit="D")),
    "polars": pl.DataFrame(FRAME.to_dict("list")).with_columns(id=pl.int_range(12)),
    "an index read by pandas": FRAME.assign(**{"Unnamed: 0": range(12)}),
    "a reset index": FRAME.reset_index(),
    "ids and times": FRAME.assign(who=list("abcdefghijkl"), at=pd.date_range("2024", periods=12)),
}


@pytest.mark.parametrize("kind", MATRICES)
def test_every_kind_of_matrix(kind):
    problem = encode(MATRICES[kind])
    assert problem.names == ["x1", "x2", "x3"]
    assert problem.X.dtype == np.float64
    assert np.array_equal(problem.X, X)


@pytest.mark.parametrize(
    "y",
    [range(12), Y.tolist(), Y[:, None], Y.astype(str), pd.DataFrame(Y), pl.Series(Y)]
    + [pd.Series(Y, dtype=dtype) for dtype in ("Int64", object)],
)
def test_every_kind_of_response(y):
    assert np.array_equal(encode(FRAME, y).response.y, Y)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("wrap", [np.asarray, lambda X: pd.DataFrame(X, copy=False)])
def test_a_matrix_is_not_copied(order, wrap):
    matrix = np.array(X, order=order)
    matrix.flags.writeable = False
    assert np.shares_memory(encode(wrap(matrix)).X, matrix)
    assert np.shares_memory(encode(wrap(matrix), 0 if wrap is not np.asarray else "x1").X, matrix)


def test_names_of_any_type_become_text():
    assert encode(FRAME.set_axis([7, 2.5, "a "], axis=1)).names == ["7", "2.5", "a"]
    two_levels = pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", "")])
    assert encode(FRAME.set_axis(two_levels, axis=1)).names == ["a_1", "a_2", "b"]


def test_truth_values_and_categories():
    frame = pd.DataFrame(
        {
            "a": Y > 5,
            "b": pd.array(Y > 2, "boolean"),
            "dose": pd.Categorical(["low", "high"] * 6, ["none", "low", "high"], ordered=True),
            "plate": pd.Categorical([10, 2, 1] * 4),
        }
    )
    problem = encode(frame)
    assert problem.names == ["a", "b", "dose[high]", "plate[2]", "plate[10]"]
    assert problem.X[:4].tolist() == [[0, 0, 0, 0, 1], [0, 0, 1, 1, 0], [0] * 5, [0, 1, 1, 0, 1]]


@pytest.mark.parametrize("dtype", ["Int64", "Float64", "boolean", "string", "category", object])
def test_every_kind_of_gap(dtype):
    column = pd.Series([None, *[0, 1] * 5, 1], dtype="Int64").astype(dtype)
    assert encode(FRAME.assign(k=column), missing="drop_rows").response.y.tolist() == Y[1:].tolist()


def test_a_response_is_matched_by_its_index():
    frame = study()
    genes, shuffled = frame.drop(columns="y"), frame["y"].sample(frac=1, random_state=0)
    for matrix in (genes, genes.reset_index()):
        problem = encode(matrix, shuffled)
        assert problem.response.y.tolist() == frame["y"].tolist()
        assert "matched by their index" in " ".join(problem.notes)
    assert encode(FRAME, pd.Series(Y)[::-1]).response.y.tolist() == Y.tolist()


def test_a_response_without_labels_is_taken_in_order():
    frame = study()
    problem = encode(frame.drop(columns="y"), frame["y"].reset_index(drop=True))
    assert problem.response.y.tolist() == frame["y"].tolist()
    assert "matched in order" in " ".join(problem.notes)


@pytest.mark.parametrize(
    ("matrix", "y", "cause"),
    [
        (X, Y[:-1], "X has 12 rows, but y has 11"),
        (X.T, Y, "transpose it"),
        (X, X, "y must be one column"),
        (X, None, "not None"),
        (X, ["a", "b", "c"] * 4, "must be a number"),
        (X, [*Y[:-1], "<5"], "row 12 has '<5'"),
        ([[1, 2], [3]], Y, "row 2 has 1 values, but row 1 has 2"),
        (X[None], Y, "shape (1, 12, 3)"),
        (X[:0], Y[:0], "shape (0, 3)"),
        (X + 1j, Y, "complex"),
        ("study.csv", "y", "read_table"),
        (np.ma.masked_equal(X, X[0, 0]), Y, "'x1' in row 1"),
        (FRAME.set_axis(["a", 1, "1"], axis=1), Y, "repeated: '1'"),
        (FRAME.assign(k=[[1]] * 12), Y, "'k' has cells that are neither"),
        (FRAME.assign(k=[*Y[:-1], "#N/A!"]), Y, "'k' holds numbers, but row 12"),
        (FRAME.assign(k=["1,234", "5,678"] * 5 + ["9", "8"]), Y, "has '1,234'"),
        (FRAME.assign(k=pd.to_datetime(["2024-01-02", "2024-03-04"] * 6)), Y, "'k' holds dates"),
        (study(12), study(12)["y"].rename({"S03": "T03"}), "no row is labelled 'S03'"),
    ],
)
def test_the_message_names_the_cause(matrix, y, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        encode(matrix, y)
