"""Drawing, for many columns at once, supports from the posterior given that the column is in.

A look at a chain vacates one slot and leaves the members T. The probability that column j would
refill the slot, times the number of slots of T ∪ {j}, averages to the posterior probability of
T ∪ {j}. So each look is a weighted draw of T for every j, swaps with j included. Each batch of
looks keeps one draw for each column, chosen in proportion to weight, with the batch's weight.

That holds for columns outside the chain's working set too. Let B be column j's Bayes factor, and Z
the sum of the boosted ones of all the other ways to refill the slot. Over working sets with and
without j, the chain is at T in proportion to Z + B. So j's probability is B/(Z + B).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lassoband.core.arrays import Floats, Indices, Mask, Singles
from lassoband.core.tolerances import RSS_FLOOR
from lassoband.kernels.compile import inner_kernel, kernel
from lassoband.kernels.regression.cholesky import (
    Factor,
    Regression,
    drop_member,
    new_factor,
    solve_row,
    take_member,
)
from lassoband.kernels.supports.chain import square_ratios, try_each
from lassoband.kernels.vectors import combine

_TILE = 1024  # columns that are weighed together, so that their work stays in cache
_LANES = 32  # a tile is padded to a multiple of this, so that every column is rounded alike


class Looks(NamedTuple):
    members: Indices  # (looks, width) padded with −1; those that stay longest come first
    notes: NDArray[np.void]  # (looks,) of `walk.NOTE`
    df: int


class _Tile(NamedTuple):
    """With L the Cholesky factor of G_SS + I/g, `solved` holds L⁻¹G_Sj for each column j."""

    columns: Indices
    index_of: NDArray[np.int16]  # (p,) each column's place among those, or −1
    is_new: Mask  # (p,) scratch, which is all false between looks
    places: Indices  # of the columns in the table of products
    solved: Floats
    own: Floats  # (2, columns) G_jj and x_jᵀy
    given: Floats  # (2, columns) what S leaves of those two
    unit: Floats  # L⁻¹e, where e marks the vacated member: the direction that this member adds
    direction: Floats  # the part of each column along that
    left: Floats
    singles: Singles  # (3, columns) the precision, scratch, and the Bayes factor


@kernel
def weigh_columns(
    data: Regression,
    looks: Looks,
    columns: Indices,
    boosts: Singles,
    picks: NDArray[np.int32],
    weights: Singles,
) -> None:
    """Add up each batch's `weights` (batches, columns), and put its chosen look in `picks`.

    `boosts` is (working sets, columns), with 0 for a column outside the set. The table of products
    must hold every member against `columns`.
    """
    room = looks.members.shape[1] + 1
    factor = new_factor(room)
    for start in range(0, len(columns), _TILE):
        tile = _new_tile(data, columns[start : start + _TILE], room)
        _weigh_tile(data, looks, factor, tile, start, boosts, picks, weights)


@inner_kernel
def _weigh_tile(
    data: Regression,
    looks: Looks,
    factor: Factor,
    tile: _Tile,
    start: int,
    boosts: Singles,
    picks: NDArray[np.int32],
    weights: Singles,
) -> None:
    size, slab, part = 0, 0.0, slice(start, start + len(tile.columns))
    for look in range(len(looks.notes)):
        note, batch = looks.notes[look], look * len(weights) // len(looks.notes)
        if note["slots"] == 0:
            continue
        if note["slab"] != slab or note["size"] == 0:
            size, slab = 0, note["slab"]
            _empty(tile)
        size = _follow(data, looks.members[look, : note["size"]], slab, factor, size, tile)
        _bayes_factors(data, factor, size, note, looks.df, tile)
        for member in factor.members[:size]:
            if tile.index_of[member] >= 0 and member != note["vacated"]:
                tile.singles[2, tile.index_of[member]] = 0.0
        boost = boosts[note["working_set"], part]
        _keep(tile.singles[2], boost, note, look, picks[batch, part], weights[batch, part])


@kernel
def _new_tile(data: Regression, columns: Indices, room: int) -> _Tile:
    width = -(-len(columns) // _LANES) * _LANES
    places, own = np.empty(width, np.int64), np.empty((2, width))
    for j in range(width):
        column = columns[min(j, len(columns) - 1)]
        places[j] = data.table.column_of[column]
        own[0, j], own[1, j] = data.norms[column], data.products[column]
    solved, given = np.empty((room, width)), np.empty((2, width))
    singles = np.empty((3, width), np.float32)
    index_of, is_new = np.full(len(data.norms), -1, np.int16), np.zeros(len(data.norms), np.bool_)
    for j in range(len(columns)):
        index_of[columns[j]] = j
    scratch = np.zeros(room), np.zeros(width), np.empty(width), singles
    return _Tile(columns, index_of, is_new, places, solved, own, given, *scratch)


@inner_kernel
def _empty(tile: _Tile) -> None:
    for row in range(2):
        own, given = tile.own[row], tile.given[row]
        for j in range(len(own)):
            given[j] = own[j]


@inner_kernel
def _follow(
    data: Regression,
    members: Indices,
    slab: float,
    factor: Factor,
    size: int,
    tile: _Tile,
) -> int:
    """Bring the factor and the tile to `members`, and return their number."""
    is_new = tile.is_new
    for member in members:
        is_new[member] = True
    for slot in range(size - 1, -1, -1):
        if is_new[factor.members[slot]]:
            is_new[factor.members[slot]] = False
        else:
            drop_member(factor, size, slot, tile.solved)
            size -= 1
            _shift(tile, tile.solved[size], factor.solved[size], 1.0)
    for member in members:
        if is_new[member]:
            is_new[member] = False
            left = solve_row(data, factor, size, member, size)
            take_member(data, factor, size, member, max(left, 0.0) + 1.0 / slab)
            _solve_tile(
                data.table.values[data.table.row_of[member]], factor.lower[size], size, tile
            )
            _shift(tile, tile.solved[size], factor.solved[size], -1.0)
            size += 1
    return size


@inner_kernel
def _solve_tile(source: Floats, lower: Floats, slot: int, tile: _Tile) -> None:
    """The row of `tile.solved` for a new member, from its rows of the table and of the factor."""
    row, places, scale = tile.solved[slot], tile.places, lower[slot]
    combine(lower, tile.solved, slot, row)
    for j in range(len(row)):
        row[j] = scale * (source[np.uint64(places[j])] - row[j])


@inner_kernel
def _shift(tile: _Tile, row: Floats, fitted: float, sign: float) -> None:
    """Give back, or take out, the part of the columns and of y along one orthonormal direction."""
    norms, products = tile.given[0], tile.given[1]
    for j in range(len(row)):
        signed = sign * row[j]
        norms[j] += signed * row[j]
        products[j] += signed * fitted


@inner_kernel
def _bayes_factors(
    data: Regression, factor: Factor, size: int, note: np.void, df: int, tile: _Tile
) -> None:
    """Put them in the tile's last row of singles, on the scale of the note's total."""
    unit = tile.unit
    first, length, along, rss = size, 0.0, 0.0, data.total
    for a in range(size):
        rss -= factor.solved[a] * factor.solved[a]
        first = a if factor.members[a] == note["vacated"] else first
    for a in range(first, size):
        entry = 1.0 if a == first else 0.0
        for b in range(first, a):
            entry -= factor.lower[a, b] * unit[b]
        unit[a] = entry = entry * factor.lower[a, a]
        length, along = length + entry * entry, along + entry * factor.solved[a]
    pivot = 0.0
    if first < size:
        combine(unit[first:], tile.solved[first:], size - first, tile.direction)
        pivot = 1.0 / length
    rss, floor, ridge = rss + pivot * along * along, RSS_FLOOR * data.total, 1.0 / note["slab"]
    precision, ratios = tile.singles[0], tile.singles[2]
    given = tile.given[0], tile.given[1], tile.direction
    try_each(*given, pivot, along, rss, floor, ridge, precision, tile.left)
    square_ratios(tile.left, note["best"], df, tile.singles[1], ratios)
    for j in range(len(ratios)):
        ratios[j] = np.sqrt(ratios[j] * precision[j])


@inner_kernel
def _keep(
    factors: Singles,
    boosts: Singles,
    note: np.void,
    look: int,
    picks: NDArray[np.int32],
    sums: Singles,
) -> None:
    """Add a look to its batch, where it replaces the chosen one with its share of the weight."""
    total, slots, uniform = note["total"], note["slots"], note["uniform"]
    for j in range(len(sums)):
        own = factors[j]
        weight = slots * own / max(total + own * (np.float32(1) - boosts[j]), own)
        sums[j] += weight
        picks[j] = np.int32(look) if weight > uniform * sums[j] else picks[j]
