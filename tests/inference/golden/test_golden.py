"""Every method still gives its stored answers."""

import numpy as np
import pytest

from lassoband_schemas.options import METHODS
from tests.inference.golden.cases import CASES, answer, stored

# On another processor, rounding can send a Markov chain down another path.
SAMPLERS = {"model_averaged", "bayesian_lasso"}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("method", METHODS)
def test_gives_the_stored_answers(case, method):
    found, expected = answer(case, method), np.array(stored(case, method))
    typical_width = np.max(expected[:, 2] - expected[:, 1])
    tolerance = 0.2 * typical_width if method in SAMPLERS else 1e-6
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)
