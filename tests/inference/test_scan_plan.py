"""A scan is cut into blocks by what its responses will cost."""

import numpy as np
import pytest

from lassoband.scans.plan import make_plan
from lassoband.tables import from_arrays
from lassoband_schemas.scans import ScanAnalysis

RNG = np.random.default_rng(0)
X, Y = RNG.standard_normal((200, 2000)), RNG.standard_normal((200, 6400))


@pytest.mark.parametrize(
    ("responses", "fields"),
    [
        (np.where(Y > 2.5, np.nan, Y), {}),
        (1.0 * (Y > 0), {}),
        (Y.round() ** 2, {"model": "poisson"}),
    ],
    ids=["blanks", "logistic", "poisson"],
)
def test_responses_that_share_no_work_come_in_smaller_blocks(responses, fields):
    analysis = ScanAnalysis.parse({"methods": ["desparsified"]})
    shared = make_plan(from_arrays(X), from_arrays(Y), analysis)
    alone = make_plan(from_arrays(X), from_arrays(responses), analysis.model_copy(update=fields))
    assert shared.block_size == 100
    assert alone.block_size * analysis.method.seconds(X.size, 2000) < 12
    assert alone.seconds > 10 * shared.seconds
