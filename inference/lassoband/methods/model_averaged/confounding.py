"""What stands beside a treatment, so that many modest confounders do not bias its coefficient.

The treatment d is regressed on the other columns with a sparse part and a Gaussian background.
The sparse part gives its neighbours. The background's fitted values are the expected confounding
given d, and enter every fit as a covariate. All of this depends on X alone.
"""

from dataclasses import dataclass

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.predictors import Predictors, project_off
from lassoband.core.run import Run
from lassoband.methods.model_averaged.draws import stack_padded
from lassoband.solvers.column_search import MOST_NEIGHBOURS, column_paths
from lassoband.solvers.greedy import Search, best_supports, weighted_squares
from lassoband.solvers.spectrum import spectrum_of_columns

# The background's size h, as the share h/(1 + h) of d's variance. The prior puts 3/4 on none.
_SHARES = np.append(0, np.linspace(0.04, 0.96, 13))
_SIZES = _SHARES / (1 - _SHARES)
_LOG_PRIOR = np.log(np.append(3.0, np.full(13, 1 / 13)))
_VARIANTS = 16  # quantiles of the posterior of h, which the draws take in turn

# Twice the log likelihood ratio, for a background against none, that counts as clear evidence.
_LEAST_EVIDENCE = 6.0
# A free column is unusually predictable if it passes this plus twice the columns' upper quartile.
# About one independent column in a thousand does, and its interval is then twice as wide.
_UNUSUAL_EVIDENCE = 9.0
# How many times a covariate may multiply the treatment's variance, with and without clear evidence.
# With far more columns than rows, any covariate is nearly the treatment itself.
_MOST_INFLATION, _MOST_INFLATION_IN_DOUBT = 100.0, 10.0
_MANY_FORCED = 24  # beyond so many covariates, as in a category of sites, each gets only neighbours
_CANDIDATES, _MOST_UNNAMED = 32, 8
_MOSTLY_NEIGHBOURS = 0.4  # a column of which its neighbours explain more needs only them


@dataclass(frozen=True)
class Confounding:
    neighbours: Indices  # (variants, slots) padded with −1; p + c stands for covariate c
    covariates: Floats  # (c, n)


def find_confounding(
    predictors: Predictors, column: int, largest: int, is_named: bool, run: Run
) -> Confounding:
    """A column that is not named in `treatments` gets a covariate only on clear evidence."""

    def compute() -> Confounding:
        spectrum, q, p = spectrum_of_columns(predictors, run), predictors.n_forced, predictors.p
        (own,), is_free = spectrum.exact(np.array([column])), column >= q
        forced, variances = np.setdiff1d(np.arange(q), column), _variances(spectrum.values)
        if not is_named and q > _MANY_FORCED:
            variances = variances[:1]
        own_share = _SIZES / (p - q) * is_free  # K holds a free column, which cannot predict itself
        search = Search(
            spectrum.rotated[q:p],
            lambda chosen: spectrum.exact(q + chosen),
            own,
            spectrum.exact(forced),
            df=predictors.n - 1 - len(forced),
            largest=min(largest, p - q - is_free),
            barred=np.array([column - q] * is_free, np.int64),
            own_share=own_share,
        )
        scores, supports = best_supports(search, variances, run)
        most = _MOST_INFLATION
        if 2 * (scores.max() - scores[0]) < _LEAST_EVIDENCE:
            most = _MOST_INFLATION_IN_DOUBT if is_named else 1.0
        scores[1:][_inflation(own, variances[1:], own_share[1 : len(scores)]) > most] = -np.inf
        scores += _LOG_PRIOR[: len(scores)]
        posterior = np.cumsum(np.exp(scores - scores.max()))
        quantiles = (np.arange(_VARIANTS) + 0.5) / _VARIANTS
        drawn, variants = np.unique(
            np.searchsorted(posterior, quantiles * posterior[-1]), return_inverse=True
        )
        lists, covariates = [], np.zeros((len(drawn), predictors.n))
        for at, shape in enumerate(drawn):
            roots, neighbours = variances[shape] ** -0.5, q + supports[shape]
            basis = np.linalg.qr((spectrum.exact(np.append(forced, neighbours)) * roots).T)[0]
            whitened = project_off(roots * own, basis)
            unexplained = roots * whitened / (1 - own_share[shape] * (whitened @ whitened))
            covariates[at] = predictors.Xt[column] - spectrum.vectors @ unexplained
            lists.append(np.append(neighbours, p + at if shape else -1)[None])
        return Confounding(stack_padded(lists)[variants], covariates)

    return predictors.memo.get(f"confounding of {column}", compute, largest, is_named)


def unusually_predictable(predictors: Predictors, run: Run) -> Indices:
    """The few free columns that many others predict far better than they do the usual column."""

    def compute() -> Indices:
        spectrum, q, p = spectrum_of_columns(predictors, run), predictors.n_forced, predictors.p
        variances = _variances(spectrum.values)
        rss = weighted_squares(spectrum.rotated[q:p], 1 / variances).T.astype(float)
        kept = (1 - _SIZES / (p - q) * rss).clip(1e-12)
        misfit = np.log(variances).sum(axis=1) + np.log(kept)
        misfit += (predictors.n - 1) * np.log(rss / kept)
        evidence = misfit[:, 0] - misfit.min(axis=1)
        leading = np.argsort(-evidence, kind="stable")[:_CANDIDATES]
        columns = (
            q + leading[evidence[leading] > _UNUSUAL_EVIDENCE + 2 * np.quantile(evidence, 0.75)]
        )
        gains = column_paths(predictors, columns, run.part(0, 0)).gains[:, :MOST_NEIGHBOURS]
        return columns[1 - np.prod(1 - gains, axis=1) < _MOSTLY_NEIGHBOURS][:_MOST_UNNAMED]

    return predictors.memo.get("unusually predictable", compute)


def _inflation(column: Floats, variances: Floats, own_share: Floats) -> Floats:
    """For each size of the background, 1/(1 − r²) between a rotated column and its covariate."""
    kept = 1 - own_share * (np.square(column) / variances).sum(axis=1)
    covariates = column - column / variances / kept[:, None]
    explained = (
        np.square(covariates @ column) / np.vecdot(covariates, covariates) / (column @ column)
    )
    return 1 / (1 - explained).clip(1e-12)


def _variances(eigenvalues: Floats) -> Floats:
    return 1 + np.outer(_SIZES, eigenvalues)
