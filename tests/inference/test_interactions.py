"""Patterns in lists of columns, products of columns, and the account of dropped rows."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import lassoband
from lassoband import InputError
from lassoband.preparation.encode import encode, encode_arrays
from lassoband.tables import dump_table, from_frame, load_table
from lassoband_schemas.errors import LimitError
from lassoband_schemas.intervals import Analysis
from tests.sample_tables import study

STUDY = study(40)
GENES = [f"gene {j}" for j in range(4)]


def problem_of(frame=STUDY, **fields):
    return encode_arrays(frame, "y", Analysis.parse(fields))


def named(problem, columns):
    return np.array(problem.names)[columns].tolist()


def test_a_pattern_works_in_every_list():
    problem = problem_of(
        targets=["gene*", "sex*"],
        adjust_for=["a*"],
        exclude=["*ite", "*3"],
        groups={"genes": ["GENE *"]},
    )
    assert problem.names == ["age", "sex[male]", *GENES[:3]]
    assert named(problem, problem.targets) == problem.names[1:]
    assert named(problem, problem.forced) == ["age"]
    assert named(problem, problem.groups["genes"]) == GENES[:3]
    coded = problem_of(STUDY[["y"]].assign(k1=[1, 2] * 20, k2=[3, 3, 3, 4] * 10), categorical=["*"])
    assert coded.names == ["k1[2]", "k2[4]"]


def test_only_the_star_is_special_and_an_exact_name_wins():
    frame = STUDY[["y", *GENES]].set_axis(["y", "HLA*", "HLA*01", "a[1]?", "a1b"], axis=1)
    problem = problem_of(frame, targets=["HLA*", "a[1]?*"])
    assert named(problem, problem.targets) == ["HLA*", "a[1]?"]


def test_a_pattern_spares_the_response_and_named_covariates():
    assert problem_of(exclude=["*"], adjust_for=["age"]).names == ["age"]


def test_products_equal_those_made_by_hand():
    male = (STUDY.sex == "male") * 1.0
    made = {f"sex[male]:{gene}": male * STUDY[gene] for gene in GENES} | {"age:age": STUDY.age**2}
    by_hand = STUDY.assign(**made)
    fields = {"adjust_for": ["age:age"], "targets": ["*:gene*"]}
    pairs = [["sex", "gene*"], ["age", "age"], ["gene 0", "sex"]]
    fit = lassoband.intervals(STUDY, "y", interactions=pairs, new_rows=STUDY.head(2), **fields)
    expected = lassoband.intervals(by_hand, "y", new_rows=by_hand.head(2), **fields)
    assert list(fit.table.index) == list(made)[:4]
    pd.testing.assert_frame_equal(fit.table, expected.table)
    pd.testing.assert_frame_equal(fit.means, expected.means)


def test_a_pattern_with_itself_gives_each_pair_once():
    problem = problem_of(interactions=[["gene*", "gene*"], ["site", "age"]], targets=["site:age"])
    assert sum(name.startswith("gene") and ":" in name for name in problem.names) == 6
    assert problem.targets.tolist() == problem.factors["site:age"].tolist()
    assert len(problem.targets) == 3


def test_the_regressor_predicts_with_products():
    X = STUDY[GENES]
    y = X["gene 0"] * X["gene 1"] + 0.01 * STUDY.y
    options = {"interactions": [["gene 0", "gene 1"]]}
    model = lassoband.IntervalRegressor(options=options).fit(X[:30], y[:30])
    np.testing.assert_allclose(model.predict(X[30:]), y[30:], atol=0.1)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"targets": ["nm*"]}, "targets: no column matches 'nm*'"),
        ({"exclude": ["nm*"]}, "exclude: no column matches"),
        ({"interactions": [["age"]]}, "interactions[0]: List should have at least 2"),
        ({"interactions": [["age", "y"]]}, "'y' is not a predictor"),
        ({"interactions": [["sex", "sex"]]}, "no interaction with itself"),
        ({"interactions": [["age", "__import__('os')"]]}, "there is no column"),
    ],
)
def test_the_message_names_the_cause(fields, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        problem_of(**fields)


def test_too_many_products_are_refused_before_they_are_made():
    with pytest.raises(LimitError, match="cells in the design"):
        encode_arrays(np.ones((20, 20_000)), np.ones(20), Analysis(interactions=[["*", "*"]]))


def test_every_dropped_row_is_listed():
    frame = STUDY.assign(age=STUDY.age.mask(np.arange(40) % 4 == 0))
    fit = lassoband.intervals(frame, "y", missing="drop_rows")
    assert fit.dropped_rows == list(STUDY.index[::4])
    unlabelled = problem_of(frame.reset_index(drop=True), missing="drop_rows")
    assert unlabelled.dropped_rows[:2] == ["row 1", "row 5"]


def test_the_columns_that_cost_most_rows_are_named():
    frame = STUDY.assign(age=STUDY.age.mask(np.arange(40) < 25), k=[1.0, None] * 20)
    with pytest.raises(InputError, match=r"leaves 7 of 40.*'age' \(25\), 'k' \(20\)"):
        problem_of(frame, missing="drop_rows")


def test_an_optional_column_is_used_only_when_named():
    table = load_table(dump_table(replace(from_frame(STUDY), optional=["y", "age", "sex", "site"])))
    assert encode(table, "y", Analysis()).names == GENES
    problem = problem_of(table.to_frame(), adjust_for=["Age"], targets=["sex[male]"])
    assert problem.names == ["age", "sex[male]", *GENES]


def test_rare_counts_get_one_note_of_each_kind():
    rng = np.random.default_rng(0)
    fit = lassoband.intervals(rng.poisson(0.03, (40, 400)), rng.normal(size=40))
    (note,) = [note for note in fit.notes if "identifiable" in note]
    assert "Linked markers" in note
    assert len(fit.notes) <= 5


def test_repeated_answers_of_a_survey_get_no_note():
    answers = np.random.default_rng(0).integers(1, 4, (2000, 5))
    problem = encode_arrays(answers[:, 1:], answers[:, 0] / 2, Analysis())
    assert problem.notes == []
