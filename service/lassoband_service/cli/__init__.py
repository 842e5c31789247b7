"""The `lassoband` command. Commands import their libraries when run, so `--help` stays quick."""

import gc
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from lassoband_service.cli import stored
from lassoband_service.cli.fit import fit
from lassoband_service.cli.scan import scan
from lassoband_service.cli.simulate import simulate
from lassoband_service.cli.terminal import printable

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(fit)
app.command()(scan)
app.command()(simulate)
app.command()(stored.upload)
app.command()(stored.datasets)
app.command()(stored.delete)
app.command()(stored.jobs)


@app.command()
def example() -> None:
    """Print a small simulated table to try `fit` on."""
    from lassoband.tables.example import example_table

    typer.echo(example_table().to_csv(index=False).encode(), nl=False)


@app.command()
def serve(
    host: Annotated[str, Option(help="Beyond loopback, LASSOBAND_API_KEYS must be set.")] = (
        "127.0.0.1"
    ),
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    workers: Annotated[int | None, Option(min=0, help="Local worker processes.")] = None,
) -> None:
    """Start the service: the HTTP API, the web page and local workers."""
    from lassoband_service.serve import serve

    serve(host, port, workers)


@app.command()
def worker(
    concurrency: Annotated[int | None, Option(min=1, help="Units to run at once.")] = None,
) -> None:
    """Start a cluster worker. It takes its work from LASSOBAND_BROKER_URL."""
    from lassoband_workers.cluster import run_worker

    run_worker(concurrency)


@app.command()
def backup(file: Annotated[Path, Argument(help="A new file, which only you can read.")]) -> None:
    """Copy the service's SQLite database. The service may be running."""
    from lassoband_workers.settings import Settings
    from lassoband_workers.store.backup import back_up

    back_up(Settings.load(), file)


def _show_version(asked: bool) -> None:
    if asked:
        from lassoband import __version__

        typer.echo(f"lassoband {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    context: typer.Context,
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Confidence and credible intervals for regression with more predictors than rows."""
    if context.invoked_subcommand in ("fit", "scan", "simulate"):
        gc.set_threshold(100_000)  # collections during the imports take a tenth of a small run


def main() -> None:
    try:
        app(prog_name="lassoband")
    except OSError as error:
        raise SystemExit(f"Error: {printable(str(error))}") from None
    except Exception as error:
        from lassoband_schemas.errors import LassobandError

        if not isinstance(error, LassobandError):
            raise
        raise SystemExit(f"Error: {printable(str(error))}") from None
    finally:
        gc.freeze()  # spares the exit a collection over everything that was imported
