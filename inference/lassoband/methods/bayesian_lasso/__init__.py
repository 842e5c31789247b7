"""`bayesian_lasso`: the posterior under a Laplace prior, with or without a point mass at zero."""

from typing import Any

import numpy as np

from lassoband.core.design import Design
from lassoband.core.estimates import Draws, Estimates
from lassoband.core.run import Run
from lassoband.kernels.bayes.laplace import Prior
from lassoband.methods.bayesian_lasso.chains import Chains
from lassoband.methods.bayesian_lasso.convergence import (
    LEAST_NOISE,
    Mixing,
    sample_for,
    sample_until_converged,
)
from lassoband.methods.bayesian_lasso.sampler import CHAINS
from lassoband.methods.bayesian_lasso.summary import read_columns, summarise_all, summarise_targets
from lassoband.methods.bayesian_lasso.with_selection import selection_samplers
from lassoband.methods.bayesian_lasso.without_selection import block_samplers
from lassoband.solvers.supports import support_posterior
from lassoband_schemas.errors import InputError
from lassoband_schemas.options.bayesian_lasso import BayesianLasso

_SELECTION_PRIOR = (1.0, 0.1)
_BUDGET = 400_000
_CROWDED = 0.2  # the share of draws at the largest support that earns a note


def fit(design: Design, options: BayesianLasso, run: Run) -> Estimates:
    if options.sigma and not LEAST_NOISE <= options.sigma / design.y.std() <= 1 / LEAST_NOISE:
        raise InputError(
            f"sigma is {options.sigma:g}, but the response has a standard deviation of "
            f"{design.y.std():g}. Give sigma in the response's units."
        )
    default = _SELECTION_PRIOR if options.selection else (2.0, 0.1 / design.n)
    prior = Prior(*(options.penalty_prior or default), options.tau or 0.0, options.sigma or 0.0)
    selection = options.selection and design.p > design.n_forced
    length = -(-options.draws // CHAINS) if options.draws else None
    tuning: dict[str, Any] = {"penalty_prior": None if options.tau else [prior.shape, prior.rate]}

    with run.stage("adaptation", until=0.1):
        if selection:
            posterior = support_posterior(design, options.inclusion, options.sigma)
            samplers = selection_samplers(posterior, design.free_y, prior, run)
            tuning["largest_support"] = len(posterior.log_prior) - 2
        else:
            samplers = block_samplers(design, prior, run.rng)
        chains = Chains(design, samplers, selection, length, run)
    if length:
        mixing = sample_for(chains, length, run)
    else:
        mixing = sample_until_converged(chains, options.max_iterations or _BUDGET, run)

    with run.stage("intervals"):
        coefficients, mc_error = summarise_targets(chains, mixing.coefficients[1], run)
        contrasts = summarise_all(chains.contrasts, design.level, run)
        means = summarise_all(chains.means, design.level, run)
        sigma, tau, *size = chains.parameters.read(chains.parameters.columns)
        kept = chains.kept()
        draws = Draws(kept, read_columns(chains, kept), {"sigma": sigma, "tau": tau})

    diagnostics = _diagnostics(chains, mixing)
    inclusion = np.ones(design.p)
    if selection:
        inclusion[design.n_forced :] = chains.free.inclusion()
        at_cap = np.equal(size, tuning["largest_support"])
        diagnostics["mean_support_size"] = float(np.mean(size))
        diagnostics["share_at_largest_support"] = float(at_cap.mean())
    return Estimates(
        coefficients,
        selected=coefficients.estimate != 0 if options.selection else None,
        inclusion_probability=inclusion if options.selection else None,
        mc_error=mc_error,
        contrasts=contrasts,
        means=means,
        draws=draws,
        tuning={"sigma": float(np.median(sigma)), "tau": float(np.median(tau)), **tuning},
        diagnostics=diagnostics,
        notes=[*_mixing_notes(mixing), *_notes(design, tuning, diagnostics, len(kept))],
    )


def _diagnostics(chains: Chains, mixing: Mixing) -> dict[str, Any]:
    """R-hat and the effective sample sizes are the worst among the quantities watched."""
    return {
        "converged": mixing.converged,
        **dict(zip(("r_hat", "ess_bulk", "ess_tail"), mixing.worst.tolist(), strict=True)),
        "chains": CHAINS,
        "draws": CHAINS * chains.parameters.length,
        "thinning": chains.parameters.stride,
        "warm_up": chains.iterations - CHAINS * (chains.end - chains.start),
        "iterations": chains.iterations,
    }


def _mixing_notes(mixing: Mixing) -> list[str]:
    if mixing.converged:
        return []
    return [
        f"The chains have not converged, so these numbers are not final: {mixing}. "
        "Raise draws, or leave it out to sample until they converge."
    ]


def _notes(
    design: Design, tuning: dict[str, Any], diagnostics: dict[str, Any], kept: int
) -> list[str]:
    notes = []
    cap, share = tuning.get("largest_support"), diagnostics.get("share_at_largest_support", 0)
    if share > _CROWDED and cap != design.p - design.n_forced:
        notes.append(
            f"{share:.0%} of the draws hold {cap} predictors, the most that the prior allows with "
            "this many rows. The data may ask for more, and the intervals may be too short."
        )
    if kept < len(design.targets):
        notes.append(
            f"The draws to download cover the {kept} strongest of the {len(design.targets)} "
            "coefficients. For others, name them in targets."
        )
    return notes
