"""Compact columns as they are stored and sent, after their table.

The length of a header in 8 bytes, the header as JSON, and the cells. Genotypes are laid out as in a
bed file. A sparse matrix has its values as float64, and then, as int64, the row of each and the
place at which each column starts.
"""

from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from lassoband.core.compact import Compact
from lassoband.core.run import pieces
from lassoband.genotypes import from_sparse
from lassoband.genotypes.markers import check_size, name_markers
from lassoband.genotypes.storage import Sparse, TwoBits, pack_counts
from lassoband_schemas.limits import enforce
from lassoband_schemas.results import MARKER_FIELDS

_Texts = Annotated[list[str], Field(fail_fast=True)]
_Positions = Annotated[list[Annotated[int, Field(gt=-(2**63), lt=2**63)]], Field(fail_fast=True)]


class _Header(BaseModel):
    names: _Texts
    markers: tuple[_Texts, _Positions, _Texts, _Texts] | None  # the `MARKER_FIELDS`


def dump_compact(compact: Compact) -> list[Any]:
    """Buffers that are to be joined."""
    matrix, about = compact.matrix, compact.about
    about = about.fillna({"position": 0})
    markers: Any = tuple(about[name].tolist() for name in MARKER_FIELDS if name in about) or None
    header = _Header.model_construct(names=about.index.tolist(), markers=markers)
    if isinstance(matrix, Sparse):
        own = matrix.columns
        cells = [own.data.astype("<f8"), own.indices.astype("<i8"), own.indptr.astype("<i8")]
    else:
        assert isinstance(matrix, TwoBits)
        cells = [matrix.packed.ravel()] if _is_whole(matrix) else _packed_again(matrix)
    text = header.model_dump_json().encode()
    return [len(text).to_bytes(8, "little"), text, *(own.view(np.uint8).data for own in cells)]


def _is_whole(matrix: TwoBits) -> bool:
    n = len(matrix.rows)
    return np.array_equal(matrix.rows, np.arange(n)) and matrix.packed.shape[1] == -(-n // 4)


def _packed_again(matrix: TwoBits) -> list[np.ndarray]:
    blocks = (matrix.read(at) for at in pieces(matrix.shape[0], 2**20 / matrix.cost))
    return [pack_counts(own).ravel() for own in blocks]


def load_compact(content: memoryview, n: int, is_upload: bool) -> Compact:
    """Genotypes stay a view of `content`. What is damaged raises a ValueError."""
    end = 8 + int.from_bytes(content[:8], "little")
    header = _Header.model_validate_json(bytes(content[8:end]))
    p, cells = len(header.names), content[end:]
    if not p or len(set(header.names)) < p:
        raise ValueError("its columns lack names of their own")
    if header.markers is not None:
        if is_upload:
            check_size(n, p)
        packed = np.frombuffer(cells, np.uint8).reshape(p, -(-n // 4))
        about = name_markers(header.names, *header.markers)[0]
        return Compact(TwoBits(packed, np.arange(n)), about)
    from scipy.sparse import csr_array

    if is_upload:
        enforce("max_compact_columns", p, "columns in a sparse X")
        enforce("max_cells", n, "rows in a sparse X")
    filled = (len(cells) // 8 - p - 1) // 2
    values, rows, starts = np.split(np.frombuffer(cells, "<i8"), [filled, 2 * filled])
    columns = csr_array((values.view("<f8"), rows, starts), (p, n), copy=True)
    columns.check_format()
    if (np.diff(starts) < 0).any():
        raise ValueError("its columns overlap")
    return from_sparse(columns.T, header.names)
