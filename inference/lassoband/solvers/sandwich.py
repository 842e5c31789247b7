"""Which variance is reported, and what clusters do to a fit's degrees of freedom."""

from enum import Enum

import numpy as np
from scipy.sparse import csr_array

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.response import Response
from lassoband.families import family_of, is_crowded
from lassoband_schemas.errors import InputError

_LONG = 5000  # rows


class Errors(Enum):
    """Which variance is reported. A result records the value, and its paragraph says it."""

    CLASSICAL = "classical variances"
    ROBUST = "sandwich variances, guarded by a working model where few units carry an estimate"
    LARGER = "the larger of a working model's variance and the sandwich's"


def choose_errors(response: Response, robust: bool | None, fitted: int | None = None) -> Errors:
    """What the option `robust` comes to. By default, the model's own errors where they suffice.

    In one fit of `fitted` columns, the sandwich may also lower a variance. A crowded fit is the
    exception: near separation its residuals vanish, and the sandwich with them.
    """
    needs = "cluster" if response.cluster is not None else None
    needs = needs or ("weights" if response.weights is not None else None)
    if robust is False and needs:
        raise InputError(f"robust: false asks for classical errors, which cannot honour {needs}.")
    if robust or (needs and fitted is not None and not is_crowded(response, fitted)):
        return Errors.ROBUST
    is_larger = robust is None and (needs or family_of(response).has_wild_rows)
    return Errors.LARGER if is_larger else Errors.CLASSICAL


def sum_clusters(terms: Floats, cluster: Indices) -> Floats:
    """(estimates, clusters) the sums of `terms` (estimates, n) within each cluster."""
    if (n := len(cluster)) > _LONG and terms.ndim == 2 and len(terms):  # spares a transposed copy
        return np.array([np.bincount(cluster, own) for own in terms])
    return (csr_array((np.ones(n), (cluster, np.arange(n)))) @ terms.T).T


def estimate_design_effect(design: Design, y: Floats | None = None) -> float:
    """How many rows tell as much about a typical column as one independent row would.

    The column is to explain `y`, which by default is what the forced ones leave of the response.
    """
    if design.p == design.n_forced:
        return 1.0
    effects = (_design_effect(design, y, own) for own in design.response.clusterings)
    return max(effects, default=1.0)


def design_effect_of(linear: Design, original: Design) -> float:
    """That of the clusters and the weights together. `linear` stands in for the `original`."""
    weights = original.response.weights
    unequal = 1.0 if weights is None else float(np.mean(weights**2))  # Kish's effect of weighting
    return min(estimate_design_effect(linear) * unequal, max(1.0, linear.df / 4))


def _design_effect(design: Design, y: Floats | None, cluster: Indices) -> float:
    predictors, together, apart = design.predictors, 0.0, 0.0
    y = design.free_y if y is None else y
    for at in predictors.blocks(design.n_forced):
        terms = predictors.without_forced(predictors.columns(at)) * y
        together += np.square(sum_clusters(terms, cluster)).sum()
        apart += np.square(terms).sum()
    # Absorbed effects and forced columns use up rows, and as far as they differ between clusters,
    # whole clusters.
    sizes, forced = np.bincount(cluster), sum_clusters(predictors.forced_basis.T, cluster)
    used = predictors.taken(cluster).of_means + np.sum(np.square(forced) / sizes)
    left = max(len(sizes) - used, 2.0)
    together *= (design.df + 1) / design.n * len(sizes) / left
    most = max(1.0, design.df / (left - 1))
    return float(np.clip(together / apart, 1.0, most))


def spare_rows(df: Floats | float, chosen: Floats | int, design_effect: float) -> Floats:
    """What is left of `df` when each of the `chosen` free columns uses `design_effect` rows."""
    return np.maximum(df - (design_effect - 1) * chosen, design_effect)


def reference_df(response: Response, residual_df: Floats | float) -> Floats:
    """Degrees of freedom for t quantiles: with clusters, at most one fewer than their number."""
    return np.minimum(residual_df, np.inf if response.cluster is None else response.units - 1)
