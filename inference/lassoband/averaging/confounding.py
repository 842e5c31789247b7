"""What stands beside a treatment, so that many modest confounders do not bias its coefficient.

The treatment d is regressed on the other columns with a sparse part and a Gaussian background.
The sparse part gives its neighbours. The background's fitted values are the expected confounding
given d, and enter every fit as a covariate. All of this depends on X alone.
"""

from dataclasses import dataclass

import numpy as np

from lassoband.averaging.draws import stack_padded
from lassoband.averaging.greedy import Search, best_supports
from lassoband.averaging.tuning import Tuning
from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.predictors import Predictors, project_off
from lassoband.core.run import Run
from lassoband.core.tolerances import SPANNED
from lassoband.solvers.column_search import column_paths
from lassoband.solvers.sandwich import estimate_design_effect
from lassoband.solvers.selection import Selection, weighted_squares
from lassoband.solvers.spectrum import spectrum_of_columns

# The background's size h, as the share h/(1 + h) of d's variance. The prior puts 3/4 on none.
_SHARES = np.append(0, np.linspace(0.04, 0.96, 13))
_SIZES = _SHARES / (1 - _SHARES)
_LOG_PRIOR = np.log(np.append(3.0, np.full(13, 1 / 13)))
_VARIANTS = 16  # quantiles of the posterior of h, which the draws take in turn


@dataclass(frozen=True)
class Confounding:
    neighbours: Indices  # (variants, slots) padded with −1; p + c stands for covariate c
    covariates: Floats  # (c, n)


def find_confounding(
    design: Design, column: int, largest: int, tuning: Tuning, run: Run
) -> Confounding:
    """Treatments that nearly determine one another share what stands beside them.

    A treatment and its product with age do. Given the product, little of the treatment is left to
    show its confounders. So each is regressed beside only those that come before it.
    """
    family = _entangled(design, tuning)
    if column not in family:
        return _of_column(design, column, family[:0], largest, tuning, run)
    lists, covariates = [], np.empty((0, design.n))
    for at, own in enumerate(run.parts([1] * len(family))):
        found = _of_column(design, int(family[at]), family[at:], largest, tuning, own)
        lists.append(found.neighbours + len(covariates) * (found.neighbours >= design.p))
        covariates = np.vstack([covariates, found.covariates])
        largest = max(largest - found.neighbours.shape[1], 1)
    neighbours = np.hstack(lists)
    padding_last = np.argsort(neighbours < 0, axis=1, kind="stable")
    return Confounding(np.take_along_axis(neighbours, padding_last, axis=1), covariates)


def _entangled(design: Design, tuning: Tuning) -> Indices:
    columns = design.columns(design.treatments)
    left = 1 / np.diag(np.linalg.inv(columns @ columns.T / design.n))
    return design.treatments[left < 1 - tuning.near_copy]


def _of_column(
    design: Design, column: int, later: Indices, largest: int, tuning: Tuning, run: Run
) -> Confounding:
    """A column that is not named in `treatments` gets a covariate only on clear evidence."""
    predictors, is_named = design.predictors, column in design.treatments

    def compute() -> Confounding:
        spectrum, q, p = (
            spectrum_of_columns(predictors, tuning.near_copy, run),
            predictors.n_forced,
            predictors.p,
        )
        (own,), is_free = spectrum.exact(np.array([column])), column >= q
        forced = np.setdiff1d(np.arange(q), np.append(later, column))
        variances = _variances(spectrum.values)
        if not is_named and (q > tuning.many_forced or predictors.screened):
            variances = variances[:1]
        own_share = (
            _SIZES * spectrum.shares[column]
        )  # K holds a free column, which cannot predict itself
        selection = Selection(
            spectrum.rotated[q:p],
            own,
            spectrum.exact(forced),
            1 / variances,
            lambda chosen: spectrum.exact(q + chosen),
        )
        selection.bar(np.array([column - q] * is_free, np.int64))
        df = predictors.n_left - 1 - len(forced)
        effect = _design_effect(design, column, forced)
        size = min(round(largest / effect), _units(design, column) // 3)
        size = min(max(size, 1), p - q - is_free)
        search = Search(df, size, effect, own_share)
        scores, supports = best_supports(selection, variances, search, tuning, run)
        most, most_in_doubt = tuning.most_inflation
        if 2 * (scores.max() - scores[0]) < tuning.least_evidence:
            most = most_in_doubt if is_named else 1.0
        scores[1:][
            _inflation(own, variances[1:], own_share[1 : len(scores)]) > most / effect
        ] = -np.inf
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
            # Sparse columns can add up to the treatment exactly. The list stops short of that.
            total = np.square(roots * own).sum()
            left = total - np.square(roots * own @ basis).cumsum()[len(forced) :]
            neighbours = neighbours[: np.count_nonzero(left > SPANNED * total)]
            whitened = project_off(roots * own, basis[:, : len(forced) + len(neighbours)])
            unexplained = roots * whitened / (1 - own_share[shape] * (whitened @ whitened))
            # Only the background's part of the fit, so that it holds nothing of another treatment.
            of_own = own_share[shape] * (own @ unexplained) * own
            covariates[at] = spectrum.vectors @ ((variances[shape] - 1) * unexplained - of_own)
            lists.append(np.append(neighbours, p + at if shape else -1)[None])
        return Confounding(stack_padded(lists)[variants], covariates)

    return predictors.memo.get(
        f"confounding of {column}", compute, later, largest, is_named, tuning, design.cluster
    )


def _design_effect(design: Design, column: int, forced: Indices) -> float:
    """That of the treatment's own regression. What clusters share is easy to fit by chance."""
    if design.cluster is None:
        return 1.0
    left = project_off(design.columns(column), np.linalg.qr(design.columns(forced).T)[0])
    return estimate_design_effect(design, left)


def _units(design: Design, column: int) -> int:
    """The clusters, if the column is constant within them, and otherwise the rows."""
    if (cluster := design.cluster) is None:
        return design.n
    values = design.columns(column)
    means = np.bincount(cluster, values) / np.bincount(cluster)
    return design.response.units if np.allclose(values, means[cluster]) else design.n


def unusually_predictable(predictors: Predictors, tuning: Tuning, run: Run) -> Indices:
    """The few free columns that others predict far better than they do the usual column.

    One that has a near copy needs only its neighbours.
    """
    if predictors.screened:  # columns that were kept for the response would predict that response
        return np.arange(0)

    def compute() -> Indices:
        spectrum, q, p = (
            spectrum_of_columns(predictors, tuning.near_copy, run),
            predictors.n_forced,
            predictors.p,
        )
        variances = _variances(spectrum.values)
        rss = weighted_squares(spectrum.rotated[q:p], 1 / variances).T.astype(float)
        kept = (1 - np.outer(spectrum.shares[q:], _SIZES) * rss).clip(1e-12)
        misfit = np.log(variances).sum(axis=1) + np.log(kept)
        misfit += (predictors.n_left - 1) * np.log(rss / kept)
        evidence = misfit[:, 0] - misfit.min(axis=1)
        examined, most = tuning.unnamed
        leading = np.argsort(-evidence, kind="stable")[:examined]
        bar = tuning.unusual_evidence + 2 * np.quantile(evidence, 0.75)
        columns = q + leading[evidence[leading] > bar]
        nearest = column_paths(predictors, columns, run.part(0, 0)).gains[:, 0]
        return columns[nearest < tuning.near_copy][:most]

    return predictors.memo.get("unusually predictable", compute, tuning)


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
