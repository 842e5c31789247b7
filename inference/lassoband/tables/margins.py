"""What people write below a table: footnotes, totals and means."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from lassoband.core.arrays import Floats
from lassoband.tables.source import BETWEEN, Record, Source, excerpt

_PROSE = re.compile(r"[#!*†`(\x1a]|\S+ .*[^\W\d]", re.S)
_SUMMARY = re.compile(
    r"((grand|overall|column) )?(totals?|sums?|summe|gesamt|means?|mittelwert|average|avg|median"
    r"|min(imum)?|max(imum)?|count|n|s\.?d|s\.?e\.?m?|st(andar)?d?\.? ?(dev(iation)?|error)?"
    r"|cv ?%?|%cv)( ?\(n ?= ?\d{1,9}\))?[.:]?",
    re.I,
)
_POOLED = ("total", "summe", "gesamt", "mean", "mittelwert", "average", "median")
_SUBTOTAL = re.compile(rf"(.+[ _])?(sub)?({'|'.join(_POOLED)})([ :(].*)?", re.I)
_EXTREMES = {"min": np.fmin, "max": np.fmax}
_FEWEST_COLUMNS = 3
_SAMPLED_COLUMNS = 200


def without_footer(records: Iterator[Record], source: Source, notes: list[str]) -> Iterator[Record]:
    """Leave out lone cells that end the file, if they are prose or stand apart, and note it."""
    held: list[Record] = []
    last = None
    for record in records:
        text = record[1].strip()
        is_apart = last is not None and record[0] > last + 1
        if BETWEEN not in text and (held or is_apart or _PROSE.match(text)):
            held.append(record)
            continue
        yield from held
        yield record
        held, last = [], record[0]
    if held:
        place = source.place(held[0][0])
        notes.append(f"The text from {place} on was set aside: {excerpt(held[0][1])}.")


def count_samples(labels: Sequence[str], numbers: Floats) -> int:
    """The number of rows that come before those which only summarise them."""
    n = len(labels)
    while n > 1 and (_is_called_summary(labels, numbers[:n]) or _summarises(numbers[:n])):
        n -= 1
    return n


def find_subtotal(labels: Sequence[str]) -> int | None:
    """The first row called Mean or the like among ids. In a category, "average" is a level."""
    text = "\n".join(labels).lower()
    if not any(word in text for word in _POOLED):  # far quicker than a match for each row
        return None
    found = [row for row, label in enumerate(labels) if _SUBTOTAL.fullmatch(label.strip()[:60])]
    are_ids = 4 * len(found) < len(labels) and len(set(labels)) > len(labels) - max(len(found), 1)
    return found[0] if found and are_ids else None


def _is_called_summary(labels: Sequence[str], numbers: Floats) -> bool:
    """Of the last row. A label that recurs is a category, and SD or Max could be someone's name."""
    row = len(numbers) - 1
    label = labels[row].strip()
    if not _SUMMARY.fullmatch(label) or labels.count(labels[row]) > 1:
        return False
    if extreme := _EXTREMES.get(label.lower()):
        bounds = extreme.reduce(numbers)
        is_clear = bounds.size > 0 and np.allclose(bounds, numbers[row], rtol=0.01, equal_nan=True)
    else:
        is_clear = len(label) > 2
    return is_clear or (row > 1 and _is_called_summary(labels, numbers[:row]))


def _summarises(numbers: Floats) -> bool:
    """Whether the last row is the sum or the mean of the others, in each column that varies."""
    numbers = numbers[:, :_SAMPLED_COLUMNS]
    shown = np.flatnonzero(np.isfinite(numbers[-1]))
    if len(numbers) < 6 or len(shown) < _FEWEST_COLUMNS:
        return False
    with np.errstate(all="ignore"):
        for at, column in enumerate(shown):
            above, last = numbers[:-1, column], numbers[-1, column]
            above = above[np.isfinite(above)]
            if not len(above) or (at < _FEWEST_COLUMNS and not above.std() > 0):
                return False
            if not min(abs(above.sum() - last), abs(above.mean() - last)) <= 1e-3 * above.std():
                return False
    return True
