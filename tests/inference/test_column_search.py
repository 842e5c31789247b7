"""The searches among columns, beside plain least squares in double precision."""

import numpy as np
import pytest

import lassoband
from lassoband.averaging.greedy import Search, best_supports
from lassoband.averaging.tuning import TUNING
from lassoband.core.predictors import Predictors, standardise
from lassoband.core.run import Run
from lassoband.preparation import columns as columns_module
from lassoband.preparation.identifiability import find_relations
from lassoband.solvers.forward import ForwardSearch
from lassoband.solvers.selection import Selection
from lassoband.solvers.spectrum import spectrum_of


def quiet():
    return Run(np.random.default_rng(0))


def forward_selection(Xt, y, forced, steps, barred=()):
    """The columns chosen, and their squared partial correlations."""
    chosen, gains = [], []
    for _ in range(steps):
        basis = np.linalg.qr(np.vstack([forced, Xt[chosen]]).T)[0]
        left, residual = Xt - Xt @ basis @ basis.T, y - basis @ (y @ basis)
        scores = (left @ residual) ** 2 / np.vecdot(left, left).clip(1e-9) / (residual @ residual)
        scores[[*chosen, *barred]] = 0
        chosen.append(int(scores.argmax()))
        gains.append(scores.max())
    return chosen, gains


@pytest.mark.parametrize("count", [5, 130, 698], ids=["double", "rows as needed", "all pairs"])
def test_paths_are_those_of_forward_selection(count):
    rng = np.random.default_rng(count)
    Xt = standardise(rng.normal(size=(40, 700)) + rng.normal(size=(40, 1)))[0]
    starts = 2 + rng.permutation(698)[:count]
    search = ForwardSearch(Xt, Predictors(Xt, 2).forced_basis)
    paths = search.paths(starts, np.zeros(4), barred=np.arange(50))
    for at, start in enumerate(starts[:20]):
        columns, gains = forward_selection(Xt, Xt[start], Xt[:2], 4, [start, *range(50)])
        assert paths.columns[at].tolist() == columns
        np.testing.assert_allclose(paths.gains[at], gains, rtol=1e-9)


def test_tied_markers_are_chosen_alike_for_few_targets_and_for_all():
    rng = np.random.default_rng(1)
    Xt = standardise(np.unique(rng.integers(0, 2, (24, 300)), axis=1))[0]
    search, gains = ForwardSearch(Xt, np.empty((24, 0))), np.zeros(3)
    every, few = search.paths(np.arange(len(Xt)), gains), search.paths(np.arange(40), gains)
    np.testing.assert_array_equal(every.columns[:40], few.columns)


def test_relations_are_found_across_panels():
    X = np.random.default_rng(2).normal(size=(400, 150))
    X[:, 60], X[:, 149] = X[:, 3] - X[:, 59], X[:, 0] + X[:, 61] + 0.01 * X[:, 148]
    found = find_relations(standardise(X)[0], np.ones(150, bool), np.zeros(150, bool), quiet())
    assert found.sets == [[60, 3, 59], [149, 0, 61, 148]]


def test_rounded_candidates_find_effects_of_very_different_sizes():
    rng = np.random.default_rng(3)
    Xt = standardise(rng.normal(size=(60, 200)))[0]
    y = np.array([1e7, 1e4, 1]) @ Xt[[7, 90, 31]] + rng.normal(size=60) / 2
    spectrum = spectrum_of(Predictors(Xt), 0.5, quiet())
    assert spectrum.rotated.dtype == np.float32
    np.testing.assert_allclose(spectrum.exact(np.arange(200)), spectrum.rotated, atol=1e-4)
    rotated_y = (y - y.mean()) @ spectrum.vectors
    variances = 1 + np.outer([0, 1], spectrum.values)
    selection = Selection(
        spectrum.rotated, rotated_y, np.empty((0, 60)), 1 / variances, spectrum.exact
    )
    for support in best_supports(selection, variances, Search(59, 10), TUNING, quiet())[1]:
        assert support.tolist() == [7, 90, 31]


@pytest.mark.parametrize("method", ["model_averaged", "desparsified"])
def test_columns_that_are_standardised_on_demand_give_the_same_fit(method, monkeypatch):
    table = lassoband.example_table()
    table = table.assign(gene_003=table.gene_003 + 1e6, copy=-table.gene_004)
    request = {"adjust_for": "gene_100", "groups": {"g": "gene_02*"}, "weights": np.arange(80) + 40}
    kept = lassoband.intervals(table, "y", method, **request)
    monkeypatch.setattr(columns_module, "_MOST_KEPT_CELLS", 0)
    read = lassoband.intervals(table, "y", method, **request)
    np.testing.assert_allclose(read.table.upper, kept.table.upper, atol=1e-6)
    np.testing.assert_allclose(read.groups.p_value, kept.groups.p_value, rtol=1e-4)


def test_weighted_selections_are_those_of_forward_selection():
    rng = np.random.default_rng(4)
    Xt, y, weights = rng.normal(size=(60, 30)), rng.normal(size=30), rng.lognormal(size=(3, 30))
    selection, paths = Selection(Xt, y, Xt[:2], weights), []
    selection.bar(np.arange(10))
    for _ in range(6):
        paths.append(selection.best())
        selection.add(paths[-1])
    for path, root in zip(np.transpose(paths), np.sqrt(weights), strict=True):
        expected, _ = forward_selection(Xt * root, y * root, Xt[:2] * root, 6, [*range(10)])
        assert path.tolist() == expected
