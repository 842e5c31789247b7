"""Numbers such as -9 and 999 that stand for a missing value."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy  # it loads `special` on first use, which few tables need

from lassoband.core.arrays import Floats, Mask
from lassoband.tables.table import Table, spell
from lassoband_schemas.errors import InputError, name_some

_REPEATED = [float(digit * length) for digit in "789" for length in range(2, 11)]
_NEARLY_NINES = [10.0**length - less for length in range(2, 7) for less in (2, 3)]  # 98, 997
_WITH_DECIMALS = [
    float(f"{'9' * whole}.{'9' * decimals}") for whole in range(1, 7) for decimals in range(1, 5)
]
_MACHINE = [2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1, 2**63]
_HUGE = [1e20, 1e30, 1e31, 1e32, 1e35, 1e36, 1e37, 1e38, 1e99, 1e100, 1e300, 1e308]
_EITHER_SIGN = [9, *_REPEATED, *_NEARLY_NINES, *_WITH_DECIMALS, *_MACHINE, *_HUGE]
_SMALL = [-1, -2, -3, -4, -5, -6]  # as surveys use them, for "refused", "don't know" and so on
_ROUND = [-128, -200, -555, -1111, *(-(10**digits) for digits in range(2, 11))]
_CODES = np.array(
    [*_EITHER_SIGN, *(-code for code in _EITHER_SIGN), *_SMALL, *_ROUND, -7, -8, -666, -999.25],
    float,
)
# netCDF's, the largest float32, and the largest float64
_FILL_VALUES = [9.969209968386869e36, 3.4028234663852886e38, 1.7976931348623157e308]
# Once is likelier an outlier.
_SELDOM_ALONE = {9, 77, 88, 97, 98, -7, -8, -77, -88, -97, -98, 9.9, -9.9, *_SMALL, *_ROUND}
_FEWEST_VALUES = 8
_MOST_COMPARED = 500
_PEER_RATIO = 10  # outliers within this factor of a code's size show how often it comes by chance
_CHANCE = 1e-5
_BEYOND_CHANCE = 1e15
_GAP_CHANCE = 0.04
_AMONG_WORDS = re.compile(r"(-[6-9]|-?(9+[789]|77+|88+)|-666)([.,](0+|9+))?")


def as_stored(codes: Iterable[float]) -> list[float]:
    """The codes, and what single precision makes of them: -999.9 is also -999.900024."""
    codes = list(map(float, codes))
    singles = [float(np.float32(c)) for c in codes if abs(c) < 1e38 and (c % 1 or abs(c) > 1e19)]
    return codes + [float(f"{value:.{digits}g}") for value in singles for digits in (8, 9, 15, 17)]


_TYPED = {stored: code for code in _CODES.tolist() for stored in as_stored([code])}


def refuse_missing_codes(table: Table, real: list[str]) -> None:
    """A file is refused when it is read, while its read options can still be changed."""
    for value, found in _find_codes(table, real):
        marks = code = _as_typed(value)
        more = f" It is also in {name_some(found[1:])}." if found[1:] else ""
        others = (table.column(name) for name in set(table.names) - set(found))
        if any(np.any(column == value) for column in others):
            marks = ", ".join(f"{name}={code}" for name in found[:5]) + ", …" * (len(found) > 5)
            more += " In other columns it may be real."
        raise InputError(
            f"{_describe(table, found[0], value)}{more} Read the file with {marks} in "
            f"missing_marks; or, if it is a real value, with {code} in real."
        )


def flag_missing_codes(table: Table, real: list[str]) -> Table:
    """In a DataFrame, a column with such a code is a flaw: an error only if it is used."""
    flaws = {
        name: f"{_describe(table, name, code)} Replace it by NaN; or, if it is a real value, say "
        f"so with .attrs['real'] = [{_as_typed(code)}] on the pandas DataFrame or Series."
        for code, found in _find_codes(table, real)
        for name in found
    }
    return replace(table, flaws=table.flaws | flaws) if flaws else table


def _find_codes(table: Table, real: list[str]) -> Iterator[tuple[float | str, list[str]]]:
    """Each usual code that stands among words or far from other numbers, with its columns.

    Among thousands of skewed columns some have an outlier of exactly 99. So a code must also be
    far more frequent than the other outliers of about its size would make it.
    """
    further = {name: c for name, c in table.apart.items() if isinstance(c, np.ndarray)}
    worded: dict[str, list[str]] = {}
    for name, column in table.apart.items():
        if isinstance(column, pd.Categorical) and len(levels := column.categories) < _MOST_COMPARED:
            numbers = [level for level in levels.tolist() if level.lstrip("-")[:1].isdigit()]
            if len(numbers) < len(levels) and all(map(_AMONG_WORDS.fullmatch, numbers)):
                worded |= {c: [*worded.get(c, []), name] for c in numbers if c not in real}
    yield from worded.items()
    names = np.array([*table.positions, *further], object)
    vouched = as_stored(pd.to_numeric(np.array(real, object), errors="coerce"))
    for extreme in (np.fmin, np.fmax):
        ends = np.append(extreme.reduce(table.numbers), [*map(extreme.reduce, further.values())])
        is_code = _is_code(ends)
        for code in np.setdiff1d(ends[is_code], vouched).tolist():
            counts = {name: int(np.sum(table.column(name) == code)) for name in names[ends == code]}
            found = [
                name
                for name, count in counts.items()
                if count > (code in _SELDOM_ALONE) and _is_far(table.column(name), code, code)
            ]
            if not found:
                continue
            if abs(code) > _BEYOND_CHANCE:
                yield code, found
                continue
            digits = len(_as_typed(code).partition(".")[2])
            sizes = ends / code
            is_peer = (sizes > 1 / _PEER_RATIO) & (sizes < _PEER_RATIO) & ~is_code
            peers = np.flatnonzero(is_peer & (ends == np.where(is_peer, ends, 0).round(digits)))
            step = len(peers) // _MOST_COMPARED + 1
            n_far = sum(_is_far(table.column(names[at]), ends[at], code) for at in peers[::step])
            # Outliers thin out about as 1/size, which gives the share that equals the code.
            expected = step * n_far / (abs(code) * 10**digits * 2 * np.log(_PEER_RATIO))
            count = sum(map(counts.__getitem__, found))
            if scipy.special.pdtrc(count - 1, expected) < _CHANCE:
                yield code, found


def _is_code(values: Floats) -> Mask:
    is_fill = [np.abs(np.abs(values) / fill - 1) < 1e-3 for fill in _FILL_VALUES]  # however rounded
    return np.asarray(np.isin(values, list(_TYPED)) | np.any(is_fill, axis=0))


def _is_far(column: Floats, end: float, code: float) -> bool:
    """Whether a column's least or greatest value stands apart, by the standard for this code."""
    values = column[np.isfinite(column)]
    # Surveys use several codes side by side, such as 97, 98 and 99.
    rest = values[
        (values != end) & ~(_is_code(values) & (values / end > (0 if code in _SMALL else 0.7)))
    ]
    if len(rest) < _FEWEST_VALUES:
        return False
    least, middle, most = np.quantile(rest, [0, 0.5, 1]).tolist()
    gap, span, count = max(least - end, end - most), most - least, len(values) - len(rest)
    is_scale = bool((rest == rest.round()).all()) and len(np.unique(rest)) == span + 1
    if -9 <= code < -1 and _is_below_gap(values, end):
        return True
    if code == -1:  # beside 0, or in a coding such as -1, 1, it is a value like any other
        return least >= 2 or (is_scale and least == 1 and 4 <= most <= len(rest) / 5)
    if code in _SMALL:
        return least >= 10
    if code in _ROUND:  # a change of -100% is real
        return gap > 3 * span
    if code < 0 <= least:  # the only negative value among amounts
        return True
    if 0 < code < 10:  # a code only beside a scale such as 0, 1, 2, and not beside doses 0, 1, 3
        return is_scale and 0 < span <= gap
    if span == 0:  # a count that is nearly always zero
        return abs(code) >= 999 and count > 1
    if code < 0 or count > 2:
        return gap > span
    has_long_tail = most - middle > 4 * (middle - least)
    return gap > span * (10 if has_long_tail else 2)


def _is_below_gap(values: Floats, end: float) -> bool:
    """Whether the least value is frequent although whole numbers between it and 0 are absent.

    Codings such as -2, 0, 2 and -5, 0, 5, 10 have such gaps by design, and so do copy numbers.
    """
    levels = np.unique(values)
    negative, steps = levels[levels < 0], np.diff(levels)
    is_coding = (
        len(levels) < 3 or levels[-1] == -end or levels[-1] <= 2 == -end or not np.ptp(steps)
    )
    if end != levels[0] or (negative % 1).any() or is_coding:
        return False
    return bool((1 + 2 * (-end - len(negative))) ** -np.sum(values == end) < _GAP_CHANCE)


def _as_typed(code: float | str) -> str:
    return code if isinstance(code, str) else spell(_TYPED.get(code, code))


def _describe(table: Table, name: str, code: float | str) -> str:
    rows = np.flatnonzero(table.column(name) == code)
    return (
        f"Column {name!r} has {_as_typed(code)} in {len(rows):,} of its rows, first "
        f"{table.row_id(int(rows[0]))}. That is unlike its other values, and a usual code for a "
        "missing one."
    )
