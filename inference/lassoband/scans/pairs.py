"""A scan's kept pairs as they are stored, and as files.

They are cut into parts of a few thousand rows, so that a page reads only the parts that it shows.
An index holds just the two names of every pair, and answers searches.
"""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lassoband.core.arrays import Indices, Mask
from lassoband.reporting.results import as_csv_cell

_PART_ROWS = 2048
_ROWS_AT_ONCE = 32 * _PART_ROWS  # while a file is written, or the parts are cut
_INDEX, _COUNT = "index", "count"
_NAMES = ("response", "name")
_PACKED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


def cut_pairs(pairs: pd.DataFrame) -> dict[str, bytes]:
    """The values to store, by name. There is a first part even if there are no pairs."""
    coded = pa.dictionary(pa.int32(), pa.string())
    index = pa.table({name: pa.array(pd.Categorical(pairs[name])).cast(coded) for name in _NAMES})
    tables = (
        batch.slice(start, _PART_ROWS)
        for batch in batches_of(pairs)
        for start in range(0, max(len(batch), 1), _PART_ROWS)
    )
    parts = {str(at): _dump(table) for at, table in enumerate(tables)}
    return parts | {_INDEX: _dump(index), _COUNT: str(len(pairs)).encode()}


class StoredPairs:
    """Reads the values of `cut_pairs` through `fetch`, as it needs them."""

    def __init__(self, fetch: Callable[[str], bytes]) -> None:
        self._fetch = fetch

    def find(
        self,
        response: str | None,
        name: str | None,
        search: str | None,
        without: Sequence[str] = (),
    ) -> range | Indices:
        """The rows with this response, this predictor, and this text in either of the two."""
        count = int(self._fetch(_COUNT))
        if not count or (response is None and name is None and not search and not without):
            return range(count)
        index, found = self._load(_INDEX), np.ones(count, bool)

        def where(column: str, test: Callable[[pa.Array], pa.Array]) -> Mask:
            coded = index[column].combine_chunks()
            return np.asarray(test(coded.dictionary))[coded.indices]

        for column, wanted in zip(_NAMES, (response, name), strict=True):
            if wanted is not None:
                found &= where(column, partial(pc.equal, wanted))
        if without:
            found &= ~where("name", partial(pc.is_in, value_set=pa.array(without)))
        if search:
            holds = partial(pc.match_substring, pattern=search, ignore_case=True)
            found &= where("response", holds) | where("name", holds)
        return np.flatnonzero(found)

    def take(self, rows: range | Indices) -> pa.Table:
        """These rows, given in ascending order."""
        if not len(rows):
            return self._load("0").slice(0, 0)
        parts, places = np.divmod(rows, _PART_ROWS)
        needed, firsts = np.unique(parts, return_index=True)
        return pa.concat_tables(
            self._load(str(part)).take(own)
            for part, own in zip(needed, np.split(places, firsts[1:]), strict=True)
        )

    def batches(self, rows: range | Indices) -> Iterator[pa.Table]:
        """The same a few at a time. There is always a first batch, which names the columns."""
        for start in range(0, max(len(rows), 1), _ROWS_AT_ONCE):
            yield self.take(rows[start : start + _ROWS_AT_ONCE])

    def _load(self, name: str) -> pa.Table:
        options = pa.ipc.IpcReadOptions(use_threads=False)
        return pa.ipc.open_stream(self._fetch(name), options=options).read_all()


def batches_of(pairs: pd.DataFrame) -> Iterator[pa.Table]:
    """As `StoredPairs.batches`, for pairs that are in memory."""
    for start in range(0, max(len(pairs), 1), _ROWS_AT_ONCE):
        yield _as_table(pairs[start : start + _ROWS_AT_ONCE])


def csv_file(batches: Iterable[pa.Table]) -> Iterator[bytes]:
    """What `to_csv` would give, in pieces. Arrow spells numbers several times as fast as pandas."""
    for at, batch in enumerate(batches):
        if at == 0:
            yield f"{','.join(batch.column_names)}\r\n".encode()
        if len(batch):
            cells = map(_cells, batch.columns)
            lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
            yield "\r\n".join([*lines.to_pylist(), ""]).encode()


def parquet_file(batches: Iterator[pa.Table]) -> Iterator[bytes]:
    """A Parquet file in pieces, with a row group for each batch."""
    from pyarrow.parquet import ParquetWriter  # it takes memory that most processes can spare

    first, written = next(batches), io.BytesIO()
    texts = [field.name for field in first.schema if field.type == pa.string()]
    with ParquetWriter(written, first.schema, use_dictionary=texts) as writer:
        for batch in chain([first], batches):
            writer.write_table(batch)
            yield written.getvalue()
            written.seek(0)
            written.truncate()
    yield written.getvalue()


def _as_table(pairs: pd.DataFrame) -> pa.Table:
    kinds = {name: pa.float64() if pairs[name].dtype == float else pa.string() for name in pairs}
    columns = {name: pa.array(pairs[name]).cast(kind) for name, kind in kinds.items()}
    return pa.table(columns).combine_chunks()


def _dump(table: pa.Table) -> bytes:
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema, options=_PACKED) as writer:
        writer.write_table(table)
    return sink.getvalue()


def _cells(column: pa.ChunkedArray) -> pa.Array:
    if column.type != pa.string():
        return column.cast(pa.string())
    coded = column.combine_chunks().dictionary_encode()
    return pa.array(map(as_csv_cell, coded.dictionary.to_pylist())).take(coded.indices)
