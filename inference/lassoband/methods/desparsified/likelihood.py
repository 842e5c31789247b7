"""The de-sparsified lasso for the other models and for weights (van de Geer et al. 2014, §3).

With b⁰ the lasso of the likelihood, the model is linearised at b⁰: its rows are scaled by √w. The
nodewise lassos and the correction are then those of the linear model, in these rows.
"""

from dataclasses import replace

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.estimates import Estimates, Intervals, Joint
from lassoband.core.predictors import Predictors
from lassoband.core.run import Run
from lassoband.families import family_of
from lassoband.kernels.glm.likelihood import Likelihood, cox_score_terms
from lassoband.methods.desparsified.nodewise import choose_penalty, influence_vectors
from lassoband.solvers.glm import (
    estimate_dispersion,
    family_behind,
    likelihood_of,
    score_and_weights,
)
from lassoband.solvers.lasso.likelihood import LikelihoodLasso
from lassoband.solvers.least_squares import refuse_exact_fit
from lassoband.solvers.linearised import Linearised, linearise
from lassoband.solvers.risk_sets import RiskSets
from lassoband.solvers.sandwich import Errors, choose_variances, reference_df, robust_factor
from lassoband.solvers.tails import guard_tails
from lassoband_schemas.options.desparsified import Desparsified


def fit_likelihood(design: Design, options: Desparsified, errors: Errors, run: Run) -> Estimates:
    targets, likelihood = design.targets, likelihood_of(design.response)
    with run.stage("initial", until=0.1):
        start = LikelihoodLasso(design, run.pause).fit(options.penalty)
    if family_of(design).is_linear:
        refuse_exact_fit(design, start.coefficients)
    selected = (start.coefficients != 0) | (np.arange(design.p) < design.n_forced)
    df = max(design.n - 1 - int(selected.sum()), 1)

    local = linearise(design, likelihood, start.eta)
    influence, nodewise_penalty = _nodewise(local, options, run)
    residual, roots = score_and_weights(likelihood, start.eta)[0], np.sqrt(local.weights)
    directions = influence * (local.noise_variance / roots)  # each multiplies the score residuals
    if family_of(design).has_risk_sets:  # its linearised rows give only roughly the information
        risk_sets = RiskSets(likelihood, start.eta)
        classical = risk_sets.root(directions)
        slopes = np.vecdot(classical, risk_sets.root(design.columns(targets)))
        directions /= slopes[:, None]
        classical *= np.sqrt(likelihood.weights) / slopes[:, None]
        noise: dict[str, float] = {}
        if errors is Errors.CLASSICAL:  # it understates the variance if a few events come early
            errors = Errors.LARGER
    else:
        variance, noise = _residual_variances(likelihood, start.eta, df)
        classical = directions * np.sqrt(variance)
    estimate = start.coefficients[targets] + directions @ residual

    robust = classical
    if errors is not Errors.CLASSICAL:
        robust = robust_factor(_score_terms(likelihood, start.eta, directions), design.cluster, df)
    variances = choose_variances(classical, robust, errors)
    quantile_df = np.full(len(targets), reference_df(design.response, np.inf))
    intervals = Intervals.student(estimate, np.sqrt(variances.variance), quantile_df, design.level)

    def rows(some: Indices) -> tuple[Floats, Floats]:
        """The influence vectors, and the starting fit's residuals without each target."""
        own = start.coefficients[targets[some], None] * local.design.columns(targets[some])
        return influence[some], residual * local.noise_variance / roots + own

    return Estimates(
        guard_tails(intervals, rows, design.n, design.level),
        selected=selected[targets],
        joint=Joint(variances.factor, quantile_df) if design.joint else None,
        tuning={"penalty": start.penalty, "nodewise_penalty": nodewise_penalty, **noise},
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


def _residual_variances(
    likelihood: Likelihood, eta: Floats, df: int
) -> tuple[Floats, dict[str, float]]:
    """The model's variance of each score residual, and the parameter of its noise if it has one."""
    (residual, curvature), weights = score_and_weights(likelihood, eta), likelihood.weights
    if family_behind(likelihood).is_linear:
        noise = float(residual @ (residual / weights) / df)
        return weights**2 * noise, {"sigma": noise**0.5}
    dispersion = estimate_dispersion(likelihood, eta, len(eta) - df)
    variance = curvature * (weights + dispersion * curvature)
    return variance, {"dispersion": dispersion} if family_behind(likelihood).has_dispersion else {}


def _score_terms(likelihood: Likelihood, eta: Floats, directions: Floats) -> Floats:
    """Each row's part of the score in each direction, centred as in the linear robust errors."""
    if family_behind(likelihood).has_risk_sets:
        terms = np.empty(directions.shape)
        for at, direction in enumerate(directions):
            terms[at] = cox_score_terms(likelihood, eta, direction)
    else:
        terms = directions * score_and_weights(likelihood, eta)[0]
    return terms - terms.mean(axis=1, keepdims=True)
