"""The cells below the header, as a matrix of numbers and the text that is left."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from lassoband.core.arrays import Floats, Mask
from lassoband.tables.header import Header
from lassoband.tables.labels import is_id_name
from lassoband.tables.margins import without_footer
from lassoband.tables.numbers import find_decimal, split_cells, to_numbers
from lassoband.tables.source import BETWEEN, Record, Source, excerpt
from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce

_BATCH_CELLS = 100_000
_ID_COLUMNS = 5  # ids among the first columns keep their spelling, such as 007


@dataclass(frozen=True)
class Body:
    """Text is costly to keep, so what did not show in the first rows is read again at need."""

    source: Source
    names: list[str]
    lines: list[int]  # the number of each row's record
    numbers: Floats
    is_text: Mask
    kept: dict[int, list[str]]  # the text of some columns
    decimal: str | None
    notes: list[str]

    @property
    def has_text(self) -> Mask:
        """For each column."""
        return np.asarray(self.is_text.any(axis=0))

    def columns(self, wanted: list[int]) -> list[list[str]]:
        found = self.kept
        if rest := [at for at in wanted if at not in found]:
            rows = (text.split(BETWEEN, max(rest) + 1) for text in self._records())
            picked = zip(*([cells[at] for at in rest] for cells in rows), strict=True)
            found = found | dict(zip(rest, map(list, picked), strict=True))
        return [found[at] for at in wanted]

    def rows(self, wanted: list[int]) -> list[list[str]]:
        """The cells of these rows, which are given in ascending order."""
        chosen = set(wanted)
        found = (text.split(BETWEEN) for at, text in enumerate(self._records()) if at in chosen)
        return list(islice(found, len(wanted)))

    def place(self, row: int) -> str:
        return self.source.place(self.lines[row])

    def _records(self) -> Iterator[str]:
        return (text for _, text in islice(self.source.filled(self.lines[0]), len(self.lines)))


def read_body(source: Source, header: Header, decimal: str | None, marks: Collection[str]) -> Body:
    width, notes = len(header.names), list(header.notes)
    records = source.filled(header.start)
    if width > 1:
        records = without_footer(records, source, notes)
    lines: list[int] = []
    kept: dict[int, list[str]] = {}
    # These grow in place, where joining batches would need twice the memory.
    numbers, is_text = bytearray(), bytearray()
    while batch := list(islice(records, _BATCH_CELLS // width + 1)):
        texts = [_fit(record, width, source) for record in batch]
        decimal = decimal or find_decimal(texts, width, source.separator)
        cells = split_cells(texts)
        values, words = to_numbers(cells, decimal or ".", marks)
        if not lines:
            ids = [at for at, name in enumerate(header.names[:_ID_COLUMNS]) if is_id_name(name)]
            worded = np.flatnonzero(words.reshape(-1, width).any(axis=0)).tolist()
            kept = {at: [] for at in [0, *ids, *worded]}
        places = np.array(list(kept))[:, None] + width * np.arange(len(batch))
        picked = cells.gather(places.ravel()).to_list()
        for start, column in zip(range(0, len(picked), len(batch)), kept.values(), strict=True):
            column += picked[start : start + len(batch)]
        lines += [line for line, _ in batch]
        # The response and the ids are no part of a design, nor is one row of a transposed file.
        enforce("max_cells", (len(lines) - 1) * max(width - 2, 1), "or more cells in the file")
        numbers += values.data
        is_text += words.data
    if not lines:
        raise InputError(
            f"The file has a header but no rows of data. It was read as {source.form}."
        )
    matrix = np.frombuffer(numbers).reshape(-1, width)
    mask = np.frombuffer(is_text, bool).reshape(-1, width)
    return Body(source, header.names, lines, matrix, mask, kept, decimal, notes)


def _fit(record: Record, width: int, source: Source) -> str:
    """The record with a cell for each name. Only empty cells may follow those."""
    number, text = record
    if (count := text.count(BETWEEN) + 1) == width:
        return text
    filled = text.rstrip()
    if count > width and (count := filled.count(BETWEEN) + 1) <= width:
        return filled + BETWEEN * (width - count)
    raise InputError(
        f"{source.place(number).capitalize()}, which starts with {excerpt(text)}, is too "
        f"{'short' if count < width else 'long'}: it has {count:,} cell{'s' * (count > 1)}, but "
        f"the header has {width:,}. The file was read as {source.form}."
    )
