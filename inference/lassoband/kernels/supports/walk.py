"""A chain's steps, the moves of its slab variance, and the looks that are taken at it."""

import numpy as np
from numpy.typing import NDArray

from lassoband.core.arrays import Floats, Indices
from lassoband.core.tolerances import RSS_FLOOR
from lassoband.kernels.compile import inner_kernel, kernel
from lassoband.kernels.supports.chain import (
    Chain,
    Posterior,
    count_slots,
    pick_slot,
    rebuild,
    refill,
    vacate,
)

# The prior on the slab variance g, in terms of g·n: uniform in the logarithm from the first
# value to the second, and from there falling as 1/√g up to the third.
SLAB_LOW, _SLAB_KNEE, SLAB_HIGH = 5.0, 5e4, 1e13
_STEPS_PER_SLAB_MOVE = 128
STEPS_PER_LOOK = 8  # closer looks see nearly the same support
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread the looks evenly over the slots

# What `weights.py` needs to know of a look, beside the members.
NOTE = np.dtype(
    [
        ("size", np.int32),
        ("vacated", np.int32),  # the member, or −1 for an empty slot
        ("slab", np.float64),
        ("best", np.float64),  # this and the next are what `vacate` returns
        ("total", np.float32),
        ("slots", np.float32),  # of the support with the slot filled, or 0 if it has no room
        ("uniform", np.float32),  # for the choice among the looks of a batch
        ("working_set", np.int32),
    ]
)


@kernel
def walk(
    posterior: Posterior,
    chain: Chain,
    slab: float,
    rng: np.random.Generator,
    columns: Indices,
    members: NDArray[np.int32],
    notes: NDArray[np.void],
) -> float:
    """Take steps until every look is filled in, and return the new slab variance.

    The chain needs only its members and their rows. The posterior's columns have the numbers in
    `columns`, which the looks use. `members` (looks, cap) is filled with −1.
    """
    slab, turn = _move_slab(posterior, chain, slab, rng), rng.random()
    for look in range(len(notes)):
        if look and look * STEPS_PER_LOOK % _STEPS_PER_SLAB_MOVE == 0:
            slab = _move_slab(posterior, chain, slab, rng)
        _step(posterior, chain, slab, rng)
        turn = (turn + _GOLDEN) % 1.0
        slot = pick_slot(posterior, chain, turn)
        _look(posterior, chain, slot, slab, columns, members[look], notes[look])
        notes[look]["uniform"] = rng.random()
    return slab


@inner_kernel
def look_at_each_slot(
    posterior: Posterior,
    chain: Chain,
    slab: float,
    columns: Indices,
    members: NDArray[np.int32],
    notes: NDArray[np.void],
) -> None:
    """The last look stands for all the empty slots."""
    for slot in range(len(notes)):
        _look(posterior, chain, slot, slab, columns, members[slot], notes[slot])
    notes[-1]["slots"] *= count_slots(posterior, chain.size[0]) - chain.size[0]


@inner_kernel
def _step(posterior: Posterior, chain: Chain, slab: float, rng: np.random.Generator) -> None:
    """The steps up to the next look. An empty slot that stayed so need not be weighed again."""
    still_empty = -1
    for _ in range(STEPS_PER_LOOK):
        slot = pick_slot(posterior, chain, rng.random())
        if slot < len(chain.members):
            if slot != still_empty:
                vacate(posterior, chain, slot, slab)
            size = chain.size[0]
            refill(posterior, chain, slot, slab, rng.random())
            still_empty = slot if slot == size == chain.size[0] else -1


@inner_kernel
def _look(
    posterior: Posterior,
    chain: Chain,
    slot: int,
    slab: float,
    columns: Indices,
    members: NDArray[np.int32],
    note: np.void,
) -> None:
    size = chain.size[0]
    for a in range(size):
        members[a] = columns[chain.members[a]]
    note["size"], note["slab"] = size, slab
    note["vacated"] = members[slot] if slot < size else -1
    if slot < len(chain.members):
        note["best"], note["total"] = vacate(posterior, chain, slot, slab)
        note["slots"] = count_slots(posterior, max(size, slot + 1))


@inner_kernel
def slab_log_prior(scaled: float) -> float:
    """The log density of log g, given g·n."""
    is_allowed = SLAB_LOW * 0.999 <= scaled <= SLAB_HIGH * 1.001
    return -0.5 * np.log(max(1.0, scaled / _SLAB_KNEE)) if is_allowed else -np.inf


@kernel
def _move_slab(posterior: Posterior, chain: Chain, slab: float, rng: np.random.Generator) -> float:
    """A few Metropolis steps on log g. Leaves the chain freshly rebuilt."""
    size = chain.size[0]
    factor = np.empty((size + 1, size + 1))
    current = _log_density(posterior, chain, slab, factor)
    for _ in range(4):
        proposal = slab * np.exp(12.0 / np.sqrt(size + 1.0) * (rng.random() - 0.5))
        if SLAB_LOW <= proposal * posterior.df <= SLAB_HIGH:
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
    density = slab_log_prior(slab * posterior.df)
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
