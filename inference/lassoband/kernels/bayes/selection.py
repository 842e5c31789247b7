"""The Bayesian lasso with selection: steps over supports whose cost does not depend on p.

Each member of the support S has its own prior variance v, and β and σ are integrated out. A chain
heads up or down. Heading up, it draws a newcomer j ∉ S from a fixed distribution q and sets
U = S ∪ {j}; heading down, U = S. The states that lead to the same U have these weights:

    U itself, heading down:  π(U)        U less i, heading up:  π(U∖i) · q_i / (1 − q(U∖i))

A Metropolised Gibbs draw among them (Liu 1996) is an addition, a removal, a swap or nothing. The
heading is then reversed, which makes a chain that has just grown or shrunk go on doing so.
"""

from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.tolerances import RSS_FLOOR
from lassoband.kernels.bayes.blas import invert, solve_backward
from lassoband.kernels.bayes.groups import Groups, flip_group
from lassoband.kernels.bayes.laplace import Prior, draw_scales, draw_sigma
from lassoband.kernels.bayes.support import Support, cross_products, factorise
from lassoband.kernels.compile import kernel
from lassoband.kernels.supports.chain import Posterior


class Moves(NamedTuple):
    tickets: Indices  # each column appears at least once; a newcomer is one entry at random
    chances: Floats  # (p,) q: each column's share of the tickets
    steps: int  # over supports, in one round
    rounds: int  # in one iteration; each ends with a draw of σ, β, τ and the variances


@kernel
def sample_selection(
    posterior: Posterior,
    prior: Prior,
    moves: Moves,
    groups: Groups,
    support: Support,
    tau: float,
    rng: np.random.Generator,
    parameters: Floats,
    members: Indices,
    values: Floats,
) -> None:
    """One iteration for each row of `parameters`, which receives σ, τ and the support's size.

    `members` and `values` receive the supports and their coefficients, one after another.
    """
    room, at = len(support.members), 0
    inverse, mean, work = np.empty((room, room)), np.empty(room), np.empty((3, room))
    for iteration in range(len(parameters)):
        for _ in range(moves.rounds):
            if len(groups.columns):
                tau = flip_group(posterior, prior, groups, support, tau, rng)
            rss = _solve(posterior, support, inverse, mean)
            _walk(posterior, moves, support, tau, rss, inverse, mean, work, rng)
            size = support.size[0]
            beta = values[at : at + size]
            factor, rss = factorise(posterior, support, beta)
            sigma = draw_sigma(prior, rss, posterior.df, rng)
            for a in range(size):  # β = L⁻ᵀ(L⁻¹X_Sᵀy + σz)
                beta[a] += sigma * rng.standard_normal()
                members[at + a] = support.members[a]
            solve_backward(factor, beta)
            tau = draw_scales(prior, beta, sigma, support.variances, rng)
            parameters[iteration, 0], parameters[iteration, 1] = sigma, tau
            parameters[iteration, 2] = size
        at += support.size[0]


@kernel
def _solve(posterior: Posterior, support: Support, inverse: Floats, mean: Floats) -> float:
    """`inverse` = M = (G_SS + diag(1/v))⁻¹ and `mean` = M X_Sᵀy. Returns the sum of squares."""
    factor, rss = factorise(posterior, support, mean)
    solve_backward(factor, mean)
    invert(factor)
    for a in range(len(factor)):
        for b in range(a + 1):
            inverse[a, b] = inverse[b, a] = factor[b, a]
    return rss


@kernel
def _walk(
    posterior: Posterior,
    moves: Moves,
    support: Support,
    tau: float,
    rss: float,
    inverse: Floats,
    mean: Floats,
    work: Floats,
    rng: np.random.Generator,
) -> None:
    """Take `moves.steps` steps at fixed τ, keeping `inverse` and `mean` by rank-one changes."""
    members, variances, size = support.members, support.variances, support.size[0]
    tickets, chances, log_prior = moves.tickets, moves.chances, posterior.log_prior
    gram, Xt, norms, products = posterior.gram, posterior.Xt, posterior.norms, posterior.products
    cross, direction, weights, slots = work[0], work[1], work[2], len(members)
    floor, sigma, df = RSS_FLOOR * posterior.total, posterior.sigma, posterior.df
    up = rng.random() < 0.5
    for _ in range(moves.steps):
        if size == (len(chances) if up else 0):
            up = not up
            continue

        # In U, M gains pivot·direction·directionᵀ and the mean gains coefficient·direction.
        count, pivot, coefficient, within = size, 0.0, 0.0, rss
        if up:
            column = _draw_newcomer(tickets, members, size, rng)
            members[size], variances[size] = column, 2 * rng.standard_exponential() / (tau * tau)
            cross_products(gram, Xt, column, members[:size], cross)
            norm, product = norms[column], products[column]
            for a in range(size):
                total = 0.0
                for b in range(size):
                    total += inverse[a, b] * cross[b]
                direction[a] = -total
                norm -= total * cross[a]
                product -= mean[a] * cross[a]
            direction[size], mean[size], inverse[size, size] = 1.0, 0.0, 0.0
            count, pivot = size + 1, 1.0 / (max(norm, 0.0) + 1.0 / variances[size])
            coefficient = product * pivot
            within = max(rss - product * coefficient, floor)

        outside = 1.0
        for a in range(count):
            outside -= chances[members[a]]
        for a in range(count):
            shift = direction[a] if up else 0.0
            precision = 1.0 / (inverse[a, a] + pivot * shift * shift)
            loss = (mean[a] + coefficient * shift) ** 2 * precision
            ratio = np.exp(-loss / (sigma * sigma)) if sigma else (within / (within + loss)) ** df
            chance = chances[members[a]]
            weights[a] = np.sqrt(ratio * variances[a] * precision) * chance / (outside + chance)
        whole = np.exp(log_prior[count] - log_prior[count - 1]) if count < slots else 0.0
        leaver = _draw_leaver(weights, size, whole, up, rng)

        if up and leaver != size:
            for a in range(size):
                inverse[a, size] = inverse[size, a] = 0.0
            _update(inverse, mean, count, direction, pivot, coefficient)
            size, rss = count, within
        if 0 <= leaver < size:
            rss += _remove(inverse, mean, size, leaver, direction)
            size -= 1
            members[leaver], variances[leaver] = members[size], variances[size]
        up = leaver < 0
    support.size[0] = size


@kernel
def _draw_newcomer(tickets: Indices, members: Indices, size: int, rng: np.random.Generator) -> int:
    while True:
        column, taken = tickets[int(rng.random() * len(tickets))], False
        for a in range(size):
            taken |= members[a] == column
        if not taken:
            return column


@kernel
def _draw_leaver(
    weights: Floats, size: int, whole: float, up: bool, rng: np.random.Generator
) -> int:
    """The slot of U to empty, or −1 for none. The present state is `size` if `up`, or else −1."""
    present, others = (weights[size], whole) if up else (whole, 0.0)
    for a in range(size):
        others += weights[a]
    left, leaver, weight = rng.random() * others, -1, whole if up else 0.0
    left -= weight
    while left >= 0 and leaver + 1 < size:
        leaver += 1
        weight = weights[leaver]
        left -= weight
    accepted = weight > 0 and rng.random() * (others - weight + present) < others
    return leaver if accepted else size if up else -1


@kernel
def _remove(inverse: Floats, mean: Floats, size: int, slot: int, direction: Floats) -> float:
    """The last member takes the slot. Returns the rise in the sum of squares."""
    last, pivot, coefficient = size - 1, 1.0 / inverse[slot, slot], mean[slot]
    for a in range(size):
        direction[a] = inverse[slot, a]
    for a in range(size):
        inverse[slot, a] = inverse[last, a]
    for a in range(last):
        inverse[a, slot] = inverse[a, last]
    mean[slot], direction[slot] = mean[last], direction[last]
    _update(inverse, mean, last, direction, -pivot, -pivot * coefficient)
    return pivot * coefficient * coefficient


@kernel
def _update(
    inverse: Floats, mean: Floats, size: int, direction: Floats, pivot: float, coefficient: float
) -> None:
    for a in range(size):
        mean[a] += coefficient * direction[a]
        scaled = pivot * direction[a]
        for b in range(size):
            inverse[a, b] += scaled * direction[b]
