"""How much the data say about an estimate: its variance, and the degrees of freedom of that.

Under every model, an estimate's error is about Σ aᵢeᵢ, where a is its influence vector and e the
noise. There are two ways to measure its variance.

- The working model in `noise` pools all rows. It is precise, but only if that model holds.
- The sandwich squares each unit's own term, where a unit is a cluster or else a row. It needs no
  model, but collapses when a few units carry the estimate, since the fit then absorbs their noise.

So the sandwich is scaled to be unbiased under the working model, and gets Satterthwaite's degrees
of freedom (Bell and McCaffrey 2002). It can always raise the working model's variance. It can lower
it only as far as those degrees of freedom allow, and from `_AMPLE_DF` on it stands alone.
"""

from dataclasses import dataclass, replace

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.core.response import Response
from lassoband.families import family_of
from lassoband.solvers.noise import Noise
from lassoband.solvers.sandwich import Errors, sum_clusters

_AMPLE_DF = 50.0  # a standard error with so many is good to a tenth
_HARMLESS_LOAD, _HIGHEST_LOAD = 0.04, 0.7  # columns for each row; see `overfitting`
_LOAD_POWER = 0.8  # fitted to the spread of simulated likelihood ratios
_NO_ROOM = 1e-8  # the share of its noise below which a unit is fitted exactly


def factor_width(response: Response, errors: Errors) -> int:
    """The number of columns in `Information.factor`."""
    n = len(response.y)
    counts = [int(codes.max()) + 1 for codes in response.clusterings] or [n]
    return sum(n + count * (errors is Errors.ROBUST) for count in counts)


def overfitting(response: Response, fitted: Floats | float) -> Floats:
    """The factor by which a fit of so many columns makes log hazard ratios too large.

    Cox's model sees only the order of the times, so it takes its scale from what the columns leave
    unexplained, and Firth's penalty does not count the degrees of freedom that they use. With
    weights or clusters, each column counts as often as its design effect.
    """
    load = np.asarray(fitted) / len(response.y) * family_of(response).has_risk_sets
    return (1 - np.clip(load - _HARMLESS_LOAD, 0, _HIGHEST_LOAD)) ** -_LOAD_POWER


def tell_overfitting(factors: Floats | float) -> dict[str, float]:
    """The entry of a result's `tuning`, if a typical estimate has such a factor."""
    typical = float(np.median(np.nan_to_num(factors, nan=1.0)))
    return {"overfitting": typical} if typical > 1 else {}


@dataclass(frozen=True)
class Information:
    ratio: Floats  # (estimates,) the variance over the classical one
    df: Floats
    factor: Floats | None  # F such that F·Fᵀ is the estimates' correlation matrix


@dataclass(frozen=True)
class Terms:
    """Some estimates, on the scale on which the classical variance of each, and of e, is 1."""

    influence: Floats  # (estimates, n) a, so each has length 1
    products: Floats  # (estimates, n) a times the residuals
    df: Floats | float  # of the residuals
    # From `row_room`. Without it, the other columns are taken to spread their leverage evenly.
    room: Floats | None = None
    further: Floats | float = 0.0  # columns in each fit, beyond those that `Noise` knew of
    correlated: Floats | None = None  # the a that give the correlations, if they are others


def measure(terms: Terms, noise: Noise, errors: Errors, joint: bool = False) -> Information:
    """Where the classical variance is estimated, the caller holds `df` to that of the residuals."""
    if noise.crossed:
        return _measure_two_ways(terms, noise, errors, joint)
    own = terms.influence if noise.spread is None else terms.influence * np.sqrt(noise.spread)
    units = (_rows if noise.cluster is None else _clusters)(terms, own, noise)
    modelled = units.modelled.sum(axis=1)
    model_df = units.model_df
    ratio, df, trust = modelled, model_df, np.ones(len(own))
    if errors is not Errors.CLASSICAL:
        squares = np.square(units.sums)
        sandwich = squares.sum(axis=1)
        squares -= units.modelled
        # Its degrees of freedom as the design predicts them, or as its terms show them.
        predicted = units.kept * modelled**2 / np.vecdot(units.modelled, units.modelled)
        shown = 2 * sandwich**2 / np.vecdot(squares, squares).clip(1e-300)
        sandwich_df = np.minimum(predicted, shown).clip(1)
        if errors is Errors.ROBUST:
            trust = (1 - sandwich_df / _AMPLE_DF).clip(0)
        else:
            ratio = np.maximum(modelled, 1.0)
        pooled = trust * np.minimum(ratio, sandwich)
        ratio = sandwich + trust * (ratio - sandwich).clip(0)
        # Satterthwaite's rule, for the share of the variance that only the sandwich vouches for.
        share = np.square((sandwich - pooled) / ratio)
        with np.errstate(divide="ignore"):
            df = np.minimum(1 / (share / sandwich_df + (1 - share) / model_df), model_df)
    if noise.cluster is not None:
        df = np.minimum(df, noise.cluster.max())
    if not joint:
        return Information(ratio, df, None)
    factor = _model_factor(terms.influence if terms.correlated is None else terms.correlated, noise)
    factor *= np.sqrt(trust / np.vecdot(factor, factor))[:, None]
    if errors is Errors.ROBUST:
        stretch = np.sqrt((1 - trust) / sandwich.clip(1e-300))
        factor = np.hstack([factor, units.sums * stretch[:, None]])
    return Information(ratio, df, factor)


def _measure_two_ways(terms: Terms, noise: Noise, errors: Errors, joint: bool) -> Information:
    """Add the two variances, and take off that of the cells, which both have counted.

    That is the rule of Cameron, Gelbach and Miller (2011). It can fall below either variance, even
    below zero, so the larger of them is its floor.
    """
    first = measure(terms, replace(noise, crossed=()), errors, joint)
    second = measure(terms, noise.crossed[0], errors, joint)
    cells = measure(terms, noise.crossed[1], errors)
    total, factor = first.ratio + second.ratio, None
    if first.factor is not None and second.factor is not None:
        share = (first.ratio / total)[:, None]
        factor = np.hstack([first.factor * np.sqrt(share), second.factor * np.sqrt(1 - share)])
    ratio = np.max([total - cells.ratio, first.ratio, second.ratio], axis=0)
    return Information(ratio, np.minimum(first.df, second.df), factor)


@dataclass(frozen=True)
class _Units:
    modelled: Floats  # (estimates, units) the variance of each unit's term under the working model
    sums: Floats  # (estimates, units) the terms, scaled so that their squares have that mean
    kept: Floats | float  # the share of the units' degrees of freedom that the fits leave
    model_df: Floats


def _rows(terms: Terms, own: Floats, noise: Noise) -> _Units:
    """Without weights this is the sandwich known as HC2."""
    modelled, n, room = np.square(own), own.shape[1], terms.room
    kept = (np.asarray(terms.df) + 1) / n
    if room is None and noise.spread is None:
        room = kept[..., None] * (1 - modelled)
    elif room is None:
        leaked = modelled.sum(axis=1, keepdims=True) / noise.spread
        room = kept[..., None] * (1 + np.square(terms.influence) * (leaked - 2))
    modelled *= noise.row_variance
    sums = terms.products / np.sqrt(np.maximum(room, _NO_ROOM))
    return _Units(modelled, sums, kept, np.full(len(own), np.inf))


def _clusters(terms: Terms, own: Floats, noise: Noise) -> _Units:
    assert noise.cluster is not None
    cluster, count = noise.cluster, int(noise.cluster.max()) + 1
    of_rows = sum_clusters(np.square(own), cluster)
    of_clusters = np.square(sum_clusters(own, cluster))
    modelled = noise.row_variance * of_rows + noise.cluster_variance * of_clusters
    total = modelled.sum(axis=1)
    doubts = np.column_stack([of_rows.sum(axis=1), of_clusters.sum(axis=1)]) @ noise.errors.T
    with np.errstate(divide="ignore"):
        model_df = np.minimum(total**2 / np.vecdot(doubts, doubts), np.inf).clip(1)

    # The fit takes from each cluster's term its share of the estimate's error. The other columns
    # take their degrees of freedom: from the clusters' means as far as the estimate rests on those.
    share = sum_clusters(np.square(terms.influence), cluster)
    room = 1 - 2 * share + np.square(share) * total[:, None] / modelled.clip(1e-300)
    between = (of_clusters / np.bincount(cluster)).sum(axis=1) / of_rows.sum(axis=1)
    on_means = np.maximum(between, noise.cluster_variance * of_clusters.sum(axis=1) / total)
    of_means = np.maximum(noise.cluster_df + between * (1 - terms.further), 1.0) / count
    kept = on_means * of_means + (1 - on_means) * (np.asarray(terms.df) + 1) / (
        len(cluster) - noise.nested
    )
    room = kept[:, None] * np.maximum(room, 1 / count)
    return _Units(modelled, sum_clusters(terms.products, cluster) / np.sqrt(room), kept, model_df)


def _model_factor(influence: Floats, noise: Noise) -> Floats:
    """(estimates, n) F such that F·Fᵀ is the covariance under the working model."""
    own = influence if noise.spread is None else influence * np.sqrt(noise.spread)
    row_sd = np.sqrt(noise.row_variance)
    if noise.cluster is None:
        return row_sd * own
    sizes = np.bincount(noise.cluster)
    further = (np.sqrt(noise.row_variance + noise.cluster_variance * sizes) - row_sd) / sizes
    return row_sd * own + (sum_clusters(own, noise.cluster) * further)[:, noise.cluster]
