"""Step 1: a Gaussian background of many small effects, and the rows that are wild.

With K = XXᵀ/p and λ₁ its largest eigenvalue, the background and the noise have the covariance
σ²V, where V = I + h·K + h₂·K²/λ₁. The first term is an effect of every column, as in a linear
mixed model. The second lets hidden factors, and effects that share a sign within a block of
correlated columns, be larger than that. Multiplying the rows by V^(−½) leaves a sparse model.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from lassoband.core.arrays import Floats, Indices, Singles
from lassoband.core.design import Design
from lassoband.core.memo import Memo
from lassoband.core.predictors import Predictors
from lassoband.core.response import Response
from lassoband.core.run import Run
from lassoband.core.tolerances import SPANNED
from lassoband.solvers.greedy import Search, best_supports
from lassoband.solvers.products import multiply
from lassoband.solvers.sandwich import sum_clusters
from lassoband.solvers.spectrum import Spectrum, spectrum_of

_SIZES = (0, 0.03, 0.1, 0.2, 0.4, 1, 3, 10, 100)
_SHAPES = np.array(list(product(_SIZES, (0, 1, 10, 300))))  # (h, h₂)
_FEWEST_CLUSTERS = 10  # beyond the forced columns, to tell a background from their shared noise
_WILD = 4.5  # standard deviations of the noise, which a normal row passes once in 150,000
_ROWS_LIKE_A_SEARCH = 400  # with so many, the spectrum takes as long as the forward selection
_ENTRY_COSTS = (2.5, 1.0)  # of h and h₂, in log odds, so that chance seldom brings one in


@dataclass(frozen=True)
class Limits:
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

    @cached_property
    def whitener(self) -> Floats:
        """(n, n) the symmetric matrix gain·V^(−½)."""
        half = self.spectrum.vectors * np.sqrt(self.gain / np.sqrt(self._variances))
        return half @ half.T

    def whiten(self, vectors: Floats) -> Floats:
        """One vector, or each row of several."""
        return vectors if self.is_absent else vectors @ self.whitener

    def whiten_roughly(self, vectors: Floats) -> Floats:
        """`whiten` in single precision, which is enough for a ratio of variances."""
        return (vectors.astype(np.float32) @ self._single_whitener).astype(np.float64)

    @cached_property
    def row_lengths(self) -> Floats:
        """(n,) of the whitener. Whitening gives independent noise these standard deviations."""
        return np.sqrt(np.vecdot(self.whitener, self.whitener))

    def whiten_columns(self, Xt: Floats, run: Run) -> Floats:
        """`whiten` for all the columns, with progress."""
        return multiply(Xt, self.whitener, np.empty(Xt.shape), run)

    def at_new_rows(self, free_Xt: Floats, rows: Floats) -> tuple[Floats, Floats]:
        """The background's covariance (m, n) with the whitened y, and its variance, at new rows.

        Both are over the variance of the whitened noise. `free_Xt` and `rows` are not whitened.
        """
        values, vectors = self.spectrum.values, self.spectrum.vectors
        cross, second = rows @ free_Xt @ vectors / self.columns, self.factor_size / values[-1]
        covariance = self.whiten((cross * (self.size + second * values)) @ vectors.T)
        variance = self.size * np.vecdot(rows, rows) / self.columns
        variance += second * np.vecdot(cross, cross)
        return covariance / self.gain**2, variance / self.gain**2

    @cached_property
    def _single_whitener(self) -> Singles:
        return self.whitener.astype(np.float32)

    @property
    def _variances(self) -> Floats:
        return _variances(self.spectrum, np.array([self.shape]))[0]


def find_background(
    design: Design, intercept: Floats, limits: Limits, run: Run, start: Indices | None = None
) -> Background:
    """The shape with the best posterior along a forward selection, which begins with `start`.

    The columns are orthogonal to `intercept`.
    """
    q, p, rotating = design.n_forced, design.p, design.n / (design.n + _ROWS_LIKE_A_SEARCH)
    spectrum = spectrum_of(design.predictors, run.part(0, rotating), intercept)
    run = run.part(rotating, 1)
    y = design.y @ spectrum.vectors
    search = Search(
        spectrum.rotated[q : None if limits.wild_rows else p],
        lambda chosen: spectrum.exact(q + chosen),
        y,
        spectrum.exact(np.arange(q)),
        design.df,
        limits.largest_support,
        limits.design_effect,
        start=None if start is None else start - q,
        # Under a shape that fits badly many rows look wild, and its path would add them all.
        gives_up=limits.wild_rows,
        memo=design.predictors.memo.get(f"background, wild rows: {limits.wild_rows}", Memo),
    )
    variances = _variances(spectrum, _SHAPES)
    scores, supports = best_supports(search, variances, run)
    posterior = scores - (_SHAPES > 0) @ _ENTRY_COSTS
    best = int(np.argmax(posterior))
    if best and design.cluster is not None and not _shows_between_clusters(design, run):
        best = 0

    fitted: Indices = np.concatenate([np.arange(q), q + supports[best]])
    roots = variances[best] ** -0.5
    rotated = spectrum.exact(fitted)
    columns = rotated * roots
    coefficients = np.linalg.lstsq(columns.T, y * roots, rcond=None)[0]
    rss = np.square(y * roots - coefficients @ columns).sum()
    is_row = fitted >= p
    if is_row.any() and rss < SPANNED * (y @ y):  # the wild rows are all that varies
        return find_background(design, intercept, replace(limits, wild_rows=False), run, start)
    noise = rss / (design.df - len(supports[best]))
    is_row &= coefficients**2 * np.vecdot(columns, columns) > _WILD**2 * noise
    outliers = spectrum.vectors @ (coefficients[is_row] @ rotated[is_row])
    share = noise * (variances[best] - 1).sum() / (y @ y)
    plain = _SHAPES[:, 1] == 0
    evidence = np.array([1 - 1 / variances[plain].mean(axis=1), scores[plain]])
    size, factor_size = _SHAPES[best].tolist()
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


def _shows_between_clusters(design: Design, run: Run) -> bool:
    """Whether the clusters' means have a background too.

    Rows of one cluster are alike in X and in their noise, which by itself looks like a background.
    """
    assert design.cluster is not None
    roots = np.sqrt(np.bincount(design.cluster))
    sums = sum_clusters(np.vstack([design.Xt, design.y]), design.cluster) / roots
    predictors = Predictors(np.ascontiguousarray(sums[:-1]), design.n_forced)
    if predictors.df < _FEWEST_CLUSTERS:
        return False
    means = Design(predictors, Response(sums[-1]), design.targets)
    limits = Limits(min(predictors.df // 3, design.p - design.n_forced), 1.0, False)
    with np.errstate(all="ignore"):  # a column that varies only within clusters has no means
        return not find_background(means, roots, limits, run).is_absent


def _variances(spectrum: Spectrum, shapes: Floats) -> Floats:
    """(shapes, n) the eigenvalues of V."""
    values = spectrum.values
    return 1 + shapes @ np.array([values, values**2 / values[-1]])
