"""Text with separators: its encoding and its separator."""

import codecs
import re

from charset_normalizer import from_bytes

from lassoband.tables.files.rows import Text, find_rows
from lassoband_schemas.datasets import SEPARATORS, ReadOptions
from lassoband_schemas.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # in order of preference
_SAMPLE_LENGTH = 2000
# Cut after a number of characters, lines would seem ragged, and k__Bacteria;p__… like cells.
_FIRST_CELLS = re.compile(r'(?:"[^"]*"|[^\t;|, ]*[\t;|, ] *){0,20}[^\t;|, ]*')
_LINE_START = re.compile(rb"^(?![#!]) *+(.{1,500})", re.M)
_NOT_TEXT = "The file is in no format that can be read. If it is text, give its encoding."
_WIDE_SEPARATOR = "\x1e"  # stands in for one of several bytes, which Arrow cannot split at

NO_SEPARATOR = "\x1f"  # stands in for it in a file of one column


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
    content = _unpad(content, separator.encode()) if separator else content
    separator = (separator or NO_SEPARATOR) if separator.isascii() else _WIDE_SEPARATOR
    return find_rows(content, separator, form)


def _unpad(content: bytes, mark: bytes) -> bytes:
    """The text without the spaces that Arrow would take for cells, or that hide a quote from it."""
    if mark == b" ":
        is_padded = b"  " in content or b"\n " in content
    else:
        is_padded = b'"' in content and b' "' in content
    if not is_padded and mark.isascii():
        return content
    quoted = rb'(?:(?<![^\n])|(?<=%s)(?<!  )) *+("(?:[^"]++|"")*+")' % re.escape(mark)
    parts = re.split(quoted, content) if b'"' in content else [content]
    unquoted = b"\0".join(parts[::2])
    if mark == b" ":
        while b"  " in unquoted:
            unquoted = unquoted.replace(b"  ", b" ")
        unquoted = unquoted.replace(b"\n ", b"\n")
    elif not mark.isascii():
        unquoted = unquoted.replace(mark, _WIDE_SEPARATOR.encode())
    parts[::2] = unquoted.split(b"\0")
    return b"".join(parts)


def _detect_encoding(content: bytes) -> str:
    # A table is not prose, so no amount of "mess" rules an encoding out.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=10.0)
    if not matches:
        raise InputError(_NOT_TEXT)
    return min((match.encoding for match in matches), key=_ENCODINGS.index)


def _sniff_separator(content: bytes) -> str:
    """The separator, which is empty for a single column."""
    sample = ""
    for line in _LINE_START.finditer(content, endpos=2**26):
        sample += _FIRST_CELLS.findall(line[1].decode(errors="ignore").rstrip(" "))[0] + "\n"
        if len(sample) > _SAMPLE_LENGTH:
            break
    if plain := _only_separator(sample):
        return plain
    from clevercsv import Error, Sniffer  # its import takes a tenth of a small command's time

    try:
        dialect = Sniffer().sniff(sample or "empty", delimiters=list(SEPARATORS.values()))
    except Error as error:
        raise InputError(f"The file's first lines are not plain text: {error}.") from None
    if dialect is None or dialect.delimiter is None:
        raise InputError(f"It is unclear what separates {sample[:60]!r}. Give the separator.")
    return dialect.delimiter


def _only_separator(sample: str) -> str | None:
    """The separator, if it is the only one outside quotes and every line has as many."""
    bare = re.sub(r'"[^"\n]*"', "", sample)
    marks = [mark for mark in SEPARATORS.values() if mark in bare]
    if len(marks) != 1 or marks == [" "] or '"' in bare:
        return None
    return marks[0] if len({line.count(marks[0]) for line in bare.splitlines()}) == 1 else None
