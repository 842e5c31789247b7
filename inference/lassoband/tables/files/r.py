"""R's rds and RData files. rdata parses the objects, and runs no R code."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import rdata
from rdata.parser import DEFAULT_ALTREP_MAP, RObject, RObjectType

from lassoband.tables.files.typed import Typed, as_frame, choose_table
from lassoband.tables.table import spell
from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce

# A workspace with a fitted model holds the marks for R's base namespace and for an unbound value.
# rdata lacks them. Like the mark for a missing argument, they have no content.
RObjectType._value2member_map_.update(dict.fromkeys([250, 252], RObjectType.MISSINGARG))

_CLASSES: dict[str | bytes, Any] = {
    "factor": rdata.conversion.DEFAULT_CLASS_MAP["factor"],
    "Date": lambda days, _: pd.to_datetime(pd.Series(days).astype(float), unit="D"),
    "POSIXct": lambda seconds, _: pd.to_datetime(pd.Series(seconds), unit="s"),
    "integer64": lambda bits, _: pd.arrays.IntegerArray(n := bits.view("i8"), n == -(2**63)),
}
_convert = partial(rdata.conversion.convert, constructor_dict=_CLASSES, default_encoding="utf8")


def read_r(content: bytes, given: str | None) -> Typed:
    """Only the table is converted, so a workspace may hold whatever else."""
    sequences = dict.fromkeys([b"compact_intseq", b"compact_realseq"], _expand_sequence)
    with warnings.catch_warnings(action="ignore"):  # about classes that it leaves as they are
        root = rdata.parser.parse_data(
            content, altrep_constructor_dict={**DEFAULT_ALTREP_MAP, **sequences}
        ).object
        objects = [("", root)] if _is_table(root) else _members(root)
        if not (tables := [(name, node) for name, node in objects if _is_table(node)]):
            raise InputError("The R file holds no data frame or matrix. Save one with saveRDS.")
        table = choose_table(tables, given)
        is_frame = table.info.type is RObjectType.VEC
        return _data_frame(table) if is_frame else (_matrix(table), {}, [])


def _expand_sequence(state: RObject) -> Any:
    """R stores 1:n as its length and its start."""
    enforce("max_cells", int(state.value[0]), "values in a sequence")
    return DEFAULT_ALTREP_MAP[b"compact_realseq"](state)


def _members(node: RObject | None) -> Iterator[tuple[str, RObject]]:
    """The named parts of a list, of a workspace or of an object's attributes. Names may repeat."""
    if node and node.info.type is RObjectType.VEC:
        yield from zip(map(str, _attribute(node, "names")), node.value, strict=False)
    while node and node.info.type is RObjectType.LIST and node.tag:
        yield _convert(node.tag), node.value[0]
        node = node.value[1]


def _attribute(node: RObject, name: str) -> np.ndarray:
    found = dict(_members(node.attributes)).get(name)
    return np.ravel([] if found is None else _convert(found))


def _is_table(node: RObject) -> bool:
    if node.info.type is RObjectType.VEC:
        return "data.frame" in _attribute(node, "class").tolist()
    return node.info.type is not RObjectType.STR and len(_attribute(node, "dim")) == 2


def _matrix(node: RObject) -> pd.DataFrame:
    values = _convert(node)
    return as_frame(values.to_pandas() if hasattr(values, "coords") else values)


def _data_frame(table: RObject) -> Typed:
    columns, labels, unread = [], {}, []
    for name, node in _members(table):
        if _is_table(node) and node.info.type is not RObjectType.VEC:  # as scale() and poly() give
            parts = _matrix(node).reset_index(drop=True).items()
            is_one = _attribute(node, "dim")[1] == 1
            columns += [cells.rename(name if is_one else f"{name}.{n}") for n, cells in parts]
        elif node.info.type is RObjectType.VEC or len(_attribute(node, "dim")) > 1:
            unread.append(name)
        else:
            column = pd.Series(_convert(node), name=name)
            # haven keeps the value labels of Stata and SPSS, and the codes for missing of SPSS.
            is_missing = column.isin(_attribute(node, "na_values"))
            if len(ends := _attribute(node, "na_range")):
                is_missing |= column.between(*ends)
            columns.append(column.mask(is_missing) if is_missing.any() else column)
            if coded := dict(_members(node.attributes)).get("labels"):
                codes = np.ravel(_convert(coded)).tolist()
                labels[name] = dict(zip(codes, _attribute(coded, "names"), strict=False))
    frame = pd.concat(columns, axis=1) if columns else pd.DataFrame()
    rows = list(map(spell, _attribute(table, "row.names").tolist()))  # NA and −n if there are none
    if len(rows) == len(frame) and rows not in (["None", "-2"], [*map(str, frame.index + 1)]):
        frame.index = pd.Index(rows, object)
    return frame, labels, unread
