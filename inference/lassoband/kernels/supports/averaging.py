"""Drawing, for every column at once, supports from the posterior given that the column is in.

A Gibbs step that leaves the members T in place refills its slot with column j with a probability
that, times the number of slots of T ∪ {j}, averages to the posterior probability of T ∪ {j}. So
each step is a weighted draw of T for every j, swaps with j included. Each batch of steps keeps one
draw for each column, chosen in proportion to weight, and that draw carries the batch's weight.
"""

import numpy as np
from numpy.typing import NDArray

from lassoband.core.arrays import Floats, Singles
from lassoband.core.tolerances import RSS_FLOOR
from lassoband.kernels.compile import inner_kernel, kernel
from lassoband.kernels.supports.chain import Chain, Posterior, pick_slot, rebuild, refill, vacate

# The prior on the slab variance g, in terms of g·n: uniform in the logarithm from the first
# value to the second, and from there falling as 1/√g up to the third.
_SLAB_LOW, _SLAB_KNEE, SLAB_HIGH = 5.0, 5e4, 1e13
_STEPS_PER_SLAB_MOVE = 128


@inner_kernel
def sample_batches(
    posterior: Posterior,
    chain: Chain,
    slab: float,
    rng: np.random.Generator,
    supports: NDArray[np.int32],
    picks: NDArray[np.int32],
    weights: Singles,
) -> float:
    """Take some batches of steps, and return the new slab variance.

    `supports` (batches, steps, cap + 1), filled with −1, receives the member that each step
    vacates, if any, and then its T. `picks` and `weights` (batches, p) receive the chosen step and
    add up the weight.
    """
    steps, offered = supports.shape[1], chain.weights
    for batch in range(len(supports)):
        total, picked = weights[batch], picks[batch]
        for at in range(steps):
            if at % _STEPS_PER_SLAB_MOVE == 0:
                slab = _move_slab(posterior, chain, slab, rng)
            slot = pick_slot(posterior, chain, rng.random())
            rest = _record(chain, slot, supports[batch, at])
            if slot == len(chain.members):  # a full support has no room to offer
                continue
            vacate(posterior, chain, slot, slab)
            uniform = np.float32(rng.random())
            slots = np.float32(rest + 1 + posterior.empty_slots)
            for j in range(len(offered)):
                weight = offered[j] * slots
                total[j] += weight
                picked[j] = np.int32(at) if weight > uniform * total[j] else picked[j]
            refill(posterior, chain, slot, slab, rng.random())
    return slab


@inner_kernel
def _record(chain: Chain, vacated: int, out: NDArray[np.int32]) -> int:
    """Returns the size of T."""
    count = 0
    for slot in range(chain.size[0]):
        count += slot != vacated
        out[0 if slot == vacated else count] = chain.members[slot]
    return count


@kernel
def _move_slab(posterior: Posterior, chain: Chain, slab: float, rng: np.random.Generator) -> float:
    """A few Metropolis steps on log g. Leaves the chain freshly rebuilt."""
    size = chain.size[0]
    factor = np.empty((size + 1, size + 1))
    current = _log_density(posterior, chain, slab, factor)
    for _ in range(4):
        proposal = slab * np.exp(12.0 / np.sqrt(size + 1.0) * (rng.random() - 0.5))
        if _SLAB_LOW <= proposal * posterior.df <= SLAB_HIGH:
            proposed = _log_density(posterior, chain, proposal, factor)
            if np.log(rng.random()) < proposed - current:
                slab, current = proposal, proposed
    for slot in range(size):
        chain.variances[slot] = slab
    rebuild(posterior, chain)
    return slab


@inner_kernel
def _log_density(posterior: Posterior, chain: Chain, slab: float, factor: Floats) -> float:
    """log p(log g | S, y), from the Cholesky factor of G_SS + I/g bordered by y: no pass over p."""
    size, members = chain.size[0], chain.members
    density = -0.5 * np.log(max(1.0, slab * posterior.df / _SLAB_KNEE))
    rss = posterior.total
    for b in range(size):
        for a in range(b, size + 1):
            entry = chain.rows[b, members[a]] if a < size else posterior.products[members[b]]
            for c in range(b):
                entry -= factor[a, c] * factor[b, c]
            factor[a, b] = np.sqrt(max(entry, 0.0) + 1.0 / slab) if a == b else entry / factor[b, b]
        density -= np.log(factor[b, b] * np.sqrt(slab))
        rss -= factor[size, b] * factor[size, b]
    return density - 0.5 * posterior.df * np.log(max(rss, RSS_FLOOR * posterior.total))
