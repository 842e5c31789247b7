"""Numbers such as -9 and 999 that stand for a missing value."""

from contextlib import suppress

import numpy as np
from scipy.special import pdtrc

from lassoband.core.arrays import Floats, Mask
from lassoband.tables.table import Table, spell
from lassoband_schemas.errors import InputError, name_some

_REPEATED = [float(digit * length) for digit in "789" for length in range(2, 11)]
_NEARLY_NINES = [10.0**length - less for length in range(2, 7) for less in (2, 3)]  # 98, 997
_WITH_DECIMALS = [9.99, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99]
_MACHINE = [2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1, 2**63, 1e20, 1e30]
_EITHER_SIGN = np.array([9, *_REPEATED, *_NEARLY_NINES, *_WITH_DECIMALS, *_MACHINE], float)
_CODES = np.concatenate([_EITHER_SIGN, -_EITHER_SIGN, [-1, -7, -8, -666, -999.25]])
_FILL_VALUES = [9.969209968386869e36, 3.4028234663852886e38]  # netCDF's, and the largest float32
_SELDOM_ALONE = {9, 77, 88, 97, 98, -1, -7, -8, -77, -88, -97, -98}  # once is likelier an outlier
_FEWEST_VALUES = 8
_MOST_COMPARED = 500
_PEER_RATIO = 10  # outliers within this factor of a code's size show how often it comes by chance
_CHANCE = 1e-5


def refuse_missing_codes(table: Table, real: list[str]) -> None:
    """Refuse a usual code that lies far from the rest of its column.

    Among thousands of skewed columns some have an outlier of exactly 99. So a code must also be
    far more frequent than the other outliers of about its size would make it.
    """
    further = {name: c for name, c in table.apart.items() if isinstance(c, np.ndarray)}
    names = np.array([*table.positions, *further], object)
    for extreme in (np.fmin, np.fmax):
        ends = np.append(extreme.reduce(table.numbers), [*map(extreme.reduce, further.values())])
        is_code = _is_code(ends)
        for code in np.setdiff1d(ends[is_code], _as_numbers(real)).tolist():
            counts = {name: int(np.sum(table.column(name) == code)) for name in names[ends == code]}
            found = [
                name
                for name, count in counts.items()
                if count > (code in _SELDOM_ALONE) and _is_far(table.column(name), code, code)
            ]
            if not found:
                continue
            digits = len(spell(code).partition(".")[2]) if abs(code) < 1e15 else 0
            sizes = ends / code
            is_peer = (sizes > 1 / _PEER_RATIO) & (sizes < _PEER_RATIO) & ~is_code
            peers = np.flatnonzero(is_peer & (ends == np.where(is_peer, ends, 0).round(digits)))
            step = len(peers) // _MOST_COMPARED + 1
            n_far = sum(_is_far(table.column(names[at]), ends[at], code) for at in peers[::step])
            # Outliers thin out about as 1/size, which gives the share that equals the code.
            expected = step * n_far / (abs(code) * 10**digits * 2 * np.log(_PEER_RATIO))
            if pdtrc(sum(map(counts.__getitem__, found)) - 1, expected) < _CHANCE:
                raise _looks_missing(table, found, code)


def _is_code(values: Floats) -> Mask:
    is_fill = [np.abs(np.abs(values) / fill - 1) < 1e-3 for fill in _FILL_VALUES]  # however rounded
    return np.asarray(np.isin(values, _CODES) | is_fill[0] | is_fill[1])


def _is_far(column: Floats, end: float, code: float) -> bool:
    """Whether a column's least or greatest value stands apart, by the standard for this code."""
    values = column[np.isfinite(column)]
    # Surveys use several codes side by side, such as 97, 98 and 99.
    rest = values[(values != end) & ~(_is_code(values) & (values / end > 0.7) & (abs(end) > 1))]
    if len(rest) < _FEWEST_VALUES:
        return False
    least, middle, most = np.quantile(rest, [0, 0.5, 1]).tolist()
    gap, span, count = max(least - end, end - most), most - least, len(values) - len(rest)
    if code == -1:  # beside 0 or 1 it is a value like any other
        return least >= 2
    if code < 0 <= least:  # the only negative value among amounts
        return True
    if 0 < code < 10:  # a code only beside a scale such as 0, 1, 2, and not beside doses 0, 1, 3
        is_scale = bool((rest == rest.round()).all()) and len(np.unique(rest)) == span + 1
        return is_scale and 0 < span <= gap
    if span == 0:  # a count that is nearly always zero
        return abs(code) >= 999 and count > 1
    if code < 0 or count > 2:
        return gap > span
    has_long_tail = most - middle > 4 * (middle - least)
    return gap > span * (10 if has_long_tail else 2)


def _as_numbers(entries: list[str]) -> list[float]:
    numbers = []
    for entry in entries:
        with suppress(ValueError):
            numbers.append(float(entry))
    return numbers


def _looks_missing(table: Table, names: list[str], code: float) -> InputError:
    rows = np.flatnonzero(table.column(names[0]) == code)
    more = f" It is also in {name_some(names[1:])}." if names[1:] else ""
    return InputError(
        f"Column {names[0]!r} has {spell(code)} in {len(rows):,} of its rows, first "
        f"{table.row_id(int(rows[0]))}. That is far from its other values, and a usual code for a "
        f"missing one.{more} Read the file with {spell(code)} in missing_marks; or, if it is a "
        "real value, in real."
    )
