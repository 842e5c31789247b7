"""Rows of cells from text with separators."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from charset_normalizer import from_bytes

from lassoband.tables.grid import Source
from lassoband.tables.header import Row
from lassoband_schemas.datasets import SEPARATORS, ReadOptions
from lassoband_schemas.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_SAMPLED_LINES = 41
_SAMPLED_CHARACTERS = 2000
_INSIDE_CELLS = re.compile(  # marks that separate nothing: in quotes, in prose, in "1,5 2,5"
    r'"[^"]*("|$)|(?<=[^\W\d])[,;](?= [^\W\d])|(?<= )-?\d+,\d+(e[-+]?\d+)?(?= |$)|^-?\d+,\d+(?= )'
)


def open_delimited(content: bytes, options: ReadOptions) -> Source:
    encoding = options.encoding or _detect_encoding(content)

    def lines() -> Iterator[str]:
        try:
            text = io.TextIOWrapper(io.BytesIO(content), encoding, newline="")
            yield text.readline().removeprefix("\ufeff")
            yield from text
        except (UnicodeError, LookupError) as error:
            raise InputError(f"encoding: the file is not {encoding} text ({error}).") from None

    given = options.separator
    separator = SEPARATORS.get(given, given) if given else _sniff_separator(lines())

    def rows() -> Iterator[Row]:
        reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"Line {line} cannot be split into cells ({error}). Check its quotes, and that "
                f"the separator is {separator!r}."
            ) from None

    name = {mark: name for name, mark in SEPARATORS.items()}.get(separator, repr(separator))
    form = f"{encoding.replace('_', '-')} text with the separator {name}"
    return Source(rows, form, unit="line", separator=separator)


def _detect_encoding(content: bytes) -> str:
    match = from_bytes(content, cp_isolation=_ENCODINGS, threshold=10.0).best()
    if match is None:
        raise InputError(
            "The file is not a table in text, xlsx or Parquet. If it is text, give its encoding."
        )
    return match.encoding


def _sniff_separator(lines: Iterator[str]) -> str:
    """Show the sniffer one typical line, so that a title or a short row cannot mislead it."""
    filled = filter(None, (line[:_SAMPLED_CHARACTERS].strip("\r\n ") for line in lines))
    head = list(islice(filled, _SAMPLED_LINES))
    if not head:
        raise InputError("The file is empty.")
    body = sorted(head[len(head) // 2 :], key=len)
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS.values())
    sample = _INSIDE_CELLS.sub("x", body[len(body) // 2]).replace("'", "")
    try:
        return sniffer.sniff(sample, "".join(sniffer.preferred)).delimiter
    except csv.Error:
        raise InputError(
            f"No separator was found between the cells of {body[0][:60]!r}. A table needs at "
            "least two columns; if it has them, give its separator."
        ) from None
