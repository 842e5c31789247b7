"""Text with separators: its encoding, its separator and its rows."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

from charset_normalizer import from_bytes

from lassoband_schemas.datasets import SEPARATORS, ReadOptions
from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # in order of preference
_SAMPLE_LENGTH = 2000
# Cut after a number of characters, lines would seem ragged, and k__Bacteria;p__… like cells.
_FIRST_CELLS = re.compile(r'(?:"[^"]*"|[^\t;|, ]*[\t;|, ] *){0,20}[^\t;|, ]*')
_LINE_START = re.compile(rb"^(?![#!]) *+(.{1,500})", re.M)
_NOT_TEXT = "The file is in no format that can be read. If it is text, give its encoding."
_IDLE_LINE_CELLS = 100  # what a line without data counts as: a million are allowed by default

NO_SEPARATOR = "\x1f"  # stands in for it in a file of one column

Row = tuple[int, list[str]]  # its number in the file, and its cells


@dataclass(frozen=True)
class Text:
    content: bytes  # UTF-8, with \n at the end of a line
    separator: str
    form: str  # what kind of file this is, for notes and errors
    unit: str = "line"  # or "row", in a worksheet
    notes: tuple[str, ...] = ()

    def rows(self) -> Iterator[Row]:
        """The rows that are not blank."""
        lines = io.TextIOWrapper(io.BytesIO(self.content), "utf-8")
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        number, n_blank = 1, 0
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield number, cells
                else:
                    enforce_idle(n_blank := n_blank + 1, "blank line")
                number = 1 + (reader.line_num if self.unit == "line" else number)
        except csv.Error as error:
            raise InputError(
                f"Line {number} cannot be split into cells ({error}). Check its quotes, and that "
                f"the separator is {self.separator!r}."
            ) from None


def open_text(content: bytes, options: ReadOptions) -> Text:
    encoding = options.encoding or _detect_encoding(content)
    try:
        if options.encoding or encoding != "utf_8":
            content = content.decode(encoding).encode()
    except (UnicodeError, LookupError) as error:
        raise InputError(f"encoding: the file is not {encoding} text ({error}).") from None
    if (nul := content.find(b"\0")) >= 0:
        line = content.count(b"\n", 0, nul) + 1
        raise InputError(f"Line {line} has a NUL byte. {_NOT_TEXT}")
    if b"\r" in (content := content.removeprefix(codecs.BOM_UTF8)):
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    given = options.separator
    separator = SEPARATORS.get(given, given) if given else _sniff_separator(content)
    name = {mark: name for name, mark in SEPARATORS.items()}.get(separator, repr(separator))
    form = f"{encoding.replace('_', '-').upper()} text"
    form = f"{name}-separated {form}" if separator else f"one column of {form}"
    return Text(content, separator or NO_SEPARATOR, form)


def enforce_idle(count: int, kind: str) -> None:
    """Lines without data count towards the limit on cells, once there are many."""
    if count % 2**16 == 0:
        what = f"or more cells, at {_IDLE_LINE_CELLS} for each {kind},"
        enforce("max_cells", count * _IDLE_LINE_CELLS, what)


def excerpt(cells: list[str]) -> str:
    """The start of a row, quoted."""
    return repr(" ".join(" ".join(cells).strip()[:60].split()))


def _detect_encoding(content: bytes) -> str:
    # A table is not prose, so no amount of "mess" rules an encoding out.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=10.0)
    if not matches:
        raise InputError(_NOT_TEXT)
    return min((match.encoding for match in matches), key=_ENCODINGS.index)


def _sniff_separator(content: bytes) -> str:
    """The separator, which is empty for a single column."""
    from clevercsv import Error, Sniffer  # slow to import, and unneeded if the separator is given

    sample = ""
    for line in _LINE_START.finditer(content, endpos=2**26):
        sample += _FIRST_CELLS.findall(line[1].decode(errors="ignore").rstrip(" "))[0] + "\n"
        if len(sample) > _SAMPLE_LENGTH:
            break
    try:
        dialect = Sniffer().sniff(sample or "empty", delimiters=list(SEPARATORS.values()))
    except Error as error:
        raise InputError(f"The file's first lines are not plain text: {error}.") from None
    if dialect is None or dialect.delimiter is None:
        raise InputError(f"It is unclear what separates {sample[:60]!r}. Give the separator.")
    return dialect.delimiter
