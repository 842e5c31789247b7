"""What a result says about itself: what was fitted, what is significant, and what to doubt."""

import numpy as np
import pandas as pd
import pytest

import lassoband
from tests.inference.lasso_cases import correlated

OTHERS = [
    "desparsified",
    {"name": "bayesian_lasso", "draws": 200},
    {"name": "adaptive_residual", "resamples": 100},
    {"name": "adaptive_perturbation", "resamples": 100},
]
ALTERNATING = (5, -4, 3, -2, 1)


def test_a_result_says_what_was_fitted():
    X, y = correlated(60, 8)
    table = pd.DataFrame(X).add_prefix("g").assign(mass=y, diet=list("abc") * 20)
    table = table.assign(cage=np.arange(60) // 5)
    table.loc[7, "g2"] = np.nan
    method = {"name": "desparsified", "correction": "bh"}
    fields = {"adjust_for": ["diet", "g7"], "cluster": "cage", "missing": "drop_rows", "seed": 42}
    both = lassoband.compare(table, "mass", ["model_averaged", method], level=0.9, **fields)
    assert (both.result.adjust_for, both.result.cluster) == (["g7", "diet"], "cage")
    fit = both["desparsified"]
    for fact in ("mass", "59 observations", "left out 1", "g7 and diet", "cage", "90%", "seed 42"):
        assert fact in fit.methods_paragraph
    assert "one fit of all the predictors" in both["model_averaged"].methods_paragraph
    assert "Benjamini" in fit.methods_paragraph and "Holm" not in fit.methods_paragraph
    assert "Holm" in both.methods_paragraph == both.result.methods_paragraph
    assert "adjusted for g7 and diet; clustered by cage" in repr(fit)


def test_only_an_adjusted_p_makes_a_finding_significant():
    comparison = lassoband.compare(*correlated(60, 80, rho=0), OTHERS)
    assert comparison["adaptive_residual"].table.lower["x1"] > 0
    assert len(comparison.findings.selected_by["x1"]) == 4
    assert comparison.findings.significant_in["x1"] == ["desparsified"]
    for author in ("van de Geer", "Park and Casella", "Zou", "Das"):
        assert author in comparison.methods_paragraph


@pytest.mark.parametrize(
    ("n", "p", "rho", "beta", "warned"),
    [
        (100, 200, 0.9, ALTERNATING, [True, True, True, True]),
        (100, 200, 0.55, ALTERNATING, [True, False, True, True]),
        (100, 200, 0.55, (1, 1, 1), [True, False, False, False]),
        (100, 200, 0.0, ALTERNATING, [False] * 4),
        (15, 300, 0.0, (3,), [False] * 4),
        (300, 20, 0.9, ALTERNATING, [False] * 4),
    ],
)
def test_a_method_warns_on_the_designs_where_studies_show_it_failing(n, p, rho, beta, warned):
    fits = lassoband.compare(*correlated(n, p, beta, rho), OTHERS).fits.values()
    assert [fit.warning is not None for fit in fits] == warned
    assert ["Warning: " in repr(fit) for fit in fits] == warned


def test_the_default_method_does_not_warn():
    fit = lassoband.intervals(*correlated(50, 60, ALTERNATING, 0.9), targets="x1")
    assert fit.warning is None
    assert "model averaging" in fit.methods_paragraph
