"""Moves that add or remove a few columns at once, and the scores that suggest which."""

from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.kernels.bayes.laplace import Prior, misfit
from lassoband.kernels.bayes.support import Support, factorise
from lassoband.kernels.compile import kernel
from lassoband.kernels.supports.chain import Posterior

# A newcomer's log variance is normal. Its centre is low, as the prior favours modest variances.
_OFFSET, _SPREAD = -1.0, 1.5


class Groups(NamedTuple):
    columns: Indices  # (groups, largest) padded with −1
    variances: Floats  # (groups,) a guess at the members' β²/σ²


@kernel
def flip_group(
    posterior: Posterior,
    prior: Prior,
    groups: Groups,
    support: Support,
    tau: float,
    rng: np.random.Generator,
) -> float:
    """A Metropolis step that moves one group wholly in or out, with a new τ. Returns τ."""
    pick = int(rng.random() * len(groups.columns))
    group, centre = groups.columns[pick], np.log(groups.variances[pick]) + _OFFSET
    trial = Support(support.size.copy(), support.members.copy(), support.variances.copy())
    size, count, log_ratio = 0, 0, 0.0
    for column in group:
        count += column >= 0
    for slot in range(support.size[0]):
        leaves = False
        for column in group:
            leaves |= column == support.members[slot]
        if leaves:
            log_ratio += _log_proposal(support.variances[slot], centre)
        else:
            trial.members[size], trial.variances[size] = (
                support.members[slot],
                support.variances[slot],
            )
            size += 1
    if size == support.size[0] and size + count < len(trial.members):
        for at in range(count):
            variance = np.exp(centre + _SPREAD * rng.standard_normal())
            trial.members[size], trial.variances[size] = group[at], variance
            log_ratio -= _log_proposal(variance, centre)
            size += 1
    elif size != support.size[0] - count:
        return tau
    trial.size[0] = size
    density, rate = _log_density(posterior, prior, trial)
    if (
        not rng.standard_exponential()
        > _log_density(posterior, prior, support)[0] - density - log_ratio
    ):
        return tau
    support.size[0] = size
    for slot in range(size):
        support.members[slot], support.variances[slot] = trial.members[slot], trial.variances[slot]
    return prior.tau or np.sqrt(rng.standard_gamma(prior.shape + size) / rate)


@kernel
def _log_proposal(variance: float, centre: float) -> float:
    distance = (np.log(variance) - centre) / _SPREAD
    return -0.5 * distance * distance - np.log(variance * _SPREAD * np.sqrt(2 * np.pi))


@kernel
def _log_density(posterior: Posterior, prior: Prior, support: Support) -> tuple[float, float]:
    """log p(S, v | y) with β, σ and τ integrated out, and the rate of τ²'s Gamma given S and v."""
    size, half_total = support.size[0], 0.0
    factor, rss = factorise(posterior, support, np.empty(size))
    density = posterior.log_prior[size] - 0.5 * misfit(prior, rss, posterior.df)
    for a in range(size):
        half_total += 0.5 * support.variances[a]
        square = prior.tau * prior.tau if prior.tau else prior.shape + a
        density += np.log(0.5 * square / (factor[a, a] * np.sqrt(support.variances[a])))
    rate = prior.rate + half_total
    if prior.tau:
        return density - prior.tau * prior.tau * half_total, rate
    return density - (prior.shape + size) * np.log(rate), rate
