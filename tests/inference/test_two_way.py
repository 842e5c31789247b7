"""Two ways of clustering, against pyfixest."""

import numpy as np
import pandas as pd
import pytest

import lassoband
from tests.inference.test_absorb import BOTH, PANEL, fit_case
from tests.public_data import load_reference


@pytest.mark.parametrize("case", load_reference("designs")["two_way"])
def test_matches_pyfixest_but_is_never_below_one_way(case):
    found = fit_case(case).table
    one_way = [fit_case(case | {"request": case["request"] | {"cluster": by}}) for by in BOTH]
    expected = np.max([case["std_error"], *(own.table.std_error for own in one_way)], axis=0)
    np.testing.assert_allclose(found.estimate, case["estimate"], rtol=1e-6)
    np.testing.assert_allclose(found.std_error, expected, rtol=0.06)


@pytest.mark.parametrize("model", ["linear", "logistic"])
def test_among_many_columns_both_kinds_are_covered(model):
    """Half of the columns are set by firm, and half by year. None has an effect."""
    rng, (firm, year) = np.random.default_rng(0), np.divmod(np.arange(400), 20)
    X = np.hstack([rng.normal(size=(20, 110))[codes] for codes in (firm, year)])
    X += 0.5 * rng.normal(size=X.shape)
    y = rng.normal(size=20)[firm] + rng.normal(size=20)[year] + rng.normal(size=400)
    y = y if model == "linear" else y > 0
    found = lassoband.intervals(X, y, cluster=[firm, year], contrasts={"gap": {"x1": 1, "x2": -1}})
    assert ((found.table.p_value < 0.05).to_numpy().reshape(2, -1).mean(axis=1) < 0.1).all()
    assert found.signals.empty and found.contrasts.status["gap"] == "ok"


def test_one_name_in_a_list_is_that_name():
    table = PANEL[["y", "a", "firm"]]
    found = lassoband.intervals(table, "y", cluster=["firm"])
    assert found.result.cluster == "firm"
    pd.testing.assert_frame_equal(
        found.table, lassoband.intervals(table, "y", cluster="firm").table
    )


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"cluster": ["firm", "region"]}, "there are 4 clusters"),
        ({"cluster": [*BOTH, "region"]}, "at most 2 columns"),
        ({"cluster": BOTH, "method": "desparsified"}, "cannot honour 'two_way_cluster'"),
    ],
)
def test_what_cannot_be_honoured_is_refused(keywords, message):
    with pytest.raises(lassoband.InputError, match=message):
        lassoband.intervals(PANEL, "y", **keywords)
