"""Stage 2: a Gaussian background of many small effects.

With K the kinship of the rows and λ₁ its largest eigenvalue, the background and the noise have the
covariance σ²V, where V = I + h·K + h₂·K²/λ₁. The first term is an effect of every column, as in a
linear mixed model. The second lets hidden factors, and effects that share a sign within a block of
correlated columns, be larger than that. Multiplying the rows by V^(−½) leaves a sparse model.

The pair (h, h₂) is called the shape. It is sampled together with a sparse model, so that effects
which many supports can explain are not taken for a background (Zhou, Carbonetto and Stephens 2013).
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from lassoband.averaging.tuning import Tuning
from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.axes import AlongAxes
from lassoband.core.design import Design
from lassoband.core.predictors import Predictors, project_off
from lassoband.core.randomness import generator
from lassoband.core.response import Response
from lassoband.core.run import Run, pieces
from lassoband.kernels.supports.sweeps import Shapes, State, sweep
from lassoband.kernels.supports.walk import SLAB_HIGH
from lassoband.solvers.sandwich import sum_clusters
from lassoband.solvers.selection import weighted_squares
from lassoband.solvers.spectrum import Spectrum, spectrum_of_rows

_ROWS_LIKE_THE_SWEEPS = 800  # with so many, the spectrum takes as long as they do
_CELLS_AT_ONCE = 2e8  # in the sweeps between two looks for a cancel


@dataclass(frozen=True)
class Background:
    spectrum: Spectrum
    shapes: Floats  # (shapes, 2) all that were weighed, starting with none
    posterior: Floats  # (shapes,)
    chosen: int
    share: float  # of the response's variance
    evidence: float  # twice the log likelihood ratio against noise, without any sparse effect
    supports: Mask  # (sweeps, p) that were drawn with the shapes

    @cached_property
    def support(self) -> Indices:
        """The columns that were in the model in most sweeps."""
        return np.flatnonzero(self.supports.mean(axis=0) > 0.5)

    @property
    def shape(self) -> tuple[float, float]:
        size, factor_size = self.shapes[self.chosen].tolist()
        return size, factor_size

    @property
    def is_absent(self) -> bool:
        return self.chosen == 0

    @property
    def chance_of_small_effects(self) -> float:
        """That h is above zero. Hidden factors alone leave most columns without an effect."""
        return float(self.posterior @ (self.shapes[:, 0] > 0))

    @cached_property
    def gain(self) -> float:
        """The factor after V^(−½) that keeps the columns' mean square."""
        return float(_gains(self.spectrum, self._variances))

    def whitener(self) -> Floats | AlongAxes:
        """(n, n) the symmetric matrix gain·V^(−½)."""
        if self.spectrum.axes is not None:
            return AlongAxes(self.spectrum.axes, self.gain / np.sqrt(self._variances))
        half = self.spectrum.vectors * np.sqrt(self.gain / np.sqrt(self._variances))
        return half @ half.T

    def at_new_rows(self, rows: Floats) -> tuple[Floats, Floats]:
        """The background's covariance (m, n) with the whitened y, and its variance, at new rows.

        Both are over the variance of the whitened noise. `rows` (m, p) are not whitened.
        """
        spectrum, (size, factor_size) = self.spectrum, self.shape
        second, weighed = factor_size / spectrum.values[-1], rows * spectrum.shares
        cross = spectrum.predictors.combination(weighed) @ spectrum.vectors
        whitening = self.gain / np.sqrt(self._variances)
        covariance = (cross * (size + second * spectrum.values) * whitening) @ spectrum.vectors.T
        variance = size * np.vecdot(weighed, rows) + second * np.vecdot(cross, cross)
        return covariance / self.gain**2, variance / self.gain**2

    @property
    def _variances(self) -> Floats:
        return _variances(self.spectrum, self.shapes[self.chosen])


def find_background(
    design: Design,
    start: Indices,
    largest: int,
    design_effect: float,
    spread: Floats | None,
    tuning: Tuning,
    run: Run,
) -> Background:
    """The posterior's most central shape. The sparse model begins with the columns in `start`.

    `spread` is the noise's variance in each row, if sampling weights have made it uneven.
    """
    rotating = design.n / (design.n + _ROWS_LIKE_THE_SWEEPS)
    spectrum = spectrum_of_rows(design.predictors, tuning.near_copy, run.part(0, rotating))
    shapes = np.array(list(product(tuning.background_sizes, tuning.factor_sizes)), float)
    variances = _variances(spectrum, shapes)
    squared_gains = _gains(spectrum, variances) ** 2
    weights = squared_gains[:, None] / variances
    log_determinants = np.log(weights).sum(axis=1)
    # The intercept and any absorbed effects take directions in which there are no data.
    log_determinants -= (design.n + 1 - design.predictors.n_left) * np.log(squared_gains)
    y, q = spectrum.rotate(design.y), design.n_forced
    model = Shapes(
        spectrum.rotated,
        q,
        np.argsort(-np.abs(spectrum.rotated @ y.astype(spectrum.rotated.dtype)), kind="stable"),
        weights,
        design.predictors.memo.get(
            "norms by shape", lambda: weighted_squares(spectrum.rotated, weights), weights
        ),
        np.log(_prior(tuning)) + 0.5 * log_determinants / design_effect,
        (design.predictors.n_left - 1) / design_effect,
        max(1, round(largest / design_effect)),
        tuning.least_slab * design_effect / design.n,
        design.predictors.n_ruled_out,
    )
    drawn, supports = _sample(model, y, start, tuning, run.part(rotating, 1))
    posterior = np.bincount(drawn, minlength=len(shapes)) / len(drawn)

    logs = np.log(weights)
    distances = np.array([np.abs(logs - own) @ spectrum.values for own in logs])
    chosen = int(np.argmin(distances @ posterior))
    if chosen and (design.cluster is not None or spread is not None):
        most = np.minimum(shapes[chosen], _shape_of_units(design, spread, tuning, run))
        chosen = int((shapes == most).all(axis=1).argmax())
        posterior = posterior if chosen else 1.0 * (np.arange(len(shapes)) == 0)
    support, roots = np.flatnonzero(supports.mean(axis=0) > 0.5), variances[chosen] ** -0.5
    basis = np.linalg.qr((spectrum.exact(np.append(np.arange(q), support)) * roots).T)[0]
    noise = np.square(project_off(y * roots, basis)).sum() / (design.df - len(support))
    share = min(float(noise * (variances[chosen] - 1).sum() / (y @ y)), 1.0)
    misfits = design.df * np.log(weights @ np.square(spectrum.rotate(design.free_y)))
    evidence = float(np.subtract(*(misfits - log_determinants)[[0, chosen]]) / design_effect)
    return Background(spectrum, shapes, posterior, chosen, share, evidence, supports)


def _prior(tuning: Tuning) -> Floats:
    """Given that h is above zero, the share h/(1 + h) has a density that falls evenly to 1."""
    sizes, factors = np.array(tuning.background_sizes[1:]), np.ones(len(tuning.factor_sizes) - 1)
    masses = sizes / (1 + sizes) ** 3, factors  # the sizes are evenly spaced in the logarithm
    with_none = [
        np.append(1, odds * own / own.sum())
        for own, odds in zip(masses, tuning.background_odds, strict=True)
    ]
    prior = np.outer(*with_none).ravel()
    return prior / prior.sum()


def _sample(
    model: Shapes, y: Floats, start: Indices, tuning: Tuning, run: Run
) -> tuple[Indices, Mask]:
    """Draws of the shape and of the support.

    The random numbers are always the same, and go to the columns in an order that the data decide.
    So the background depends neither on the seed nor on how the table is arranged.
    """
    (p, n), q, rng = model.Xt.shape, model.n_forced, generator(0, "background")
    fitted = np.append(np.arange(q), start[: model.largest_support])
    columns, coefficients = model.Xt[fitted].astype(float), np.zeros(p)
    coefficients[fitted] = np.linalg.lstsq(columns.T, y)[0]
    residual = y - coefficients[fitted] @ columns
    slab = np.square(coefficients[q:]).sum() / max(len(start), 1) / max(residual.var(), 1e-300)
    slab = np.clip(slab, 2 * model.least_slab, 0.5 * SLAB_HIGH / model.df)
    state = State(coefficients, residual, np.array([slab]), np.empty(n, model.Xt.dtype))
    count = int(np.clip(tuning.sweep_cells / (n * p), *tuning.sweep_range))
    drawn, supports = np.empty(count, np.int64), np.zeros((count, p), bool)
    for at in pieces(count, min(_CELLS_AT_ONCE / (n * p), tuning.sweep_range[0])):
        sweep(model, state, rng, drawn[at], supports[at])
        run.report(at.stop / count)
        kept = slice(at.stop // 4, at.stop)
        # The shape moves as fast as the support's size does, so a small support needs few sweeps.
        if at.stop >= tuning.sweep_range[0] * (2 + supports[kept].sum(axis=1).mean() / 2):
            break
    return drawn[kept], supports[kept]


def _shape_of_units(
    design: Design, spread: Floats | None, tuning: Tuning, run: Run
) -> tuple[float, float]:
    """The background that independent units of equal noise show. The rows may have no more.

    Rows of one cluster are alike in X and in their noise, and a heavy row is large in both. By
    itself, either looks like a background. So the weights are undone and the clusters summed.
    """
    whole, cluster = design.predictors, design.cluster
    roots = 1.0 if spread is None else np.sqrt(spread)

    def summed(rows: Floats) -> Floats:
        if cluster is None:
            return rows / roots
        return sum_clusters(rows / roots, cluster) / np.sqrt(np.bincount(cluster))

    axis = summed(whole.ones[None]).T
    axis /= np.linalg.norm(axis)
    columns = np.vstack([project_off(summed(whole.columns(at)), axis) for at in whole.blocks()])
    size = np.sqrt(np.mean(np.square(columns)))
    predictors = Predictors(
        np.ascontiguousarray(columns / size),
        design.n_forced,
        intercept=axis[:, 0] * np.sqrt(len(axis)),
        absorbed=whole.absorbed if cluster is None else None,
    )
    taken = whole.taken(cluster)
    if (
        cluster is not None
        and predictors.df - taken.nested - taken.of_means < tuning.fewest_clusters
    ):
        return 0.0, 0.0
    units = Design(
        predictors, Response(project_off(summed(design.y[None]), axis)[0]), design.targets
    )
    largest = max(min(predictors.df // 3, design.p - design.n_forced), 1)
    with np.errstate(all="ignore"):  # a column that varies only within clusters has no means
        return find_background(
            units, np.arange(0), largest, 1.0, None, tuning, run.part(1, 1)
        ).shape


def _variances(spectrum: Spectrum, shapes: Floats) -> Floats:
    """The eigenvalues of V, for one shape or for each of several."""
    values = spectrum.values
    return 1 + shapes @ np.array([values, values**2 / values[-1]])


def _gains(spectrum: Spectrum, variances: Floats) -> Floats:
    return np.sqrt(spectrum.values.sum() / (spectrum.values / variances).sum(axis=-1))
