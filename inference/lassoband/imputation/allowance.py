"""What filled values cost a fit, beyond the noise that its own errors measure.

A blank's error e, times its coefficient β, is noise in the linear predictor, of variance s². Three
things follow, each from a rough sparse fit of the response:

- The fill was itself estimated. With a share f blank, that adds f/(1 − f) of s² to the noise, in
  directions that the residuals do not show.
- Log odds and log hazards flatten under noise, so the estimates are stretched back.
- A mean count grows with noise, which an offset takes up.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.estimates import Estimates, Intervals
from lassoband.core.predictors import standardise
from lassoband.core.problem import Problem
from lassoband.core.rounding import LEAST_P
from lassoband.families import family_of
from lassoband.imputation.checks import check_response
from lassoband.solvers.glm import fit_glm, likelihood_of, score_and_weights
from lassoband.solvers.selection import Selection

_MOST_CHOSEN, _ROWS_PER_CHOICE = 20, 10
_STRETCH_ERROR = 0.25  # of the stretch, which is a first-order correction


@dataclass(frozen=True)
class _Pilot:
    columns: Indices  # of the design
    coefficients: Floats
    covariance: Floats
    residual: Floats
    noise_variance: float  # on the scale of the linear predictor


@dataclass(frozen=True)
class Allowance:
    design: Design  # for the method to fit
    widening: float  # of every standard error
    stretch: Floats  # (p,) of each coefficient
    notes: list[str]

    def applied(self, found: Estimates) -> Estimates:
        own, usual = self.stretch[self.design.targets], float(np.median(self.stretch))
        leads = self.stretch[[signal.columns[0] for signal in found.signals or []]]
        joint = found.joint and replace(
            found.joint, factor=found.joint.factor * (self.widening * own[:, None])
        )
        groups = {
            name: replace(test, p_value=float(self._p_values(np.array(test.p_value))))
            for name, test in found.groups.items()
        }
        coefficients, p_adjusted = self._intervals(found.coefficients, own), found.p_adjusted
        if p_adjusted is not None and (before := found.coefficients.p_value) is not None:
            growth = self._p_values(before.clip(LEAST_P)) / before.clip(LEAST_P)
            p_adjusted = np.minimum(p_adjusted * growth, 1.0)
        return replace(
            found,
            coefficients=coefficients,
            p_adjusted=p_adjusted,
            signal_effects=found.signal_effects and self._intervals(found.signal_effects, leads),
            contrasts=found.contrasts and self._intervals(found.contrasts, usual),
            means=found.means and self._intervals(found.means, 1.0),
            joint=joint,
            groups=groups,
            diagnostics=found.diagnostics
            | {"imputation_widening": self.widening, "imputation_stretch": usual},
            notes=found.notes + self.notes,
        )

    @np.errstate(invalid="ignore")
    def _intervals(self, given: Intervals, stretch: Floats | float) -> Intervals:
        """The stretch's own error grows with a bound's distance from zero, so it spares a test."""
        estimate, doubt = given.estimate, _STRETCH_ERROR * (1 - 1 / stretch)
        reach = -ndtri((1 - self.design.level) / 2) * doubt

        def moved(bound: Floats) -> Floats:
            margin = self.widening * (bound - estimate)
            margin = np.copysign(np.hypot(margin, reach * (estimate + margin)), margin)
            return stretch * np.where(bound == estimate, estimate, estimate + margin)

        found = Intervals(stretch * estimate, moved(given.lower), moved(given.upper))
        if given.std_error is not None:
            std_error = stretch * np.hypot(self.widening * given.std_error, doubt * estimate)
            found = replace(found, std_error=std_error)
        if given.p_value is not None:
            found = found.with_p_values(self._p_values(given.p_value), 1 - self.design.level)
        lower = np.where(np.isfinite(given.lower + estimate), found.lower, given.lower)
        upper = np.where(np.isfinite(given.upper + estimate), found.upper, given.upper)
        return replace(found, lower=lower, upper=upper)

    def _p_values(self, given: Floats) -> Floats:
        return np.minimum(2 * ndtr(ndtri(given / 2) / self.widening), 1.0)


def find_allowance(
    problem: Problem, design: Design, columns: Indices, scale: Floats, selects: bool
) -> Allowance:
    """`problem` is filled. `columns` and `scale` are those of `Prepared`.

    Unless the pilot `selects` further columns, only the forced ones count.
    """
    blanks, family, pilot = problem.blanks, family_of(design), _fit_pilot(design, selects)
    assert blanks is not None
    if problem.units is not None:  # back to the units of X
        scale = scale * problem.units[columns]
    terms, sources, errors = _errors(problem, columns[pilot.columns], scale[pilot.columns])
    # A coefficient is known only over its column's range. The product of two rare columns can be
    # all but constant, and a blank in it would otherwise seem to move the response without bound.
    ranges = np.ptp(design.columns(pilot.columns), axis=1)[terms, None]
    errors = errors.clip(-ranges, ranges)
    # Two columns' errors are taken to correlate as the columns do. The square of an estimate is
    # too large by its variance.
    standardised, beta = standardise(problem.X[:, sources])[0], pilot.coefficients[terms]
    squares = np.outer(beta, beta) - pilot.covariance[np.ix_(terms, terms)]
    weights = squares * (standardised @ standardised.T) / design.n
    parts = weights * (errors @ errors.T) / design.n  # they sum to s²

    shares = blanks.cells[sources].mean(axis=1)
    odds, variance = shares / (1 - shares), max(parts.sum(), 0.0)
    noise = pilot.noise_variance + variance * (not family.is_linear)
    unseen = np.clip(np.sqrt(odds) @ parts @ np.sqrt(odds) / noise, 0, odds.max(initial=0))

    # A coefficient rests on the rows that have its column, and so escapes that column's noise.
    variances = np.full(len(problem.names), variance)
    for source in np.unique(sources):
        variances[source] = max(parts[np.ix_(sources != source, sources != source)].sum(), 0.0)
    stretch = np.sqrt(1 + family.attenuation(1 / pilot.noise_variance) * variances[columns])

    response = design.response
    if family.growth_with_noise and variance:
        shift = family.growth_with_noise * np.sum(errors * (weights @ errors), axis=0).clip(0)
        offset = shift if response.offset is None else response.offset + shift
        design = replace(design, response=replace(response, offset=offset))
    names = problem.names[: len(blanks.cells)]
    notes = check_response(blanks.cells, names, pilot.residual, design.cluster, family.is_linear)
    return Allowance(design, float(np.sqrt(1 + unseen)), stretch, notes)


def _errors(problem: Problem, columns: Indices, scale: Floats) -> tuple[Indices, Indices, Floats]:
    """Each way in which a blank enters `columns`: where, from which column, and its size by row."""
    blanks, terms, sources, sizes = problem.blanks, [], [], []
    assert blanks is not None and blanks.variances is not None
    for at, column in enumerate(columns.tolist()):
        ways: list[tuple[int, Floats | float]] = [(column, 1.0)]
        if column >= len(blanks.cells):
            left, right = blanks.products[column - len(blanks.cells)]
            ways = [(left, problem.X[:, right]), (right, problem.X[:, left])]
        for source, factor in ways:
            if blanks.variances[source]:
                terms.append(at)
                sources.append(source)
                sizes.append(blanks.cells[source] * blanks.variances[source] ** 0.5 * factor)
                sizes[-1] /= scale[at]
    errors = np.reshape(sizes, (len(terms), len(problem.X)))
    return np.array(terms, np.int64), np.array(sources, np.int64), errors


def _fit_pilot(design: Design, selects: bool) -> _Pilot:
    response, family, n = design.response, family_of(design), design.n
    likelihood, columns = likelihood_of(response), np.arange(design.n_forced)

    def fit(columns: Indices) -> _Pilot:
        Xt, k = design.columns(columns), len(columns)
        if family.is_linear:
            inverse = np.linalg.pinv(Xt @ Xt.T, hermitian=True)
            beta = inverse @ (Xt @ design.y)
            residual = design.y - beta @ Xt
            noise = max(float(residual @ residual) / (n - 1 - k), 1e-300)
            return _Pilot(columns, beta, noise * inverse, residual, noise)
        found = fit_glm(likelihood, Xt)
        residual, curvature = score_and_weights(likelihood, found.eta)
        beta, covariance = found.coefficients[:k], found.covariance[:k, :k]
        return _Pilot(columns, beta, covariance, residual, 1 / curvature.mean())

    pilot = fit(columns)
    if not selects:
        return pilot
    selection = Selection(design.predictors.dense(), pilot.residual, design.columns(columns))
    selection.bar(columns)
    room = min(family.informative_rows(response), design.df) // _ROWS_PER_CHOICE
    for _ in range(min(_MOST_CHOSEN, room)):
        gain = selection.falls().max() * selection.unit[0] ** 2 / selection.rss[0]
        if gain * design.df < 2 * np.log(design.p) + 2:
            break
        selection.add(best := selection.best())
        columns = np.append(columns, best)
    return fit(columns)
