"""Writing to a terminal, where users' text must stay text."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def write_data(text: str) -> None:
    """CSV or JSON: unchanged and in UTF-8 for a file or a pipe."""
    if sys.stdout.isatty():
        typer.echo("\n".join(map(printable, text.splitlines())))
    else:
        typer.echo(text.encode(), nl=False)


def tell(message: str) -> None:
    """A line on stderr."""
    typer.echo(printable(message), err=True)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """A callback that moves a bar on stderr, if that is a terminal."""
    if not sys.stderr.isatty():
        from lassoband.core.run import no_progress

        yield no_progress
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, refresh_per_second=5) as bar:
        task = bar.add_task(title, total=1.0)
        yield lambda fraction: bar.update(task, completed=fraction)
