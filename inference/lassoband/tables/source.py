"""A file as numbered records of text, whatever its format."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

# One string for a row costs far less than one for each cell. To `str.strip`, this is white space.
BETWEEN = "\x1f"

Record = tuple[int, str]  # its number in the file, and its cells with BETWEEN between them


@dataclass(frozen=True)
class Source:
    records: Callable[[], Iterator[Record]]  # each call starts again from the top
    form: str  # what kind of file it is, for notes and errors
    unit: str = "row"
    separator: str | None = None
    notes: tuple[str, ...] = ()
    # Where numbers are stored as such: the same file, with a comma as their decimal mark.
    with_commas: "Source | None" = None

    def filled(self, start: int = 0) -> Iterator[Record]:
        """The records from number `start` on, without the empty ones."""
        for record in self.records():
            if record[0] >= start and record[1] and not record[1].isspace():
                yield record

    def place(self, number: int) -> str:
        return f"{self.unit} {number}"


def excerpt(text: str) -> str:
    """The start of a record, quoted."""
    return repr(" ".join(text.strip()[:60].split()))
