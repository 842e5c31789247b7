"""Corrections, bands and group tests against statsmodels and closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from statsmodels.stats.multitest import multipletests

import lassoband
from lassoband.core.estimates import Intervals, Joint
from lassoband.reporting.multiplicity import JointInference, benjamini_hochberg, holm


@pytest.mark.parametrize(("ours", "theirs"), [(holm, "holm"), (benjamini_hochberg, "fdr_bh")])
@given(st.lists(st.floats(0, 1), min_size=1, max_size=20), st.integers(0, 30))
def test_corrections_count_uncomputed_p_values_as_one(ours, theirs, p_values, uncomputed):
    expected = multipletests(p_values + [1.0] * uncomputed, method=theirs)[1][: len(p_values)]
    found = ours(np.array(p_values), len(p_values) + uncomputed)
    np.testing.assert_allclose(found, expected, atol=1e-300)


def inference(factor, estimate):
    count = len(factor)
    intervals = Intervals.student(estimate, np.ones(count), np.inf, 0.95)
    return JointInference(
        intervals, Joint(factor, np.full(count, np.inf), factor.shape[1]), 0.95, seed=0
    )


@pytest.mark.parametrize(
    ("factor", "independent"),
    [(np.eye(30), 30), (np.zeros((30, 5)), 30), (np.repeat(np.eye(3), 10, axis=0), 3)],
)
def test_bands_and_max_t_equal_sidak_for_independent_blocks(factor, independent):
    joint, members = inference(factor, np.linspace(0, 3, 30)), np.arange(30)
    critical = norm.isf((1 - 0.95 ** (1 / independent)) / 2)
    band = joint.band(members)
    np.testing.assert_allclose(band.upper - band.estimate, critical, atol=0.06)
    expected = 1 - (1 - joint.intervals.p_value) ** independent
    np.testing.assert_allclose(joint.max_t(members, 30), expected, atol=0.02)
    assert joint.test_group(members).p_value == pytest.approx(expected[-1], abs=0.02)


@pytest.mark.parametrize("correction", ["holm", "bh", "max_t"])
def test_naming_the_best_gene_does_not_remove_the_correction(correction):
    table, asked = lassoband.example_table(), {"targets": "gene_160", "correction": correction}
    (everything,) = lassoband.intervals(table, "y", **asked).table.itertuples()
    (alone,) = lassoband.intervals(table, "y", family="targets", **asked).table.itertuples()
    assert everything.p_adjusted == pytest.approx(200 * everything.p_value)
    assert alone.p_adjusted == pytest.approx(alone.p_value)
