"""Stage 2: a Gaussian background of many small effects, and the rows that are wild.

With K = XXᵀ/p and λ₁ its largest eigenvalue, the background and the noise have the covariance
σ²V, where V = I + h·K + h₂·K²/λ₁. The first term is an effect of every column, as in a linear
mixed model. The second lets hidden factors, and effects that share a sign within a block of
correlated columns, be larger than that. Multiplying the rows by V^(−½) leaves a sparse model.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from lassoband.averaging.greedy import Search, best_supports
from lassoband.averaging.tuning import Tuning
from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.memo import Memo
from lassoband.core.predictors import Predictors
from lassoband.core.response import Response
from lassoband.core.run import Run
from lassoband.core.tolerances import SPANNED
from lassoband.solvers.sandwich import sum_clusters
from lassoband.solvers.selection import Selection
from lassoband.solvers.spectrum import Spectrum, spectrum_of

_ROWS_LIKE_A_SEARCH = 400  # with so many, the spectrum takes as long as the forward selection


@dataclass(frozen=True)
class Allowance:
    """What the forward selection may use."""

    largest_support: int
    design_effect: float
    wild_rows: bool  # whether it may explain a row by its own indicator


@dataclass(frozen=True)
class Background:
    spectrum: Spectrum
    size: float  # h
    factor_size: float  # h₂
    columns: int  # p
    share: float  # of the response's variance
    score: float  # its log posterior, up to a constant
    log_odds: float  # against no background
    support: Indices  # the columns that the forward selection took
    wild: Floats  # (n,) what the wild rows add to y
    evidence: Floats  # (2, sizes) each h's share of the unexplained variance, and log posterior

    @property
    def shape(self) -> tuple[float, float]:
        return self.size, self.factor_size

    @property
    def is_absent(self) -> bool:
        return self.shape == (0, 0)

    @cached_property
    def gain(self) -> float:
        """The factor after V^(−½) that keeps the columns' mean square."""
        values = self.spectrum.values
        return float(np.sqrt(values.sum() / (values / self._variances).sum()))

    def whitener(self) -> Floats:
        """(n, n) the symmetric matrix gain·V^(−½)."""
        half = self.spectrum.vectors * np.sqrt(self.gain / np.sqrt(self._variances))
        return half @ half.T

    def at_new_rows(self, rows: Floats) -> tuple[Floats, Floats]:
        """The background's covariance (m, n) with the whitened y, and its variance, at new rows.

        Both are over the variance of the whitened noise. `rows` (m, p) are not whitened.
        """
        values, vectors = self.spectrum.values, self.spectrum.vectors
        predictors, second = self.spectrum.predictors, self.factor_size / values[-1]
        rows = rows * (np.arange(predictors.p) >= predictors.n_forced)
        cross = predictors.combination(rows) @ vectors / self.columns
        whitening = self.gain / np.sqrt(self._variances)
        covariance = (cross * (self.size + second * values) * whitening) @ vectors.T
        variance = self.size * np.vecdot(rows, rows) / self.columns
        variance += second * np.vecdot(cross, cross)
        return covariance / self.gain**2, variance / self.gain**2

    @property
    def _variances(self) -> Floats:
        return _variances(self.spectrum, np.array([self.shape]))[0]


def find_background(
    design: Design, allowance: Allowance, tuning: Tuning, run: Run, start: Indices | tuple[()] = ()
) -> Background:
    """The shape with the best posterior along a forward selection, which begins with `start`."""
    q, p, rotating = design.n_forced, design.p, design.n / (design.n + _ROWS_LIKE_A_SEARCH)
    spectrum = spectrum_of(design.predictors, run.part(0, rotating))
    run = run.part(rotating, 1)
    y = design.y @ spectrum.vectors
    shapes = np.array(list(product(tuning.background_sizes, tuning.factor_sizes)), float)
    variances = _variances(spectrum, shapes)
    selection = Selection(
        spectrum.rotated[q : None if allowance.wild_rows else p],
        y,
        spectrum.exact(np.arange(q)),
        1 / variances,
        lambda chosen: spectrum.exact(q + chosen),
        design.predictors.memo.get(f"background, wild rows: {allowance.wild_rows}", Memo),
    )
    # Under a shape that fits badly many rows look wild, and its path would add them all.
    search = Search(
        design.df,
        allowance.largest_support,
        allowance.design_effect,
        np.array(start, int) - q,
        gives_up=allowance.wild_rows,
    )
    scores, supports = best_supports(selection, variances, search, tuning, run)
    posterior = scores - (shapes > 0) @ tuning.entry_costs
    best = int(np.argmax(posterior))
    if best and design.cluster is not None and not _shows_between_clusters(design, tuning, run):
        best = 0

    fitted: Indices = np.concatenate([np.arange(q), q + supports[best]])
    roots = variances[best] ** -0.5
    rotated = spectrum.exact(fitted)
    columns = rotated * roots
    coefficients = np.linalg.lstsq(columns.T, y * roots, rcond=None)[0]
    rss = np.square(y * roots - coefficients @ columns).sum()
    is_row = fitted >= p
    if is_row.any() and rss < SPANNED * (y @ y):  # the wild rows are all that varies
        return find_background(design, replace(allowance, wild_rows=False), tuning, run, start)
    noise = rss / (design.df - len(supports[best]))
    is_row &= coefficients**2 * np.vecdot(columns, columns) > tuning.wild_row**2 * noise
    outliers = spectrum.vectors @ (coefficients[is_row] @ rotated[is_row])
    share = noise * (variances[best] - 1).sum() / (y @ y)
    plain = shapes[:, 1] == 0
    evidence = np.array([1 - 1 / variances[plain].mean(axis=1), scores[plain]])
    size, factor_size = shapes[best].tolist()
    share, log_odds = min(float(share), 1.0), float(scores[best] - scores[0])
    support = fitted[(fitted >= q) & (fitted < p)]
    return Background(
        spectrum,
        size,
        factor_size,
        p - q,
        share,
        posterior[best],
        log_odds,
        support,
        outliers,
        evidence,
    )


def _shows_between_clusters(design: Design, tuning: Tuning, run: Run) -> bool:
    """Whether the clusters' means have a background too.

    Rows of one cluster are alike in X and in their noise, which by itself looks like a background.
    """
    assert design.cluster is not None
    roots = np.sqrt(np.bincount(design.cluster))
    sums = np.vstack(
        [sum_clusters(design.columns(at), design.cluster) for at in design.predictors.blocks()]
    )
    predictors = Predictors(np.ascontiguousarray(sums / roots), design.n_forced, intercept=roots)
    if predictors.df < tuning.fewest_clusters:
        return False
    means = Design(
        predictors, Response(np.bincount(design.cluster, design.y) / roots), design.targets
    )
    allowance = Allowance(min(predictors.df // 3, design.p - design.n_forced), 1.0, False)
    with np.errstate(all="ignore"):  # a column that varies only within clusters has no means
        return not find_background(means, allowance, tuning, run).is_absent


def _variances(spectrum: Spectrum, shapes: Floats) -> Floats:
    """(shapes, n) the eigenvalues of V."""
    values = spectrum.values
    return 1 + shapes @ np.array([values, values**2 / values[-1]])
