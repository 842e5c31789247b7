"""`lassoband upload`, `datasets`, `delete` and `jobs`: what a service holds for you."""

from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from lassoband_service.cli import options
from lassoband_service.cli.terminal import printable, tell

if TYPE_CHECKING:
    from lassoband.client import Client

_LOCAL = "http://127.0.0.1:8000"

Url = Annotated[str, Option(help="The service's address. Its key is in LASSOBAND_API_KEY.")]
Top = Annotated[int, Option(min=1, help="How many to list, newest first.")]


def upload(
    file: Annotated[Path, Argument(help="A table, in any format that fit reads.")],
    name: Annotated[str | None, Option(help="What to call it; by default the file's name.")] = None,
    reading: options.SecondReading = None,
    url: Url = _LOCAL,
) -> None:
    """Store a table on a service, and print its id."""
    from lassoband_service.cli.parsing import reading_fields

    read_options: dict[str, Any] = {"name": name} | reading_fields(reading, "--reading")
    with _client(url) as client:
        dataset = client.upload(file, **read_options)
    for note in dataset.notes:
        tell(f"Note: {note}")
    typer.echo(dataset.id)


def datasets(top: Top = 50, url: Url = _LOCAL) -> None:
    """List your data sets on a service."""
    with _client(url) as client:
        rows = [
            [own.id, _local_time(own.created_at), f"{own.n_rows:,} × {own.n_columns:,}", own.name]
            for own in islice(client.datasets(), top)
        ]
    _print_columns(["id", "created", "size", "name"], rows)


def delete(
    ids: Annotated[list[str], Argument(help="Of data sets, as `datasets` lists them.")],
    url: Url = _LOCAL,
) -> None:
    """Delete data sets from a service. Their jobs keep their results."""
    with _client(url) as client:
        for dataset_id in ids:
            client.delete_dataset(dataset_id)


def jobs(top: Top = 50, url: Url = _LOCAL) -> None:
    """List your jobs on a service."""
    with _client(url) as client:
        rows = [
            [job.id, _local_time(job.created_at), job.state, job.title]
            for job in islice(client.jobs(), top)
        ]
    _print_columns(["id", "created", "state", "title"], rows)


def _client(url: str) -> "Client":
    from lassoband.client import Client

    return Client(url)


def _local_time(moment: datetime | None) -> str | None:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}" if moment else None


def _print_columns(heads: list[str], rows: Iterable[list[str | None]]) -> None:
    """Nothing is folded, so that an id can be copied and a line can be searched."""
    lines = [heads, *([printable(cell or "") for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        typer.echo("  ".join(map(str.ljust, line, widths)).rstrip())
