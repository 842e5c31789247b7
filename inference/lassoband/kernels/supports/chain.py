"""A Gibbs sampler over supports S, with the coefficients integrated out.

Each member has its own prior variance v: β_j ~ N(0, vσ²). With G = XᵀX and
M = (G_SS + diag(1/v))⁻¹, the chain keeps these up to date by rank-one changes:

    norms[j] = G_jj − G_jS M G_Sj
    products[j] = x_jᵀy − G_jS M X_Sᵀy
    rss = yᵀy − yᵀX_S M X_Sᵀy

A step picks one of the |S| members or of the empty slots, all equally likely. `vacate` weighs every
way to refill that slot, and `refill` draws one, so a step is an addition, a removal or a swap.
With one empty slot nearly every step is a swap; the size mixes best with about |S| of them.
"""

from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats, Indices, Singles
from lassoband.core.tolerances import RSS_FLOOR
from lassoband.kernels.compile import inner_kernel, kernel
from lassoband.kernels.vectors import combine

_LEAST_SQUARED_RATIO = 1e-28  # keeps weights clear of subnormal numbers, which are slow
_SCAN = 128  # weights that `refill` adds up at once


class Posterior(NamedTuple):
    """What all chains share and none changes."""

    Xt: Floats  # (p, n)
    gram: Floats  # (p, p), or (0, 0) where that would not fit
    norms: Floats  # (p,) the diagonal of G
    products: Floats  # (p,) Xᵀy
    total: float  # yᵀy
    df: int
    log_prior: Floats  # (cap + 2,) log prior of one support of each size
    sigma: float  # the noise standard deviation, or 0 to integrate it out under 1/σ²
    boosts: Singles  # (p,) factors on the Bayes factors, which are 1 except in a working set
    empty_per_member: int = 0  # beyond one empty slot; it changes only how the chain moves


class Chain(NamedTuple):
    size: Indices  # (1,)
    members: Indices  # (cap,) the first `size` are in use
    variances: Floats  # (cap,)
    inverse: Floats  # (cap, cap) M
    rows: Floats  # (cap, p) the members' rows of G
    norms: Floats  # (p,)
    products: Floats  # (p,)
    rss: Floats  # (1,)
    weights: Singles  # (p,) after `vacate`: the probability of refilling with each column
    direction: Floats  # (p,) of the latest rank-one change
    left: Floats  # (p,) the rss after refilling with each column
    scratch: Singles  # (2, p)


@inner_kernel
def count_slots(posterior: Posterior, size: int) -> int:
    """Those of the members and the empty ones together."""
    return 1 + size * (1 + posterior.empty_per_member)


@inner_kernel
def pick_slot(posterior: Posterior, chain: Chain, uniform: float) -> int:
    """A member's slot, or |S| for an empty one."""
    return min(int(uniform * count_slots(posterior, chain.size[0])), chain.size[0])


@inner_kernel
def vacate(posterior: Posterior, chain: Chain, slot: int, variance: float) -> tuple[float, float]:
    """Set `chain.weights` to each column's probability of refilling `slot`, were it empty.

    They sum to less than 1: the rest is the probability that the slot stays empty. Returns the
    least rss of any refill, and the sum that the Bayes factors against that were divided by.
    """
    size = chain.size[0]
    pivot, coefficient = _removal(posterior, chain, slot)
    floor, ridge = RSS_FLOOR * posterior.total, 1.0 / variance
    rss = max(chain.rss[0] + coefficient * coefficient * pivot, floor)
    left, precision, weights = chain.left, chain.scratch[0], chain.weights
    given = chain.norms, chain.products, chain.direction
    try_each(*given, pivot, coefficient, rss, floor, ridge, precision, left)
    for other in range(size):
        if other != slot:
            precision[chain.members[other]], left[chain.members[other]] = 0.0, rss

    # The Bayes factor of column j is √(precision/v) times a likelihood ratio. Taking that ratio
    # against the best column keeps it at most 1.
    best = _smallest(left, rss)
    log_none = _square_likelihood_ratios(posterior, chain, rss, best)
    offered, boosts = np.float32(0), posterior.boosts
    for j in range(len(weights)):
        weights[j] = np.sqrt(weights[j] * precision[j]) * boosts[j]
        offered += weights[j]

    rest = size - 1 if slot < size else size
    log_none += posterior.log_prior[rest] - posterior.log_prior[rest + 1]
    # A refilled support comes here through one of its slots, and the rest through any empty one.
    reach = (1 - rest / count_slots(posterior, rest)) * count_slots(posterior, rest + 1)
    none = np.exp(log_none) * np.sqrt(variance) * reach
    scale = np.float32(1.0 / (none + offered))
    for j in range(len(weights)):
        weights[j] *= scale
    return best, none + offered


@inner_kernel
def try_each(
    norms: Floats,
    products: Floats,
    direction: Floats,
    pivot: float,
    coefficient: float,
    rss: float,
    floor: float,
    ridge: float,
    precision: Singles,
    left: Floats,
) -> None:
    """The precision and the rss that each column would give, after a member's rank-one removal."""
    for j in range(len(left)):
        shift = direction[j] * pivot
        product = products[j] + shift * coefficient
        inverse = 1.0 / (max(norms[j] + shift * direction[j], 0.0) + ridge)
        precision[j], left[j] = inverse, max(rss - product * product * inverse, floor)


@inner_kernel
def _square_likelihood_ratios(posterior: Posterior, chain: Chain, rss: float, best: float) -> float:
    """Put each column's, against the best, in `weights`. Returns the log ratio of no column."""
    left, weights = chain.left, chain.weights
    if posterior.sigma > 0:
        rate = 1.0 / posterior.sigma**2
        for j in range(len(weights)):
            weights[j] = max(np.exp(rate * (best - left[j])), _LEAST_SQUARED_RATIO)
        return 0.5 * rate * (best - rss)
    square_ratios(left, best, posterior.df, chain.scratch[1], weights)
    return 0.5 * posterior.df * np.log(best / rss)


@inner_kernel
def square_ratios(left: Floats, best: float, df: int, scratch: Singles, out: Singles) -> None:
    """The squared likelihood ratios (best/left)^df, kept within the range of single precision."""
    least = np.float32(_LEAST_SQUARED_RATIO ** (1.0 / df))
    most = np.float32(1) / least
    for j in range(len(out)):
        scratch[j] = min(max(np.float32(1) / np.float32(left[j] / best), least), most)
    _power(scratch, df, out)


@inner_kernel
def refill(posterior: Posterior, chain: Chain, slot: int, variance: float, uniform: float) -> None:
    """Fill the slot that `vacate` weighed, or leave it empty. A full support gains no member."""
    if slot == len(chain.members):
        return
    if slot < chain.size[0]:
        previous = chain.members[slot]
        uniform -= chain.weights[previous]
        if uniform < 0:
            return
        chain.weights[previous] = 0.0
        _remove(posterior, chain, slot)
    for start in range(0, len(chain.weights), _SCAN):
        weights, total = chain.weights[start : start + _SCAN], np.float32(0)
        for j in range(len(weights)):
            total += weights[j]
        if uniform < total:
            for j in range(len(weights)):
                uniform -= weights[j]
                if uniform < 0:
                    add(posterior, chain, start + j, variance)
                    return
            return
        uniform -= float(total)


@kernel
def add(posterior: Posterior, chain: Chain, column: int, variance: float) -> None:
    """Make `column` the last member."""
    slot = chain.size[0]
    chain.members[slot], chain.variances[slot] = column, variance
    row = chain.rows[slot]
    if len(posterior.gram):
        source = posterior.gram[column]
        for j in range(len(row)):
            row[j] = source[j]
    else:
        np.dot(posterior.Xt, posterior.Xt[column], row)
    _enter(chain)


@inner_kernel
def rebuild(posterior: Posterior, chain: Chain) -> float:
    """Recompute the state from `members` and `variances`, and return the log evidence p(y | S, v).

    Call it after changing variances, and now and then to shed rounding error.
    """
    size = chain.size[0]
    for j in range(len(chain.norms)):
        chain.norms[j], chain.products[j] = posterior.norms[j], posterior.products[j]
    chain.size[0], chain.rss[0] = 0, posterior.total
    log_determinant = 0.0
    for _ in range(size):
        log_determinant += _enter(chain)
    rss = max(chain.rss[0], RSS_FLOOR * posterior.total)
    chain.rss[0] = rss
    misfit = rss / posterior.sigma**2 if posterior.sigma > 0 else posterior.df * np.log(rss)
    return -0.5 * (log_determinant + misfit)


@inner_kernel
def _enter(chain: Chain) -> float:
    """Take in the member that waits in the next slot; return log(1 + v·norm)."""
    slot, inverse, rows = chain.size[0], chain.inverse, chain.rows
    column, variance = chain.members[slot], chain.variances[slot]
    norm, product = max(chain.norms[column], 0.0), chain.products[column]
    pivot = 1.0 / (norm + 1.0 / variance)
    for a in range(slot):
        total = 0.0
        for b in range(slot):
            total += inverse[a, b] * rows[b, column]
        inverse[slot, a] = -total
    inverse[slot, slot] = 1.0
    combine(inverse[slot], rows, slot + 1, chain.direction)
    _shift(chain, -pivot, product)
    for a in range(slot):
        inverse[a, slot] = scaled = inverse[slot, a] * pivot
        for b in range(slot):
            inverse[a, b] += scaled * inverse[slot, b]
    for b in range(slot + 1):
        inverse[slot, b] *= pivot
    chain.size[0] = slot + 1
    return np.log1p(variance * norm)


@inner_kernel
def _removal(posterior: Posterior, chain: Chain, slot: int) -> tuple[float, float]:
    """Return 1/M_ss and the slot's posterior mean, with M_s G_S in `direction`; zeros if empty."""
    size = chain.size[0]
    if slot == size:
        return 0.0, 0.0
    combine(chain.inverse[slot], chain.rows, size, chain.direction)
    return 1.0 / chain.inverse[slot, slot], _mean(posterior, chain, slot)


@inner_kernel
def _remove(posterior: Posterior, chain: Chain, slot: int) -> None:
    """Drop the member that `vacate` weighed; the last member takes its slot."""
    inverse, last = chain.inverse, chain.size[0] - 1
    pivot = 1.0 / inverse[slot, slot]
    _shift(chain, pivot, _mean(posterior, chain, slot))
    for a in range(last + 1):
        if a != slot:
            scaled = inverse[a, slot] * pivot
            for b in range(last + 1):
                inverse[a, b] -= scaled * inverse[slot, b]
    for a in range(last + 1):
        inverse[slot, a] = inverse[last, a]
    for a in range(last):
        inverse[a, slot] = inverse[a, last]
    source, row = chain.rows[last], chain.rows[slot]
    for j in range(len(row)):
        row[j] = source[j]
    chain.members[slot], chain.variances[slot] = chain.members[last], chain.variances[last]
    chain.size[0] = last


@inner_kernel
def _mean(posterior: Posterior, chain: Chain, slot: int) -> float:
    total = 0.0
    for other in range(chain.size[0]):
        total += chain.inverse[slot, other] * posterior.products[chain.members[other]]
    return total


@inner_kernel
def _shift(chain: Chain, pivot: float, coefficient: float) -> None:
    """The rank-one change along `direction` that adds a member (pivot < 0) or removes one."""
    direction, norms, products = chain.direction, chain.norms, chain.products
    for j in range(len(direction)):
        scaled = direction[j] * pivot
        norms[j] += scaled * direction[j]
        products[j] += scaled * coefficient
    chain.rss[0] += pivot * coefficient * coefficient


@inner_kernel
def _smallest(positive: Floats, most: float) -> float:
    """Positive floats order as their bits do, and an integer minimum vectorises."""
    bits = positive.view(np.int64)
    least = np.float64(most).view(np.int64)
    for j in range(len(bits)):
        least = min(least, bits[j])
    return np.int64(least).view(np.float64)


@inner_kernel
def _power(base: Singles, exponent: int, out: Singles) -> None:
    """out = base ** exponent by repeated squaring, which vectorises where log and exp do not."""
    bit = 1
    while 2 * bit <= exponent:
        bit *= 2
    for j in range(len(out)):
        out[j] = base[j]
    while bit > 1:
        bit //= 2
        if exponent & bit:
            for j in range(len(out)):
                out[j] *= out[j] * base[j]
        else:
            for j in range(len(out)):
                out[j] *= out[j]
