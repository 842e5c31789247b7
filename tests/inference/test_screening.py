"""The path for a large X, against generalised least squares and against the dense path."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import lassoband
from benchmarks.genomes.simulated import write_genome
from lassoband import plots
from lassoband.core.axes import AlongAxes, LeadingAxes
from lassoband.core.compact import Compact
from lassoband.core.predictors import Predictors, standardise
from lassoband.genotypes.storage import TwoBits, pack
from lassoband.preparation.flanks import fill_from_flanks
from lassoband.reporting.results import tidy
from lassoband.screening import neighbours
from lassoband.screening.kinship import find_kinship
from lassoband.solvers.spectrum import shares_of_kinship
from lassoband_schemas.errors import InputError, LimitError
from lassoband_schemas.limits import limits

N, LOCI = 300, ["rs110", "rs1310"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    bed = write_genome(tmp_path_factory.mktemp("genome") / "g", N, 2100, chromosomes=4, siblings=5)
    genotypes, rng = lassoband.read_table(bed), np.random.default_rng(1)
    X, age = genotypes.to_frame(), rng.standard_normal(N)
    y = X[LOCI] @ [1.6, -1.6] + X @ rng.normal(0, 0.03, 2100) + age + rng.normal(0, 0.8, N)
    return genotypes, pd.DataFrame({"y": y, "age": age})


@pytest.fixture
def screening(monkeypatch):
    monkeypatch.setattr(limits(), "max_cells", 500_000)


def fit(study, *method, **keywords):
    return lassoband.intervals(
        study[0], "y", *method, traits=study[1], adjust_for="age", **keywords
    )


def test_each_test_is_least_squares_without_its_own_chromosome(study, monkeypatch):
    X, (genotypes, traits) = study[0].to_frame(), study
    monkeypatch.setattr(limits(), "max_dense_genotypes", 1)
    found = fit(study, "marginal")
    X = X.loc[:, X.std() > 0]
    Z, share = standardise(X.to_numpy())[0], found.diagnostics["kinship_share"]
    weights = shares_of_kinship(Predictors(Z), 0.5)
    weights *= (genotypes.markers.loc[X.columns, "chromosome"] != "1").to_numpy()
    covariance = share * (Z.T * weights / weights.sum()) @ Z + (1 - share) * np.eye(N)
    from statsmodels.api import GLS

    assert share > 0.2
    for name in "rs110", "rs400":
        columns = np.column_stack([X[name], traits["age"], np.ones(N)])
        gls = GLS(traits["y"].to_numpy(), columns, covariance).fit()
        expected = [gls.params[0], gls.bse[0], gls.pvalues[0], *gls.conf_int()[0]]
        own = found.table.loc[name, ["estimate", "std_error", "p_value", "lower", "upper"]]
        np.testing.assert_allclose(own.to_numpy(float), expected, rtol=2e-3)


def test_both_paths_give_the_same_signals(study, monkeypatch):
    dense = fit(study, targets=[*LOCI, "rs2000"])
    monkeypatch.setattr(limits(), "max_cells", 500_000)
    shares = []
    screened = fit(study, targets="rs2000", exclude="rs19*", progress=shares.append)
    assert shares == sorted(shares) and np.diff(shares).max() < 0.3
    assert set(screened.signals.index) == set(dense.signals.index)
    assert all(set(LOCI) & set(columns) for columns in screened.signals["columns"])
    moved = (screened.signals["estimate"] - dense.signals["estimate"]) / dense.signals["std_error"]
    assert len(moved) == 2 and moved.abs().max() < 0.3

    table = screened.table
    assert len(table) == screened.result.p == 2100 - 111 + 1 == len(tidy(screened.result))
    assert table.loc["rs2000", "status"] == "ok" and table.index[1:3].tolist() == ["rs0", "rs1"]
    rest = table[table["status"] == "screened"]
    assert (
        len(rest) > 1000 and rest["lower"].isna().all() and rest["marginal_p_value"].notna().all()
    )
    least = table.loc[table["p_value"].idxmin()]
    assert least["p_adjusted"] / least["p_value"] > 1900  # Holm's correction counts them all
    for kind in "manhattan", "qq", "region":
        assert b"each column alone" in plots.render(screened.plot(kind), "svg")
    with pytest.raises(InputError, match="no such signal"):
        screened.plot("region", signal="rs2000")


@pytest.mark.parametrize("method", ["model_averaged", "marginal"])
def test_a_scan_screens_each_response_as_a_single_fit_does(study, screening, monkeypatch, method):
    genotypes, traits = study[0], study[1].assign(flat=1.0, ill=1.0 * (study[1]["y"] > 0))
    traits["gappy"] = traits["y"].where(np.arange(N) > 20)
    with monkeypatch.context() as patch:
        patch.setattr("lassoband.screening.find_kinship", counted := Mock(wraps=find_kinship))
        precise = {"mc_tolerance": 0.1} if method == "model_averaged" else {}
        scan = lassoband.scan(
            genotypes, traits, method, adjust_for="age", keep_below=0.5, **precise
        )
    assert counted.call_count == 2 and list(scan.errors) == ["flat"]
    assert scan.result.p == 2101 and 5500 < scan.result.n_tests < 3 * 2101
    for response in "y", "ill", "gappy":
        alone = lassoband.intervals(genotypes, response, method, traits=traits, adjust_for="age")
        expected = alone.table.query("p_value <= 0.5")[["estimate", "lower", "p_value"]]
        pd.testing.assert_frame_equal(
            scan.table.loc[response, [*expected]], expected, check_like=True
        )
        if precise:
            own = scan.signals[scan.signals["response"] == response]
            assert own["start"].tolist() == alone.signals["start"].tolist() != []
    named = lassoband.scan(genotypes, traits[["y"]], method, targets="rs200*", keep_below=1)
    assert len(named.table) == 11 and named.table["status"].ne("screened").all()


@pytest.mark.parametrize("as_sparse", [False, True])
def test_a_screened_interval_has_the_neighbours_of_a_dense_one(study, monkeypatch, as_sparse):
    """No pool may hold all the columns, so they are sought nearby or by their correlations."""
    y, X = study[1]["y"].to_numpy(), study[0]
    X = sparse.csr_array(X.to_frame().to_numpy()) if as_sparse else X
    with monkeypatch.context() as patch:
        patch.setattr(limits(), "max_cells", 500_000)
        patch.setattr(neighbours, "_POOL_CELLS", 100_000)
        screened = lassoband.intervals(X, y).table["std_error"].dropna()
    dense = lassoband.intervals(X, y, targets=screened.index.tolist()).table["std_error"]
    ratios = (screened / dense).dropna()
    assert len(ratios) > 100 and ratios.quantile(0.1) > 0.85 and ratios.quantile(0.9) < 1.15


def test_covariates_that_nearly_separate_the_cases_give_no_finding(screening):
    rng = np.random.default_rng(0)
    X, y = sparse.random_array((120, 5000), density=0.5, rng=rng), np.arange(120) < 6
    covariates = [f"x{at + 1}" for at in range(20)]
    assert lassoband.intervals(X, y, "marginal", adjust_for=covariates).table.p_value.min() > 1e-4


def test_noise_gives_no_signal_among_the_columns_that_were_picked_for_it(study, screening):
    for seed in range(2):
        noise = np.random.default_rng(seed).standard_normal(N)
        found = lassoband.intervals(study[0], noise if seed else noise > 1)
        assert found.signals.empty and found.diagnostics["mean_support_size"] < 2


def test_a_sparse_matrix_has_the_tests_of_the_dense_one(monkeypatch):
    rng = np.random.default_rng(0)
    X = sparse.random_array((400, 1500), density=0.1, format="csr", rng=rng)
    y = 4 * X[:, [5]].toarray()[:, 0] + rng.standard_normal(400)
    dense = lassoband.intervals(X, y, "marginal", robust=False, adjust_for="x1").table
    monkeypatch.setattr(limits(), "max_cells", 500_000)
    alone = lassoband.intervals(X, y, "marginal", adjust_for="x1").table
    fields = ["estimate", "std_error"]
    pd.testing.assert_frame_equal(alone[fields], dense[fields].drop("x1"), rtol=1e-6)
    assert lassoband.intervals(X, y).signals.index.tolist() == ["x6"]


def test_leading_axes_stand_for_the_matrix_that_they_describe():
    rng = np.random.default_rng(0)
    vectors = np.linalg.qr(np.column_stack([np.ones(30), rng.standard_normal((30, 2))]))[0][:, 1:]
    axes, rows = LeadingAxes.of(np.array([4.0, 12.5]), vectors), rng.standard_normal((3, 30))
    kinship = 0.5 * (np.eye(30) - 1 / 30) + vectors * [3.5, 12] @ vectors.T
    np.testing.assert_allclose(rows @ AlongAxes(axes, axes.values), rows @ kinship)
    np.testing.assert_allclose(axes.diagonal(axes.values), np.diag(kinship), rtol=1e-5)


@pytest.mark.parametrize("has_cases", [False, True])
def test_the_leading_axes_allow_for_a_hidden_factor(screening, monkeypatch, has_cases):
    monkeypatch.setattr("lassoband.screening._MOST_SPARSE_ROWS", 100)
    rng, group = np.random.default_rng(0), np.arange(600) % 2
    X = sparse.csr_array(1.0 * (rng.random((600, 1000)) < rng.uniform(0, 0.3, (2, 1000))[group]))
    y = 1.5 * group + 2.5 * X[:, [4]].toarray()[:, 0] + rng.standard_normal(600)
    y = y > 1 if has_cases else y
    fit = lassoband.intervals(X, y)
    assert lassoband.intervals(X, y, "marginal").diagnostics["genomic_inflation"] > 2
    assert 0.8 < fit.diagnostics["genomic_inflation"] < 1.2
    assert fit.signals.index.tolist() == ["x5"]


def test_few_cases_do_not_give_a_rare_column_too_small_a_p_value(screening):
    """The oracle is Fisher's exact test. The normal tail of the first column is 10⁻¹³."""
    y, X = np.arange(2000) < 100, sparse.lil_array((2000, 300))
    X[97:100, 0], X[92:112, 1] = 1, 1
    table = lassoband.intervals(X.tocsr(), y, "marginal").table
    exact = stats.hypergeom.sf([2, 7], 2000, 100, [3, 20])
    ratios = table["p_value"].to_numpy()[:2] / exact
    assert (ratios > 0.1).all() and (ratios < 10).all()
    assert table["status"].iloc[2] == "constant"


def test_a_missing_call_is_filled_from_the_marker_beside_it():
    codes = np.random.default_rng(0).choice([0, 2, 3], (30, 200))
    codes[11], truth = codes[10], np.array([2, 0, 1, 0])[codes[10, :20]]
    codes[11, :20] = 1
    compact = Compact(TwoBits(pack(codes), np.arange(200)), pd.DataFrame())
    counts = compact.matrix.read(np.array([11])).T
    fill_from_flanks(counts, compact, np.array([11]))
    np.testing.assert_allclose(counts[:20, 0], truth, atol=0.03)


@pytest.mark.parametrize(
    ("keywords", "said"),
    [({"method": "desparsified"}, "the method desparsified"), ({"cluster": "FID"}, "cluster")],
)
def test_what_a_screen_cannot_do_is_named(study, screening, keywords, said):
    with pytest.raises(LimitError, match=f"LASSOBAND_MAX_CELLS.*with {said}"):
        fit(study, **keywords)
