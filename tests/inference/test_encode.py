"""A table and a request come to the right matrix."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st

import lassoband
from lassoband import InputError
from lassoband.preparation.encode import encode_arrays
from lassoband_schemas.errors import LimitError
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.limits import limits
from tests.sample_tables import read, study

FRAME = study()
SITES = ["site[St John's]", "site[São Paulo]", "site[Zürich]"]


def encode(frame=FRAME, y="y", traits=None, **fields):
    return encode_arrays(frame, y, Analysis(**fields), traits)


def named(problem, columns):
    return np.array(problem.names)[columns].tolist()


@given(
    order=st.permutations(list(FRAME)),
    exclude=st.sets(st.sampled_from(["age", "sex", "site", "gene 1", "gene 2"])),
    gaps=st.lists(st.tuples(st.integers(0, 23), st.integers(0, 7)), max_size=5),
)
def test_the_matrix_is_that_of_pandas(order, exclude, gaps):
    frame = FRAME[order].copy()
    for row, column in gaps:
        frame.iloc[row, column] = None
    problem = encode(frame, exclude=list(exclude), missing="drop_rows")
    kept = frame.drop(columns=list(exclude)).dropna()
    expected = pd.get_dummies(kept.drop(columns="y"), prefix_sep="[", drop_first=True, dtype=float)
    names = [name.removesuffix("]") for name in problem.names]
    assert sorted(names) == sorted(expected)
    assert np.array_equal(problem.X, expected[names])
    assert np.array_equal(problem.response.y, kept["y"])


def test_categories_agree_with_statsmodels():
    frame = study(200, genes=0).assign(plate=np.arange(200) % 5)
    fields = {"categorical": "plate", "reference": {"sex": "male", "plate": 3}}
    fit = lassoband.intervals(frame, "y", robust=False, **fields)
    formula = "y ~ age + C(sex, Treatment('male')) + site + C(plate, Treatment(3))"
    expected = smf.ols(formula, frame).fit().conf_int().drop("Intercept").sort_values(0)
    np.testing.assert_allclose(fit.table[["lower", "upper"]].sort_values("lower"), expected)
    assert "'plate' is a category of 5 levels, with the reference '3'." in fit.notes


def test_a_category_stands_for_its_dummies():
    problem = encode(adjust_for=["site"], targets=["Sex", "AGE "], groups={"g": ["site", "age"]})
    assert named(problem, problem.forced) == SITES
    assert named(problem, problem.targets) == ["age", "sex[male]"]
    assert named(problem, problem.groups["g"]) == ["age", *SITES]
    assert named(problem, problem.factors["site"]) == SITES


def test_contrasts_and_new_rows():
    records = FRAME.reset_index().to_dict("records")
    problem = encode(contrasts={"c": {SITES[0]: 1, SITES[2]: -1}}, new_rows=records[:4])
    assert problem.contrasts["c"].tolist() == [0, 0, 1, 0, -1, 0, 0, 0, 0]
    assert list(problem.new_rows) == ["S00", "S01", "S02", "S03"]
    assert np.array_equal(list(problem.new_rows.values()), problem.X[:4])
    listed = encode(new_rows=[FRAME.iloc[2, 1:].tolist()])
    assert np.array_equal(listed.new_rows["row 1"], problem.X[2])


def test_a_cluster_is_no_predictor():
    subjects = np.arange(24) // 2
    for frame in (
        FRAME.assign(subject=subjects + 100),
        FRAME.assign(subject=[f"P{at}" for at in subjects]),
        FRAME.set_axis(pd.Index(subjects, name="subject")),
    ):
        problem = encode(frame, cluster="subject")
        assert problem.response.cluster.tolist() == subjects.tolist()
        assert problem.names == encode().names


def test_the_notes_say_what_was_set_aside():
    frame = FRAME.assign(batch=np.arange(24) % 3, tube=[f"T{at}" for at in range(24)])
    frame.loc["S03", "age"], frame.loc["S04", "sex"] = np.inf, "mle"
    assert encode(frame, "Y", exclude=["site", "sample"], missing="drop_rows").notes == [
        "The response is the column 'y'.",
        "Excluded: 'site'.",
        "Set aside, as each row has its own text: 'tube'.",
        "Used as amounts: 'batch'. If they are codes, list them in categorical.",
        "Dropped 1 of 24 rows for missing or infinite values in 'age': 'S03'.",
        "'sex' is a category of 3 levels, with the reference 'female'. Only one row has 'mle'.",
    ]


def test_copied_rows_are_noted():
    assert "2, first row 25 ('S03')" in encode(pd.concat([FRAME, FRAME[3:5]])).notes[-1]
    assert "copy" not in " ".join(encode(FRAME.assign(y=[0.5, 1.5] * 12)).notes)


def test_the_column_that_y_may_come_from_is_noted():
    assert "X also has a column 'y'" in encode(y=np.exp(FRAME["y"])).notes[0]


def test_an_excluded_column_may_hold_anything():
    frame = FRAME.assign(empty=np.nan, crp=["<0.1", *range(23)], id=range(24))
    assert encode(frame, exclude=["empty", "crp", "ID"]).names == encode().names


@given(order=st.permutations(range(30)))
def test_traits_are_joined_by_label(order):
    frame = study(30)
    traits = frame[["y", "age", "sex", "site"]].iloc[order].reset_index()
    problem = encode(frame.iloc[:24].filter(regex="gene|age"), traits=traits)
    expected = encode(frame.iloc[:24])
    columns = [problem.names.index(name) for name in expected.names]
    assert np.array_equal(problem.X[:, columns], expected.X)
    assert np.array_equal(problem.response.y, expected.response.y)
    assert "the data lack were set aside" in " ".join(problem.notes)


def test_traits_of_subjects_join_repeated_measurements():
    traits = pd.DataFrame({"mouse": [f"{at:03}" for at in range(12)], "dose": np.arange(12) * 2.0})
    problem = encode(FRAME.assign(mouse=np.arange(24) // 2), traits=traits, cluster="mouse")
    assert problem.X[:, -1].tolist() == (np.arange(24) // 2 * 2).tolist()


@pytest.mark.parametrize("load", [lambda frame: frame, lambda frame: read(frame.to_csv())])
@pytest.mark.parametrize("in_traits", [None, "record", "name"])
@pytest.mark.parametrize("in_data", [None, "sample_id", "tube"])
def test_the_join_uses_the_ids_that_both_tables_have(in_data, in_traits, load):
    def with_other_ids(frame, name):
        others = np.arange(1, 25) if name in ("record", "sample_id") else list(FRAME.index)
        frame = frame.reset_index(drop=True)
        return load(frame.assign(**{name: others})[[name, *frame]] if name else frame)

    frame = FRAME.assign(patient_id=np.random.default_rng(0).permutation(24) + 1)
    traits = with_other_ids(frame[["patient_id", "y"]].sort_values("patient_id"), in_traits)
    problem = encode(with_other_ids(frame.drop(columns="y"), in_data), traits=traits)
    assert problem.response.y.tolist() == FRAME["y"].tolist()
    assert problem.names == encode().names


def test_a_second_id_can_be_the_cluster():
    frame = FRAME.reset_index().assign(patient_id=range(24))
    assert encode(frame, cluster="patient_id").response.cluster.tolist() == list(range(24))


@pytest.mark.parametrize("name", ["X", "subj", "PID", "ID number", "id_sample", "N°", "case"])
def test_a_first_column_of_row_numbers_is_dropped_or_noted(name):
    problem = encode(read(FRAME.set_axis(pd.Index(range(1, 25), name=name)).to_csv()))
    assert (name in problem.names) == (name == "case")
    assert ("counts the rows" in " ".join(problem.notes)) == (name == "case")


TRAITS = pd.DataFrame({"id": FRAME.index, "bmi": np.arange(24) / 2})
GAPPED = FRAME.assign(age=FRAME["age"].mask(FRAME.index == "S03"))
ROW = FRAME.iloc[0].to_dict()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"y": "gene 11"}, "no column 'gene 11'. The nearest names are 'gene 1'"),
        ({"frame": FRAME.assign(AGE=1), "y": "Age"}, "could be any of 'age', 'AGE'"),
        ({"frame": FRAME.select_dtypes("number").T}, "read the file with transpose"),
        ({"frame": np.eye(3), "y": 0}, "a name, not a position"),
        ({"y": "sex", "model": "cox", "event": "y"}, "must hold times"),
        ({"y": "sample"}, "labels the rows"),
        ({"frame": GAPPED}, "'age' in row 4 ('S03'). Set missing: \"impute\""),
        ({"frame": FRAME.assign(note=["ok", *[None] * 23])}, "or list 'note' in exclude"),
        ({"frame": FRAME.assign(k=np.nan), "missing": "drop_rows"}, "Every value of 'k'"),
        ({"frame": FRAME.assign(id=["a", *"abcdefghijklmnopqrstuvw"])}, "but repeats 'a'"),
        ({"frame": FRAME.assign(subject=np.arange(24) // 2)}, "cluster if it names repeated"),
        ({"frame": FRAME.assign(date=[45293, 45366] * 12)}, "'date' holds dates"),
        ({"frame": FRAME.assign(**{"sex[male]": 1})}, "repeated: 'sex[male]'"),
        ({"frame": FRAME[["y"]]}, "No column is left"),
        ({"exclude": ["age"], "adjust_for": ["age"]}, "'age' is also"),
        ({"exclude": ["age"], "targets": ["age"]}, "'age' is not a predictor"),
        ({"reference": {"sex": "other"}}, "no level 'other'"),
        ({"reference": {"age": "30"}}, "list it in categorical"),
        ({"cluster": "y"}, "is the response"),
        ({"groups": {"g": []}}, "groups.g: list at least one"),
        ({"contrasts": {"c": {"site": 1}}}, "is a category; name its columns"),
        ({"contrasts": {"c": {"sex[female]": 1}}}, "is the reference level"),
        ({"contrasts": {"c": {"age": 0}}}, "not zero"),
        ({"new_rows": [{"age": 30}]}, "no value is given for 'sex'"),
        ({"new_rows": [[1, 2]]}, "2 values for 7 predictors"),
        ({"new_rows": [ROW | {"site": "Oslo"}]}, "new_rows[0].site: there is no level 'Oslo'"),
        ({"new_rows": [ROW | {"age": "old"}]}, "'old' is not a finite number"),
        ({"traits": TRAITS.replace("S03", "S3")}, "labelled 'S03'. These labels match no row"),
        ({"traits": TRAITS.replace("S03", "S04")}, "Column 'id' repeats 'S04'"),
        ({"traits": TRAITS.replace("S03", "S04").set_index("id")}, "repeated: 'S04'"),
        ({"traits": TRAITS.assign(age=1)}, "both tables have 'age'"),
        ({"frame": FRAME.reset_index(drop=True), "traits": TRAITS}, "the data have no row labels"),
    ],
)
def test_the_message_names_the_cause(arguments, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        encode(**arguments)


def test_the_limit_counts_the_dummies(monkeypatch):
    monkeypatch.setattr(limits(), "max_cells", 24 * 8)
    assert len(encode(exclude=["age"]).names) == 8
    with pytest.raises(LimitError, match="216 cells in the design"):
        encode()
