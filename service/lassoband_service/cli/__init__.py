"""The `lassoband` command. Each command imports what it needs, so `--help` stays quick."""

from typing import Annotated

import typer

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None)


@app.command()
def serve(host: str = "127.0.0.1", port: int = 8000, workers: int | None = None) -> None:
    """Start the service: the HTTP API, the web page and local workers."""
    from lassoband_service.serve import serve

    serve(host, port, workers)


@app.command()
def worker(concurrency: Annotated[int | None, typer.Option(min=1)] = None) -> None:
    """Start a cluster worker."""
    from lassoband_workers.cluster import run_worker

    run_worker(concurrency)


def main() -> None:
    try:
        app()
    except Exception as error:
        from lassoband_schemas.errors import LassobandError

        if not isinstance(error, LassobandError):
            raise
        raise SystemExit(f"Error: {error}") from None
