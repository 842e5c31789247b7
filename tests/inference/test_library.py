"""The library's calls and result objects."""

import io

import numpy as np
import pandas as pd
import pytest

import lassoband
from lassoband.reporting.results import tidy, to_csv
from lassoband.tables.example import EFFECTS

TABLE = lassoband.example_table()


def test_the_example_gives_its_true_effects():
    fit = lassoband.intervals(TABLE, "y")
    assert set(fit.table.index[fit.table.p_adjusted < 0.05]) == set(EFFECTS)
    assert set(fit.leading(4).index) == set(EFFECTS)
    assert fit.table.index.tolist() == TABLE.columns[1:].tolist()
    assert sum(fit.timing["stages"].values()) <= fit.timing["wall_seconds"]


def test_a_comparison_holds_each_methods_own_numbers_and_their_agreement():
    methods = ["desparsified", "adaptive_residual"]
    comparison = lassoband.compare(TABLE, "y", methods, seed=3)
    for method in methods:
        alone = lassoband.intervals(TABLE, "y", method, seed=3)
        pd.testing.assert_frame_equal(comparison[method].table, alone.table)
    assert comparison.findings.selected_by["gene_075"] == methods
    assert comparison.findings.significant_in["gene_075"] == ["desparsified"]
    expected = TABLE[comparison.findings.index].corr()
    np.testing.assert_allclose(comparison.correlation, expected, atol=1e-9)


def test_one_failing_method_leaves_the_others():
    clustered = TABLE.assign(site=np.arange(80) % 20)
    methods = [{"name": "model_averaged", "robust": False}, "desparsified"]
    comparison = lassoband.compare(clustered, "y", methods, cluster="site")
    assert list(comparison) == ["desparsified"]
    assert "cluster" in comparison.errors["model_averaged"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"levle": 0.9}, "levle"),
        ({"alpha": 0.05}, "level=0.95"),
        ({"robust": "very"}, "^robust: "),
        ({"cluster": np.arange(8)}, "cluster has 8 values"),
        ({"progress": True}, "function"),
        ({"level": 95}, "level"),
        ({"method": "lasso"}, "model_averaged"),
        ({"resamples": 100}, "adaptive_residual"),
        ({"method": "bayesian_lasso", "simultaneous": True}, "model_averaged, desparsified"),
        ({"method": ["desparsified"]}, "compare"),
    ],
)
def test_a_bad_request_says_what_would_work(keywords, message):
    with pytest.raises(lassoband.InputError, match=message):
        lassoband.intervals(TABLE, "y", **keywords)


def test_progress_rises_to_one_and_can_cancel():
    seen = []
    lassoband.intervals(TABLE, "y", progress=seen.append)
    assert seen == sorted(seen)
    assert seen[-1] == 1

    def cancel(fraction):
        if fraction > 0.1:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        lassoband.intervals(TABLE, "y", progress=cancel)


def test_names_stay_text_in_a_notebook_and_a_spreadsheet():
    fit = lassoband.intervals(
        TABLE.rename(columns={"gene_020": "<b>x</b>", "gene_075": "=1+1"}), "y"
    )
    assert "<b>x" not in fit._repr_html_()
    assert "&lt;b&gt;x" in fit._repr_html_()
    written = pd.read_csv(io.StringIO(to_csv(tidy(fit.result))), index_col="name")
    assert written.estimate["'=1+1"] == pytest.approx(fit.table.estimate["=1+1"])


def test_one_new_row_may_be_given_in_any_form():
    X, y = TABLE.iloc[:, 1:11].rename_axis("sample").rename(index="s{}".format), TABLE.y.to_numpy()
    expected = lassoband.intervals(X, y, new_rows=X.iloc[[3]]).means
    assert expected.index.tolist() == ["s3"]
    for row in (X.iloc[3], X.iloc[3].to_dict(), X.iloc[3].to_numpy()):
        assert lassoband.intervals(X, y, new_rows=row).means.lower.item() == expected.lower.item()


def test_a_group_cannot_take_the_name_of_a_categorys_test():
    table = TABLE.iloc[:, :6].assign(site=list("abcd") * 20)
    with pytest.raises(lassoband.InputError, match=r"groups\.site"):
        lassoband.intervals(table, "y", groups={"site": "gene_001"})


def test_a_new_row_needs_no_response():
    table = TABLE.iloc[:, :6]
    known = lassoband.intervals(table, "y", new_rows=table[:2]).means
    unknown = lassoband.intervals(table, "y", new_rows=table[:2].assign(y=np.nan)).means
    pd.testing.assert_frame_equal(unknown, known)
    with pytest.raises(lassoband.InputError, match="gene_002"):
        lassoband.intervals(table, "y", new_rows=table[:2].assign(gene_002=np.nan))


def test_a_fit_in_a_comparison_shows_no_other_methods_notes():
    both = lassoband.compare(TABLE.iloc[:, :6], "y", ["model_averaged", "adaptive_residual"])
    assert any("least squares" in note for note in both["model_averaged"].notes)
    assert not any("least squares" in note for note in both["adaptive_residual"].notes)
