"""The de-sparsified lasso for the other models and for weights (van de Geer et al. 2014, §3).

With b⁰ the lasso of the likelihood, the model is linearised at b⁰: its rows are scaled by √w. The
nodewise lassos and the correction are then those of the linear model, in these rows.
"""

from dataclasses import dataclass, replace

import numpy as np

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.design import Design
from lassoband.core.estimates import Estimates, Intervals, Joint
from lassoband.core.predictors import Predictors
from lassoband.core.run import Run, pieces
from lassoband.families import family_of
from lassoband.kernels.glm.likelihood import Likelihood
from lassoband.kernels.glm.targets import resting_events
from lassoband.methods.desparsified.errors import information_of, noise_of
from lassoband.methods.desparsified.nodewise import choose_penalty, influence_vectors
from lassoband.solvers.glm import (
    estimate_dispersion,
    likelihood_of,
    score_and_weights,
)
from lassoband.solvers.information import overfitting, tell_overfitting
from lassoband.solvers.lasso.likelihood import LikelihoodLasso
from lassoband.solvers.least_squares import refuse_exact_fit
from lassoband.solvers.linearised import Linearised, linearise
from lassoband.solvers.profile import FEW_EVENTS, along_directions, needs_profile, profile_intervals
from lassoband.solvers.risk_sets import RiskSets
from lassoband.solvers.sandwich import Errors
from lassoband.solvers.tails import guard_tails, may_be_wild
from lassoband_schemas.options.desparsified import Desparsified

_BLOCK_CELLS = 2**17


def fit_likelihood(design: Design, options: Desparsified, errors: Errors, run: Run) -> Estimates:
    targets, likelihood, family = design.targets, likelihood_of(design.response), family_of(design)
    with run.stage("initial", until=0.1):
        start = LikelihoodLasso(design, run.pause).fit(options.penalty)
    if family.is_linear:
        refuse_exact_fit(design, start.coefficients)
    selected = (start.coefficients != 0) | (np.arange(design.p) < design.n_forced)
    df = max(design.n - 1 - int(selected.sum()), 1)

    local = linearise(design, likelihood, start.eta)
    influence, nodewise_penalty = _nodewise(local, options, run)
    (residual, curvature), roots = score_and_weights(likelihood, start.eta), np.sqrt(local.weights)
    directions = influence * (local.noise_variance / roots)  # each multiplies the score residuals
    classical = local.noise_variance * np.vecdot(influence, influence)
    if family.has_risk_sets:  # its linearised rows give only roughly the information
        risk_sets = RiskSets(likelihood, start.eta)
        root = risk_sets.root(directions)
        slopes = np.vecdot(root, risk_sets.root(design.columns(targets)))
        directions /= slopes[:, None]
        classical = np.vecdot(root, root) / slopes**2
    estimate = start.coefficients[targets] + directions @ residual

    pearson = residual * np.sqrt(local.noise_variance) / roots
    dispersion = estimate_dispersion(likelihood, start.eta, design.n - df)
    noise = noise_of(local.design, pearson, likelihood.weights + dispersion * curvature)
    scale, tuning = 1.0, {"dispersion": dispersion} if family.has_dispersion else {}
    if family.is_linear:
        scale = float(pearson @ pearson / df)
        tuning["sigma"] = (scale * noise.variance) ** 0.5
    else:
        noise = noise.with_variance(1.0)
    found = information_of(design, influence, pearson / np.sqrt(scale), df, noise, errors)
    basis = np.linalg.qr(local.design.columns(np.flatnonzero(selected)).T)[0]
    overfit = overfitting(design.response, basis.shape[1] * noise.design_effect(basis))
    std_error = overfit * np.sqrt(scale * classical * found.ratio)
    own_df = found.df.clip(max=df if family.is_linear or dispersion else np.inf)
    intervals, unbounded = Intervals.student(estimate, std_error, own_df, design.level), None
    if not family.is_linear:
        path = _Paths(
            design,
            likelihood._replace(dispersion=dispersion),
            start.eta,
            start.coefficients[targets],
            directions / classical[:, None],
        )
        intervals, unbounded = path.follow(intervals, found.ratio, own_df, run)
        tuning["firth"] = True

    def rows(some: Indices) -> tuple[Floats, Floats]:
        """The influence vectors, and the starting fit's residuals without each target."""
        own = start.coefficients[targets[some], None] * local.design.columns(targets[some])
        return influence[some], residual * local.noise_variance / roots + own

    if may_be_wild(design.response):
        intervals = guard_tails(intervals, rows, noise, design.n, design.level)
    joint = None
    if found.factor is not None and intervals.std_error is not None:
        joint = Joint(found.factor * intervals.std_error[:, None], own_df, design.response.units)
    return Estimates(
        intervals,
        unbounded=unbounded,
        selected=selected[targets],
        joint=joint,
        tuning={
            "penalty": start.penalty,
            "nodewise_penalty": nodewise_penalty,
            "errors": errors.value,
            **tuning,
            **tell_overfitting(overfit),
        },
        diagnostics={"initial_support_size": int(selected.sum())},
    )


def _nodewise(local: Linearised, options: Desparsified, run: Run) -> tuple[Floats, float | None]:
    """The (targets, n) influence vectors in the linearised rows, and the nodewise penalty."""
    design, Xt = local.design, local.design.predictors.dense()
    Xt /= (scale := np.sqrt(np.vecdot(Xt, Xt) / design.n)[:, None])
    predictors = Predictors(Xt, design.n_forced, design.predictors.seed, design.predictors.ones)
    standardised = replace(design, predictors=predictors)
    with run.stage("nodewise_tuning", until=0.1 + 0.9 * 500 / (500 + len(design.targets))):
        penalty = choose_penalty(standardised, options, run)
    with run.stage("nodewise", until=1.0):
        return influence_vectors(standardised, penalty, run) / scale[design.targets], penalty


@dataclass(frozen=True)
class _Paths:
    """The correction is one Newton step along a target's nodewise residual. This goes further."""

    design: Design
    likelihood: Likelihood
    eta: Floats  # of the lasso
    own: Floats  # each target's coefficient in it
    directions: Floats  # (targets, n) scaled so that their coefficients are the targets'

    def follow(
        self, wald: Intervals, ratio: Floats, df: Floats, run: Run
    ) -> tuple[Intervals, Mask]:
        """With few events the likelihood gives the interval. Otherwise it can raise the p-value."""
        design, likelihood, level = self.design, self.likelihood, self.design.level
        curvature, unbounded = score_and_weights(likelihood, self.eta)[1], np.zeros(len(df), bool)
        events = np.array([resting_events(likelihood, curvature, row) for row in self.directions])
        bent = needs_profile(wald, events / ratio.clip(1))
        for some in (bent[at] for at in pieces(len(bent), max(1, _BLOCK_CELLS // design.n))):
            step, directions = wald[some], self.directions[some]
            without = self.eta - self.own[some, None] * design.columns(design.targets[some])
            sets = along_directions(likelihood, without, directions, self.own[some])
            fits = sets.fit(1e-6)
            assert step.std_error is not None and step.p_value is not None
            # The likelihood's own variance, raised as far as the step's was.
            information = np.square(directions) @ curvature
            raised = np.maximum(np.square(step.std_error) * information, 1.0)
            std_error = np.sqrt(raised * fits.covariances[:, -1])
            whole = Intervals.student(fits.coefficients[:, -1], std_error, df[some], level)
            whole, is_open = profile_intervals(whole, df[some], level, sets)
            assert whole.p_value is not None
            step = step.with_p_values(np.maximum(step.p_value, whole.p_value), 1 - level)
            few = np.flatnonzero(np.minimum(events[some], fits.events) < FEW_EVENTS)
            wald = wald.replacing(some, step.replacing(few, whole[few]))
            unbounded[some[few]] = is_open[few]
            run.pause()
        return wald, unbounded
