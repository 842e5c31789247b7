"""Records from text with separators."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain

from charset_normalizer import from_bytes

from lassoband.tables.source import BETWEEN, Record, Source
from lassoband_schemas.datasets import SEPARATORS, ReadOptions
from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce, limits

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # in order of preference
_SAMPLE_LENGTH = 4000
_LINE_LENGTH = 1000  # in the sample
# Cut after a number of characters, lines would seem ragged, and k__Bacteria;p__… like cells.
_FIRST_CELLS = re.compile(r'(?:"[^"]*"|[^\t;|, ]*[\t;|, ] *){0,40}[^\t;|, ]*')
_NOT_TEXT = "The file is not a table in text, xlsx or Parquet. If it is text, give its encoding."


def open_delimited(content: bytes, options: ReadOptions) -> Source:
    encoding = options.encoding or _detect_encoding(content)

    def lines() -> Iterator[str]:
        try:
            text = io.TextIOWrapper(io.BytesIO(content), encoding, newline=None)
            for line in chain([text.readline().removeprefix("\ufeff")], text):
                if not line.isascii():
                    line.encode()  # UTF-7 and the escape codecs can give half a character
                yield line
        except (UnicodeError, LookupError) as error:
            raise InputError(f"encoding: the file is not {encoding} text ({error}).") from None

    if "\0" in next(lines()):
        raise InputError(_NOT_TEXT)
    given = options.separator
    separator = SEPARATORS.get(given, given) if given else _sniff_separator(lines())
    _refuse_too_many_cells(content, separator)
    name = {mark: name for name, mark in SEPARATORS.items()}.get(separator, repr(separator))
    form = f"{encoding.replace('_', '-').upper()} text"
    form = f"{name}-separated {form}" if separator else f"one column of {form}"
    return Source(lambda: _split(lines(), separator or BETWEEN), form, "line", separator)


def _detect_encoding(content: bytes) -> str:
    # A table is not prose, so no amount of "mess" rules an encoding out.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=10.0)
    if not matches:
        raise InputError(_NOT_TEXT)
    return min((match.encoding for match in matches), key=_ENCODINGS.index)


def _sniff_separator(lines: Iterator[str]) -> str:
    """The separator, which is empty for a single column."""
    from clevercsv import Error, Sniffer  # slow to import, and unneeded if the separator is given

    cut = (line[:_LINE_LENGTH].strip(" \n") for line in lines if line[:1] not in "#!")
    starts = (match[0] for match in map(_FIRST_CELLS.match, cut) if match)
    sample = ""
    while len(sample) < _SAMPLE_LENGTH and (start := next(filter(None, starts), None)):
        sample += f"{start}\n"
    if not sample:
        raise InputError("The file is empty.")
    try:
        dialect = Sniffer().sniff(sample, delimiters=list(SEPARATORS.values()))
    except Error as error:
        raise InputError(f"The file's first lines are not plain text: {error}.") from None
    if dialect is None or dialect.delimiter is None:
        raise InputError(f"It is unclear what separates {sample[:60]!r}. Give the separator.")
    return dialect.delimiter


def _refuse_too_many_cells(content: bytes, separator: str) -> None:
    """Refuse, before any is read, far more cells than the limit. They are counted exactly later."""
    if len(content) > max(limits().max_cells, 2**20) and separator.strip(" "):
        count = content.count(separator.encode()) - content.count(b"\n")
        enforce("max_cells", count * 9 // 10, "or more cells in the file")


def _split(lines: Iterator[str], separator: str) -> Iterator[Record]:
    """The csv module is slow, so it gets only the part of a line that needs it."""
    number = 1
    for line in lines:
        is_padded = separator == " " and (line.startswith(" ") or "  " in line)
        if '"' not in line and not is_padded:
            yield number, line.removesuffix("\n").replace(separator, BETWEEN)
            number += 1
            continue
        cut = -1 if is_padded or line.count('"') % 2 else line.find(separator, line.rfind('"'))
        # A quoted cell that is still open goes on in the next lines.
        quoted, plain = (chain([line], lines), "") if cut < 0 else ([line[:cut]], line[cut:])
        reader = csv.reader(quoted, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error as error:
            raise InputError(
                f"Line {number} cannot be split into cells ({error}). Check its quotes, and that "
                f"the separator is {separator!r}."
            ) from None
        yield number, BETWEEN.join(cells) + plain.removesuffix("\n").replace(separator, BETWEEN)
        number += reader.line_num
