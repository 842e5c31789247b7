"""Content that arrives in pieces, and need not be in memory all at once."""

import mmap
from collections.abc import Iterable
from tempfile import SpooledTemporaryFile

Bytes = bytes | mmap.mmap

_IN_MEMORY_BYTES = 2**26


def spooled(pieces: Iterable[bytes]) -> Bytes:
    """The pieces joined. If they are many, they are mapped from a nameless temporary file."""
    with SpooledTemporaryFile(_IN_MEMORY_BYTES) as file:
        for piece in pieces:
            file.write(piece)
        size = file.tell()
        file.seek(0)
        if size <= _IN_MEMORY_BYTES:
            return file.read()
        return mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ)
